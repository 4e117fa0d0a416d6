// The abstraction study's map, and its two questions. A scenario is what abstraction_task.py sends.

import { tell } from "./api.js";
import { squareName } from "./board.js";
import { heat, html, inkOn, refill, swatch } from "./dom.js";
import { draft } from "./drafts.js";
import { form, paragraphs } from "./forms.js";

const MOST_WITH_VALUES = 6; // columns of a map whose squares have room for a number

const layout = (rows, kind, cell) =>
  html(
    "div",
    {
      class: `layout ${kind}`,
      style: {
        gridTemplateColumns: `repeat(${rows[0].length}, minmax(0, 1fr))`,
        maxWidth: `${Math.min(72 * rows[0].length, 520)}px`,
      },
    },
    rows.map((states, row) =>
      states.map((state, column) => (state < 0 ? html("div") : cell(state, row, column))),
    ),
  );

const nameOf = ({ chart }, state) => squareName({ columns: chart[0].length }, state);
const painted = (colour) => ({ background: colour, color: inkOn(colour) });

/**
 * The groups' values as a heat map. Each square also carries its group's value or letter, so that
 * nobody needs to tell two shades apart. Colours have their own chart beside it, in the same layout.
 */
export function map(scenario) {
  const { chart, labels, legend, paints } = scenario;
  const hasValues = chart[0].length <= MOST_WITH_VALUES;
  const marks = hasValues ? legend.texts : legend.keys;
  const longest = Math.max(...marks.map(({ length }) => length));
  const square = (state) => {
    const group = labels[state];
    const mark = html("b", { class: longest > 6 && "long" }, marks[group]);
    const name = !paints && html("span", {}, nameOf(scenario, state));
    return html("div", { style: painted(heat(legend.shades[group])) }, name, mark);
  };
  const chip = (state) => html("div", { style: painted(paints[state]) });
  const entries = new Map(legend.keys.map((key, group) => [key, group]));
  const entry = ([key, group]) =>
    swatch(heat(legend.shades[group]), `${hasValues ? "" : `${key}: `}${legend.texts[group]}`);
  const swatches = html("div", { class: "row" }, [...entries].map(entry).reverse());
  return html(
    "div",
    { class: "map" },
    paints &&
      html("figure", {}, html("figcaption", {}, "The colours"), layout(chart, "chips", chip)),
    html(
      "figure",
      {},
      html(
        "figcaption",
        {},
        paints ? "What the colour in the same place is worth" : "What each square is worth",
      ),
      layout(chart, `${paints ? "chips" : ""} ${hasValues ? "" : "dense"}`, square),
      swatches,
    ),
  );
}

function rankFields(scenario, given) {
  const { chart, ranked, paints } = scenario;
  const field = (state) => {
    const place = ranked.indexOf(state);
    if (place < 0) return html("div");
    const label = paints ? `Colour ${place + 1}` : nameOf(scenario, state);
    const input = {
      // A number field would change under the wheel, and at a click on its edge.
      type: "text",
      inputmode: "numeric",
      autocomplete: "off",
      pattern: ` *(${ranked.map((_, rank) => rank + 1).join("|")}) *`,
      title: `A whole number from 1 to ${ranked.length}`,
      onclick: ({ target }) => target.select(),
      name: `rank-${place}`,
      required: true,
      value: given?.[place],
      readonly: !!given,
      "aria-label": label,
    };
    return html(
      "label",
      { style: paints ? painted(paints[state]) : {} },
      paints ? "\u00a0" : label,
      html("input", input),
    );
  };
  return layout(paints ? [ranked] : chart, "ranks", field);
}

function routeGrid(scenario, steps, onclick) {
  const { route, paints } = scenario;
  const last = route.length + route[0].length - 2;
  const square = (state, row, column) => {
    const isTaken = steps.some((step) => step[0] === row && step[1] === column);
    const name =
      row + column === 0
        ? "Start"
        : row + column === last
          ? "Goal"
          : paints
            ? ""
            : nameOf(scenario, state);
    const attributes = {
      type: "button",
      "data-step": `${row},${column}`,
      "aria-pressed": `${isTaken}`,
      "aria-label": `Row ${row + 1}, column ${column + 1}`,
      tabindex: onclick ? 0 : -1,
      style: paints ? painted(paints[state]) : {},
      onclick: () => onclick?.(row, column),
    };
    return html("button", attributes, name, isTaken && html("b", {}, "✓"));
  };
  return layout(route, "route", square);
}

const beside = (scenario, ...question) =>
  html("div", { class: "beside" }, map(scenario), html("div", {}, question));

export const ranks = ({ id, text, scenario }, answer) =>
  beside(
    scenario,
    paragraphs(text),
    form(id, rankFields(scenario), "Continue", (values) =>
      answer(scenario.ranked.map((_, place) => Number(values[`rank-${place}`]))),
    ),
  );

export function path({ id, text, scenario }, answer) {
  const [kept, holder, { route }] = [draft(id), html("div"), scenario];
  let steps = kept.get() ?? [[0, 0]];
  function choose(row, column) {
    const before = steps.slice(0, row + column);
    const [top, left] = before.at(-1) ?? [0, 0];
    const follows = before.length === row + column && top <= row && left <= column;
    tell(follows ? "" : "Choose the square to the right of your route's end, or the one below it.");
    if (follows) kept.set((steps = [...before, [row, column]]));
    refill(holder, routeGrid(scenario, steps, choose))
      .querySelector(`[data-step="${row},${column}"]`)
      .focus();
  }
  refill(holder, routeGrid(scenario, steps, choose));
  async function send() {
    await answer(steps);
    kept.clear();
  }
  return beside(scenario, paragraphs(text), form(null, holder, "Continue", send));
}

export const examples = (page, answer) => [
  html("div", { class: "prose" }, paragraphs(page.text)),
  page.examples.map((one) =>
    beside(
      one,
      paragraphs(page.rank),
      rankFields(one, one.ranks),
      paragraphs(page.path),
      routeGrid(one, one.path),
    ),
  ),
  form(null, [], "I understand", () => answer(true)),
];
