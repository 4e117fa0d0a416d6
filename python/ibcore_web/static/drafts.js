// What has been filled in but not sent. The server keeps it, so that any window can go on from it.
// Until the server has it, this browser does.

import { postOnLeaving, request } from "./api.js";

const QUIET = 500; // milliseconds without typing, after which a draft is sent

const unsent = new Set();
let known = {};
let timer = null;
let sending = Promise.resolve();

const keyOf = (name) => `${location.pathname} draft ${name}`;

/** Takes the drafts that came with a page. */
export function adoptDrafts(drafts = {}) {
  known = { ...drafts };
}

export const draft = (name) => ({
  get() {
    const local = localStorage.getItem(keyOf(name));
    if (local === null) return known[name];
    this.set(JSON.parse(local));
    return known[name];
  },
  set(value) {
    known[name] = value;
    localStorage.setItem(keyOf(name), JSON.stringify(value));
    unsent.add(name);
    clearTimeout(timer);
    timer = setTimeout(saveDrafts, QUIET);
  },
  clear() {
    delete known[name];
    unsent.delete(name);
    localStorage.removeItem(keyOf(name));
  },
});

/** Resolves when the server has every draft so far. */
export function saveDrafts() {
  sending = sending.then(async () => {
    for (const name of [...unsent]) {
      const text = localStorage.getItem(keyOf(name));
      unsent.delete(name);
      if (text === null) continue;
      try {
        await request(`drafts/${name}`, JSON.parse(text));
        if (localStorage.getItem(keyOf(name)) === text) localStorage.removeItem(keyOf(name));
      } catch {
        // it has been told, and stays in this browser
      }
    }
  });
  return sending;
}

addEventListener("pagehide", () => {
  for (const name of unsent) postOnLeaving(`drafts/${name}`, known[name]);
});
