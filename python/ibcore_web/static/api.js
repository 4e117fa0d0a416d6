// Talks to the server. Every request may be repeated safely, so one that gets no answer is.

const notice = document.getElementById("notice");
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

export function tell(text) {
  notice.textContent = text;
  notice.hidden = !text;
}

export const randomId = (octets) =>
  Array.from(crypto.getRandomValues(new Uint8Array(octets)), (octet) =>
    octet.toString(16).padStart(2, "0"),
  ).join("");

/** Gets `path`, or posts `body` to it. A function gives the body afresh for each attempt. */
export async function request(path, body) {
  for (let attempt = 0; ; attempt++) {
    const value = typeof body === "function" ? body() : body;
    const post = { method: "POST", body: JSON.stringify(value), keepalive: path === "events" };
    let [status, text] = [503, ""];
    try {
      const response = await fetch(`${location.pathname}/${path}`, body === undefined ? {} : post);
      [status, text] = [response.status, await response.text()];
    } catch {
      // as good as unavailable
    }
    if (status <= 500) {
      if (attempt) tell("");
      if (status === 200) return JSON.parse(text);
      tell(status === 500 ? "Something went wrong on our side. Please try again." : text);
      throw new Error(text);
    }
    tell("The server cannot be reached. Keep this page open: it will try again.");
    await pause(Math.min(0.5 * 2 ** attempt, 5));
  }
}

/** Sends events in order, a batch at a time. `state()` says what is on screen. */
export class EventLog {
  #queue = [];
  #sending = null;

  constructor(state) {
    this.state = state;
  }

  add(kind) {
    this.#queue.push({ id: randomId(8), kind, at: Date.now(), ...this.state() });
    this.#sending ??= this.#send();
  }

  /** Resolves when the server has everything so far. */
  get flushed() {
    return this.#sending;
  }

  async #send() {
    while (this.#queue.length) {
      const batch = this.#queue.splice(0, 200);
      const aged = () =>
        batch.map(({ at, ...event }) => ({ ...event, age: Math.max(Date.now() - at, 0) / 1000 }));
      await request("events", aged).catch(() => {}); // a refusal has been told
    }
    this.#sending = null;
  }
}
