/** One of the files that s2s-host makes for this page. */
export async function fetchJson(name) {
  const answer = await fetch(new URL(name, import.meta.url));
  if (!answer.ok) throw new Error(`${name} could not be loaded (${answer.status})`);
  return answer.json();
}
