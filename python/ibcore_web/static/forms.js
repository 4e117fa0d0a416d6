// Forms that keep their drafts, and are sent once however often they are clicked.

import { tell } from "./api.js";
import { html, isRepeat, range } from "./dom.js";
import { draft } from "./drafts.js";

const MOST_IN_A_ROW = 21; // points of a scale that fit across a phone
const MOST_NUMBERED = 11; // points whose numbers all fit there too

export const paragraphs = (text) => text.split(/\n\s*\n/).map((part) => html("p", {}, part));

/** `send(values)` gets the fields by name. A form with a `name` keeps a draft under it. */
export function form(name, fields, label, send) {
  const kept = name && draft(name);
  const onclick = (event) => isRepeat(event) && event.preventDefault();
  const submit = html("button", { class: "primary", onclick }, label);
  const values = () => Object.fromEntries(new FormData(element));
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    tell("");
    try {
      await send(values());
      kept?.clear();
    } catch {
      // it has been told, and the draft stays
    }
    submit.disabled = false;
  }
  const oninput = () => kept?.set(values());
  const element = html("form", { onsubmit, oninput }, fields, html("p", {}, submit));
  const earlier = kept?.get() ?? {};
  for (const field of element.querySelectorAll("[name]")) {
    if (field.type === "radio") field.checked ||= earlier[field.name] === field.value;
    else field.value = earlier[field.name] ?? field.value;
  }
  return element;
}

// A field's name would hide the form's own property of that name.
const fieldName = ({ id }) => `question-${id}`;

function field(question) {
  const { text, options, points, required, limit } = question;
  const name = fieldName(question);
  const title = html("b", {}, required ? text : `${text} (optional)`);
  if (options.length) {
    const choices = options.map((option) => radio(question, option));
    return group(title, html("div", { class: "options" }, choices));
  }
  if (points && points <= MOST_IN_A_ROW) return group(title, scale(question));
  const input = points
    ? longScale(question)
    : html("textarea", { name, required, maxlength: limit, rows: 2 });
  return html("label", { class: "question" }, title, input);
}

const group = (title, choices) =>
  html("fieldset", { class: "question" }, html("legend", {}, title), choices);

function radio(question, value) {
  const input = { type: "radio", name: fieldName(question), value, required: question.required };
  return html("label", {}, html("input", input), html("span", {}, `${value}`));
}

/** One row that never wraps, so that its anchors stay under its ends. */
function scale(question) {
  const { points, low, high } = question;
  const attributes = {
    class: points > MOST_NUMBERED ? "scale fine" : "scale",
    style: { maxWidth: `${Math.max(60 * points, 300)}px` },
  };
  const choices = range(points).map((point) => radio(question, point + 1));
  const anchors = html("small", {}, html("span", {}, low), html("span", {}, high));
  return html("div", attributes, html("div", {}, choices), anchors);
}

function longScale(question) {
  const { points, low, high, required } = question;
  const anchors = { 1: low, [points]: high };
  const option = (value) => html("option", { value }, `${value} ${anchors[value] ?? ""}`);
  const options = range(points).map((point) => option(point + 1));
  return html("select", { name: fieldName(question), required }, html("option"), options);
}

/** `send(answers)` gets a value, or null, for each question's id. */
export function questionnaire(name, questions, label, send) {
  const answer = (question, given) => (!given ? null : question.points ? Number(given) : given);
  return form(name, questions.map(field), label, (values) =>
    send(Object.fromEntries(questions.map((one) => [one.id, answer(one, values[fieldName(one)])]))),
  );
}
