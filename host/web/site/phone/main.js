// The phone's page: readings pass through the switch, then go to the traces, the take and the judge.
import { saveFile } from "../dom.js";
import { Traces } from "../traces.js";
import { startArm } from "./arm.js";
import { FAULTS } from "./faults.js";
import { startSensor } from "./sensor.js";
import { LONGEST_MINUTES, PAUSE_S, Take } from "./take.js";
import { clearVerdicts, showVerdict } from "./verdicts.js";
import { Windows } from "./windows.js";

const $ = (selector) => document.querySelector(selector);
const names = ["x", "y", "z"];
const accelTraces = new Traces($("#accel"), { names, height: 120, leastSpan: 4 });
const gyroTraces = new Traces($("#gyro"), { names, height: 120, leastSpan: 1 });

let take = null; // stays until the next one has a reading, so that a false start loses nothing
let takeId = 0;
let windows;
let stopSource = null;
let fault;

// --- The judge ---

const judge = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
judge.onerror = () => judgeFailed("its script could not be loaded");
judge.onmessage = ({ data }) => {
  $("#loading").hidden = true;
  if (data.error) judgeFailed(data.error);
  if (data.takeId !== takeId) return;
  showVerdict(data.verdict);
  $("#still").hidden = !data.verdict.codes?.includes("frozen") || take.isBroken;
};

function judgeFailed(why) {
  $("#loading").hidden = true;
  $("#judge-problem").textContent =
    `The judge cannot run: ${why}. Reload the page, in a browser that has WebAssembly. ` +
    "You can still record a take and download it.";
}

// --- A take ---

function begin(next, hasGyro) {
  take = next;
  takeId++;
  windows = new Windows();
  accelTraces.clear();
  gyroTraces.clear();
  clearVerdicts();
  $("#still").hidden = true;
  $("#length").textContent = "";
  $("#download").disabled = false;
  $("#no-gyro").hidden = hasGyro;
  $("[value=swap]").disabled = !hasGyro;
  if (!hasGyro && $("[value=swap]").checked) $("[value=none]").checked = true;
  setFault();
  $("#problem").textContent = "";
  $("#status").textContent = next.source === "phone" ? "Turn and swing the phone." : "Playing a simulated arm.";
}

function record(timeS, trueReading) {
  const reading = fault.apply(trueReading);
  const lastS = take.seconds;
  const sinceS = take.add(timeS, reading);
  take.isBroken ||= fault.name !== "none";

  for (const [traces, first] of [[accelTraces, 0], [gyroTraces, 3]]) {
    if (sinceS - lastS > PAUSE_S) traces.add((lastS + sinceS) / 2, [null, null, null]);
    traces.add(sinceS, [0, 1, 2].map((axis) => reading[first + axis] ?? null));
  }
  if (Math.floor(sinceS) > Math.floor(lastS)) $("#length").textContent = take.summary;

  const window = windows.add(sinceS, reading);
  if (window) judge.postMessage({ takeId, window: { ...window, segment: take.segment } });
  if (sinceS >= 60 * LONGEST_MINUTES) stop(`A take ends after ${LONGEST_MINUTES} minutes. Download it.`);
}

/** `open` starts a source of readings, and gives the function that stops it. */
async function start(next, open) {
  stop("Waiting for motion…");
  $("#start").disabled = $("#simulate").disabled = true;
  try {
    stopSource = await open((timeS, reading) => {
      if (take !== next) begin(next, reading.length > 3);
      record(timeS, reading);
    });
  } catch (error) {
    stop("");
    $("#problem").textContent = error.message;
  }
  showButtons();
  $(stopSource ? "#stop" : "#simulate").focus();
}

function stop(status) {
  stopSource?.();
  stopSource = null;
  $("#status").textContent = status;
  $("#problem").textContent = "";
  showButtons();
}

// --- The controls ---

function showButtons() {
  $("#start").disabled = !isSecureContext;
  $("#simulate").disabled = false;
  const hadFocus = document.activeElement === $("#stop");
  $("#stop").disabled = !stopSource;
  if (hadFocus && !stopSource) $(take ? "#download" : "#simulate").focus();
}

function setFault() {
  const name = $("[name=fault]:checked").value;
  fault = { name, apply: FAULTS[name]() };
  for (const note of document.querySelectorAll("[data-fault]")) note.hidden = note.dataset.fault !== name;
}

/** The page goes on listening, in case the sensor is only slow to wake. */
function tellOfSilence(message) {
  $("#status").textContent = "";
  $("#problem").textContent = message;
}

function download() {
  const file = take.file();
  saveFile(file);
  $("#status").textContent = `To audit the take, run: s2s-host check ${file.name}`;
}

$("#start").onclick = () => start(new Take("phone", "hand"), (give) => startSensor(give, tellOfSilence));
$("#simulate").onclick = () => start(new Take("simulated", "forearm"), (give) => startArm(give, stop));
$("#stop").onclick = () => stop("Stopped.");
$("#download").onclick = download;
$("#faults").onchange = setFault;
$("#insecure").hidden = isSecureContext;
$("#reach").open = !isSecureContext;
setFault();
showButtons();
clearVerdicts();
