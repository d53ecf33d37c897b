// Shows the tier, the score and each law.
import * as dom from "../dom.js";

const TITLES = {
  tracking_dropouts: "Tracking dropouts",
  bone_length: "Constant bone length",
  joint_range: "Joint range",
  jerk_bounds: "Human smoothness (jerk)",
  signal_integrity: "A sound signal",
  imu_internal_consistency: "The sensors agree",
  rigid_body_kinematics: "A rigid limb",
  resonance_frequency: "Human tremor",
  newton_second_law: "Muscle before motion",
  ballistocardiography: "A heartbeat",
};
const MEANINGS = {
  SILVER: "It moves as a body does. This is a camera's best tier.",
  BRONZE: "Nothing fails, but there is too little motion, or a law could not be judged.",
  REJECTED: "A law fails. The tracker may be at fault, and not the person.",
  UNVERIFIED: "There is too little to judge.",
};
// The keypoint laws leave this one out, as they check the tracking in its place.
const SIGNAL_INTEGRITY = { outcome: "not judged", reason: "it checks a wearable's samples" };
const CLASSES = { passed: "passed", failed: "failed", "not judged": "skipped" };

export const setText = (id, text) => dom.setText(document.getElementById(id), text);

function lawRow(name, { outcome, reason }) {
  const row = dom.element("li", "");
  row.dataset.law = name;
  row.append(dom.element("span", TITLES[name] ?? name), dom.element("strong", outcome, CLASSES[outcome]), dom.element("small", reason));
  return row;
}

export function showVerdict({ tier, score, laws }) {
  setText("tier", tier);
  document.getElementById("tier").dataset.tier = tier;
  setText("score", tier === "UNVERIFIED" ? "" : `score ${score}`);
  setText("meaning", MEANINGS[tier]);
  laws.signal_integrity ??= SIGNAL_INTEGRITY;
  // MicroPython's dictionaries keep no order.
  const names = new Set([...Object.keys(TITLES).filter((name) => name in laws), ...Object.keys(laws)]);
  document.getElementById("laws").replaceChildren(...[...names].map((name) => lawRow(name, laws[name])));
}
