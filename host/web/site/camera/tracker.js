// Opens the camera and finds a person's joints in its frames, with MediaPipe Pose.

/** An obstacle that the user can do something about. The message says what. */
export class Obstacle extends Error {}

const CAMERA_ERRORS = {
  NotAllowedError: "Permission to use the camera was refused. Allow it in this site's settings, beside the address, and start again.",
  NotFoundError: "No camera was found. Connect one, and start again.",
  NotReadableError: "The camera could not be opened. Close any other program that uses it, and start again.",
};
const FULL_MODEL = 1; // the one that `s2s-host web --camera` keeps

const inPackage = (name) => new URL(`../pose/${name}`, import.meta.url).href;

/** The name of what draws WebGL here, which the model needs for cropping and scaling frames. */
export function renderer() {
  const context = (kind) => document.createElement("canvas").getContext(kind);
  const gl = context("webgl2") ?? context("webgl");
  if (!gl) throw new Obstacle("This browser gives no WebGL, which the tracker needs. Turn on graphics acceleration in its settings, or try another browser.");
  const name = gl.getParameter(gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER);
  gl.getExtension("WEBGL_lose_context")?.loseContext(); // a page may hold only a few
  return name;
}

export async function openCamera() {
  if (!isSecureContext) throw new Obstacle("Browsers give the camera only to secure pages. Open this one over HTTPS, or at localhost.");
  if (!HTMLVideoElement.prototype.requestVideoFrameCallback) throw new Obstacle("This browser cannot time a camera's frames. Update it, or try another.");
  try {
    return await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user", width: 640, height: 480, frameRate: 30 } });
  } catch (error) {
    throw new Obstacle(CAMERA_ERRORS[error.name] ?? `The camera could not be opened: ${error.message}.`);
  }
}

/** Waits for the video's next frame, and gives its time in milliseconds. */
export async function nextFrame(video) {
  const frame = await new Promise((resolve) => video.requestVideoFrameCallback((_, about) => resolve(about)));
  // The camera's own stamp, where the browser gives it, is free of this page's delays.
  return frame.captureTime ?? frame.presentationTime;
}

function loadScript(src) {
  return new Promise((onload, reject) => {
    const onerror = () => reject(new Error("pose.js did not arrive"));
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  });
}

/** The package's loader throws outside its promises when a file is missing, and would leave us waiting for ever. */
async function orUncaughtError(work) {
  const done = new AbortController();
  const uncaught = new Promise((_, reject) => {
    addEventListener("error", (event) => reject(event.error ?? new Error(event.message)), { signal: done.signal });
  });
  try {
    return await Promise.race([work, uncaught]);
  } finally {
    done.abort();
  }
}

export class Tracker {
  #pose;
  #found;
  #timeMs = 0;

  static async load(rendererName) {
    const tracker = new Tracker();
    try {
      await orUncaughtError(tracker.#initialize(rendererName));
    } catch (error) {
      console.warn(error);
      throw new Obstacle("The pose model could not be loaded. Reload the page. If that fails, run s2s-host web --camera again, or update the browser.");
    }
    return tracker;
  }

  async #initialize(rendererName) {
    await loadScript(inPackage("pose.js"));
    this.#pose = new window.Pose({ locateFile: inPackage });
    this.#pose.setOptions({ modelComplexity: FULL_MODEL });
    // Without a graphics card, the network runs far faster as WebAssembly than as emulated shaders.
    if (/swiftshader|llvmpipe|software|basic render/i.test(rendererName)) this.#pose.setOptions({ useCpuInference: true });
    this.#pose.onResults((results) => { this.#found = results; });
    await this.#pose.initialize();
  }

  /**
   * Gives the `image` that the video now shows and, if a person is in it, 33 landmarks twice: `inImage` as shares
   * of its width and height, and `inWorld` in metres from between the hips.
   */
  async find(video, timeMs) {
    this.#found = {};
    this.#timeMs = Math.max(timeMs, this.#timeMs + 1); // the model aborts unless time advances
    await this.#pose.send({ image: video }, this.#timeMs);
    return { image: this.#found.image, inImage: this.#found.poseLandmarks, inWorld: this.#found.poseWorldLandmarks };
  }
}
