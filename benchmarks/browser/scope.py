"""How long a sample takes to be drawn in the scope. The target is half a second.

    make browser ARGS=scope

A simulated board with eight EMG channels streams in real time, and headless Chromium notes each drawing of
its last EMG plot. The board runs on this computer's clock, so the age of what is drawn is known.
"""

import argparse
import contextlib
import io
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Event

import numpy as np

from s2s_host._cli.listen import run_take
from s2s_host._cli.scope import serving
from s2s_host._sim import sources
from s2s_host._sim.wearable import Wearable, demo_trust
from support.browser import chromium

_WARM_UP_S = 5  # the page loads, and the firmware is first run

# Notes the time of each drawing, and the board's time at the end of its trace.
_WATCH = """
window.drawings = [];
let library;
const note = (plot) => {
  const isLast = plot.root.closest(".emg .strip:last-child") && document.querySelector(".source.unsigned");
  if (isLast && plot.data[0].length) drawings.push([Date.now() / 1000, plot.data[0].at(-1)]);
};
Object.defineProperty(window, "uPlot", {
  set: (value) => (library = value),
  get: () => function (options, ...rest) {
    return new library({ ...options, plugins: [{ hooks: { draw: note } }] }, ...rest);
  },
});
"""


def watch(url, opened):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        page.add_init_script(_WATCH)
        page.goto(url)
        opened.set()
        page.get_by_text("The take has ended").wait_for(timeout=0)
        return page.evaluate("drawings")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    setup, windows = sources.simulated_arm(None, emg_channels=8)
    windows = list(sources.limited(windows, setup, parser.parse_args().seconds))
    board, opened = Wearable(windows, setup, secrets.token_bytes(32)), Event()
    with serving(0) as scope, ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch, scope.url, opened)
        opened.wait(120)
        board.open()
        booted_s = time.time()
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            run_take([board.link()], demo_trust(board), None, True, scope=scope)
        drawings = [(at_s - booted_s, end_s) for at_s, end_s in watching.result() if end_s > _WARM_UP_S]
    # A drawing adds the samples between the end of the one before and its own.
    ages = [
        (at_s - end_s, at_s - before_s)
        for (_, before_s), (at_s, end_s) in pairwise(drawings)
        if end_s > before_s
    ]
    print(f"{len(ages)} drawings. Age in seconds: median, 99th percentile, most")
    for which, own in zip(("newest", "oldest"), np.transpose(ages), strict=True):
        print(f"  of the {which} sample that each adds:", np.percentile(own, (50, 99, 100)).round(3))


if __name__ == "__main__":
    main()
