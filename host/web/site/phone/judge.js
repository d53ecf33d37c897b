// The firmware's laws on MicroPython: turns a window into a board's counts, and its verdict into words.
import { startPython } from "../python.js";
import { fetchJson } from "./fetching.js";

// Billionths of an SI unit per count, as on a board with ranges of 16 g and 2000 °/s.
const ACCEL_SCALE = 4_788_403;
const GYRO_SCALE = 1_064_225;
const MOST_COUNTS = 32767;
const LOST_ROW = Array(6).fill(-32768);
const OUTCOMES = ["skipped", "passed", "failed"];

function counts(row) {
  if (!row) return LOST_ROW;
  return LOST_ROW.map((_, axis) => {
    const count = Math.round(((row[axis] ?? 0) * 1e9) / (axis < 3 ? ACCEL_SCALE : GYRO_SCALE));
    return Math.max(-MOST_COUNTS, Math.min(count, MOST_COUNTS));
  });
}

function reason(law, outcome, verdict, words) {
  if (outcome === "failed") {
    // The table puts a cause before its effects.
    const check = words.checks.find((check, i) => check.law === law.name && verdict.failed[i]);
    if (!check.code.startsWith("miswired")) return check.failed;
    return `over several windows, the motion fits better with the gyro's ${words.wirings[verdict.wiring]}`;
  }
  const lacks = words.signs.filter((sign, i) => sign.law === law.name && verdict.lacking[i]);
  if (outcome === "skipped" || !lacks.length) return law[outcome];
  return `${law.passed}, but GOLD needs signs of a limb: ${lacks.map((sign) => sign.lacking).join(", and ")}`;
}

/** Gives a function that judges the windows of windows.js, one after another. */
export async function startJudge() {
  const [call, words] = await Promise.all([
    startPython("phone/firmware.json", "phone/judge.py"),
    fetchJson("words.json"),
  ]);
  const judge = ({ rows, nominalHz, rateHz, follows, segment }) => {
    const setup = {
      imu_rate_mhz: nominalHz * 1000,
      accel_scale: ACCEL_SCALE,
      gyro_scale: rows.some((row) => row?.length > 3) ? GYRO_SCALE : 0,
      segment,
    };
    const verdict = call("judge", "judge", setup, Math.round(rateHz * 1000), rows.flatMap(counts), follows);
    const laws = words.laws.map((law, i) => {
      const outcome = OUTCOMES[verdict.outcomes[i]];
      return { name: law.name, outcome, reason: reason(law, outcome, verdict, words) };
    });
    const codes = words.checks.filter((_, i) => verdict.failed[i]).map((check) => check.code);
    return { tier: words.tiers[verdict.tier], score: verdict.score, laws, codes, measurements: verdict.measurements };
  };
  // Compiling the firmware takes longer than judging, so do it now, on a window that nobody sees.
  const rows = Array.from({ length: 128 }, (_, i) => [1, 2, 3, 4, 5, 6].map((axis) => Math.sin((i * axis) / 9)));
  judge({ rows, nominalHz: 60, rateHz: 60, follows: false, segment: "hand" });
  return judge;
}
