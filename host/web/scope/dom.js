// Small helpers for building the page. Text only ever enters it as text.

export const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

export const element = (tag, textContent, className = "") =>
  Object.assign(document.createElement(tag), { textContent, className });

/** Leaves text that is the same alone, so that it stays selected and a screen reader does not repeat it. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}
