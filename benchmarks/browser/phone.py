"""The phone's page: the bytes that it loads, the time to a verdict, and its verdicts on real motion.

Name `speed` or `verdicts` to run one part. The second needs S2S_CORPUS.
"""

import gzip
import sys
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.accuracy.tables import table
from s2s_host._core.signals import Signals
from s2s_host._core.verdict import TIERS
from s2s_host._io import read_signals
from s2s_host._sim.body import simulate
from s2s_host._web import site
from support.browser import chromium
from support.corpus import streams
from support.pages import serving, visiting
from support.phone import SPY, as_in_chromium, events, replay, start

WINDOWS = 40
WINDOWS_OF_A_RECORDING = 5
RECORDINGS_OF_A_SOURCE = 6
ARM = ("wrist", "hand", "forearm")

# Chromium throttles only a page's own thread. To be slowed too, the judge is brought onto that thread.
_NO_WORKER = """
globalThis.Worker = class {
  constructor(url) {
    this.starting = import(new URL("judge.js", url)).then((module) => module.startJudge());
    this.starting.then(() => this.onmessage({ data: {} }));
  }
  async postMessage({ takeId, window }) {
    this.onmessage({ data: { takeId, verdict: (await this.starting)(window) } });
  }
};
"""
# From the event that ends a window to the frame after the one that draws its verdict.
_TIMED = """async (events) => {
  const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const times = [];
  for (let end = 128; end <= events.length; end += 128) {
    events.slice(end - 128, end - 1).forEach(send);
    await frame();
    const list = document.querySelector("#history");
    const shown = new Promise((resolve) => new MutationObserver(resolve).observe(list, { childList: true }));
    const startMs = performance.now();
    send(events[end - 1]);
    await shown;
    await frame();
    times.push(performance.now() - startMs);
  }
  return times;
}"""


def loaded(browser, url, files):
    names = set()
    with browser.new_context() as context:
        context.on("request", lambda request: names.add(request.url.removeprefix(url) or "index.html"))
        page = context.new_page()
        page.goto(url)
        page.click("#simulate")
        page.wait_for_selector("#history li", timeout=0)
    sizes = [sum(len(pack(files[name])) for name in names) / 1e6 for pack in (bytes, gzip.compress)]
    header = ("Files", "MB", "MB, if the host compresses")
    table("To load, with the simulated arm", header, [(len(names), *(f"{size:.2f}" for size in sizes))])


def times_ms(browser, url, throttle):
    moves = events(as_in_chromium(simulate((WINDOWS * 128 + 5) / 60, 1, 60, emg_channels=0)))
    with visiting(browser, url, SPY + (_NO_WORKER if throttle > 1 else "")) as page:
        page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": throttle})
        page.wait_for_selector("#loading", state="hidden")
        start(page)
        times = page.evaluate(_TIMED, moves)
    return [f"{value:.0f}" for value in (times[0], *np.percentile(times, (50, 95, 100)))]


def speed(browser, url, files):
    loaded(browser, url, files)
    rows = [(f"{throttle}x", *times_ms(browser, url, throttle)) for throttle in (1, 4)]
    table(f"Milliseconds to a verdict, of {WINDOWS}", ("Throttled", "First", "Median", "95 %", "Worst"), rows)


def recordings():
    """Of arms and of sensors at rest, as Chromium would give them, with each event up to 7 ms late."""
    taken, rng = Counter(), np.random.default_rng(0)
    for stream in streams():
        is_wanted = stream.kind == "table" or (stream.kind == "human" and stream.placement.startswith(ARM))
        if not is_wanted or taken[stream.source] == RECORDINGS_OF_A_SOURCE:
            continue
        signals = read_signals(stream.path)
        if signals.gyro is not None and np.median(np.diff(signals.t)) < 1 / 48:
            taken[stream.source] += 1
            signals, rows = as_in_chromium(signals), slice(WINDOWS_OF_A_RECORDING * 128 + 5)
            signals = Signals(signals.t[rows], signals.accel[rows], signals.gyro[rows])
            yield stream.kind, replace(signals, t=signals.t + rng.uniform(0, 0.007, len(signals.t)))


def verdicts(browser, url, files):
    tiers, causes = defaultdict(Counter), Counter()
    with visiting(browser, url, SPY) as page:
        for kind, signals in recordings():
            for fault in ("none", "swap", "freeze", "fake") if kind == "human" else ("none",):
                page.check(f"[value={fault}]")
                start(page)
                judged = replay(page, events(signals))
                tiers[kind, fault].update(verdict["tier"] for verdict in judged)
                failed = [law for verdict in judged for law in verdict["laws"] if law["outcome"] == "failed"]
                causes.update((kind, law["reason"]) for law in failed if fault == "none")
    rows = [(*key, *(counts[tier] for tier in TIERS)) for key, counts in sorted(tiers.items())]
    table("Windows of real recordings", ("Kind", "Switch", *TIERS), rows)
    table("Failures with the switch off", ("Kind", "Reason", "Windows"), [(*k, n) for k, n in causes.items()])


if __name__ == "__main__":
    files = site.files()
    with chromium() as browser, serving(files) as url:
        for part in (speed, verdicts):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(browser, url, files)
