"""The camera page in Chromium: once with the real model, and otherwise with a script of known landmarks."""

import json
import math
import random

import pytest

from s2s_host._laws import keypoints
from s2s_host._laws.v1 import limits
from s2s_host._web import site
from support import figure
from support.browser import find_chromium
from support.camera import WINDOW_S, chromium_with_camera, keypoints_in, site_with_model
from support.pages import tab_to, visiting

# MediaPipe's numbers for the left joints. Each right joint has the next.
LEFT = {"shoulder": 11, "elbow": 13, "wrist": 15, "hip": 23, "knee": 25, "ankle": 27}

# Stands in for the model and for the camera's clock, so that no frame depends on this machine's speed.
SCRIPTED_POSE = """
const script = SCRIPT;
let frame;
HTMLVideoElement.prototype.requestVideoFrameCallback = (callback) => {
  frame = script.shift();
  const soon = script.length % 20 ? queueMicrotask : setTimeout;
  if (frame) soon(() => callback(0, { captureTime: frame.ms }));
  else window.hasEnded = true;
};
window.Pose = class {
  setOptions() {}
  initialize() {}
  onResults(listener) { this.listener = listener; }
  send() {
    if (frame.error) throw new Error(frame.error);
    const inImage = frame.landmarks?.map((one) => ({ ...one, x: 0.5 + one.x / 3, y: 0.5 + one.y / 2 }));
    this.listener({ poseLandmarks: inImage, poseWorldLandmarks: frame.landmarks });
  }
};
"""
NO_WEBGL = """
const get = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind) {
  return kind === "2d" ? get.call(this, kind) : null;
};
"""
COUNT_FRAMES = """
window.frameCount = 0;
const request = HTMLVideoElement.prototype.requestVideoFrameCallback;
HTMLVideoElement.prototype.requestVideoFrameCallback = function (callback) {
  window.frameCount += 1;
  return request.call(this, callback);
};
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not find_chromium():
        pytest.skip("needs chromium on PATH")
    with chromium_with_camera(figure.write_video(tmp_path_factory.mktemp("camera") / "wave.y4m")) as browser:
        yield browser


@pytest.fixture
def visit(browser, serve):
    """Opens the page, which is served from a subfolder."""

    def visit(files, permissions=("camera",), **options):
        url = serve({f"sub/{name}": body for name, body in files.items()})
        return visiting(browser, f"{url}sub/camera.html", permissions=list(permissions), **options)

    return visit


def waving(fault=None):
    """Four seconds of a person who swings both forearms, at uneven times near 30 Hz."""
    noise, script = random.Random(1), []
    for index in range(120):
        seconds = index / 30 + noise.uniform(0, 0.004)
        bend = 2.95 if fault == "folded" else 0.9 + 0.7 * math.sin(3 * seconds)
        forearm = 0.25 * (1 + 0.6 * math.sin(5 * seconds) * (fault == "stretched"))
        places = {
            "shoulder": (0.18, -0.5, 0),
            "elbow": (0.18, -0.2, 0),
            "wrist": (0.18, -0.2 + forearm * math.cos(bend), -forearm * math.sin(bend)),
            "hip": (0.1, 0, 0),
            "knee": (0.1, 0.42, -0.03),
            "ankle": (0.1, 0.82, 0),
        }
        landmarks = [{"x": 0, "y": -0.7, "z": -0.1, "visibility": 1}] * 33
        for part, (x, y, z) in places.items():
            for number, sign in ((LEFT[part], 1), (LEFT[part] + 1, -1)):
                leap = 2 * (fault == "leaping" and index > 90)
                place = [value + noise.gauss(0, 0.001) for value in (sign * x + leap, y, z)]
                # The model guesses wildly at what it cannot see, and those guesses must not be judged.
                hidden = fault == "seated" and part in ("knee", "ankle")
                place[1] += noise.uniform(-1, 1) * hidden
                landmarks[number] = dict(zip("xyz", place, strict=True), visibility=0.49 if hidden else 0.5)
        is_lost = fault == "lost" and 70 < index < 100
        script.append({"ms": 5000 + 1000 * seconds} | ({} if is_lost else {"landmarks": landmarks}))
    return script


def scripted(script):
    pose = SCRIPTED_POSE.replace("SCRIPT", json.dumps(script))
    return site.files() | {"pose/present.json": b"true", "pose/pose.js": pose.encode()}


def press(page, button):
    page.wait_for_selector(f"{button}:enabled")
    tab_to(page, button)
    page.keyboard.press("Enter")


def until(page, condition):
    page.wait_for_function(f"() => {condition}", polling=100)


def download(page, folder):
    with page.expect_download() as event:
        press(page, "#download")
    event.value.save_as(path := folder / event.value.suggested_filename)
    return path


def stop_and_compare(page, folder):
    """Ends the take. The verdict that stays must be CPython's on the last window of the downloaded file."""
    press(page, "#start")
    page.wait_for_selector("#verdict[aria-busy=false]")
    path = download(page, folder)
    times, frames = keypoints_in(path)
    count = sum(time > times[-1] - WINDOW_S for time in times)
    verdict = keypoints.judge(times[-count:], frames[-count:])
    rows = page.locator("#laws li").evaluate_all(
        "rows => rows.map(row => [row.dataset.law, row.children[1].textContent, row.children[2].textContent])"
    )
    shown = {name: (outcome, reason) for name, outcome, reason in rows}
    assert {(name, (law["outcome"], law["reason"])) for name, law in verdict["laws"].items()} <= shown.items()
    assert {shown[name][0] for name in set(limits.LAWS) - set(keypoints.LAWS)} == {"not judged"}
    assert page.inner_text("#tier") == verdict["tier"]
    assert page.inner_text("#score") == (
        "" if verdict["tier"] == "UNVERIFIED" else f"score {verdict['score']}"
    )
    return verdict, path


def has_skeleton(page):
    pixels = "skeleton.getContext('2d').getImageData(0, 0, skeleton.width, skeleton.height).data"
    return page.evaluate(f"{pixels}.some(Boolean)")


def test_the_real_model_follows_a_drawn_person(visit, tmp_path):
    with visit(site_with_model(), script=COUNT_FRAMES) as page:
        page.wait_for_selector("#laws li")
        assert not page.evaluate("'Pose' in window"), "the model loads only when it is needed"
        press(page, "#start")
        page.get_by_text("Tracking.").wait_for()
        until(page, "frameCount > 20 && parseInt(progress.textContent) >= 3")
        assert has_skeleton(page)
        page.evaluate("video.srcObject.getTracks()[0].enabled = false")  # as if the lens were covered
        page.get_by_text("No person is in view").wait_for()
        assert not has_skeleton(page)
        page.evaluate("window.track = video.srcObject.getTracks()[0]")
        _, path = stop_and_compare(page, tmp_path)
        assert page.evaluate("track.readyState") == "ended"
    _, frames = keypoints_in(path)
    assert not frames[-1]
    whole = [frame for frame in frames if set(frame) == set(keypoints.JOINTS)]
    left, right = ([frame[f"{side}_wrist"][1] for frame in whole] for side in ("left", "right"))
    assert max(left) - min(left) > 0.2 > max(right) - min(right), "only the left arm was drawn waving"
    assert all(0.15 < math.dist(frame["left_shoulder"], frame["left_elbow"]) < 0.4 for frame in whole)


@pytest.mark.parametrize(
    ("fault", "law"),
    [
        (None, None),
        ("seated", None),
        ("stretched", "bone_length"),
        ("folded", "joint_range"),
        ("leaping", "jerk_bounds"),
        ("lost", "tracking_dropouts"),
    ],
)
def test_known_landmarks_get_the_verdict_of_the_python_laws(visit, tmp_path, fault, law):
    script = waving(fault)
    with visit(scripted(script)) as page:
        press(page, "#start")
        until(page, "window.hasEnded")
        verdict, path = stop_and_compare(page, tmp_path)
    outcomes = {name: each["outcome"] for name, each in verdict["laws"].items()}
    assert verdict["tier"] == ("REJECTED" if law else "SILVER")
    assert [name for name in outcomes if outcomes[name] == "failed"] == ([law] if law else [])
    assert {name for name in outcomes if outcomes[name] != "not judged"} == set(keypoints.LAWS)
    # The first sighting warms the model up, and every later frame is in the file.
    times, frames = keypoints_in(path)
    assert times == pytest.approx([(frame["ms"] - script[1]["ms"]) / 1000 for frame in script[1:]], abs=1e-5)
    fed = script[-1]["landmarks"][LEFT["wrist"] + 1]
    assert frames[-1]["right_wrist"] == pytest.approx([fed[axis] for axis in "xyz"], abs=1e-5)


def test_without_the_model_the_page_says_what_to_run(visit):
    with visit(site.files()) as page:
        page.get_by_text("The pose model is not installed").wait_for()
        assert "s2s-host web --camera" in page.inner_text("#no-model")
        assert page.is_disabled("#start")


def failing_camera(name):
    refuse = f"async () => {{ throw new DOMException('', '{name}'); }}"
    return f"if (isSecureContext) navigator.mediaDevices.getUserMedia = {refuse};"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"permissions": ()}, "Permission to use the camera was refused"),
        ({"script": failing_camera("NotFoundError")}, "No camera was found"),
        ({"script": failing_camera("NotReadableError")}, "Close any other program"),
        ({"script": NO_WEBGL}, "no WebGL"),
        ({"script": "Object.defineProperty(window, 'isSecureContext', { value: false })"}, "over HTTPS"),
    ],
    ids=["refused", "absent", "busy", "no WebGL", "insecure"],
)
def test_what_stands_in_the_way_is_named(visit, options, message):
    with visit(scripted([]), **options) as page:
        press(page, "#start")
        assert message in page.wait_for_selector("#problem:not(:empty)").inner_text()
        assert page.inner_text("#start") == "Start the camera" and page.is_disabled("#download")


@pytest.mark.parametrize("absent", ["pose.js", "pose_solution_packed_assets.data"])
def test_a_site_that_lacks_part_of_the_model_says_so_and_lets_go_of_the_camera(visit, absent):
    files = site_with_model()
    del files[f"pose/{absent}"]
    with visit(files, expected=["404", "Not Found", "pose.js"]) as page:
        press(page, "#start")
        assert "model could not be loaded" in page.wait_for_selector("#problem:not(:empty)").inner_text()
        assert page.evaluate("video.srcObject") is None


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ({"ms": 9100, "error": "<b>out of memory</b>"}, "Tracking failed: <b>out of memory</b>"),
        ({"ms": 31 * 60_000}, "limit of 30 minutes"),
        (None, "it was unplugged"),
    ],
)
def test_a_take_that_is_cut_short_can_still_be_downloaded(visit, tmp_path, ending, message):
    with visit(scripted([*waving()[:20], ending])) as page:
        press(page, "#start")
        if not ending:
            until(page, "window.hasEnded")
            page.evaluate("video.srcObject.getTracks()[0].dispatchEvent(new Event('ended'))")
        assert message in page.wait_for_selector("#problem:not(:empty)").inner_text()
        assert sum(map(bool, keypoints_in(download(page, tmp_path))[1])) == 19


def test_a_second_take_starts_afresh(visit, tmp_path):
    with visit(scripted([*waving("lost"), None, *waving()[:60]])) as page:
        for tier, count in (("REJECTED", 119), ("SILVER", 59)):
            page.evaluate("window.hasEnded = false")
            press(page, "#start")
            until(page, "window.hasEnded")
            verdict, path = stop_and_compare(page, tmp_path)
            assert (verdict["tier"], len(keypoints_in(path)[0])) == (tier, count)
