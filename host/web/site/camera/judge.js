// A worker that runs the host's own keypoint laws on MicroPython, so that judging costs the tracker no frame.
import { startPython } from "../python.js";

const python = startPython("keypoints.py");

onmessage = async ({ data: { times, frames } }) => {
  try {
    postMessage({ verdict: (await python)("keypoints", "judge", times, frames) });
  } catch (error) {
    postMessage({ error: error.message });
  }
};
