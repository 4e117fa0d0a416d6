// The Ranking Task and its tutorial.

import { EventLog, request } from "./api.js";
import { button, html, refill, swatch } from "./dom.js";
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
      const { moves, finished } = viewer.record;
      if (viewer.moves < moves.length) viewer.go(Infinity);
      else if (!finished && !moves.includes(square))
        load(await request("practice", { ply: moves.length, square }));
    },
  });
  function load(game) {
    viewer.load(game, game.moves.length, 1);
    refill(next, game.finished && form("tutorial", [], "Start the task", () => answer(true)));
  }
  load(record);
  return [html("div", { class: "prose" }, paragraphs(text)), viewer.element, next];
}

export const ranking = (page, answer) => new Task(page, answer).element;

class Task {
  #records = new Map();
  #lastHover = 0;
  #loaded = null; // the number of the game in the viewer

  constructor(page, answer) {
    const [lastGame, shown, groups] = page.last ?? [];
    this.colours = Object.keys(page.jerseys);
    this.tab = page.games.find(({ number }) => number === lastGame)?.agent ?? this.colours[0];
    this.log = new EventLog(() => this.#screen());
    this.viewer = new Viewer({
      offered: page.explanations,
      shown: shown ? shown.split("+") : undefined,
      onEvent: (kind) => this.#hear(kind),
    });
    this.viewer.groups = groups ?? this.viewer.groups;
    const [clock, tabs, next, aids] = [
      html("b", { role: "timer" }),
      html("div", { role: "tablist" }),
      html("div", { class: "next" }),
      html("div", { class: "aids" }),
    ];
    Object.assign(this, { clock, tabs, next, aids });
    this.dialog = finalRanking(page.jerseys, async (order) => {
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
        clock,
        button("Give my ranking", () => this.dialog.showModal(), { class: "primary" }),
      ),
      tabs,
      html("div", { role: "tabpanel" }, this.viewer.element, next),
      aids,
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
      whileShown(() => this.log.add(document.hidden ? "away" : "open")),
    );
    this.#update(page, "open");
  }

  get #game() {
    return this.page.games.findLast(({ agent }) => agent === this.tab);
  }

  get #isOver() {
    return Date.now() >= this.deadline;
  }

  #screen() {
    const { moves = 0, shown, groups } = this.viewer;
    return { game: this.#loaded, moves, shown: this.#loaded ? shown : [], groups };
  }

  #tick() {
    const seconds = Math.ceil((this.deadline - Date.now()) / 1000);
    const left = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
    const before = this.clock.textContent;
    this.clock.textContent = this.#isOver ? "Time is up" : left;
    if (this.#isOver && before.endsWith("left")) {
      this.#drawNext();
      this.dialog.showModal();
    }
  }

  #hear(kind) {
    if (kind === "hover" && Date.now() - this.#lastHover < BETWEEN_HOVERS) return;
    if (kind === "hover") this.#lastHover = Date.now();
    this.log.add(kind);
    const [game, { record, moves }] = [this.#game, this.viewer];
    game.at = moves;
    if (moves === game.length && !game.watched) {
      game.watched = true;
      game.winner = record.line.length ? record.players[(moves - 1) % 2].name : null;
      this.#drawNext();
      this.#drawAids();
    }
  }

  /** Takes the server's view of the task. */
  async #update(page, kind) {
    if (page.kind !== "ranking") return location.reload();
    this.page = page;
    this.deadline = Date.now() + 1000 * page.seconds;
    this.#tick();
    this.#drawAids();
    await this.#open(this.tab, kind);
  }

  async #send(path, body, kind) {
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
      return refill(this.next, html("p", {}, "Time is up. Please give your ranking."));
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
    refill(this.next, form(`game ${number} ${agent} ${wanted}`, fields, "Start a game", start));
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
      questionnaire(`review ${game.number}`, questions, "Save my notes", send),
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
