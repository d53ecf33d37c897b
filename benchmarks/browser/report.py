"""How large a report of many recordings is, and how soon Chromium opens it. The target is 2 s for 2,000.

    make browser ARGS=report
    PYTHONPATH=tests python -m benchmarks.browser.report [--recordings N] [--open FILE.html]

It runs the real `report` on simulated recordings of 8 s, each with an IMU and one EMG channel, of 50 subjects
and 8 labels. Every fifth has a fault. A page is open once it has loaded, run its scripts and drawn a frame.
"""

import argparse
import os
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.speed.host import run_command
from support.arm_files import arm, save, with_hum
from support.browser import chromium

SECONDS, RUNS = 8, 5
_PATTERN = "S{subject}/{label}_{take}.imu.csv"
_DRAWN = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


FAULTS = (
    with_hum,
    lambda signals: replace(signals, gyro=signals.gyro[:, [0, 2, 1]]),
    lambda signals: replace(signals, accel=2 * signals.accel),
    lambda signals: replace(signals, accel=signals.accel * (1, 0, 1) + (0, 3, 0)),
)


def make_report(folder, count):
    data = folder / "data"
    data.mkdir()
    for number in range(count):
        signals = arm(SECONDS, seed=number)
        if number % 5 == 0:
            signals = FAULTS[number // 5 % len(FAULTS)](signals)
        save(signals, data / f"S{number // 8 % 50}", f"move{number % 8}_{number}")
    out = folder / "report.html"
    used = run_command(folder, "report", data, "--pattern", _PATTERN, "--out", out, status=1)[1]
    print(f"made in {used['cpu_s']:.0f} s of CPU, and {used['peak_mb']:.0f} MiB in its largest process")
    return out


def timed(page, action):
    start = time.perf_counter()
    action()
    page.evaluate(_DRAWN)
    return time.perf_counter() - start


def visit(browser, path):
    with browser.new_context() as context:
        page = context.new_page()
        seconds = {"open": timed(page, lambda: page.goto(path.as_uri()))}
        assert page.is_visible("#controls")
        last = page.locator(".recording").last

        def open_last():
            last.evaluate("row => row.open = true")
            last.locator(".law").first.wait_for()

        seconds["open a recording"] = timed(page, open_last)
        seconds["sort"] = timed(page, lambda: page.select_option("#controls [name=order]", "name"))
        seconds["search"] = timed(page, lambda: page.fill("#controls [name=search]", "emg0"))
    with browser.new_context(java_script_enabled=False) as context:
        page, start = context.new_page(), time.perf_counter()
        page.goto(path.as_uri())
        page.screenshot()  # with no script to say so, this shows that a frame is drawn
        return seconds | {"open without scripts": time.perf_counter() - start}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--recordings", type=int, default=2000)
    parser.add_argument("--open", type=Path, metavar="FILE.html", help="time this report, and make none")
    parser.add_argument("--keep", type=Path, metavar="FILE.html", help="keep the report that is made")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = args.open.resolve() if args.open else make_report(Path(folder), args.recordings)
        if args.keep:
            args.keep.write_bytes(path.read_bytes())
        with chromium() as browser:
            runs = [visit(browser, path) for _ in range(RUNS)]
        print(f"{path.stat().st_size / 1e6:.1f} MB, at a load of {os.getloadavg()[0]:.1f}")
    for name in runs[0]:
        seconds = [run[name] for run in runs]
        print(f"{name:22}median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
