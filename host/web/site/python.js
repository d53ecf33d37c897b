// Starts MicroPython's WebAssembly build, on a page or in a worker, with Python sources from this site.
import { loadMicroPython } from "./lib/micropython.mjs";

const DISPATCH = `
import json
def dispatch(module, name, arguments):
    return json.dumps(getattr(__import__(module), name)(*json.loads(arguments)))
`;

/** The modules at an address, by path: one `.py` file, or a `.json` object of many. */
async function modulesAt(address) {
  const answer = await fetch(new URL(address, import.meta.url));
  if (!answer.ok) throw new Error(`${address} could not be loaded (${answer.status})`);
  return address.endsWith(".json") ? answer.json() : { [address.split("/").pop()]: await answer.text() };
}

/**
 * Gives `call(module, name, ...arguments)`, which runs a function of a top-level module.
 * Arguments and results cross as JSON, so NaN arrives as None. A Python exception is thrown as an Error.
 */
export async function startPython(...addresses) {
  const [python, ...bundles] = await Promise.all([loadMicroPython(), ...addresses.map(modulesAt)]);
  for (const [path, text] of bundles.flatMap(Object.entries)) {
    python.FS.mkdirTree(`/lib/${path}`.replace(/\/[^/]*$/, ""));
    python.FS.writeFile(`/lib/${path}`, text);
  }
  python.runPython(DISPATCH);
  const dispatch = python.globals.get("dispatch");
  return (module, name, ...values) => JSON.parse(dispatch(module, name, JSON.stringify(values)));
}
