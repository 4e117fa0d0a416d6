// Proved blunders on a game's time line. A record has none unless they are to be shown.

import { button } from "./dom.js";

/** A mark under the slider for each, in its player's colour. `go(moves)` hears of a click. */
export const blunderMarks = ({ blunders = [], moves, players }, go) =>
  blunders.map(({ ply }) => {
    const { name, colour } = players[ply % 2];
    const label = `Move ${ply + 1}: a blunder by ${name}`;
    const style = { left: `${(100 * (ply + 1)) / moves.length}%`, color: colour };
    return button("▲", () => go(ply + 1), { "aria-label": label, title: label, style });
  });

/** How many moves show the next one, starting again after the last. */
export function nextBlunder({ blunders = [] }, moves) {
  const next = blunders.find(({ ply }) => ply >= moves) ?? blunders[0];
  return next && next.ply + 1;
}

/** What to add to the description of the latest move. */
export function blunderText({ blunders = [] }, moves) {
  const blunder = blunders.find(({ ply }) => ply === moves - 1);
  if (!blunder) return "";
  if (blunder.after === 0) return " A blunder: it gives up a forced win.";
  const before = blunder.before === 1 ? "won" : "not lost";
  return ` A blunder: the position was ${before}, and is now lost.`;
}
