"""Zooming, sorting, filtering and links in Chromium, and what is left without scripts and on paper."""

import re
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect as expect_soon

from s2s_host import _report
from s2s_host._audit import pipeline
from s2s_host._audit.sources import sources_of
from s2s_host._cli.report import report
from s2s_host._core import bundled
from s2s_host._io import Overrides
from s2s_host._report.section import fitted, section, with_previews
from support.arm_files import arm, save, with_hum

MARKUP = "<img src=x onerror=alert(1)>\"'&amp;`{{7*7}}"
ROOM = 10**7
# Notes each plot as it is made, since nothing else tells what a canvas shows.
SPY = """() => {
  const real = uPlot;
  window.plots = [];
  window.uPlot = function (...given) { plots.push(new real(...given)); return plots.at(-1); };
}"""
PLOTTED = """() => plots.filter(plot => plot.root.isConnected).map(plot =>
  [plot.root.parentNode.previousSibling.firstChild.textContent,
   [plot.scales.x.min, plot.scales.x.max], plot.data])"""


def expect(locator):
    """With patience for a busy machine."""
    expect_soon.set_options(timeout=30_000)
    return expect_soon(locator)


@pytest.fixture(scope="module")
def hummed():
    signals = arm(11, emg_channels=5)
    wide = np.hstack((signals.emg.channels, arm(11, seed=9, emg_channels=5).emg.channels))
    return with_hum(replace(signals, emg=replace(signals.emg, channels=wide)), 9)


@pytest.fixture(scope="module")
def results(hummed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    halved = arm(8, seed=3, emg_channels=0)
    save(hummed, folder / "S2", "curl")
    save(arm(6, seed=2, emg_channels=0), folder / "S10", "wave")
    save(replace(halved, accel=halved.accel / 2), folder / "S10", "curl")
    (folder / "notes.md").write_text("Tuesday")
    overrides = Overrides(pattern="{subject}/{label}.imu.csv")
    keep = partial(section, among=3, sample_bytes=ROOM)
    results = pipeline.run(sources_of(folder, overrides), pipeline.Options(overrides), keep)
    return results, with_previews(results, overrides)


@pytest.fixture(scope="module")
def study(results, tmp_path_factory):
    results, sections = results
    path = tmp_path_factory.mktemp("report") / "r.html"
    _report.write(path, _report.render(fitted(sections, ROOM), [], results.unused, results.totals()))
    return path


def written(folder, sections, room=ROOM):
    _report.write(folder / "r.html", _report.render(fitted(sections, room), []))
    return folder / "r.html"


def names(page):
    return page.locator(".recording:visible > summary .name").all_inner_texts()


def tab_to(page, selector):
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"the keyboard does not reach {selector}")


def test_the_keyboard_zooms_to_two_seconds_of_the_real_samples_before_and_after_fix(study, hummed, visit):
    page = visit(study)
    page.evaluate(SPY)
    tab_to(page, "[data-state=review] > summary")
    page.keyboard.press("Enter")
    row = page.locator(".recording[open]")
    expect(row.locator("[name=two]")).to_be_visible()
    assert "✕ emg9" in row.locator("summary").first.inner_text()
    assert row.locator(".signals .bad").all_inner_texts() == ["✕ emg9\nhum"]
    assert row.locator(".signals svg").count() == 16
    tab_to(page, "[name=two]")
    page.keyboard.press("Enter")
    tab_to(page, "[name=from]")
    page.keyboard.type("4.5\n")
    expect(row.locator(".zoom-status")).to_have_text("Showing 0:04.50 to 0:06.50.")
    plotted = {name: (view, np.array(data, float)) for name, view, data in page.evaluate(PLOTTED)}
    assert len(plotted) == 17 and {tuple(view) for view, _ in plotted.values()} == {(4.5, 6.5)}

    def in_view(t, values):
        return values[(t > 4.5 - 1e-4) & (t < 6.5 - 1e-4)]

    np.testing.assert_allclose(in_view(*plotted["gz"][1]), in_view(hummed.t, hummed.gyro[:, 2]), atol=2e-6)
    before, after = in_view(*plotted["✕ emg9"][1]), in_view(*plotted["emg9 after fix"][1])
    np.testing.assert_allclose(before, in_view(hummed.emg.t, hummed.emg.channels[:, 9]), atol=1e-6)
    assert len(after) == 2000 and after.std() < before.std() / 2
    tab_to(page, "[name=whole]")
    page.keyboard.press("Enter")
    assert row.locator("canvas").count() == 0 and row.locator(".signals svg").first.is_visible()


def test_a_drag_zooms_and_a_phone_holds_it_all(study, visit):
    page = visit(study, "#r-S2-curl.imu.csv")
    row = page.locator(".recording[open]")
    expect(row.locator("[name=two]")).to_be_visible()
    lane = row.locator(".timeline .lane").first
    lane.scroll_into_view_if_needed()
    box = lane.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 2 / 11, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 5 / 11, box["y"] + 5)
    page.mouse.up()
    expect(row.locator("canvas")).to_have_count(17)
    shown = [float(row.locator(f"[name={name}]").input_value()) for name in ("from", "length")]
    assert shown == pytest.approx([2, 3], abs=0.05)
    page.set_viewport_size({"width": 320, "height": 600})
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    page.wait_for_function("() => document.querySelector('canvas').getBoundingClientRect().right < 320")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_list_is_sorted_and_filtered_and_a_link_undoes_a_filter(study, visit):
    page = visit(study)
    halved, hum, sound = "S10/curl.imu.csv", "S2/curl.imu.csv", "S10/wave.imu.csv"
    assert names(page) == [halved, hum, sound]
    for order, expected in (("name", [hum, halved, sound]), ("shortest", [sound, halved, hum])):
        page.get_by_label("Sort by").select_option(order)
        assert names(page) == expected
    page.get_by_label("Search").fill("EMG9")
    assert names(page) == [hum] and "Showing 1 of 3" in page.inner_text("#shown")
    page.locator("#by-subject").get_by_role("button", name="S10").click()
    assert names(page) == [sound, halved]
    page.select_option("#controls [name=label]", label="curl")
    assert names(page) == [halved]
    page.locator("#summary").get_by_role("button", name="emg-hum").click()
    assert names(page) == [hum]
    page.evaluate("location.hash = 'r-S10-wave.imu.csv'")
    expect(page.locator(".recording[open] > summary .name")).to_have_text(sound)
    assert len(names(page)) == 3


def test_the_list_tells_which_are_verified(results, tmp_path, visit):
    one = results[1][0]
    outcomes = [None] + [
        SimpleNamespace(ok=ok, logged=log, windows={}, problems=[]) for ok, log in ((1, 0), (1, 1), (0, 0))
    ]
    page = visit(
        written(tmp_path, [replace(one, name=str(n), verification=v) for n, v in enumerate(outcomes)])
    )
    assert page.locator(".signed").all_inner_texts() == ["Unsigned", "Verified", "Logged", "Not verified"]
    page.select_option("#controls [name=signature]", "verified")
    assert names(page) == ["1"]


def test_without_scripts_and_on_paper_the_cause_comes_first(study, visit):
    page = visit(study, "#r-S10-curl.imu.csv", scripts=False)
    assert not page.is_visible("#controls") and page.locator("button:visible").count() == 0
    text = page.inner_text(".recording[open] > article")
    in_order = (
        r"scale is wrong.*Cure: Multiply.*Side effect: .*1 g.*As recorded.*After fix.*Timeline.*side effect"
    )
    assert re.search(in_order, text, re.S)
    assert "1\nfile passed over" in page.inner_text("#summary")
    assert "notes.md" in page.inner_text("#passed-over")
    assert re.search(r"S10\s+2\s+14.0 s\s+6.0 s\s+curl", page.inner_text("#by-subject"))
    assert not page.get_by_text("emg9 is swamped").last.is_visible()
    page.emulate_media(media="print")
    assert re.search(r"emg9 is swamped.*Cure.*Timeline", page.inner_text("[data-state=review]"), re.S)
    assert "less is better" in page.inner_text("#words")


def test_a_large_report_unpacks_charts_on_demand_and_says_what_it_lacks(
    results, tmp_path, visit, monkeypatch
):
    monkeypatch.setattr(_report, "_MOST_UNPACKED", 1)
    monkeypatch.setattr(_report, "_PACKED_TOGETHER", 2)
    halved = next(one for one in results[1] if one.state == "quarantined")
    hostile = replace(halved, subject=MARKUP, labels=[f"</script>{MARKUP}"])
    sections = [replace(hostile, name=f"{MARKUP}{n}") for n in range(5)]
    path = written(tmp_path, sections, room=4 * halved.samples.pieces[0].size)
    page = visit(path)
    rows = page.locator(".recording")
    assert page.locator(".timeline").count() == 1
    assert page.locator("[name=label] option").last.text_content() == f"</script>{MARKUP}"
    for number in (3, 4):
        rows.nth(number).locator("summary").first.click()
        expect(rows.nth(number).locator(".reading")).to_contain_text(f"labels: </script>{MARKUP}")
    assert page.locator("img").count() == 0
    assert re.search("holds none of the samples.*alone", rows.nth(4).locator(".lack").inner_text(), re.S)
    assert "the samples of only 2.6 s" in rows.nth(3).locator(".lack").inner_text()
    rows.nth(3).locator("[name=two]").click()
    rows.nth(3).locator("[name=from]").fill("5")
    page.keyboard.press("Enter")
    expect(rows.nth(3).locator(".zoom-status")).to_contain_text("This report lacks the samples there")

    link = rows.nth(4).locator(".own").get_attribute("href")
    plain = visit(path, link, scripts=False).locator(".recording[open]")
    assert "Cure: Multiply" in plain.inner_text()
    said = plain.locator(".evidence").evaluate("place => getComputedStyle(place, '::before').content")
    assert "need scripts" in said


def test_without_its_library_the_report_says_so_and_still_filters(tmp_path, visit, monkeypatch):
    monkeypatch.setattr(bundled, "site_dir", lambda: tmp_path)
    monkeypatch.setattr("s2s_host._audit.cores._cores", lambda: 1)
    for seed in (1, 2):
        save(arm(3, seed=seed, emg_channels=0), tmp_path / "data", f"take{seed}")
    done = CliRunner().invoke(report, [str(tmp_path / "data"), "--out", str(tmp_path / "r.html")])
    assert done.exit_code == 0 and "will have no zoom" in done.output
    page = visit(tmp_path / "r.html", "#r-take2.imu.csv")
    assert "could not be fetched" in page.inner_text(".recording[open] .lack")
    assert page.locator(".recording[open] svg").first.is_visible()
    page.get_by_label("Search").fill("take1")
    assert names(page) == ["take1.imu.csv"]
