// Follows the take's server-sent events, and hands each to the part of the page that shows it.

import { Board } from "./board.js";
import { element, setText } from "./dom.js";
import { showPrompt } from "./prompt.js";

const SILENCE_MS = 3000; // the host sends something every second
const LOG_LINES = 30;
const LOST = "Contact with s2s-host is lost, so nothing here is current. Trying again…";
const REFUSED = "s2s-host refused this page. If many are open, close some. Then reload it.";
const ENDED = "The take has ended. Reload this page once the next has begun.";

const log = document.getElementById("log");
const events = new EventSource("events");
let boards = [];
let prompt = null;
let watchdog;

/** An empty message means that the take is running. Otherwise a prompt would be out of date, so it goes. */
function showContact(message, isLost = false) {
  const contact = document.getElementById("contact");
  setText(contact, message);
  contact.className = isLost ? "failure" : "";
  document.body.classList.toggle("lost", isLost);
  showPrompt(message ? null : prompt);
}

function addSamples(track, message) {
  const { signals } = boards[message.board - 1];
  signals[track].add(message);
  signals.drawSoon();
}

const handlers = {
  // Each connection starts with this, and then repeats whatever is still of use.
  take(message) {
    boards.forEach((board) => board.remove());
    boards = Array.from({ length: message.boards }, () => new Board(document.getElementById("boards")));
    prompt = null;
    log.replaceChildren();
  },
  board: (state) => boards[state.board - 1].show(state),
  preview: (message) => addSamples("previews", message),
  window: (message) => addSamples("windows", message),
  prompt: (message) => (prompt = message),
  log({ time, text, severity }) {
    log.prepend(element("li", `${time}  ${text}`, severity));
    log.children[LOG_LINES]?.remove();
  },
  heartbeat() {},
};

for (const [kind, handle] of Object.entries(handlers)) {
  events.addEventListener(kind, ({ data }) => {
    handle(JSON.parse(data));
    showContact("");
    clearTimeout(watchdog);
    watchdog = setTimeout(() => showContact(LOST, true), SILENCE_MS);
  });
}

events.addEventListener("ended", () => {
  events.close();
  clearTimeout(watchdog);
  showContact(ENDED);
});

events.addEventListener("error", () => {
  clearTimeout(watchdog);
  showContact(events.readyState === EventSource.CLOSED ? REFUSED : LOST, true);
});

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  boards.forEach((board) => board.signals.drawSoon());
});
