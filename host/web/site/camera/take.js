// Keeps a take's keypoints, and gives them to the laws or as the CSV that `s2s-host check` reads.
import { stampOf } from "../dom.js";

/** The joints that the laws know, each with its number among MediaPipe's 33 landmarks. */
export const JOINTS = {
  nose: 0,
  left_shoulder: 11, right_shoulder: 12, left_elbow: 13, right_elbow: 14, left_wrist: 15, right_wrist: 16,
  left_hip: 23, right_hip: 24, left_knee: 25, right_knee: 26, left_ankle: 27, right_ankle: 28,
};
/** The model guesses at joints that it cannot see. Below this, a joint is untracked, here and in `check`. */
export const MIN_VISIBILITY = 0.5;
export const WINDOW_S = 2.56;
export const MAX_MINUTES = 30;

const FIELDS = ["x", "y", "z", "visibility"];
// Rounded once, so that the laws on this page see the very numbers of the file.
const rounded = (value) => Number(value.toFixed(5));

export class Take {
  began = new Date();
  #firstMs;
  #rows = []; // each has `time` in seconds, and `joints` as [x, y, z, visibility] by name

  /** Adds a frame, with no landmarks if it showed nobody. A frame that repeats a time is the same frame. */
  add(timeMs, landmarks) {
    this.#firstMs ??= timeMs;
    const time = rounded((timeMs - this.#firstMs) / 1000);
    if (this.#rows.length && time <= this.seconds) return;
    const joints = {};
    for (const [name, number] of landmarks ? Object.entries(JOINTS) : []) {
      const values = FIELDS.map((field) => rounded(landmarks[number][field] ?? 0));
      if (values.every(Number.isFinite)) joints[name] = values;
    }
    this.#rows.push({ time, joints });
  }

  get seconds() {
    return this.#rows.at(-1)?.time ?? 0;
  }

  /** The last window, as the laws take it. */
  latest() {
    const rows = this.#rows.slice(this.#rows.findLastIndex(({ time }) => time <= this.seconds - WINDOW_S) + 1);
    const tracked = (joints) => Object.entries(joints).filter(([, values]) => values[3] >= MIN_VISIBILITY);
    return {
      times: rows.map(({ time }) => time),
      frames: rows.map(({ joints }) => Object.fromEntries(tracked(joints).map(([name, values]) => [name, values.slice(0, 3)]))),
    };
  }

  file() {
    const names = Object.keys(JOINTS);
    const header = ["time_s", ...names.flatMap((name) => FIELDS.map((field) => `${name}_${field}`))];
    const rows = this.#rows.map(({ time, joints }) => [time, ...names.flatMap((name) => joints[name] ?? ["", "", "", 0])]);
    const stamp = stampOf(this.began);
    return new File([header, ...rows].map((row) => `${row.join(",")}\n`), `keypoints-${stamp}.csv`, { type: "text/csv" });
  }
}
