// The protocol's prompt, large enough to read from a chair. The host counts the seconds, not the page.

import { setText } from "./dom.js";

const find = (id) => document.getElementById(id);

/** Null hides it. */
export function showPrompt(prompt) {
  find("prompt").hidden = !prompt;
  if (!prompt) return;
  const { phase, label, instruction, repetition, repetitions, attempt, settled, total } = prompt;
  const action = { rest: `Rest. Next: ${label}`, hold: `NOW ${label}` }[phase];
  const progress = [
    action && `Repetition ${repetition} of ${repetitions}${attempt > 1 ? `, attempt ${attempt}` : ""}`,
    `${settled} of ${total} finished`,
  ];
  find("prompt").className = phase;
  setText(find("action"), action ?? prompt.message);
  setText(find("instruction"), instruction);
  setText(find("countdown"), action ? `${prompt.seconds_left} s` : "");
  setText(find("progress"), progress.filter(Boolean).join(" · "));
}
