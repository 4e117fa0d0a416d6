// Forms whose drafts outlive a reload, and which are sent once however often they are clicked.

import { tell } from "./api.js";
import { html, range } from "./dom.js";

export const paragraphs = (text) => text.split(/\n\s*\n/).map((part) => html("p", {}, part));

export function draft(name) {
  const key = `${location.pathname} ${name}`;
  return {
    get: () => JSON.parse(sessionStorage.getItem(key)),
    set: (value) => sessionStorage.setItem(key, JSON.stringify(value)),
    clear: () => sessionStorage.removeItem(key),
  };
}

/** `send(values)` gets the fields by name. */
export function form(name, fields, label, send) {
  const [kept, submit] = [draft(name), html("button", { class: "primary" }, label)];
  const values = () => Object.fromEntries(new FormData(element));
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    tell("");
    try {
      await send(values());
      kept.clear();
    } catch {
      // it has been told, and the draft stays
    }
    submit.disabled = false;
  }
  const element = html(
    "form",
    { onsubmit, oninput: () => kept.set(values()) },
    fields,
    html("p", {}, submit),
  );
  const earlier = kept.get() ?? {};
  for (const field of element.querySelectorAll("[name]")) {
    if (field.type === "radio") field.checked ||= earlier[field.name] === field.value;
    else field.value = earlier[field.name] ?? field.value;
  }
  return element;
}

// A field's name would hide the form's own property of that name.
const fieldName = ({ id }) => `question-${id}`;

function field(question) {
  const { text, options, points, low, high, required, limit } = question;
  const [name, title] = [fieldName(question), required ? text : `${text} (optional)`];
  if (!options.length && !points) {
    return html(
      "label",
      { class: "question" },
      html("b", {}, title),
      html("textarea", { name, required, maxlength: limit, rows: 2 }),
    );
  }
  const radio = (value) =>
    html("label", {}, html("input", { type: "radio", name, value, required }), `${value}`);
  const choices = points
    ? html(
        "div",
        { class: "scale", style: { maxWidth: `${Math.max(60 * points, 300)}px` } },
        html(
          "div",
          {},
          range(points).map((point) => radio(point + 1)),
        ),
        html("small", {}, html("span", {}, low), html("span", {}, high)),
      )
    : html("div", { class: "options" }, options.map(radio));
  return html("fieldset", { class: "question" }, html("legend", {}, html("b", {}, title)), choices);
}

/** `send(answers)` gets a value, or null, for each question's id. */
export function questionnaire(name, questions, label, send) {
  const answer = (question, given) =>
    !given ? null : question.points ? Number(given) : (given.toWellFormed?.() ?? given);
  return form(name, questions.map(field), label, (values) =>
    send(Object.fromEntries(questions.map((one) => [one.id, answer(one, values[fieldName(one)])]))),
  );
}
