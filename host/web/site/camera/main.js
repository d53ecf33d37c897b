// The camera page: starts and stops a take, and passes each frame from the tracker to the laws.
import { saveFile } from "../dom.js";
import { drawPicture, drawSkeleton } from "./skeleton.js";
import { MAX_MINUTES, Take } from "./take.js";
import { nextFrame, Obstacle, openCamera, renderer, Tracker } from "./tracker.js";
import { setText, showVerdict } from "./verdict.js";

const JUDGE_EVERY_S = 0.5;
const NOBODY = "No person is in view. Step back until your head and arms show, in good light.";

const element = (id) => document.getElementById(id);
const video = element("video");
const picture = element("picture");
const skeleton = element("skeleton");

let tracker; // loaded at the first start, as it is 16 MB
let camera = null; // the stream, while a take runs
let isStarting = false;
let take = null;
let isSaved = true;

// Judging

const judge = new Worker(new URL("judge.js", import.meta.url), { type: "module" });
let unanswered = 0;

function askForVerdict(timesAndFrames) {
  unanswered += 1;
  judge.postMessage(timesAndFrames);
}

function reportJudgeFailure(why) {
  setText("judge-problem", `The laws could not be run: ${why}. Keypoints can still be recorded, and audited with s2s-host check.`);
}

judge.onerror = () => reportJudgeFailure("MicroPython did not load");
judge.onmessage = ({ data: { verdict, error } }) => {
  unanswered -= 1;
  if (verdict) showVerdict(verdict);
  else reportJudgeFailure(error);
  if (!unanswered) element("verdict").ariaBusy = "false";
};

function judgeLatest() {
  const latest = take.latest();
  const rate = (latest.times.length - 1) / (latest.times.at(-1) - latest.times[0]);
  setText("progress", `${take.seconds.toFixed(0)} s recorded${rate ? `, at ${rate.toFixed(0)} frames a second` : ""}`);
  askForVerdict(latest);
}

// Tracking

async function follow(stream) {
  let current = null;
  let isWarm = false;
  let judgedAt = 0;
  for (;;) {
    const timeMs = await nextFrame(video);
    if (camera !== stream) return;
    const { image, inImage, inWorld } = await tracker.find(video, timeMs);
    if (camera !== stream) return;
    drawPicture(picture, image);
    drawSkeleton(skeleton, inImage);
    setText("status", inWorld ? "Tracking. Move your arms, or your whole body." : NOBODY);
    // The first sighting is slow while the model warms up, which would read as a dropout. The take begins after it.
    if (!current && isWarm && inWorld) take = current = new Take();
    isWarm ||= Boolean(inWorld);
    if (!current) continue;
    current.add(timeMs, inWorld);
    isSaved = element("download").disabled = false;
    if (current.seconds >= MAX_MINUTES * 60) return stop(`The take has reached its limit of ${MAX_MINUTES} minutes. Download it, and start another.`);
    if (!unanswered && current.seconds - judgedAt >= JUDGE_EVERY_S) {
      judgedAt = current.seconds;
      judgeLatest();
    }
  }
}

async function start() {
  isStarting = true;
  setText("problem", "");
  let stream;
  try {
    const rendererName = renderer();
    setText("status", "Waiting for the camera. Allow it if the browser asks.");
    video.srcObject = stream = await openCamera();
    await video.play();
    setText("status", "Loading the pose model, 16 MB.");
    tracker ??= await Tracker.load(rendererName);
    const [track] = stream.getVideoTracks();
    const unplugged = "The camera stopped: it was unplugged, or its permission was withdrawn.";
    if (track.readyState === "ended") throw new Obstacle(unplugged);
    track.onended = () => stop(unplugged);
    camera = stream;
    isStarting = false;
    setText("start", "Stop");
    setText("status", "Looking for a person.");
    askForVerdict({ times: [], frames: [] });
    await follow(stream);
  } catch (error) {
    isStarting = false;
    stop(error instanceof Obstacle ? error.message : `Tracking failed: ${error.message ?? error}. Download any take, and reload the page.`);
  }
}

function stop(problem = "") {
  camera = null;
  for (const track of video.srcObject?.getTracks() ?? []) track.stop();
  video.srcObject = null;
  drawPicture(picture);
  drawSkeleton(skeleton);
  setText("problem", problem);
  setText("start", "Start the camera");
  setText("status", take ? "The camera is off. Download the take before you start another, which replaces it." : "The camera is off.");
  if (!take) return;
  element("verdict").ariaBusy = "true";
  judgeLatest();
}

function download() {
  saveFile(take.file());
  isSaved = true;
}

// The page

// One button that is never disabled once it works, so that it keeps the keyboard's focus.
element("start").onclick = () => (camera ? stop() : isStarting || start());
element("download").onclick = download;
video.onresize = () => {
  for (const canvas of [picture, skeleton]) Object.assign(canvas, { width: video.videoWidth, height: video.videoHeight });
};
addEventListener("beforeunload", (event) => isSaved || event.preventDefault());

askForVerdict({ times: [], frames: [] }); // lists the laws, with none judged
const hasModel = await (await fetch("pose/present.json")).json();
element("no-model").hidden = hasModel;
element("start").disabled = !hasModel;
setText("status", hasModel ? "The camera is off." : "");
