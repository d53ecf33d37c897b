// The readings of one take, as they were judged, and the file that `s2s-host check` reads.
import { stampOf } from "../dom.js";

export const LONGEST_MINUTES = 30;
export const PAUSE_S = 0.25; // a longer step between readings is counted, and shown as a gap
const COLUMNS = ["t", "ax", "ay", "az", "gx", "gy", "gz"];

export class Take {
  #rows = [];
  #zeroS;
  #pausedS = 0;
  #pauses = 0;
  #started = new Date();
  isBroken = false;

  constructor(source, segment) {
    this.source = source;
    this.segment = segment;
  }

  /** In words, such as "12 s at 60 Hz, with 1 pause". */
  get summary() {
    const rateHz = (this.#rows.length - 1 - this.#pauses) / (this.seconds - this.#pausedS);
    const pauses = this.#pauses ? `, with ${this.#pauses} ${this.#pauses > 1 ? "pauses" : "pause"}` : "";
    return `${Math.floor(this.seconds)} s${rateHz ? ` at ${Math.round(rateHz)} Hz` : ""}${pauses}`;
  }

  get seconds() {
    return this.#rows.at(-1)?.[0] ?? 0;
  }

  /** Keeps a reading, and gives its time within the take. */
  add(timeS, reading) {
    const sinceS = timeS - (this.#zeroS ??= timeS);
    if (sinceS - this.seconds > PAUSE_S) {
      this.#pauses++;
      this.#pausedS += sinceS - this.seconds;
    }
    this.#rows.push([sinceS, ...reading]);
    return sinceS;
  }

  /** The name tells `check` the segment, and tells people whether the data is real. Its time is in UTC. */
  file() {
    const stamp = stampOf(this.#started);
    const name = `${this.source}-${this.isBroken ? "broken-" : ""}${stamp}.${this.segment}.imu.csv`;
    const lines = this.#rows.map((row) => `${row.map((value) => value.toFixed(6))}\n`);
    return new File([`${COLUMNS.slice(0, this.#rows[0].length)}\n`, lines.join("")], name, { type: "text/csv" });
  }
}
