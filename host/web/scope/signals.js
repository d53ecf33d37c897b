// A board's plots and their controls: live from its previews, or its signed windows, to be held and zoomed.

import { setText } from "./dom.js";
import { extent, Strip } from "./strip.js";
import { columns, Track } from "./track.js";

const LIVE_S = 8;
const NARROWEST_S = 0.02;

export class Signals {
  previews = new Track(64);
  windows = new Track(4);
  #card;
  #state = { strips: [], levels: {}, signed: {} };
  #strips = [];
  #wantsSigned = false;
  #held = null; // while the picture is held: its windows, and the times that are in view
  #drawn = []; // what the plots were last drawn from
  #isDue = false;

  constructor(card) {
    this.#card = card;
    const actions = {
      live: () => ([this.#wantsSigned, this.#held] = [false, null]),
      signed: () => (this.#wantsSigned = true),
      hold: () => (this.#held ? (this.#held = null) : this.#move(0, 1)),
      in: () => this.#move(0, 0.5),
      out: () => this.#move(0, 2),
      earlier: () => this.#move(-0.5, 1),
      later: () => this.#move(0.5, 1),
    };
    card.querySelector(".controls").addEventListener("click", ({ target }) => {
      actions[target.name]?.();
      this.drawSoon();
    });
  }

  show(state) {
    if (JSON.stringify(state.strips) !== JSON.stringify(this.#state.strips)) {
      this.remove();
      const zoom = (from, to) => this.#showsSigned() && this.#hold(from, to);
      this.#strips = state.strips.map((one) => new Strip(this.#card.querySelector(`.${one.sensor}`), one, zoom));
    }
    if (state.stream !== this.#state.stream) this.#held = null;
    this.#state = state;
    this.#strips.forEach((strip) => strip.showStatus(state.levels, state.signed));
    this.drawSoon();
  }

  remove() {
    this.#strips.forEach((strip) => strip.remove());
    [this.#strips, this.#drawn] = [[], []];
  }

  /** However much arrives, it draws once a frame, and not at all while the page is hidden. */
  drawSoon() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#draw();
    });
  }

  #ofThisStream(track) {
    return track.items.filter((item) => item.stream === this.#state.stream);
  }

  /** Signed windows also stand in for previews, once they are the newer, and when the take has ended. */
  #showsSigned() {
    if (this.#wantsSigned) return true;
    const [preview, window] = [this.previews, this.windows].map((track) => this.#ofThisStream(track).at(-1));
    if (!window || Object.keys(this.#state.levels).length) return false;
    return !preview || Boolean(this.#state.result) || window.imu.end > preview.imu.end;
  }

  /** Moves the view by a share of its width, and multiplies that width. */
  #move(shift, factor) {
    const [from, to] = this.#held?.times ?? spanOf(this.#ofThisStream(this.windows));
    const middle = (from + to) / 2 + shift * (to - from);
    this.#hold(middle - (factor * (to - from)) / 2, middle + (factor * (to - from)) / 2);
  }

  #hold(from, to) {
    const items = this.#held?.items ?? this.#ofThisStream(this.windows);
    if (!items.length) return;
    const [first, last] = spanOf(items);
    const width = Math.min(Math.max(to - from, NARROWEST_S), last - first);
    const start = Math.max(first, Math.min((from + to - width) / 2, last - width));
    [this.#wantsSigned, this.#held] = [true, { items, times: [start, start + width] }];
    this.drawSoon();
  }

  #draw() {
    const isSigned = this.#showsSigned();
    const items = this.#held?.items ?? this.#ofThisStream(isSigned ? this.windows : this.previews);
    const liveEnd = Math.max(spanOf(items)[1], LIVE_S);
    const times = this.#held?.times ?? (isSigned ? spanOf(items) : [liveEnd - LIVE_S, liveEnd]);
    const oneScale = this.#card.querySelector(".one-scale input").checked;
    this.#label(isSigned, items, times);

    // A held picture costs nothing, however often the statuses change.
    const scheme = matchMedia("(prefers-color-scheme: dark)").matches;
    const from = [items.at(-1), ...times, oneScale, scheme];
    if (from.every((one, i) => one === this.#drawn[i])) return;
    this.#drawn = from;

    const plots = this.#strips.map((strip) => {
      const { sensor, channels } = strip.description;
      const data = columns(items, sensor, channels);
      return { strip, data, shares: oneScale && sensor === "emg", ...extent(data, times) };
    });
    const widest = Math.max(...plots.filter((one) => one.shares).map((one) => one.span));
    for (const { strip, data, shares, middle, span } of plots) strip.draw(data, times, middle, shares ? widest : span);
  }

  #label(isSigned, items, times) {
    const find = (selector) => this.#card.querySelector(selector);
    const isLive = Object.keys(this.#state.levels).length > 0;
    find("[name=live]").ariaPressed = !isSigned;
    find("[name=signed]").ariaPressed = isSigned;
    find("[name=hold]").ariaPressed = Boolean(this.#held);
    find(".zoom").hidden = !isSigned;
    find(".one-scale").hidden = this.#state.strips.filter((one) => one.sensor === "emg").length < 2;
    this.#card.classList.toggle("stale", !isSigned && !isLive);
    find(".source").classList.toggle("unsigned", !isSigned);
    setText(find(".source"), isSigned ? this.#describeWindows(items, times) : this.#describePreviews(items, isLive));
  }

  #describePreviews(items, isLive) {
    if (isLive) return "Unsigned previews: the least and the most of each moment. They are never recorded.";
    if (items.length) return "Unsigned previews, which have stopped.";
    return this.#state.why_no_levels ? `Previews: ${this.#state.why_no_levels}.` : "No preview has come yet.";
  }

  #describeWindows(items, [from, to]) {
    if (!items.length) return "No verified window has come yet.";
    const [first, last] = [items[0].sequence, items.at(-1).sequence];
    const which = `Signed ${first === last ? `window ${first}` : `windows ${first} to ${last}`}, every sample`;
    const span = `from ${from.toFixed(3)} to ${to.toFixed(3)} s`;
    if (this.#held) return `${which}. Held, ${span}. The verdict and the statuses are still the latest.`;
    const why = !this.#state.result && this.#state.why_no_levels;
    return `${which}. ${why ? `Previews: ${why}.` : "Drag across a plot to zoom."}`;
  }
}

const spanOf = (items) => (items.length ? [items[0].imu.start, items.at(-1).imu.end] : [0, LIVE_S]);
