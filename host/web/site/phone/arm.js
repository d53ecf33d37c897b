// Plays the simulated arm, which s2s-host's own simulator made with this site, in real time.
import { fetchJson } from "./fetching.js";

const TICK_MS = 30;

/** Gives a function that stops the readings. */
export async function startArm(onReading, onEnd) {
  const { rateHz, samples } = await fetchJson("arm.json");
  const startMs = performance.now();
  let next = 0;
  const timer = setInterval(() => {
    const due = Math.min(((performance.now() - startMs) / 1000) * rateHz, samples.length);
    for (; next < due; next++) onReading(next / rateHz, samples[next]);
    if (next === samples.length) onEnd("The simulated arm has finished. Start it again, or download its take.");
  }, TICK_MS);
  return () => clearInterval(timer);
}
