// Runs Python on the WebAssembly MicroPython that has ulab. Standard input: {package, files, source}.
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { pathToFileURL } from "node:url";

const job = JSON.parse(readFileSync(0, "utf8"));
const { loadMicroPython } = await import(pathToFileURL(`${job.package}/micropython.mjs`));
const python = await loadMicroPython({ url: `${job.package}/micropython-ulab.wasm` });
for (const [path, text] of Object.entries(job.files)) {
  python.FS.mkdirTree(posix.dirname(`/lib/${path}`));
  python.FS.writeFile(`/lib/${path}`, text);
}
python.runPython(job.source);
