// What helps a participant to rank: the games seen so far, their own notes, and the ranking form.

import { button, html, isRepeat, refill, swatch } from "./dom.js";
import { draft } from "./drafts.js";
import { form } from "./forms.js";

export function matrix({ jerseys, games }, choose) {
  const colours = Object.keys(jerseys);
  const cell = (agent, opponent) => {
    const seen = games.filter(
      (game) =>
        game.watched &&
        [game.agent, game.opponent].every((name) => name === agent || name === opponent),
    );
    const [wins, losses] = [agent, opponent].map(
      (name) => seen.filter(({ winner }) => winner === name).length,
    );
    const draws = seen.length - wins - losses;
    const text = seen.length ? `${wins}–${losses}${draws ? `–${draws}` : ""}` : "·";
    const label = `${agent} against ${opponent}: ${wins} won, ${losses} lost, ${draws} drawn`;
    return button(text, () => choose(agent, opponent), { "aria-label": label, title: label });
  };
  const heading = (name, scope) => html("th", { scope }, swatch(jerseys[name], name));
  return html(
    "section",
    { class: "matrix" },
    html("h2", {}, "What you have seen"),
    html(
      "table",
      {},
      html(
        "tr",
        {},
        html("td"),
        colours.map((name) => heading(name, "col")),
      ),
      colours.map((agent) =>
        html(
          "tr",
          {},
          heading(agent, "row"),
          colours.map((other) => html("td", {}, other !== agent && cell(agent, other))),
        ),
      ),
    ),
    html(
      "small",
      {},
      "Each row's wins–losses against each column. Click a cell to choose that pairing.",
    ),
  );
}

export function notes({ games, questions }) {
  const note = ({ number, agent, opponent, winner, review }) =>
    html(
      "article",
      {},
      html(
        "b",
        {},
        `Game ${number}: ${agent} against ${opponent}. ${winner ? `${winner} won` : "A draw"}.`,
      ),
      html(
        "small",
        {},
        `You rated ${agent} ${review.agent_rating} and ${opponent} ${review.opponent_rating}.`,
      ),
      questions
        .slice(0, -2)
        .map(({ id, text }) => review[id] != null && html("p", { title: text }, `${review[id]}`)),
    );
  const reviewed = games.filter(({ review }) => review).reverse();
  const list = reviewed.length
    ? html("div", { tabindex: 0 }, reviewed.map(note))
    : html("small", {}, "Your notes on each game will appear here.");
  return html("section", { class: "notes" }, html("h2", {}, "Your notes"), list);
}

/**
 * The list starts empty, so that no order is suggested. Nothing moves under the pointer, and the
 * focus never lands on a choice by itself, so no stray click or key gives a ranking.
 */
export function finalRanking(jerseys, send) {
  const kept = draft("ranking");
  const colours = Object.keys(jerseys);
  const body = html("div");
  const heading = html("h2", { tabindex: -1, autofocus: true }, "Your ranking");

  function chip(name, order, attributes) {
    function choose(event) {
      if (isRepeat(event)) return;
      kept.set(order);
      draw(order);
      heading.focus();
    }
    return button(swatch(jerseys[name], name), choose, attributes);
  }
  function draw(order) {
    const choices = colours.map((name) =>
      chip(name, [...order, name], { disabled: order.includes(name) }),
    );
    const without = (name) => order.filter((other) => other !== name);
    const places = order.map((name) => html("li", {}, chip(name, without(name))));
    async function submit() {
      await send(order);
      kept.clear();
    }
    const question = html("p", {}, "Is this your order, best first? Submitting it ends the task.");
    refill(
      body,
      html("div", { class: "row unranked" }, choices),
      html("ol", {}, places),
      order.length === colours.length && form(null, question, "Submit my ranking", submit),
    );
  }
  draw(kept.get() ?? []);
  const dialog = html(
    "dialog",
    { onkeydown: (event) => event.stopPropagation() },
    heading,
    html("p", {}, "Click the agents from best to worst. Click one in the list to take it out."),
    body,
    button("Back to the games", () => dialog.close()),
  );
  return dialog;
}
