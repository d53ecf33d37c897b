// Shows the tier, the score and each law.

const TITLES = {
  tracking_dropouts: "Tracking dropouts",
  bone_length: "Constant bone length",
  joint_range: "Joint range",
  jerk_bounds: "Jerk",
  signal_integrity: "Signal integrity",
  imu_internal_consistency: "IMU consistency",
  rigid_body_kinematics: "Rigid body",
  resonance_frequency: "Resonance",
  newton_second_law: "EMG lead",
  ballistocardiography: "Heartbeat",
};
const MEANINGS = {
  SILVER: "It moves as a body does. This is a camera's best tier.",
  BRONZE: "Nothing fails, but there is too little motion, or a law could not be judged.",
  REJECTED: "A law fails. The tracker may be at fault, and not the person.",
  UNVERIFIED: "There is too little to judge.",
};
const CLASSES = { passed: "passed", failed: "failed", "not judged": "skipped" };

/** Leaves equal text alone, or a screen reader would repeat it. */
export function setText(id, text) {
  const element = document.getElementById(id);
  if (element.textContent !== text) element.textContent = text;
}

function lawRow(name, { outcome, reason }) {
  const make = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });
  const row = make("li", "");
  row.dataset.law = name;
  row.append(make("span", TITLES[name] ?? name), make("strong", outcome, CLASSES[outcome]), make("small", reason));
  return row;
}

export function showVerdict({ tier, score, laws }) {
  setText("tier", tier);
  document.getElementById("tier").dataset.tier = tier;
  setText("score", tier === "UNVERIFIED" ? "" : `score ${score}`);
  setText("meaning", MEANINGS[tier]);
  // MicroPython's dictionaries keep no order.
  const names = new Set([...Object.keys(TITLES).filter((name) => name in laws), ...Object.keys(laws)]);
  document.getElementById("laws").replaceChildren(...[...names].map((name) => lawRow(name, laws[name])));
}
