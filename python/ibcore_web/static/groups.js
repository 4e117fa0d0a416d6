// Scores in Groups: the legal squares at the latest decision, in a few groups by score.

import { CELL, grid, stone, stonesAfter, tint } from "./board.js";
import { heat, html, inkOn, refill, signed, svg, swatch } from "./dom.js";

/** The rung that a setting of the slider shows. A decision may have fewer than it asks for. */
export const rungOf = ({ rungs }, count) => rungs[Math.min(count, rungs.length) - 1];

/** Records of study format 1 have no legend. */
export const legendOf = ({ legend, values }) =>
  legend ?? {
    shades: values.map((_, group) => (group + 0.5) / values.length),
    texts: values.map((value) => signed(value, 6)),
  };

export function inGroups({ record, player, decisions, groups, setGroups }) {
  const { ply, groups: ladder } = decisions.at(-1);
  const stones = stonesAfter(record, ply);
  const [picture, figures] = [html("div"), html("output")];

  function draw(count) {
    const rung = rungOf(ladder, count);
    const { labels, values, bits, distortion } = rung;
    const { shades, texts } = legendOf(rung);
    const label = new Map(ladder.squares.map((square, place) => [square, labels[place]]));
    const place = (group) => values.length - group; // 1 is the best
    const content = (square) => {
      const fill = label.has(square) ? heat(shades[label.get(square)]) : "#ffffff";
      const star = square === record.moves[ply] ? "★" : "";
      const text = label.has(square) ? star + place(label.get(square)) : star;
      return stones[square] == null
        ? [tint(fill), svg("text", { x: CELL / 2, y: CELL / 2, fill: inkOn(fill) }, text)]
        : stone(record, stones[square], star);
    };
    const swatches = texts.map((text, group) =>
      swatch(heat(shades[group]), `${place(group)}: ${text}`),
    );
    refill(
      picture,
      grid(record, "The squares by group", content),
      html(
        "div",
        { class: "row" },
        swatches.reverse(),
        html("span", {}, `★ chosen at move ${ply + 1}`),
      ),
    );
    const size = `${values.length} group${values.length > 1 ? "s" : ""}`;
    figures.value = `${size}, ${bits.toFixed(2)} bits, distortion ${Number(distortion.toPrecision(2))}`;
  }

  draw(groups);
  const most = Math.max(...player.decisions.map((decision) => decision.groups.rungs.length));
  const oninput = ({ target }) => {
    draw(target.valueAsNumber);
    setGroups(target.valueAsNumber);
  };
  const slider = html("input", { type: "range", min: 1, max: most, value: groups, oninput });
  const controls = html(
    "div",
    { class: "row" },
    most > 1 && html("label", {}, "Detail ", slider),
    figures,
  );
  return { element: html("div", {}, picture, controls) };
}
