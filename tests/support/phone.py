"""Replays recordings to the phone's page as motion events, and asks the firmware what it makes of them."""

from array import array

import numpy as np

from s2s_host._core.signals import LOST, BoardSetup, Signals
from s2s_host._core.verdict import OUTCOMES, SIGNED_TIERS
from s2s_host._laws import grading
from s2s_host._laws.versions import CURRENT
from s2s_host._sim.runtime import load

# Notes what the page's worker is asked, and what it answers.
SPY = """
globalThis.asked = [];
globalThis.verdicts = [];
globalThis.Worker = class extends Worker {
  constructor(...args) {
    super(...args);
    this.addEventListener("message", ({ data }) => data.verdict && verdicts.push(data.verdict));
  }
  postMessage(message) {
    asked.push(message.window);
    super.postMessage(message);
  }
};
globalThis.send = ([timeStamp, x, y, z, alpha, beta, gamma]) => {
  const rotationRate = alpha === undefined ? null : { alpha, beta, gamma };
  const init = { accelerationIncludingGravity: { x, y, z }, rotationRate, interval: 16 };
  const event = new DeviceMotionEvent("devicemotion", init);
  dispatchEvent(Object.defineProperty(event, "timeStamp", { value: timeStamp }));
};
"""
_REPLAY = """async (events) => {
  events.forEach(send);
  while (verdicts.length < asked.length && !document.querySelector("#judge-problem").textContent) {
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  asked.length = 0;
  return verdicts.splice(0);
}"""


def events(signals, ios=False):
    """Rows of time in ms, acceleration, and rotation in °/s, as a browser gives them."""
    columns = [1000 * (signals.t[:, None] + 7), -signals.accel if ios else signals.accel]
    return np.hstack(columns if signals.gyro is None else [*columns, np.degrees(signals.gyro)]).tolist()


def as_in_chromium(signals, rate_hz=60):
    """At `rate_hz` and on an even clock, rounded to 0.1 m/s² and 0.1 °/s."""
    t = np.arange(0, signals.t[-1] - signals.t[0], 1 / rate_hz)

    def sampled(axes, step):
        values = np.column_stack([np.interp(t + signals.t[0], signals.t, axis) for axis in axes.T])
        return np.round(values / step) * step

    return Signals(t, sampled(signals.accel, 0.1), sampled(signals.gyro, np.radians(0.1)))


def start(page):
    page.click("#start")
    page.wait_for_selector("#stop:enabled")


def replay(page, events):
    """The verdicts of these events. The page must have run SPY, and be started."""
    return page.evaluate(_REPLAY, events)


def firmware_verdicts(signals, rate_hz, lost=()):
    """Of evenly spaced samples, by the firmware as a board computes it, and in the host's words."""
    fields = {"imu_rate_mhz": 1000 * rate_hz, "segment": "hand"}
    gyro = np.zeros_like(signals.accel) if signals.gyro is None else signals.gyro
    counts = np.rint(np.hstack((signals.accel, gyro)) / BoardSetup().si_per_count)
    counts = counts.clip(-32767, 32767).astype(int)
    counts[list(lost)] = LOST
    setup = load("s2s.window").Setup(**fields, **({"gyro_scale": 0} if signals.gyro is None else {}))
    laws, window = load("s2s.laws").Laws(setup), load("s2s.window").Window(setup)
    verdicts = []
    for end in range(setup.imu_samples, len(counts) + 1, setup.imu_samples):
        window.imu[:] = array("h", counts[end - setup.imu_samples : end].ravel())
        verdict = laws.judge(window)
        worded = grading.judge(
            CURRENT, dict(zip(CURRENT.measurements, verdict.measurements, strict=True)), "hand"
        )
        outcomes = [
            # The page leaves out which axes failed, and the figure in brackets.
            {"name": name, "outcome": OUTCOMES[code], "reason": _plain(worded.laws[name])}
            for name, code in zip(CURRENT.laws, verdict.outcomes, strict=True)
        ]
        verdicts.append(
            {
                "tier": SIGNED_TIERS[verdict.tier],
                "score": verdict.score,
                "laws": outcomes,
                "codes": [check.code for check in CURRENT.checks if check.code in worded.failed_codes()],
                "measurements": list(verdict.measurements),
            }
        )
    return verdicts


def _plain(law):
    return law.reason.partition(" (")[0].partition(": ")[0] if law.outcome == "failed" else law.reason
