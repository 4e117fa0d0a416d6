// Steps through a game beside its explanations. A record is what `ibcore_web.viewer.record_of` makes.

import { board, squareName, stonesAfter } from "./board.js";
import { blunderMarks, blunderText, nextBlunder } from "./blunders.js";
import { axisOf, bestToWorst, onBoard, throughTime } from "./charts.js";
import { button, digitsFor, html, isOnScreen, refill, signed, swatch } from "./dom.js";
import { inGroups, legendOf, rungOf } from "./groups.js";
import { ownMap } from "./maps.js";

const EXPLANATIONS = {
  "through-time": {
    title: "Scores Through-Time",
    help: "A column for each decision and a mark for each square. Its choice is in colour; × is occupied.",
    draw: throughTime,
    needs: "scores",
  },
  "on-board": {
    title: "Scores On-the-Board",
    help: "A small chart on each square. Occupied squares are tinted; a dot marks its choice.",
    draw: onBoard,
    needs: "scores",
  },
  "best-to-worst": {
    title: "Scores Best-to-Worst",
    help: "Each decision's scores in order: the latest in colour, older ones paler. × is occupied.",
    draw: bestToWorst,
    needs: "scores",
  },
  groups: {
    title: "Scores in Groups",
    help: "The legal squares at its latest decision, grouped by score. Group 1 is the best.",
    draw: inGroups,
    needs: "groups",
  },
};

/** One of ours, or else the researcher's own. `needs` is the part of a decision that it draws. */
function explanation(name) {
  if (Object.hasOwn(EXPLANATIONS, name)) return EXPLANATIONS[name];
  const title = name[0].toUpperCase() + name.slice(1);
  return { title, help: "", draw: ownMap(name), needs: "maps" };
}

export class Viewer {
  #panels = [];
  #focus = 0;
  #lit = null;

  /** `onEvent(kind)` hears of each step, view and hover, and `onSquare(square)` of each click. */
  constructor({ offered, shown = offered.slice(0, 1), onEvent = () => {}, onSquare = null }) {
    Object.assign(this, { offered, onEvent, onSquare, groups: 3 });
    this.shown = offered.filter((name) => shown.includes(name));
    const step = (label, name, moves) =>
      button(label, () => this.go(moves()), { "aria-label": name, title: name });
    this.parts = {
      players: html("div", { class: "row players" }),
      board: html("div", {
        onclick: (event) => this.#choose(event),
        onkeydown: (event) => this.#onBoardKey(event),
        // A click leaves the arrow keys for stepping, whatever had them before.
        onmousedown: (event) => {
          event.preventDefault();
          document.activeElement?.blur();
        },
      }),
      slider: html("input", {
        type: "range",
        min: 0,
        "aria-label": "Move",
        oninput: (e) => this.go(e.target.valueAsNumber),
      }),
      marks: html("div", { class: "marks" }),
      blunderKey: html("small"),
      status: html("p", { class: "status", "aria-live": "polite" }),
      readout: html("p", { class: "readout", "aria-live": "polite" }),
      switches: html("div", { class: "row" }),
      panels: html("div", { class: "panels" }),
    };
    const { players, slider, marks, status, readout, switches, panels } = this.parts;
    const controls = html(
      "div",
      { class: "row controls" },
      step("|◀", "Rewind", () => 0),
      step("◀", "Back", () => this.moves - 1),
      step("▶", "Step", () => this.moves + 1),
      step("▶|", "To the end", () => Infinity),
      html("div", { class: "time-line" }, slider, marks),
    );
    const keys = `Keys: ← and → step, Home and End jump${offered.length > 1 ? `, 1 to ${offered.length} switch explanations` : ""}.`;
    this.element = html(
      "div",
      {
        class: "viewer",
        onpointermove: (event) => this.#point(event),
        onpointerleave: () => this.#light(null),
        onfocusin: (event) =>
          event.target.dataset.square && this.#light(Number(event.target.dataset.square)),
      },
      html(
        "section",
        { class: "game" },
        players,
        this.parts.board,
        controls,
        status,
        readout,
        html("small", {}, keys),
        this.parts.blunderKey,
      ),
      offered.length > 0 && html("section", { class: "explanations" }, switches, panels),
    );
    document.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** Shows a game after so many moves, with the scores of one seat: by default the first with any. */
  load(
    record,
    moves,
    seat = Math.max(
      0,
      record.players.findIndex(({ decisions }) => decisions.length),
    ),
  ) {
    Object.assign(this, { record, moves, seat });
    refill(
      this.parts.marks,
      blunderMarks(record, (after) => this.go(after)),
    );
    this.parts.blunderKey.textContent = record.blunders?.length
      ? "▲ marks a proved blunder, and B jumps to the next."
      : "";
    this.#drawSwitches();
    this.#draw();
  }

  go(moves) {
    const clamped = Math.max(0, Math.min(moves, this.record.moves.length));
    if (clamped === this.moves) return;
    this.moves = clamped;
    this.#draw();
    this.onEvent("step");
  }

  toggle(name) {
    this.shown = this.offered.filter((other) => this.shown.includes(other) !== (other === name));
    for (const box of this.parts.switches.querySelectorAll("[type=checkbox]")) {
      box.checked = this.shown.includes(box.value);
    }
    this.#draw();
    this.onEvent("view");
  }

  /** The explanations that are ticked, and also in the window. */
  get visible() {
    const figures = [...this.parts.panels.children];
    return figures.filter(isOnScreen).map((figure) => figure.dataset.explanation);
  }

  get #decisions() {
    return this.record.players[this.seat].decisions.filter(({ ply }) => ply < this.moves);
  }

  #drawSwitches() {
    const { players } = this.record;
    const boxes = this.offered.map((value) => {
      const box = {
        type: "checkbox",
        value,
        checked: this.shown.includes(value),
        onchange: () => this.toggle(value),
      };
      return html(
        "label",
        { class: "chip" },
        html("input", box),
        explanation(value).title.replace(/^Scores /, ""),
      );
    });
    const onchange = ({ target }) => {
      this.seat = target.selectedIndex;
      this.#draw();
    };
    const whose = html(
      "select",
      { onchange },
      players.map(({ name }, seat) => html("option", { selected: seat === this.seat }, name)),
    );
    refill(
      this.parts.switches,
      this.offered.length > 1 && boxes,
      players.every((player) => player.decisions.length) && html("label", {}, "Scores of ", whose),
    );
    const jerseys = players.map(({ name, colour }) => swatch(colour, html("b", {}, name)));
    jerseys[0].classList.add("round");
    refill(this.parts.players, jerseys[0], "against", jerseys[1]);
  }

  #draw() {
    const { record, moves, parts, groups } = this;
    const hadFocus = parts.board.contains(document.activeElement);
    refill(parts.board, board(record, moves, this.#focus));
    if (hadFocus) this.#focusSquare(this.#focus);
    Object.assign(parts.slider, { max: record.moves.length, value: moves });
    parts.status.textContent = this.#status();

    const [player, decisions] = [record.players[this.seat], this.#decisions];
    const setGroups = (count) => {
      this.groups = count;
      this.onEvent("groups");
    };
    const scene = { record, player, decisions, moves, groups, setGroups };
    this.#panels = this.shown.map((name) => {
      const { draw, needs } = explanation(name);
      const has = (decision) => needs in decision;
      if (decisions.some(has)) return draw(scene);
      const isSilent = record.finished && !player.decisions.some(has);
      const reason = isSilent ? "gives no scores" : "has made no decision yet";
      return { element: html("p", { class: "waiting" }, `${player.name} ${reason}.`) };
    });
    const framed = this.shown.map((name, place) => {
      const { title, help } = explanation(name);
      const caption = html(
        "figcaption",
        {},
        html("b", {}, `${title}: ${player.name}`),
        html("small", {}, help),
      );
      return html("figure", { "data-explanation": name }, caption, this.#panels[place].element);
    });
    refill(parts.panels, framed);
    this.#light(this.#lit);
  }

  #status() {
    const { record, moves } = this;
    if (!moves) return `${record.players[0].name} to move.`;
    const [{ name }, square] = [record.players[(moves - 1) % 2], record.moves[moves - 1]];
    const place = squareName(record, square);
    let move = `${name} took ${place}`;
    if (moves <= record.opening) move = `${name} was given ${place} by the opening`;
    if (stonesAfter(record, moves)[square] !== moves - 1)
      move = `${name} chose ${place}, which is not legal, and lost the turn`;
    const ending = record.line.length ? ` ${name} wins.` : " The game is drawn.";
    const isOver = moves === record.moves.length && record.finished;
    return `Move ${moves}: ${move}.${blunderText(record, moves)}${isOver ? ending : ""}`;
  }

  #point(event) {
    const panel = this.#panels.find(
      ({ squareAt, element }) => squareAt && element.contains(event.target),
    );
    const cell = event.target.closest("[data-square]");
    const { square, ply } = panel?.squareAt(event) ?? {
      square: cell && Number(cell.dataset.square),
    };
    if (square != null && square !== this.#lit) this.onEvent("hover");
    this.#light(square, ply, event.target.closest("figure")?.dataset.explanation);
  }

  /** Highlights a square everywhere, and says its score at that ply, or else at the latest decision. */
  #light(square, ply, name) {
    this.#lit = square;
    for (const cell of this.element.querySelectorAll("[data-square].lit"))
      cell.classList.remove("lit");
    for (const cell of this.element.querySelectorAll(`[data-square="${square}"]`))
      cell.classList.add("lit");
    for (const panel of this.#panels) panel.light?.(square);
    const decision = this.#decisions.findLast((one) => ply == null || one.ply === ply);
    this.parts.readout.textContent =
      square == null || !decision ? "" : this.#describe(square, decision, name);
  }

  /** Says what the explanation `name`, or else the first on screen, has for a square. */
  #describe(square, { ply, scores, groups, maps }, name = this.shown[0]) {
    const { record } = this;
    const player = record.players[this.seat];
    const place = squareName(record, square);
    const when = `for ${player.name} at move ${ply + 1}`;
    if (!name) return "";
    if (explanation(name).needs === "maps") {
      const value = maps?.[name].values[square];
      return value == null ? "" : `${place} has ${signed(value)} ${when}.`;
    }
    if (scores) {
      if (scores[square] == null) return "";
      const score = signed(scores[square], digitsFor(axisOf(record, player)));
      const state = stonesAfter(record, ply)[square] == null ? "" : ", when it was occupied";
      return `${place} scored ${score} ${when}${state}.`;
    }
    const rung = groups && rungOf(groups, this.groups);
    const text = rung && legendOf(rung).texts[rung.labels[groups.squares.indexOf(square)]];
    return text ? `${place} scored about ${text} ${when}.` : "";
  }

  #choose({ target }) {
    const cell = target.closest("[data-square]");
    if (cell) this.onSquare?.((this.#focus = Number(cell.dataset.square)));
  }

  #focusSquare(square) {
    this.#focus = square;
    for (const cell of this.parts.board.querySelectorAll("[data-square]")) {
      cell.tabIndex = Number(cell.dataset.square) === square ? 0 : -1;
    }
    this.parts.board.querySelector(`[data-square="${square}"]`).focus({ preventScroll: true });
  }

  #onBoardKey(event) {
    const { columns, rows } = this.record;
    const shift = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[
      event.key
    ];
    if (event.key === "Enter" || event.key === " ") this.#choose(event);
    else if (!shift) return;
    else
      this.#focusSquare(
        (Number(event.target.dataset.square) + shift + columns * rows) % (columns * rows),
      );
    event.preventDefault();
  }

  #onKey(event) {
    // Lists and sliders leave these keys to the game, and take ↑ and ↓ themselves.
    const isTyping = event.target.matches(".question *, textarea, input[type=text]");
    const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
    if (isTyping || isTaken || !this.element.offsetParent) return;
    const moves = {
      arrowleft: this.moves - 1,
      arrowright: this.moves + 1,
      home: 0,
      end: Infinity,
      b: nextBlunder(this.record, this.moves),
    }[event.key.toLowerCase()];
    const name = this.offered.length > 1 && this.offered[Number(event.key) - 1];
    if (moves != null) this.go(moves);
    else if (name) this.toggle(name);
    else return;
    event.preventDefault();
  }
}

/** Fills a page of its own. */
export function start(main, { record, options }) {
  const viewer = new Viewer(options);
  main.append(viewer.element);
  viewer.load(record, record.moves.length);
}
