// A researcher's own explanation: a number for each square at the latest decision, and a caption.

import { CELL, grid, stonesAfter, tint } from "./board.js";
import { heat, html, inkOn, signed, svg, swatch } from "./dom.js";

const BLUE_TO_RED = [
  [33, 102, 172],
  [247, 247, 247],
  [178, 24, 43],
];
const MOST_WRITTEN = 10; // columns of a board whose squares have room for a number

export const ownMap =
  (name) =>
  ({ record, decisions }) => {
    const { ply, maps } = decisions.at(-1);
    const { values, caption, areCounts } = maps[name];
    const size = Math.max(...values.map((value) => Math.abs(value ?? 0)));
    const colour = (value) => heat(size ? 0.5 + value / size / 2 : 0.5, BLUE_TO_RED);
    const stones = stonesAfter(record, ply);

    function piece(square) {
      const seat = stones[square] % 2;
      const shape = { x: 3, y: 3, width: 14, height: 14, rx: seat ? 2 : 7 };
      return svg("rect", { class: "stone", ...shape, fill: record.players[seat].colour });
    }
    function content(square) {
      const value = values[square];
      const fill = value == null ? "#ffffff" : colour(value);
      const write = (text, x, y) => svg("text", { class: "small", x, y, fill: inkOn(fill) }, text);
      const isWritten = value != null && record.columns <= MOST_WRITTEN;
      return [
        tint(fill),
        stones[square] != null && piece(square),
        square === record.moves[ply] && write("★", CELL - 10, 10),
        isWritten && write(areCounts ? value : brief(value, size), CELL / 2, CELL - 15),
      ];
    }
    const levels = size ? (areCounts ? [0, size] : [-size, 0, size]) : [];
    const ends = levels.map((value) =>
      swatch(colour(value), areCounts ? `${value}` : signed(value)),
    );
    const key = html(
      "div",
      { class: "row" },
      ends,
      html("span", {}, `★ chosen at move ${ply + 1}`),
    );
    return {
      element: html("div", {}, html("small", {}, caption), grid(record, name, content), key),
    };
  };

/** A value to about a hundredth of the largest, in the few characters that fit a square. */
const brief = (value, size) =>
  signed(Math.abs(value) < size / 100 ? 0 : value, 2).replace(/(?<=^[+−])0\./, ".");
