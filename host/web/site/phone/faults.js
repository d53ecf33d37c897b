// Ways to break the readings. Each entry makes a function from a true reading to a broken one.

const GRAVITY = 9.81;
const FAKE_SPREAD = [2, 2, 2, 1, 1, 1]; // m/s² and rad/s, about those of a waving hand
const FAKE_KEPT = 0.9; // of each value, from one reading to the next

/** Park and Miller's generator, from -1 to 1. It is seeded, so that every fake is the same. */
function noise() {
  let state = 20_240_229;
  return () => (state = (state * 48271) % 2147483647) / 2 ** 30 - 1;
}

export const FAULTS = {
  none: () => (reading) => reading,

  swap: () => (reading) => (reading.length > 3 ? [0, 1, 2, 4, 3, 5].map((axis) => reading[axis]) : reading),

  freeze() {
    let held;
    return (reading) => [...(held ??= reading.slice(0, 3)), ...reading.slice(3)];
  },

  /** Each axis wanders by itself, x[i] = k x[i - 1] + noise, with gravity added on z. */
  fake() {
    const draw = noise();
    const gain = Math.sqrt(3 * (1 - FAKE_KEPT ** 2)); // gives x a variance of 1
    let wander = FAKE_SPREAD.map(() => 0);
    return (reading) => {
      wander = wander.map((value) => FAKE_KEPT * value + gain * draw());
      return reading.map((_, axis) => wander[axis] * FAKE_SPREAD[axis] + (axis === 2 ? GRAVITY : 0));
    };
  },
};
