// Draws the tracked joints over the video.
import { JOINTS, MIN_VISIBILITY } from "./take.js";

const CHAINS = [
  ["left_wrist", "left_elbow", "left_shoulder", "right_shoulder", "right_elbow", "right_wrist"],
  ["left_ankle", "left_knee", "left_hip", "right_hip", "right_knee", "right_ankle"],
  ["left_shoulder", "left_hip"],
  ["right_shoulder", "right_hip"],
];
const BONES = CHAINS.flatMap((chain) => chain.slice(1).map((joint, index) => [chain[index], joint]));
// These lie on the video, so they are the same in light and dark.
const COLOURS = { left: "#ff9d3c", right: "#4cc9ff", nose: "#fff", bone: "#fff", outline: "#11151b" };

/** Covers the video, which has moved on, with the frame that was tracked. With no image, it clears. */
export function drawPicture(canvas, image) {
  const pen = canvas.getContext("2d");
  if (image) pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  else pen.clearRect(0, 0, canvas.width, canvas.height);
  image?.close?.();
}

/** Draws the joints that the laws will see. With no landmarks, it clears. */
export function drawSkeleton(canvas, landmarks) {
  const pen = canvas.getContext("2d");
  pen.clearRect(0, 0, canvas.width, canvas.height);
  const isSeen = (joint) => landmarks?.[JOINTS[joint]].visibility >= MIN_VISIBILITY;
  const place = (joint) => [landmarks[JOINTS[joint]].x * canvas.width, landmarks[JOINTS[joint]].y * canvas.height];
  const unit = Math.max(canvas.width, canvas.height) / 200;
  const line = (from, to, width, colour) => {
    for (const [lineWidth, strokeStyle] of [[(width + 0.8) * unit, COLOURS.outline], [width * unit, colour]]) {
      Object.assign(pen, { lineWidth, strokeStyle, lineCap: "round" });
      pen.beginPath();
      pen.moveTo(...place(from));
      pen.lineTo(place(to)[0] + 0.01, place(to)[1]); // a line of no length is not drawn
      pen.stroke();
    }
  };
  for (const bone of BONES) if (bone.every(isSeen)) line(...bone, 1, COLOURS.bone);
  for (const joint of Object.keys(JOINTS).filter(isSeen)) line(joint, joint, 3, COLOURS[joint.split("_")[0]]);
}
