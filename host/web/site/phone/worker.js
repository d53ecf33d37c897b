// Judges off the page's thread, because a busy page is given no motion events.
import { startJudge } from "./judge.js";

const starting = startJudge();
const report = (error) => postMessage({ error: error.message });
starting.then(() => postMessage({ isReady: true }), report);

// Windows that come early wait their turn. One that cannot be judged passes through, to keep its place.
onmessage = ({ data: { takeId, window } }) =>
  starting
    .then((judge) => {
      const verdict = window.whyNot ? { tier: "UNVERIFIED", score: 0, whyNot: window.whyNot } : judge(window);
      postMessage({ takeId, verdict });
    })
    .catch(report);
