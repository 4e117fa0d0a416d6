// The Ranking Task and its tutorial.

import { EventLog, request } from "./api.js";
import { button, html, isOnScreen, refill, swatch } from "./dom.js";
import { draft } from "./drafts.js";
import { finalRanking, matrix, notes } from "./ranking-aids.js";
import { form, paragraphs, questionnaire } from "./forms.js";
import { Viewer } from "./viewer.js";

const HEARTBEAT = 20_000; // milliseconds: tells an open page from a closed one
const BETWEEN_HOVERS = 1000;

export function tutorial({ text, explanations, record }, answer) {
  const next = html("div");
  const viewer = new Viewer({
    offered: explanations,
    async onSquare(square) {
      const { moves, legal, gravity, columns } = viewer.record;
      const isMeant = (other) =>
        gravity ? other % columns === square % columns : other === square;
      const chosen = legal ? legal.find(isMeant) : square; // study format 1 lists none
      if (viewer.moves < moves.length) viewer.go(Infinity);
      else if (chosen !== undefined)
        load(await request("practice", { ply: moves.length, square: chosen }));
    },
  });
  function load(game) {
    viewer.load(game, game.moves.length, 1);
    refill(next, game.finished && form(null, [], "Start the task", () => answer(true)));
  }
  load(record);
  return [html("div", { class: "prose" }, paragraphs(text)), viewer.element, next];
}

export const ranking = (page, answer) => new Task(page, answer).element;

class Task {
  #records = new Map();
  #lastHover = 0;
  #loaded = null; // the number of the game in the viewer
  #logged = null; // the explanations that the log last had on screen
  #hiddenAt = null;
  #view = draft("view");

  constructor(page, answer) {
    const { tab, shown, groups } = this.#view.get() ?? {};
    this.colours = Object.keys(page.jerseys);
    this.tab = this.colours.includes(tab) ? tab : this.colours[0];
    this.log = new EventLog(() => this.#screen());
    this.viewer = new Viewer({
      offered: page.explanations,
      shown,
      onEvent: (kind) => this.#hear(kind),
    });
    this.viewer.groups = groups ?? this.viewer.groups;
    this.clock = html("b", { role: "timer" });
    this.tabs = html("div", { role: "tablist" });
    this.next = html("div", { class: "next" });
    this.aids = html("div", { class: "aids" });
    this.cue = html("div", { class: "cue", role: "status" });
    this.dialog = finalRanking(page.jerseys, async (order) => {
      this.log.add("wait");
      await this.log.flushed;
      await answer(order);
    });
    this.element = html(
      "div",
      {},
      html(
        "div",
        { class: "brief" },
        html("div", {}, paragraphs(page.text)),
        this.clock,
        button("Give my ranking", () => this.#rank(), { class: "primary" }),
      ),
      this.tabs,
      html("div", { role: "tabpanel" }, this.viewer.element, this.next),
      this.aids,
      this.cue,
      this.dialog,
    );
    const whileShown = (action) => () => this.element.isConnected && action();
    setInterval(
      whileShown(() => this.#tick()),
      500,
    );
    setInterval(
      whileShown(() => document.hidden || this.log.add("wait")),
      HEARTBEAT,
    );
    document.addEventListener(
      "visibilitychange",
      whileShown(() => this.#onVisibility()),
    );
    addEventListener(
      "pagehide",
      whileShown(() => this.#hiddenAt ?? this.log.leave()),
    );
    for (const change of ["scroll", "resize"])
      addEventListener(
        change,
        whileShown(() => this.#look()),
      );
    this.dialog.addEventListener("close", () => this.#look());
    this.#update(page, "open");
  }

  get #game() {
    return this.page.games.findLast(({ agent }) => agent === this.tab);
  }

  get #isOver() {
    return (this.#hiddenAt ?? Date.now()) >= this.deadline;
  }

  get #isReviewing() {
    return Boolean(this.#game?.watched && !this.#game.review);
  }

  /** The explanations that can be seen, which are not all those that are ticked. */
  get #visible() {
    return this.#loaded && !this.dialog.open ? this.viewer.visible : [];
  }

  #screen() {
    const { moves = 0, groups } = this.viewer;
    const shown = this.#visible;
    this.#logged = shown.join();
    return { game: this.#loaded, moves, shown, groups };
  }

  /** Notes any change in what can be seen. */
  #look() {
    if (!document.hidden && this.#logged !== null && this.#visible.join() !== this.#logged)
      this.log.add("scroll");
    this.#drawCue();
  }

  /** The clock stops while the page is hidden or closed. */
  #onVisibility() {
    if (document.hidden) {
      this.#hiddenAt = Date.now();
      this.log.leave();
    } else {
      this.deadline += Date.now() - (this.#hiddenAt ?? Date.now());
      this.#hiddenAt = null;
      this.log.add("open");
    }
  }

  #rank() {
    this.dialog.showModal();
    this.#look();
  }

  /** When time runs out nothing takes the focus, since the participant may be typing. */
  #tick() {
    const seconds = Math.ceil((this.deadline - (this.#hiddenAt ?? Date.now())) / 1000);
    const left = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
    const wasRunning = this.clock.textContent.endsWith("left");
    this.clock.textContent = this.#isOver ? "Time is up" : left;
    if (this.#isOver && wasRunning && !this.#isReviewing) this.#drawNext();
    this.#look();
  }

  /** A bar at the window's foot says what is due, if that is out of sight or time is up. */
  #drawCue() {
    let due = "";
    if (this.#isReviewing && !this.#isFormInSight) due = "questions";
    else if (this.#isOver) due = this.#isReviewing ? "notes" : "ranking";
    if (this.cue.dataset.due === due) return;
    this.cue.dataset.due = due;
    const toQuestions = () => this.next.scrollIntoView({ block: "start" });
    const contents = {
      questions: ["The game has ended.", button("Go to its questions ↓", toQuestions)],
      notes: "Time is up. Finish and save your notes, and then give your ranking.",
      ranking: ["Time is up.", button("Rank the agents now", () => this.#rank())],
    };
    refill(this.cue, contents[due]);
  }

  get #isFormInSight() {
    return [...this.next.querySelectorAll(".question")].some(isOnScreen);
  }

  #hear(kind) {
    if (kind === "hover" && Date.now() - this.#lastHover < BETWEEN_HOVERS) return;
    if (kind === "hover") this.#lastHover = Date.now();
    this.log.add(kind);
    if (kind === "view" || kind === "groups") this.#keepView();
    const [game, { record, moves }] = [this.#game, this.viewer];
    game.at = moves;
    if (moves === game.length && !game.watched) {
      game.watched = true;
      game.winner = record.line.length ? record.players[(moves - 1) % 2].name : null;
      this.#drawNext();
      this.#drawAids();
    }
    this.#drawCue();
  }

  #keepView() {
    const { shown, groups } = this.viewer;
    this.#view.set({ tab: this.tab, shown, groups });
  }

  /** Takes the server's view of the task. */
  async #update(page, kind) {
    if (page.kind !== "ranking") return location.reload();
    this.page = page;
    this.#hiddenAt = document.hidden ? Date.now() : null;
    this.deadline = Date.now() + 1000 * page.seconds;
    this.#drawAids();
    await this.#open(this.tab, kind);
    this.#tick();
  }

  async #send(path, body, kind) {
    this.log.add("wait"); // so that the server's clock is up to date
    await this.log.flushed;
    await this.#update(await request(path, body), kind);
  }

  async #open(tab, kind, opponent) {
    const number = this.page.games.findLast(({ agent }) => agent === tab)?.number;
    if (number && !this.#records.has(number))
      this.#records.set(number, await request(`games/${number}`));
    [this.tab, this.#loaded] = [tab, number ?? null];
    const hadFocus = this.tabs.contains(document.activeElement);
    const tabOf = (name) =>
      button(swatch(this.page.jerseys[name], name), () => this.#open(name, "tab"), {
        role: "tab",
        "aria-selected": `${name === tab}`,
      });
    refill(this.tabs, this.colours.map(tabOf));
    if (hadFocus) this.tabs.querySelector("[aria-selected=true]").focus();
    this.viewer.element.hidden = !number;
    if (number)
      this.viewer.load(this.#records.get(number), this.#game.at, this.#game.first === tab ? 0 : 1);
    this.#drawNext(opponent);
    this.log.add(kind);
    if (kind !== "open") this.#keepView();
  }

  /** Under the game: its questions when it has ended, and then the choice of another. */
  #drawNext(wanted) {
    const game = this.#game;
    if (game && !game.review)
      return refill(
        this.next,
        game.watched
          ? this.#review(game)
          : html("small", {}, "Step to the end of the game to go on."),
      );
    if (this.#isOver)
      return refill(this.next, html("p", {}, "Time is up, so no new game can start."));
    const others = this.colours.filter((name) => name !== this.tab);
    const select = (label, name, options) =>
      html("label", {}, label, " ", html("select", { name }, options));
    const fields = html(
      "div",
      { class: "row" },
      html("b", {}, `Watch ${this.tab} play`),
      select(
        "against",
        "opponent",
        others.map((name) => html("option", { selected: name === wanted }, name)),
      ),
      select("First move:", "first", [
        html("option", { value: "agent" }, this.tab),
        html("option", { value: "opponent" }, "Its opponent"),
      ]),
    );
    const [number, agent] = [this.page.games.length + 1, this.tab];
    const start = ({ opponent, first }) =>
      this.#send("games", { number, agent, opponent, agent_first: first === "agent" }, "game");
    refill(this.next, form(null, fields, "Start a game", start));
  }

  #review(game) {
    const side = ({ id }) => (id === "opponent_rating" ? game.opponent : game.agent);
    const questions = this.page.questions.map((one) => ({
      ...one,
      text: one.text.replaceAll("{agent}", side(one)),
    }));
    const send = (answers) => this.#send("reviews", { number: game.number, answers }, "wait");
    return [
      html("h2", {}, `About game ${game.number}`),
      questionnaire(`review-${game.number}`, questions, "Save my notes", send),
    ];
  }

  #drawAids() {
    const choose = async (agent, opponent) => {
      await this.#open(agent, "tab", opponent);
      this.next.scrollIntoView({ block: "nearest" });
    };
    refill(this.aids, matrix(this.page, choose), notes(this.page));
  }
}
