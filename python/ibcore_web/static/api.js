// Talks to the server. Every request may be repeated safely, so one that gets no answer is.

import { button, refill } from "./dom.js";

const SLOW = 4; // seconds, after which the participant is told
const GIVEN_UP = 30; // seconds, after which the request is sent again
const TRY_AGAIN = [408, 425, 429]; // what a busy proxy says, beside the statuses above 500
const CONFLICT = 409;
const WAITING = "The server cannot be reached. Keep this page open: it will try again.";
const MOST_EVENTS = 200; // in one request

const notice = document.getElementById("notice");
const overdue = new Set(); // the requests that the participant has been told are waiting
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

export function tell(text, action) {
  refill(notice, text, action && [" ", action]);
  notice.hidden = !text;
}

export const randomId = (octets) =>
  Array.from(crypto.getRandomValues(new Uint8Array(octets)), (octet) =>
    octet.toString(16).padStart(2, "0"),
  ).join("");

/** Posts once, in a way that outlives the page. */
export const postOnLeaving = (path, value) =>
  fetch(`${location.pathname}/${path}`, {
    method: "POST",
    body: JSON.stringify(value),
    keepalive: true,
  }).catch(() => {});

/** Returns the status and the text, or null if it is worth trying again. */
async function attempt(path, value) {
  const post = value === undefined ? {} : { method: "POST", body: JSON.stringify(value) };
  try {
    const signal = AbortSignal.timeout(1000 * GIVEN_UP);
    const response = await fetch(`${location.pathname}/${path}`, { ...post, signal });
    const { status } = response;
    if (status > 500 || TRY_AGAIN.includes(status)) return null;
    // A proxy's error page is not for participants.
    const isOurs = status < 500 && !response.headers.get("Content-Type")?.includes("html");
    return { status, text: isOurs ? await response.text() : "" };
  } catch {
    return null;
  }
}

/** Gets `path`, or posts `body` to it. A function gives the body afresh for each attempt. */
export async function request(path, body) {
  const ticket = Symbol();
  function sayWaiting() {
    overdue.add(ticket);
    tell(WAITING);
  }
  const timer = setTimeout(sayWaiting, 1000 * SLOW);
  let reply;
  for (let failures = 0; !reply; failures++) {
    if (failures) {
      sayWaiting();
      await pause(Math.min(0.25 * 2 ** failures, 5));
    }
    reply = await attempt(path, typeof body === "function" ? body() : body);
  }
  clearTimeout(timer);
  if (overdue.delete(ticket) && !overdue.size && notice.textContent === WAITING) tell("");
  if (reply.status === 200 && reply.text) return JSON.parse(reply.text);
  const message = reply.text || "Something went wrong on our side. Please try again.";
  tell(message, reply.status === CONFLICT && button("Go on", () => location.reload()));
  throw new Error(message);
}

/** Sends events in order, a batch at a time. `state()` says what is on screen. */
export class EventLog {
  #queue = []; // all that the server has not yet confirmed
  #sending = null;
  #source = randomId(8); // tells this window from the participant's others

  constructor(state) {
    this.state = state;
  }

  add(kind) {
    const event = { id: randomId(8), source: this.#source, kind, at: Date.now() };
    this.#queue.push({ ...event, ...this.state() });
    this.#sending ??= this.#send();
  }

  /** The page may be about to close, so whatever is waiting goes out at once. */
  leave() {
    this.add("away");
    postOnLeaving("events", aged(this.#queue.slice(-MOST_EVENTS)));
  }

  /** Resolves when the server has everything so far. */
  get flushed() {
    return this.#sending;
  }

  async #send() {
    while (this.#queue.length) {
      const batch = this.#queue.slice(0, MOST_EVENTS);
      await request("events", () => aged(batch)).catch(() => {}); // a refusal has been told
      this.#queue.splice(0, batch.length);
    }
    this.#sending = null;
  }
}

const aged = (events) =>
  events.map(({ at, ...event }) => ({ ...event, age: Math.max(Date.now() - at, 0) / 1000 }));
