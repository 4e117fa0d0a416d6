// The board, and the grid that the explanations which look like it share.

import { inkOn, range, svg } from "./dom.js";

export const CELL = 48;
const USUAL_SIDE = 8; // squares; on a larger board they shrink, so its labels must grow to stay legible

const columnName = (column) => String.fromCharCode(65 + column);

export const squareName = ({ columns }, square) =>
  columnName(square % columns) + (Math.floor(square / columns) + 1);

/** For each square, the ply of the stone that is on it after `moves` moves, if there is one. */
export function stonesAfter(record, moves) {
  const plies = [];
  record.moves.slice(0, moves).forEach((square, ply) => {
    if (!record.lost?.includes(ply)) plies[square] ??= ply; // study format 1 lists no lost turns
  });
  return plies;
}

/** Draws `content(square)` in each square, with its corner as the origin. */
export function grid(shape, label, content, attributes = () => ({})) {
  const { columns, rows } = shape;
  const zoom = Math.max(columns / USUAL_SIDE, rows / USUAL_SIDE, 1);
  const margin = 20 * zoom;
  const middle = (place) => margin + CELL * (place + 0.5);
  const [width, height] = [columns, rows].map((count) => margin + CELL * count + 2);
  const fitsHeight = `(100vh - var(--around-grid)) * ${width / height}`;
  const size = {
    maxWidth: `min(${1.35 * width}px, max(${fitsHeight}, ${22 * columns}px))`,
    fontSize: `${Math.min(13 * zoom, 28)}px`,
  };
  return svg(
    "svg",
    {
      class: "grid",
      viewBox: `0 0 ${width} ${height}`,
      role: "group",
      "aria-label": label,
      style: size,
    },
    range(columns).map((c) =>
      svg("text", { class: "axis", x: middle(c), y: margin / 2 }, columnName(c)),
    ),
    range(rows).map((r) => svg("text", { class: "axis", x: margin / 2 - 1, y: middle(r) }, r + 1)),
    range(columns * rows).map((square) => {
      const [x, y] = [square % columns, Math.floor(square / columns)].map(
        (at) => margin + CELL * at,
      );
      return svg(
        "g",
        { "data-square": square, transform: `translate(${x} ${y})`, ...attributes(square) },
        svg("rect", { class: "cell", width: CELL, height: CELL }),
        content(square),
        svg("rect", { class: "ring", x: 1.5, y: 1.5, width: CELL - 3, height: CELL - 3 }),
      );
    }),
  );
}

export const tint = (fill, opacity = 1) =>
  svg("rect", { x: 0.5, y: 0.5, width: CELL - 1, height: CELL - 1, fill, opacity });

/** The first seat's stones are round and the second's square, so that colour is never the only cue. */
export function stone(record, ply, text = ply + 1) {
  const fill = record.players[ply % 2].colour;
  return [
    svg("rect", { class: "stone", x: 7, y: 7, width: 34, height: 34, rx: ply % 2 ? 4 : 17, fill }),
    svg("text", { x: CELL / 2, y: CELL / 2, fill: inkOn(fill) }, text),
  ];
}

export function board(record, moves, focus) {
  const plies = stonesAfter(record, moves);
  const line = moves === record.moves.length ? record.line : [];
  const describe = (square) => {
    const ply = plies[square];
    const holder = ply == null ? "empty" : `${record.players[ply % 2].name}, move ${ply + 1}`;
    return `${squareName(record, square)}: ${holder}`;
  };
  const drawn = grid(
    record,
    "The board. Arrow keys move between its squares.",
    (square) => plies[square] != null && stone(record, plies[square]),
    (square) => ({
      class: [line.includes(square) && "won", record.moves[moves - 1] === square && "latest"]
        .filter(Boolean)
        .join(" "),
      role: "button",
      tabindex: square === focus ? 0 : -1,
      "aria-label": describe(square),
    }),
  );
  drawn.classList.add("board");
  return drawn;
}
