"""Remakes docs/images/ from the simulated arm, with Pillow installed.

PYTHONPATH=tests python tests/report/pictures.py
"""

import io
import os
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from PIL import Image
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from support.arm_files import arm, save
from support.browser import chromium
from support.cli import Cli, finish, read_until
from support.pty_board import open_pty

IMAGES = Path(__file__).parents[2] / "docs" / "images"
COLUMNS = 100
_PALETTE = ("1a2029", "ff8189", "5fd0b4", "f0c755", "74aef5", "b899ea", "8fd3e8", "e6eaf0")
_COLOURS = [tuple(bytes.fromhex(colour)) for colour in _PALETTE]
_TERMINAL_PAGE = """<meta charset="utf-8"><body style="background:{background}">
<pre style="display:inline-block;margin:0;padding:16px 18px;color:{foreground};background:{background};
font:15px/18px 'DejaVu Sans Mono',monospace">{code}</pre>"""


def keep(png, name):
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        IMAGES / name, optimize=True
    )


def report(cli, browser):
    source = save(arm(64, frozen=[(38.5, 43.5)]), cli.folder, "arm")
    key = cli.json("demo", "--fast", "--replay", source.name, "--out", "simulated-arm.s2s")["public_key"]
    cli.start("report", "simulated-arm.s2s", "--key", key, "--out", "report.html").wait()
    page = browser.new_page(viewport={"width": 1000, "height": 800}, device_scale_factor=1.5)
    page.goto((cli.folder / "report.html").as_uri())
    foot = page.locator(".law").nth(3).bounding_box()["y"]
    keep(page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": 1000, "height": foot}), "report.png")


def listen(cli, browser):
    """The last live screen of a take in which two gyro axes change places near the end."""
    signals = arm(31, emg_channels=8)
    gyro, late = signals.gyro.copy(), signals.t >= 25.6
    gyro[late] = gyro[late][:, [0, 2, 1]]
    source = save(replace(signals, gyro=gyro), cli.folder, "swapped")
    screen_end, command_end = open_pty()
    terminal = {"TERM": "xterm-256color", "COLUMNS": str(COLUMNS), "LINES": "40", "NO_COLOR": ""}
    args = ("demo", "--replay", source.name, "--out", "take.s2s")
    process = cli.start(*args, env=terminal, stdout=command_end, stderr=command_end)
    with open(screen_end, "rb", buffering=0) as screen:
        shown = read_until(screen, "Verify it again")
        finish(process)
    os.close(command_end)
    panels = re.findall(r"(?:\x1b\[[0-9;]*m)*╭[^╭]*╯", shown)
    panel = next(panel for panel in reversed(panels) if "preview" in panel)  # a closed take shows none
    console = Console(file=io.StringIO(), width=COLUMNS, record=True)
    text = Text.from_ansi(panel.replace("\r", ""))
    # A terminal reverses onto its background; rich's HTML would use the foreground.
    text.highlight_regex(" {2}REJECTED {2}", f"on #{_PALETTE[0]}")
    console.print(text, end="")
    theme = TerminalTheme(_COLOURS[0], _COLOURS[7], _COLOURS)
    page = browser.new_page(viewport={"width": 1100, "height": 800}, device_scale_factor=1.5)
    page.set_content(console.export_html(theme=theme, inline_styles=True, code_format=_TERMINAL_PAGE))
    keep(page.locator("pre").screenshot(), "listen.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for picture in (report, listen):
            if picture.__name__ in sys.argv[1:] or not sys.argv[1:]:
                picture(Cli(Path(folder)), browser)
