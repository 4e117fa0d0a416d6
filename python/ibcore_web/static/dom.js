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

export const range = (count) => Array.from({ length: count }, (_, index) => index);

export const signed = (value) =>
  (value < 0 ? "−" : value > 0 ? "+" : "") + Number(Math.abs(value).toPrecision(3)).toString();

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

/** The colour of a value on the viridis scale from `low` to `high`. */
export function heat(value, low, high) {
  const at = (high > low ? (value - low) / (high - low) : 0.5) * (VIRIDIS.length - 1);
  const below = Math.max(0, Math.min(Math.floor(at), VIRIDIS.length - 2));
  const mixed = VIRIDIS[below].map(
    (part, i) => part + (at - below) * (VIRIDIS[below + 1][i] - part),
  );
  return `#${mixed.map((part) => Math.round(part).toString(16).padStart(2, "0")).join("")}`;
}

export const swatch = (colour, ...label) =>
  html("span", { class: "swatch" }, html("i", { style: { background: colour } }), label);
