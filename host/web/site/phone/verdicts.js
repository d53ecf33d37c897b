// Shows the latest verdict, each law's part in it, and the verdicts before it.

const HISTORY = 12;
const OUTCOMES = { passed: "✓ passed", failed: "✗ failed", skipped: "– not judged" };
const MEANINGS = {
  GOLD: "It moves as a limb does.",
  SILVER: "No law fails, and there is some sign of a body.",
  BRONZE: "No law fails, but nothing shows a body. Turn and swing it more.",
};
// A phone has no electrodes, so the firmware's reason would ask for what nobody can give.
const NO_EMG = "it needs EMG, which a phone does not have";

const $ = (selector) => document.querySelector(selector);
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

function headline(tier, score, meaning) {
  $("#verdict").dataset.tier = tier;
  $("#tier").textContent = tier || "No verdict yet";
  $("#score").textContent = tier && `${score} of 100`;
  $("#meaning").textContent = meaning;
}

function showLaws(laws = []) {
  for (const item of document.querySelectorAll("[data-law]")) {
    const law = laws.find((law) => law.name === item.dataset.law);
    const outcome = item.querySelector(".outcome");
    outcome.className = `outcome ${law?.outcome ?? ""}`;
    outcome.textContent = law ? OUTCOMES[law.outcome] : "";
    item.querySelector(".reason").textContent = law
      ? sentence(law.name === "newton_second_law" ? NO_EMG : law.reason)
      : "";
  }
}

export function clearVerdicts() {
  headline("", 0, "One comes about every two seconds.");
  showLaws();
  $("#history").replaceChildren();
}

/** Why a window was rejected. A miswired gyro fails other checks too, so it is named first. */
function cause(laws, codes) {
  const failed = laws.filter((law) => law.outcome === "failed");
  const isWiring = codes.some((code) => code.startsWith("miswired"));
  return (isWiring ? failed.find((law) => law.name === "rigid_body_kinematics") : failed[0]).reason;
}

export function showVerdict({ tier, score, laws, codes, whyNot }) {
  headline(tier, score, MEANINGS[tier] ?? sentence(whyNot ?? cause(laws, codes)));
  showLaws(laws);
  const item = document.createElement("li");
  item.dataset.tier = tier;
  item.textContent = score;
  item.title = item.ariaLabel = `${tier} ${score}`;
  $("#history").replaceChildren(...[...$("#history").children, item].slice(-HISTORY));
}
