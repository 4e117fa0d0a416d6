// Builds elements. Children that are strings become text nodes, so no text is ever read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  return refill(element, children);
}

export function refill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (label, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, label);

/** Whether a click is the second of a double click, which may land on something new. */
export const isRepeat = (click) => click.detail > 1;

/** Whether at least half of an element, or of as much as could fit, is in the window. */
export function isOnScreen(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  const seen = Math.min(bottom, innerHeight) - Math.max(top, 0);
  return height > 0 && seen >= Math.min(height, innerHeight) / 2;
}

export const range = (count) => Array.from({ length: count }, (_, index) => index);

export const signed = (value, digits = 3) =>
  (value < 0 ? "−" : value > 0 ? "+" : "") + Number(Math.abs(value).toPrecision(digits)).toString();

/** How many digits it takes to show a hundredth of a range. */
export function digitsFor([low, high]) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  return high > low ? Math.min(3 + Math.max(Math.floor(Math.log10(size / (high - low))), 0), 8) : 3;
}

/** Black or white, whichever shows better on a #rrggbb colour. */
export function inkOn(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue < 118 ? "#ffffff" : "#000000";
}

const VIRIDIS = [
  [68, 1, 84],
  [71, 45, 123],
  [59, 82, 139],
  [44, 114, 142],
  [33, 145, 140],
  [40, 174, 128],
  [94, 201, 98],
  [173, 220, 48],
  [253, 231, 37],
];

/** The colour at a place from 0 to 1 on a scale of evenly spaced [red, green, blue]. */
export function heat(place, scale = VIRIDIS) {
  const at = place * (scale.length - 1);
  const below = Math.max(0, Math.min(Math.floor(at), scale.length - 2));
  const mixed = scale[below].map((part, i) => part + (at - below) * (scale[below + 1][i] - part));
  return `#${mixed.map((part) => Math.round(part).toString(16).padStart(2, "0")).join("")}`;
}

export const swatch = (colour, ...label) =>
  html("span", { class: "swatch" }, html("i", { style: { background: colour } }), label);
