"""The camera page on a drawn person: how closely the real model follows, and how fast."""

import tempfile
from pathlib import Path

import numpy as np

from s2s_host._laws import keypoints
from support import figure
from support.camera import chromium_with_camera, keypoints_in, site_with_model
from support.pages import serving, visiting

RATE_HZ = 30
NOISE = 4  # of 255, in each pixel and colour
LIVE_S = 15

# Hands the page's own tracker each frame in turn, however long that takes.
_STEP = """async ([count, rateHz]) => {
  const { Tracker, renderer } = await import("./camera/tracker.js");
  const { Take } = await import("./camera/take.js");
  const [tracker, take] = [await Tracker.load(renderer()), new Take()];
  for (let index = 0; index < count; index++) {
    const pixels = new Uint8ClampedArray(await (await fetch(`frame${index}`)).arrayBuffer());
    const image = new ImageData(pixels, WIDTH);
    const canvas = Object.assign(document.createElement("canvas"), { width: WIDTH, height: image.height });
    canvas.getContext("2d").putImageData(image, 0, 0);
    const timeMs = 1000 * (1 + index / rateHz);
    take.add(timeMs, (await tracker.find(canvas, timeMs)).inWorld);
  }
  return take.latest();
}""".replace("WIDTH", str(figure.WIDTH))


def following(browser, files):
    noise, count, frames = np.random.default_rng(0), 3 * RATE_HZ, {}
    for index in range(count):
        picture = figure.picture(index / RATE_HZ)
        picture = np.clip(picture + noise.normal(0, NOISE, picture.shape), 0, 255)
        frames[f"frame{index}"] = np.insert(picture, 3, 255, axis=2).astype(np.uint8).tobytes()
    with serving(files | frames) as url, visiting(browser, f"{url}camera.html") as page:
        window = page.evaluate(_STEP, [count, RATE_HZ])
    verdict = keypoints.judge(window["times"], window["frames"])
    tracked = np.array([frame["left_wrist"][1] for frame in window["frames"]])
    drawn = np.array([figure.arm(1, seconds)[2][1] for seconds in window["times"]])
    still = np.array([frame["right_wrist"] for frame in window["frames"]])
    print(f"At {RATE_HZ} frames a second: {verdict['tier']}, score {verdict['score']}")
    print(f"The waving wrist's height: correlation {np.corrcoef(tracked, drawn)[0, 1]:.3f} with the drawing,")
    print(f"  {100 * np.ptp(tracked):.0f} cm of its {100 * np.ptp(drawn):.0f} cm")
    print("The still wrist's deviation: {:.0f}, {:.0f} and {:.0f} mm in x, y, z".format(*1000 * still.std(0)))


def live(browser, files, folder):
    with serving(files) as url, visiting(browser, f"{url}camera.html", permissions=["camera"]) as page:
        page.click("#start")
        page.wait_for_function(f"() => parseInt(progress.textContent) >= {LIVE_S}", polling=500)
        page.click("#start")
        with page.expect_download() as download:
            page.click("#download")
        download.value.save_as(folder / "take.csv")
    times, _ = keypoints_in(folder / "take.csv")
    print(f"Live, from a camera of {figure.RATE_HZ}: {(len(times) - 1) / times[-1]:.1f} frames a second")


def main():
    files = site_with_model()
    print(f"The model: {sum(len(body) for name, body in files.items() if 'pose/' in name) / 1e6:.1f} MB")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with chromium_with_camera(figure.write_video(folder / "wave.y4m")) as browser:
            following(browser, files)
            live(browser, files, folder)


if __name__ == "__main__":
    main()
