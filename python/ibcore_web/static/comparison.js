// The positions that tell two agents apart. The data is what `ibcore_web.comparison` makes.

import { board, squareName } from "./board.js";
import { button, html, refill, swatch } from "./dom.js";
import { ownMap } from "./maps.js";

const RESULTS = { 1: "wins", 0: "draws", "-1": "loses" };

export function start(main, { names: [right, wrong], counts, differences }) {
  const [ahead, behind] = counts.map((count) => count.toLocaleString("en"));
  const summary =
    `Positions where ${right} plays a best move and ${wrong} a proved blunder: ${ahead}. ` +
    `The other way round: ${behind}.`;
  main.prepend(html("h1", {}, `Where ${right} is right and ${wrong} is wrong`));
  main.append(html("p", {}, summary), ...differences.map(section));
}

function section({ ply, mistake, direction, sides }, place) {
  const [right, wrong] = sides;
  const along = direction === "several" ? "" : ` along a ${direction}`;
  const fault = {
    missed_wins: `misses a win${along}`,
    missed_blocks: `misses a block${along}`,
    blunders: right.value === 1 ? "gives up a forced win" : "loses a drawn position",
  }[mistake];
  return html(
    "section",
    { class: "difference" },
    html("h2", {}, `${place + 1}. At move ${ply + 1}, ${wrong.name} ${fault}`),
    html(
      "div",
      { class: "panels" },
      sides.map((side) => panel(side, ply)),
    ),
  );
}

function panel({ name, value, record, scores }, ply) {
  const choice = squareName(record, record.moves[ply]);
  const verdict = html("b", {}, `${name} takes ${choice}, which ${RESULTS[value]}`);
  const maps = { scores: { values: scores, caption: "Its scores of the legal squares." } };
  const map = scores.some((score) => score != null)
    ? ownMap("scores")({ record, decisions: [{ ply, maps }] }).element
    : html("p", { class: "waiting" }, `${name} gives no scores.`);
  const jersey = swatch(record.players[ply % 2].colour, verdict);
  jersey.classList.toggle("round", ply % 2 === 0);
  const caption = html("figcaption", {}, jersey);
  return html("figure", {}, caption, html("div", { class: "pair" }, map, proof(record, ply)));
}

/** A board that steps from the position through the agent's choice and best play after it. */
function proof(record, ply) {
  const picture = html("div");
  const status = html("span", { "aria-live": "polite" });
  let shown;
  function show(moves) {
    shown = Math.max(ply, Math.min(moves, record.moves.length));
    refill(picture, board(record, shown));
    const ending = record.line.length ? `${record.players[(shown - 1) % 2]?.name} wins` : "Drawn";
    status.textContent =
      shown < record.moves.length ? `${shown} of ${record.moves.length} moves` : ending;
  }
  show(ply + 1);
  const step = (label, name, moves) =>
    button(label, () => show(moves()), { "aria-label": name, title: name });
  const controls = html(
    "div",
    { class: "row" },
    step("◀", "Back", () => shown - 1),
    step("▶", "Step", () => shown + 1),
    step("▶|", "To the end", () => Infinity),
    status,
  );
  return html("div", {}, html("small", {}, "Its move, and best play after it."), picture, controls);
}
