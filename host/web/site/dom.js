// Small helpers for building the pages. Text only ever enters them as text.

export const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

export const element = (tag, textContent, className = "") =>
  Object.assign(document.createElement(tag), { textContent, className });

/** Leaves text that is the same alone, so that it stays selected and a screen reader does not repeat it. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** A time in UTC for a file's name, such as 20240229T120000Z. */
export const stampOf = (date) => date.toISOString().replace(/[-:]|\.\d+/g, "");

export function saveFile(file) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: file.name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
