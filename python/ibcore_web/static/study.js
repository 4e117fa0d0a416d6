// Shows whichever page the server says that the participant is on.

import { examples, map, path, ranks } from "./abstraction.js";
import { randomId, request } from "./api.js";
import { html, refill, swatch } from "./dom.js";
import { form, paragraphs, questionnaire } from "./forms.js";
import { ranking, tutorial } from "./ranking.js";

function consent({ text, parameter }) {
  const recruiter = new URLSearchParams(location.search).get(parameter) || null;
  // With the same nonce the server gives the same link. Without a recruiter's id, the next person at
  // this computer must not get it.
  const [storage, key] = [
    recruiter ? localStorage : sessionStorage,
    `${location.pathname} ${recruiter}`,
  ];
  const agreement = html(
    "label",
    {},
    html("input", { type: "checkbox", required: true }),
    " I have read this, and I agree to take part.",
  );
  return form("consent", [paragraphs(text), agreement], "Begin", async () => {
    storage.setItem(key, storage.getItem(key) ?? randomId(16));
    const token = await request("consent", { nonce: storage.getItem(key), recruiter });
    sessionStorage.removeItem(key);
    location.replace(`../p/${token}`);
    await new Promise(() => {}); // the button stays off while the next page loads
  });
}

const questions = ({ id, questions, scenario }, answer) => [
  id === "demographics" &&
    html("p", {}, "This page's address is your own. Bookmark it to come back later."),
  scenario && map(scenario),
  questionnaire(id, questions, "Continue", answer),
];

const done = ({ text, url, order }) => [
  paragraphs(text),
  order && html("p", {}, "The true order, best first:"),
  order &&
    html(
      "ol",
      {},
      order.map(([name, colour]) => html("li", {}, swatch(colour, name))),
    ),
  url && html("p", {}, html("a", { href: url, class: "primary" }, "Complete the study")),
];

const PAGES = { consent, form: questions, tutorial, ranking, examples, ranks, path, done };

function show(page) {
  const answer = async (value) => show(await request(`answers/${page.id}`, value));
  const main = document.querySelector("main");
  const heading = html("h1", { tabindex: -1 }, page.title);
  const progress =
    page.progress != null && html("progress", { value: page.progress, "aria-label": "Progress" });
  document.title = page.title;
  main.dataset.page = page.kind;
  refill(main, html("header", {}, heading, progress), PAGES[page.kind](page, answer));
  heading.focus();
  scrollTo(0, 0);
}

show(await request("page"));
