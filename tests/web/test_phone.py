"""The phone's page in Chromium. Motion events are replayed to it, and its verdicts must be the firmware's."""

from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pytest

import s2s_host
from s2s_host._core import bundled
from s2s_host._core.signals import Signals
from s2s_host._io import read_signals
from s2s_host._laws.versions import CURRENT
from s2s_host._sim.body import simulate
from s2s_host._web import site
from support.pages import serving, tab_to, visiting
from support.phone import SPY, as_in_chromium, events, firmware_verdicts, replay, start

ASKING = "if (isSecureContext) DeviceMotionEvent.requestPermission = async () => "
IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148"


def arm(windows, rate_hz=60, rows=128):
    """A little more than so many windows."""
    return simulate((windows * rows + 12) / rate_hz, 0, rate_hz, emg_channels=0)


def kept(signals, rows):
    return Signals(signals.t[rows], signals.accel[rows], signals.gyro[rows])


def failures(verdict):
    return {law["name"]: law["reason"] for law in verdict["laws"] if law["outcome"] == "failed"}


@pytest.fixture(scope="module")
def url():
    """In a subfolder, as on a static host."""
    with serving({f"sub/{name}": body for name, body in site.files().items()}) as url:
        yield f"{url}sub/index.html"


@pytest.fixture(scope="module")
def shared_page(browser, url):
    with visiting(browser, url, SPY) as page:
        yield page


@pytest.fixture
def page(shared_page):
    """With a new take started."""
    shared_page.check("[value=none]")
    start(shared_page)
    return shared_page


def downloaded(page, folder):
    with page.expect_download() as download:
        page.click("#download")
    path = folder / download.value.suggested_filename
    download.value.save_as(path)
    return path


# Verdicts


@pytest.mark.parametrize(("rate_hz", "rows"), [(60, 128), (50, 128), (100, 256)])
def test_verdicts_are_the_firmwares_to_the_last_measurement(page, rate_hz, rows):
    signals = arm(3, rate_hz, rows)
    expected = firmware_verdicts(signals, rate_hz)
    assert replay(page, events(signals)) == expected
    assert "GOLD" in [verdict["tier"] for verdict in expected]

    last = expected[-1]
    assert (page.inner_text("#tier"), page.inner_text("#score")) == (last["tier"], f"{last['score']} of 100")
    assert page.locator("#history li").all_inner_texts() == [str(verdict["score"]) for verdict in expected]
    for law in last["laws"]:
        shown = page.inner_text(f"[data-law={law['name']}]").lower()
        assert law["outcome"].replace("skipped", "not judged") in shown
        assert law["reason"].lower() in shown or "it needs emg" in shown


def test_real_recordings_get_the_firmwares_verdicts(page, corpus):
    """The first of each source that has a gyro: people, machines and sensors at rest."""
    tiers = set()
    for stream in {stream.source: stream for stream in reversed(corpus)}.values():
        signals = read_signals(stream.path)
        if signals.gyro is None:
            continue
        signals = kept(as_in_chromium(signals), slice(3 * 128))
        start(page)
        verdicts = replay(page, events(signals))
        assert verdicts == firmware_verdicts(signals, 60), stream.path.name
        tiers |= {verdict["tier"] for verdict in verdicts}
    assert tiers == {"GOLD", "SILVER", "BRONZE", "REJECTED"}


def test_an_iphone_is_asked_from_the_click_and_its_sign_is_turned(browser, url, tmp_path):
    asking = ASKING + "navigator.userActivation.isActive ? 'granted' : 'denied'"
    signals = arm(1)
    with visiting(browser, url, SPY + asking, user_agent=IPHONE) as page:
        start(page)
        assert replay(page, events(signals, ios=True)) == firmware_verdicts(signals, 60)
        assert read_signals(downloaded(page, tmp_path)).accel == pytest.approx(signals.accel, abs=1e-5)


def test_chromiums_own_events_have_the_axes_and_units_that_the_page_expects(browser, url, tmp_path):
    """Nothing is dispatched by hand here: the browser reads its emulated sensors."""
    readings = {"accelerometer": (1, -2, 9.5), "linear-acceleration": (0, 0, 0), "gyroscope": (0.5, -1, 2)}
    with visiting(browser, url) as page:
        tools = page.context.new_cdp_session(page)
        for kind, xyz in readings.items():
            tools.send("Emulation.setSensorOverrideEnabled", {"enabled": True, "type": kind})
            reading = {"xyz": dict(zip("xyz", xyz, strict=True))}
            tools.send("Emulation.setSensorOverrideReadings", {"type": kind, "reading": reading})
        start(page)
        page.wait_for_selector("#still")  # readings that never change are rejected, and the page says why
        row = np.loadtxt(downloaded(page, tmp_path), delimiter=",", skiprows=1)[-1]
    assert row[1:] == pytest.approx([1, -2, 9.5, 0.5, -1, 2], abs=0.002)


def test_a_phone_without_a_gyro_is_judged_on_the_rest(page, tmp_path):
    signals = replace(arm(3), gyro=None)
    after_the_wait = Signals(signals.t[30:], signals.accel[30:], None)
    assert replay(page, events(signals)) == firmware_verdicts(after_the_wait, 60)
    assert page.is_visible("#no-gyro") and page.is_disabled("[value=swap]")
    assert read_signals(downloaded(page, tmp_path)).gyro is None


# Uneven times


def delayed(signals, delays_s):
    """Events keep their order, so those behind a late one come in a burst."""
    return replace(signals, t=np.floor(1000 * np.maximum.accumulate(signals.t + delays_s)) / 1000)


@pytest.mark.parametrize("lateness", ["jitter", "stalls", "pairs"])
def test_late_events_lose_nothing(page, lateness):
    signals = arm(4)
    rows = np.arange(len(signals.t))
    delays_s = {
        "jitter": np.random.default_rng(0).uniform(0, 0.007, len(rows)),
        "stalls": np.where(rows % 64 == 60, 0.15, 0),
        "pairs": np.where(rows % 2, 0, 1 / 60),
    }[lateness]
    verdicts, expected = replay(page, events(delayed(signals, delays_s))), firmware_verdicts(signals, 60)
    lost = CURRENT.measurements.index("lost_permille")
    assert {verdict["measurements"][lost] for verdict in verdicts} == {0}
    assert [verdict["tier"] for verdict in verdicts] == [verdict["tier"] for verdict in expected]
    assert [verdict["score"] for verdict in verdicts] == pytest.approx([v["score"] for v in expected], abs=2)


def test_lost_events_are_lost_rows_to_the_firmware(page):
    signals, lost = arm(3), [10, 40, 41, 90, *range(150, 190)]
    verdicts = replay(page, events(kept(signals, np.delete(np.arange(len(signals.t)), lost))))
    assert verdicts == firmware_verdicts(signals, 60, lost)
    assert [failures(v).get("signal_integrity") for v in verdicts] == [None, "IMU samples are missing", None]


def test_after_a_pause_the_laws_start_afresh(page):
    signals = arm(4)
    before, after = kept(signals, slice(200)), kept(signals, slice(200, None))
    verdicts = replay(page, events(before) + events(replace(after, t=after.t + 60)))
    assert "missing" in failures(verdicts[1])["signal_integrity"]
    assert verdicts[2:] == firmware_verdicts(after, 60)
    assert "at 60 Hz, with 1 pause" in page.inner_text("#length")


@pytest.mark.parametrize("rate_hz", [30, 80])
def test_a_rate_that_no_board_has_is_interpolated(page, rate_hz):
    verdicts = replay(page, events(simulate(9, 0, rate_hz, emg_channels=0)))
    assert len(verdicts) == 3 and {verdict["tier"] for verdict in verdicts} <= {"GOLD", "SILVER"}


def test_too_slow_a_rate_is_not_judged(page):
    assert {verdict["tier"] for verdict in replay(page, events(arm(1, 15)))} == {"UNVERIFIED"}
    assert "15 times a second" in page.inner_text("#meaning")


def test_a_take_ends_at_its_limit(page):
    signals = kept(arm(1), slice(3))
    replay(page, events(replace(signals, t=np.array([0, 1801, 1802]))))
    assert "30 minutes" in page.inner_text("#status") and page.is_disabled("#stop")


# The switch, and the download


def test_a_swap_is_remembered_and_named(page):
    signals = arm(4)
    page.check("[value=swap]")
    verdicts = replay(page, events(signals))
    assert verdicts == firmware_verdicts(replace(signals, gyro=signals.gyro[:, [1, 0, 2]]), 60)
    assert failures(verdicts[-1])["rigid_body_kinematics"].endswith("the gyro's x and y axes swapped")
    assert page.inner_text("#meaning").endswith("the gyro's x and y axes swapped.")


@pytest.mark.parametrize(
    ("fault", "law"), [("freeze", "signal_integrity"), ("fake", "imu_internal_consistency")]
)
def test_the_switch_breaks_the_take_until_it_is_turned_off(page, tmp_path, fault, law):
    moves = events(arm(4))
    page.check(f"[value={fault}]")
    assert [law in failures(verdict) for verdict in replay(page, moves[:256])] == [True, True]
    assert page.inner_text("#tier") == "REJECTED"
    page.check("[value=none]")
    assert replay(page, moves[256:])[-1]["tier"] in ("GOLD", "SILVER")
    assert "-broken-" in downloaded(page, tmp_path).name


def test_check_reads_the_download_with_no_flags(page, cli, tmp_path):
    signals = as_in_chromium(arm(6))
    replay(page, events(delayed(signals, np.random.default_rng(0).uniform(0, 0.007, len(signals.t)))))
    path = downloaded(page, tmp_path)
    (recording,) = cli.json("check", path)["recordings"]
    assert recording["state"] == "ready"
    assert [finding["code"] for finding in recording["findings"]] == ["jitter"]
    assert {window["segment"] for window in recording["windows"]} == {"hand"}
    assert np.array(s2s_host.load(path).imu_raw["gyro"]) == pytest.approx(signals.gyro, abs=1e-5)


# When there is no motion


def test_without_a_sensor_the_keyboard_alone_plays_and_breaks_the_simulated_arm(browser, url):
    with visiting(browser, url, color_scheme="dark") as page:
        for selector, key, shown in [
            ("#start", "Enter", "#problem:has-text('Try the simulated arm')"),
            ("#simulate", "Enter", "#verdict[data-tier=GOLD]"),
            ("[value=none]", "ArrowLeft", "#verdict[data-tier=REJECTED]"),
            ("#stop", "Space", "#download:focus"),
        ]:
            page.wait_for_selector("#simulate:enabled")
            tab_to(page, selector)
            page.keyboard.press(key)
            page.wait_for_selector(shown)
        with page.expect_download() as download:
            page.keyboard.press("Enter")
        assert download.value.suggested_filename.startswith("simulated-broken-")


def test_a_refusal_says_what_to_do(browser, url):
    with visiting(browser, url, ASKING + "'denied'") as page:
        page.click("#start")
        page.wait_for_selector("#problem:has-text('Motion was refused')")
        assert page.is_enabled("#start") and page.is_enabled("#simulate") and page.is_disabled("#download")


def test_an_insecure_address_says_how_to_reach_a_secure_one(browser):
    """The test answers every request itself, so none leaves the browser."""
    files, types = site.files(), {"html": "text/html", "css": "text/css", "wasm": "application/wasm"}

    def answer(route):
        name = urlsplit(route.request.url).path[1:]
        route.fulfill(body=files[name], content_type=types.get(name.split(".")[-1], "text/javascript"))

    with browser.new_context(offline=True) as context:
        context.route("**", answer)
        page = context.new_page()
        page.goto("http://insecure.invalid/index.html", timeout=0)
        assert page.is_visible("#insecure") and page.is_disabled("#start") and page.is_enabled("#simulate")
        assert "s2s-host web --phone" in page.inner_text("#reach")


@pytest.mark.parametrize("name", ["phone/firmware.json", "lib/micropython.wasm"])
def test_a_missing_judge_is_named_and_the_take_is_kept(browser, serve, name):
    files = site.files()
    del files[name]
    with visiting(browser, serve(files), SPY, expected=["404", "wasm", "instantiat"]) as page:
        page.wait_for_selector("#judge-problem:has-text('The judge cannot run')")
        start(page)
        assert replay(page, events(arm(1))) == []
        assert page.is_enabled("#download")


def test_micropython_loses_only_its_slow_assertion():
    """If a new version words it otherwise, verdicts would take twice as long."""
    published, served = bundled.library("micropython.mjs"), site.files()["lib/micropython.mjs"]
    assert b"table mirror is out of date" not in served
    assert len(published) - len(served) < 100
