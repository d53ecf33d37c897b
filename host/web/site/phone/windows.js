// Cuts readings that come at uneven times into the evenly sampled windows that a board would make.
//
// An event's time says when the page got the reading, which is at or after the time that it was taken.
// So the readings keep their values, and take their places on the sensor's own even clock.

const LEAST_HZ = 24; // a nominal 25 Hz may run 4 % slow
const MOST_HZ = 1000;
const POINTS = 128; // a window is this many readings, or blocks of readings, near 50 Hz
const SHORTEST_WINDOW_S = 1.8;
const LONG_GAP_S = 0.1;
const BURST_S = 0.04; // in which the events behind a late one arrive
const LONGEST_PAUSE_S = 0.25; // between windows that count as consecutive, as in `check`

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

/** The usual step between readings. Where they come in bursts, that is the mean step, gaps aside. */
function periodOf(times) {
  const steps = times.slice(1).map((time, i) => time - times[i]);
  const typical = median(steps);
  const short = steps.filter((step) => step <= Math.max(LONG_GAP_S, 2 * typical));
  const even = mean(short);
  return short.filter((step) => step < even / 4).length > short.length / 5 ? even : typical;
}

/**
 * When each reading was taken: by the time of its event, and about a period before the next or earlier.
 *
 *     taken[i] = min(time[i], taken[i + 1] - 0.95 period)
 *
 * That spreads a burst back over the stall before it.
 * The 0.95 keeps a small error in the period from adding up.
 */
function takenAt(times, period) {
  const taken = [...times];
  for (let i = taken.length - 2; i >= 0; i--) taken[i] = Math.min(taken[i], taken[i + 1] - 0.95 * period);
  return taken;
}

/** Each reading's place on the even clock. A step that is still long has lost readings. */
function slotsOf(taken, period) {
  let slot = 0;
  return taken.map((time, i) => (slot += i && Math.max(1, Math.round((time - taken[i - 1]) / period))));
}

/** The nearest rate that the firmware's `Setup` allows. */
function nominalFor(rateHz) {
  const block = blockFor(rateHz);
  return Math.max(48 * block, Math.min(Math.round(rateHz), Math.floor(62.5 * block), 50 * block + 25));
}

const blockFor = (rateHz) => Math.max(1, Math.ceil((rateHz - 25) / 50));

/** The reading at a place that may lie between two. Null stands for a lost one. */
function between(readings, place) {
  const [before, after] = [readings[Math.floor(place)], readings[Math.ceil(place)]];
  return before && after ? before.map((value, axis) => value + (place % 1) * (after[axis] - value)) : null;
}

export class Windows {
  #times = [];
  #readings = [];
  #nominalHz = 0;
  #lastEndS = -Infinity;

  /** Gives a window, if this reading ends one. It holds `rows`, or else `whyNot` it can be judged. */
  add(timeS, reading) {
    const times = this.#times;
    times.push(timeS);
    this.#readings.push(reading);
    if (timeS - times[0] < SHORTEST_WINDOW_S) return null;
    const period = periodOf(times);
    const roughHz = 1 / period;
    if (!(roughHz >= LEAST_HZ && roughHz <= MOST_HZ)) {
      this.#drop(times.length - 1);
      const limits = `${LEAST_HZ + 1} to ${MOST_HZ}`;
      return { whyNot: `readings come ${Math.round(roughHz)} times a second, and the laws need ${limits}` };
    }

    // A change of nominal rate costs the laws their memory, so the last one stays while it is near.
    const nominalHz = Math.abs(roughHz / this.#nominalHz - 1) < 0.08 ? this.#nominalHz : nominalFor(roughHz);
    // The firmware takes a rate within a tenth of nominal. Any other is interpolated to nominal.
    const stride = Math.abs(roughHz / nominalHz - 1) < 0.1 ? 1 : roughHz / nominalHz;
    const rowCount = POINTS * blockFor(nominalHz);
    const lastSlot = Math.ceil((rowCount - 1) * stride);
    const taken = takenAt(times, period);
    const slots = slotsOf(taken, period);
    if (slots.at(-1) < lastSlot) return null;
    // A gap that has only just ended may yet be filled by a burst.
    const afterGap = slots.findLastIndex((slot, i) => slots[i - 1] < Math.min(slot - 1, lastSlot));
    if (afterGap > 0 && timeS - times[afterGap] < BURST_S) return null;

    const used = slots.filter((slot) => slot <= lastSlot).length;
    const even = [];
    for (let i = 0; i < used; i++) even[slots[i]] = this.#readings[i];
    const window = {
      rows: Array.from({ length: rowCount }, (_, row) => between(even, row * stride)),
      nominalHz,
      rateHz: (used > 1 ? slots[used - 1] / (taken[used - 1] - taken[0]) : roughHz) / stride,
      follows: taken[0] - this.#lastEndS <= LONGEST_PAUSE_S,
    };
    this.#nominalHz = nominalHz;
    this.#lastEndS = taken[0] + lastSlot / (window.rateHz * stride);
    this.#drop(used);
    return window;
  }

  #drop(count) {
    this.#times.splice(0, count);
    this.#readings.splice(0, count);
  }
}
