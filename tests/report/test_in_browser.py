import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from s2s_host._audit.pipeline import Failure
from s2s_host._audit.recording import audit
from s2s_host._audit.result import Audit
from s2s_host._core.provenance import Status
from s2s_host._core.recording import Finding, Reading, Recording, Window
from s2s_host._core.signals import Emg, Signals
from s2s_host._io import Overrides, read_one
from s2s_host._report import render, write
from s2s_host._report.section import section
from support.arm_files import arm, save

MARKUP = "<img src=x onerror=alert(1)>\"'><script>alert(2)<\\script>{{7*7}}&amp;"
OPEN_ALL = "document.querySelectorAll('details').forEach(one => one.open = true)"
ACTIVE = "main script, header script, img, iframe, object, embed, form, [onerror], [src]"


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    path = save(arm(31, frozen=[(10.3, 15.3)]), tmp_path_factory.mktemp("short"), "curls")
    return audit(read_one([path], Overrides()))


def written(folder, sections, failures=()):
    write(folder / "r.html", render(sections, failures))
    return folder / "r.html"


def spans_of(page, selector):
    """Where the browser drew these, as shares of the first chart's width."""
    chart = page.locator(".timeline .chart")
    whole = chart.locator(".lane").first.bounding_box()
    boxes = [block.bounding_box() for block in chart.locator(selector).all()]
    return [np.array([b["x"] - whole["x"], b["x"] + b["width"] - whole["x"]]) / whole["width"] for b in boxes]


def test_a_fault_shows_where_it_happened_with_its_law_and_advice(cli, visit):
    cli.start("report", save(arm(31, frozen=[(10.3, 15.3)]), cli.folder, "curls"), "--out", "r.html").wait()
    page = visit(cli.folder / "r.html")
    assert page.locator("main > *").first.get_attribute("id") == "summary"
    assert "curls" in page.inner_text("h1")
    assert any(
        start * 31 == pytest.approx(10.3, abs=1.3) and stop * 31 == pytest.approx(15.3, abs=1.3)
        for start, stop in spans_of(page, ".REJECTED")
    )
    assert page.locator(".timeline svg").count() == 7
    assert page.locator(".law").count() == 7
    law = page.locator(".law", has_text="Signal integrity")
    assert re.search(r"Failed.*frozen for \d+.* %.*at most 25 %", law.inner_text(), re.S)
    assert not law.locator(".advice").is_visible()
    law.locator("summary").click()
    assert law.locator(".advice").is_visible()
    assert page.locator(".finding .advice").first.is_visible()
    assert re.search(r"0:10\.\d to 0:15\.\d", page.inner_text(".spans"))
    assert "ax, ay, az" in page.inner_text(".reading")
    assert "Nobody signed" in page.inner_text(".signature")


def test_a_signer_is_named_only_as_far_as_it_is_trusted(cli, visit):
    key = cli.json("demo", "--fast", "--seconds", 8, "--out", "take.s2s")["public_key"]
    cli.start("report", "take.s2s", "--out", "stranger.html").wait()
    cli.run("keys", "import", key, "--name", "left-wrist")
    cli.run("report", "take.s2s", "--out", "known.html")
    stranger, known = visit(cli.folder / "stranger.html"), visit(cli.folder / "known.html")
    text = known.inner_text(".signature")
    assert re.search(r"Signed by\s+left-wrist, 3 windows", text) and key in text
    assert re.search(r"Calibration\s+none", text) and "Verified" in known.inner_text("#summary")
    text = stranger.inner_text(".signature")
    assert "Signed by" not in text and "Only a claim" in text and "failed verification" in text
    assert "Not verified" in stranger.inner_text("#summary")


def test_a_forged_window_shows_no_tier(short, tmp_path, visit):
    windows = [replace(span, status=Status.WRONG_KEY) for span in short.windows]
    page = visit(written(tmp_path, [section(replace(short, windows=windows))]))
    assert page.locator(".GOLD, .SILVER, .BRONZE").count() == 0
    assert "Not trusted" in page.inner_text(".chart")


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names")
def test_hostile_file_names_stay_text_and_an_unreadable_file_is_listed(cli, visit):
    folder, signals = cli.folder / "data", arm(6, emg_channels=0)
    for name in (MARKUP, "turned\u202evsc\n", "w" * 200):
        save(signals, folder, name)
    (folder / f"bad{MARKUP}.imu.csv").write_text("t,ax,ay,az\n")
    done = cli.run("report", "data", "--out", "r.html", status=1)
    page = visit(cli.folder / "r.html")
    assert page.locator(ACTIVE).count() == 0
    names = page.locator("#recordings summary .name").all_inner_texts()
    assert (
        len(names) == 3 and any(MARKUP in n for n in names) and any(r"turned\u202evsc\n" in n for n in names)
    )
    name, cause = page.inner_text("#unreadable li").split("\n")
    assert f"bad{MARKUP}" in name and cause and cause in done.stderr


def test_text_from_columns_keys_and_headers_stays_text(cli, visit):
    cli.run("demo", "--fast", "--seconds", 3, "--out", "take.s2s")
    one = audit(read_one([cli.folder / "take.s2s"], Overrides()))
    text = f"</title></style>{MARKUP}"
    fields = {"board": text, "calibration": {"id": text}}
    signed = one.recording.provenance
    spans = [replace(span, header=replace(span.header, fields=fields)) for span in signed.windows]
    loaded = replace(
        one.recording,
        name=text + "\udcff",
        reading=replace(one.recording.reading, columns={"accel": [text]}),
        provenance=replace(signed, key_name=text, windows=spans),
    )
    one = replace(one, recording=loaded, findings=[Finding(text, text, text, "review")])
    page = visit(written(cli.folder, [section(one)]))
    assert page.locator(ACTIVE).count() == 0
    assert page.title().startswith(text + r"\udcff")
    assert page.inner_text(".signature").count(text) == 3 and text in page.inner_text(".reading")
    assert page.locator(".finding").text_content().count(text) == 3


def test_an_hour_is_small_and_keeps_one_sample_and_one_window_in_view(short, tmp_path, visit):
    rng = np.random.default_rng(0)
    accel, gyro = rng.normal(size=(2, 360_000, 3))
    accel[270_000, 0] = 150
    emg = Emg(np.arange(3_600_000) / 1000, rng.normal(size=(3_600_000, 1)))
    signals = Signals(np.arange(360_000) / 100, accel, gyro, emg)
    good, bad = (
        next(w.verdict for w in short.windows if (w.verdict.tier == "REJECTED") == rejected)
        for rejected in (False, True)
    )
    windows = [Window(n * 2.56, (n + 1) * 2.56, bad if n == 703 else good) for n in range(1406)]
    loaded = Recording("hour", (Path("hour.csv"),), signals, 0, Reading({}, {}, 100, 1000, True))
    path = written(tmp_path, [section(Audit(loaded, "forearm", "ready", [], windows, 3597, []))])
    assert path.stat().st_size < 1_200_000
    page = visit(path)
    assert page.locator("*").count() < 3000
    ((start, stop),) = spans_of(page, ".REJECTED")
    assert start == pytest.approx(0.5, abs=0.002) and stop > start
    peak = (
        "path => path.isPointInStroke(new DOMPoint(path.ownerSVGElement.viewBox.baseVal.width * .75 + .5, 2))"
    )
    assert [trace.evaluate(peak) for trace in page.locator(".accel path").all()[:2]] == [True, False]
    assert page.locator(".chart:visible").count() == 1
    page.get_by_text("Look closer").click()
    page.get_by_text("45:00 to 50:00").click()
    assert page.locator(".chart:visible").count() == 2


def test_a_folder_of_200_is_small_and_opens_on_demand_with_the_gravest_first(short, tmp_path, visit):
    one = replace(section(short, among=200), state="ready")
    sections = [replace(one, name=f"take {n}") for n in range(199)] + [replace(one, state="quarantined")]
    path = written(tmp_path, sections)
    assert path.stat().st_size < 3_000_000
    page = visit(path)
    assert re.search(r"199\s+\S?\s*Ready", page.inner_text("#summary"))
    assert page.locator(".recording").count() == 200 and page.locator(".recording[open]").count() == 0
    first = page.locator(".recording").first
    assert "Quarantined" in first.inner_text() and not first.locator(".chart").is_visible()
    first.locator("summary").first.press("Enter")
    assert first.locator(".chart").is_visible()


@pytest.mark.parametrize("count", [1, 2])
def test_nothing_overflows_a_phone(short, tmp_path, visit, count):
    one = replace(section(short), name="long" * 60)
    page = visit(written(tmp_path, [one] * count, [Failure("x" * 200, "y" * 200)] * (count - 1)))
    page.set_viewport_size({"width": 320, "height": 700})
    page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_each_tier_has_a_named_row_of_its_own(short, tmp_path, visit):
    page = visit(written(tmp_path, [section(short)]))
    rows = page.locator(".lane i:not(.again)").evaluate_all(
        "blocks => blocks.map(block => [block.className, block.parentNode.previousElementSibling.innerText])"
    )
    assert {tier for tier, _ in rows} == {span.verdict.tier for span in short.windows}
    assert all(label.upper() == tier for tier, label in rows)


def test_absurd_samples_draw_without_error(short, tmp_path, visit):
    signals = short.recording.signals
    t, accel = signals.t.copy(), signals.accel.copy()
    t[500:] -= 3
    accel[:4, 0] = np.nan, np.inf, 1e308, -1e308
    loaded = replace(short.recording, signals=Signals(t, accel, np.full_like(accel, np.nan)))
    page = visit(written(tmp_path, [section(replace(short, recording=loaded, windows=[]))]))
    assert [bool(path.get_attribute("d")) for path in page.locator(".chart path").all()] == [1, 1, 1, 0, 0, 0]
