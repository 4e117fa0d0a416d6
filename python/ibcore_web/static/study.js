// Shows whichever page the server says that the participant is on.

import { examples, map, path, ranks } from "./abstraction.js";
import { randomId, request, tell } from "./api.js";
import { button, html, refill, swatch } from "./dom.js";
import { adoptDrafts, saveDrafts } from "./drafts.js";
import { form, questionnaire } from "./forms.js";
import { ranking, tutorial } from "./ranking.js";

/** The researcher's Markdown, which the server has made into HTML with no markup of their own. */
function rendered(markup) {
  const element = html("div");
  element.innerHTML = markup;
  for (const link of element.querySelectorAll("a")) link.target = "_blank";
  return element;
}

/** Returns what the link gives for a parameter, in any letter case. */
function fromLink(parameter) {
  const isIt = ([name]) => name.toLowerCase() === parameter.toLowerCase();
  return [...new URLSearchParams(location.search)].find(isIt)?.[1] ?? null;
}

function consent({ markup, parameter }) {
  const recruiter = fromLink(parameter);
  const holder = html("div");
  // With the same nonce the server gives the same link, so two windows cannot join twice.
  const nonceKey = `${location.pathname} ${recruiter}`;
  const tokenKey = `${nonceKey} joined`;
  const enter = (token) => location.replace(`../p/${token}`);

  async function begin() {
    localStorage.setItem(nonceKey, localStorage.getItem(nonceKey) ?? randomId(16));
    const token = await request("consent", { nonce: localStorage.getItem(nonceKey), recruiter });
    localStorage.setItem(tokenKey, token);
    enter(token);
    await new Promise(() => {}); // the button stays off while the next page loads
  }
  function ask() {
    const box = html("input", { type: "checkbox", required: true });
    const agreement = html("label", {}, box, " I have read this, and I agree to take part.");
    refill(holder, form(null, [rendered(markup), agreement], "Begin", begin));
  }
  function startAfresh() {
    localStorage.removeItem(nonceKey);
    localStorage.removeItem(tokenKey);
    ask();
  }
  function welcomeBack(token) {
    const goOn = button("Go on where I was", () => enter(token), { class: "primary" });
    const choices = [goOn, !recruiter && button("I am someone else", startAfresh)];
    const text = html("p", {}, "This study has already been started in this browser.");
    refill(holder, text, html("div", { class: "row" }, choices));
  }
  function turnAway({ message }) {
    tell("");
    refill(holder, html("p", { role: "alert" }, message));
  }

  const token = localStorage.getItem(tokenKey);
  request("check", { recruiter }).then(() => (token ? welcomeBack(token) : ask()), turnAway);
  return holder;
}

const questions = ({ id, questions, scenario }, answer) => [
  id === "demographics" &&
    html("p", {}, "This page's address is your own. Bookmark it to come back later."),
  scenario && map(scenario),
  questionnaire(id, questions, "Continue", answer),
];

const done = ({ markup, url, order }) => [
  rendered(markup),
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
  async function answer(value) {
    await saveDrafts();
    show(await request(`answers/${page.id}`, value));
  }
  adoptDrafts(page.drafts);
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
