// The three explanations of Dodge et al. Each takes a scene (see viewer.js), and returns its
// `element`; one whose marks are not elements of their own also has `light` and `squareAt`.

import { CELL, grid, stonesAfter, tint } from "./board.js";
import { digitsFor, html, range, refill, signed, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [480, 270, 72, 10, 42];
const CHOSEN = 5; // the thickness of a choice's bar
const NARROWEST = 8; // of a highlight, so that it shows on any board
const DOT = 3.5; // the radius of a choice on the board

/** The axis is for an agent's legal moves. Records of study format 1 have one for both agents. */
export const axisOf = (record, player) => player.range ?? record.range;

const clamp = (score, [low, high]) => Math.min(Math.max(score, low), high);

/** A mark for each scored square of a decision. */
function marksOf(record, { ply, scores }) {
  const stones = stonesAfter(record, ply);
  return scores
    .map((score, square) => ({
      score,
      square,
      ply,
      occupied: stones[square] != null,
      chosen: square === record.moves[ply],
    }))
    .filter((mark) => mark.score != null);
}

const dash = ({ x, y }, width) => `M${x - width / 2} ${y}h${width}`;
const cross = ({ x, y }, arm) =>
  `M${x - arm} ${y - arm}l${2 * arm} ${2 * arm}m0 ${-2 * arm}l${-2 * arm} ${2 * arm}`;

function strokes(marks, width, stroke, thickness, kind = "") {
  const path = (occupied, shape, weight) =>
    svg("path", {
      class: occupied ? "occupied" : kind,
      d: marks
        .filter((mark) => mark.occupied === occupied)
        .map(shape)
        .join(""),
      stroke,
      "stroke-width": weight,
    });
  return [
    path(true, (mark) => cross(mark, 2.5), 1),
    path(false, (mark) => dash(mark, width), thickness),
  ];
}

const pointIn = (element, { clientX, clientY }) =>
  new DOMPoint(clientX, clientY).matrixTransform(element.getScreenCTM().inverse());

/** The mark at the least distance, if any is within reach. */
function nearest(marks, distanceOf, reach) {
  const near = marks.filter((mark) => distanceOf(mark) < reach);
  return near.sort((one, other) => distanceOf(one) - distanceOf(other))[0];
}

/** Up to seven round numbers in a range, for its axis. */
function roundScores(low, high) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = unit * [1, 2, 5, 10].find((factor) => 6 * unit * factor >= high - low);
  const first = Math.ceil(low / step);
  return range(Math.floor(high / step) - first + 1).map((place) => (first + place) * step);
}

/** Places series of marks, each of which has a `slot` of `slots`, on the axis of scores. */
function scatter(axis, series, { slots, ticks, label, draw, live, barsChoices }) {
  const [low, high] = axis;
  const step = (WIDTH - LEFT - 4) / slots;
  const x = (slot) => LEFT + step * (slot + 0.5);
  const y = (score) => TOP + ((HEIGHT - TOP - BOTTOM) * (high - clamp(score, axis))) / (high - low);
  const width = Math.min(0.75 * step, 34);
  const marks = series.flat();
  for (const mark of marks) Object.assign(mark, { x: x(mark.slot), y: y(mark.score) });
  const overlay = svg("g");
  const element = svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    roundScores(low, high).map((score) => [
      svg("path", { class: "rule", d: `M${LEFT} ${y(score)}H${WIDTH}` }),
      svg(
        "text",
        { class: "axis end", x: LEFT - 6, y: y(score) },
        signed(score, digitsFor(axis) + 1),
      ),
    ]),
    ticks
      .filter((_, place) => place % Math.ceil(ticks.length / 11) === 0)
      .map(([slot, text]) => svg("text", { class: "axis", x: x(slot), y: HEIGHT - 28 }, text)),
    svg("text", { class: "axis", x: (LEFT + WIDTH) / 2, y: HEIGHT - 9 }, label),
    svg(
      "text",
      { class: "axis", transform: `translate(8 ${y((low + high) / 2)}) rotate(-90)` },
      "Score",
    ),
    series.map((one, place) => draw(one, width, series.length - 1 - place)),
    overlay,
  );
  const lit = ({ x, y, square }) =>
    svg("rect", {
      class: "lit",
      "data-mark": square,
      x: x - Math.max(width, NARROWEST) / 2,
      y: y - 3,
      width: Math.max(width, NARROWEST),
      height: 6,
    });
  return {
    element,
    light: (square) => refill(overlay, marks.filter((mark) => mark.square === square).map(lit)),
    squareAt(event) {
      const at = pointIn(element, event);
      const column = (live ?? marks).filter(({ x }) => Math.abs(x - at.x) <= step / 2);
      // A choice's bar is drawn over its neighbours, so pointing at it means it.
      const isOnBar = ({ chosen, y }) =>
        barsChoices && chosen && Math.abs(y - at.y) <= CHOSEN / 2 + 1;
      return column.find(isOnBar) ?? nearest(column, ({ y }) => Math.abs(y - at.y), 12);
    },
  };
}

export function throughTime({ record, player, decisions }) {
  const series = decisions.map((decision, slot) =>
    marksOf(record, decision).map((mark) => ({ ...mark, slot })),
  );
  return scatter(axisOf(record, player), series, {
    slots: Math.max(decisions.length, 8),
    ticks: decisions.map(({ ply }, slot) => [slot, ply + 1]),
    label: "Move",
    barsChoices: true,
    draw: (marks, width) => [
      strokes(marks, width, "#55555599", 1.5),
      strokes(
        marks.filter(({ chosen }) => chosen),
        width + 4,
        player.colour,
        CHOSEN,
        "chosen",
      ),
    ],
  });
}

export function bestToWorst({ record, player, decisions }) {
  const series = decisions.map((decision) =>
    marksOf(record, decision)
      .sort((a, b) => b.score - a.score)
      .map((mark, slot) => ({ ...mark, slot })),
  );
  const slots = record.gravity ? record.columns : record.columns * record.rows;
  const grey = (age) => `hsl(0 0% ${88 - 60 * 0.7 ** (age - 1)}%)`;
  return scatter(axisOf(record, player), series, {
    slots,
    ticks: range(slots).map((slot) => [slot, slot + 1]),
    label: "Squares, from best to worst",
    live: series.at(-1),
    draw: (marks, width, age) =>
      strokes(marks, width, age ? grey(age) : player.colour, age ? 2.5 : 5),
  });
}

export function onBoard({ record, player, decisions, moves }) {
  const axis = axisOf(record, player);
  const [low, high] = axis;
  const stones = stonesAfter(record, moves);
  const y = (score) => 4 + ((CELL - 8) * (high - clamp(score, axis))) / (high - low);
  const bySquare = range(record.columns * record.rows).map(() => []);
  decisions.forEach((decision, slot) => {
    const x = 4 + ((CELL - 8) * (slot + 0.5)) / Math.max(decisions.length, 4);
    for (const mark of marksOf(record, decision))
      bySquare[mark.square].push({ ...mark, x, y: y(mark.score) });
  });
  const chart = (square) => [
    stones[square] != null && tint(record.players[stones[square] % 2].colour, 0.3),
    low < 0 && high > 0 && svg("path", { class: "rule", d: `M0 ${y(0)}H${CELL}` }),
    svg("polyline", {
      class: "trace",
      points: bySquare[square].map(({ x, y }) => `${x},${y}`).join(" "),
    }),
    svg("path", {
      class: "trace",
      d: bySquare[square]
        .map((mark) => (mark.occupied ? cross(mark, 1.2) : dash(mark, 3)))
        .join(""),
    }),
    bySquare[square]
      .filter(({ chosen }) => chosen)
      .map(({ x, y }) =>
        svg("circle", { class: "stone", cx: x, cy: y, r: DOT, fill: player.colour }),
      ),
  ];
  const scale = `In each square, time runs right and scores run from ${signed(low, digitsFor(axis))} up to ${signed(high, digitsFor(axis))}.`;
  return {
    element: html("div", {}, grid(record, "Each square's scores", chart), html("small", {}, scale)),
    squareAt(event) {
      const cell = event.target.closest("[data-square]");
      if (!cell) return null;
      const at = pointIn(cell, event);
      const marks = bySquare[cell.dataset.square];
      const isOnDot = ({ chosen, x, y }) => chosen && Math.hypot(x - at.x, y - at.y) <= DOT + 2;
      return marks.find(isOnDot) ?? nearest(marks, ({ x }) => Math.abs(x - at.x), CELL);
    },
  };
}
