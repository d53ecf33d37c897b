"""A drawn person who raises and lowers one arm, as a video that Chromium takes for a camera."""

import numpy as np

WIDTH, HEIGHT, RATE_HZ, PERIOD_S = 320, 240, 15, 2
_WALL, _FLOOR = (205, 208, 200), (150, 125, 100)
_SKIN, _HAIR, _SHIRT, _TROUSERS = (222, 170, 138), (55, 38, 28), (170, 45, 45), (40, 55, 95)
_PIXELS_PER_M = 120


def arm(side, seconds):
    """The shoulder, elbow and wrist. Side 1 is the left, which rises and falls once in each period."""
    angle = 0.4 + np.sin(np.pi * seconds / PERIOD_S) ** 2 if side == 1 else 0.3
    shoulder = np.array([side * 0.18, -0.49])
    elbow = shoulder + 0.29 * np.array([side * np.sin(angle), np.cos(angle)])
    return shoulder, elbow, elbow + 0.25 * np.array([side * np.sin(angle * 1.4), np.cos(angle * 1.4)])


def _strokes(seconds):
    """Rounded strokes from back to front: two ends, a radius and a colour.

    In metres from the hips, with y down. The figure faces us, so its left is at positive x.
    """
    for side in (-1, 1):
        yield (side * 0.09, 0), (side * 0.13, 0.43), 0.085, _TROUSERS
        yield (side * 0.13, 0.43), (side * 0.15, 0.82), 0.06, _TROUSERS
        yield (side * 0.15, 0.87), (side * 0.21, 0.9), 0.04, _HAIR
    yield (0, -0.66), (0, -0.52), 0.048, _SKIN
    for x in (-0.07, 0.07, 0):
        yield (x * 1.2, -0.45), (x, -0.1), 0.1, _SHIRT
    for side in (-1, 1):
        shoulder, elbow, wrist = arm(side, seconds)
        yield shoulder, elbow, 0.043, _SKIN
        yield elbow, wrist, 0.034, _SKIN
        yield wrist + 0.16 * (wrist - elbow), wrist + 0.4 * (wrist - elbow), 0.038, _SKIN
        yield shoulder, (shoulder + elbow) / 2, 0.056, _SHIRT
    yield (0, -0.76), (0, -0.73), 0.092, _HAIR
    yield (0, -0.73), (0, -0.68), 0.078, _SKIN
    for side in (-1, 1):
        yield (side * 0.022, -0.748), (side * 0.05, -0.748), 0.005, _HAIR
        yield (side * 0.026, -0.725), (side * 0.042, -0.725), 0.009, (250, 250, 250)
        yield (side * 0.034, -0.725), (side * 0.034, -0.725), 0.008, _HAIR
    yield (-0.008, -0.685), (0.008, -0.685), 0.007, (180, 125, 100)
    yield (-0.022, -0.652), (0.022, -0.652), 0.007, (160, 70, 70)


def picture(seconds):
    """Rows of RGB, from 0 to 255."""
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    points = (columns - WIDTH / 2 + 1j * (rows - HEIGHT / 2)) / _PIXELS_PER_M
    image = np.where(points.imag[..., None] > 0.7, _FLOOR, _WALL).astype(float)
    for start, end, radius, colour in _strokes(seconds):
        offset, along = points - complex(*start), complex(*end) - complex(*start)
        nearest = np.clip((offset / along).real, 0, 1) * along if along else 0
        distance = abs(offset - nearest)
        inside = distance < radius + 1 / _PIXELS_PER_M
        cover = np.clip((radius - distance[inside, None]) * _PIXELS_PER_M + 0.5, 0, 1)
        shade = 1 - 0.22 * np.minimum(distance[inside, None] / radius, 1) ** 2
        image[inside] += cover * (shade * colour - image[inside])
    return image


def write_video(path):
    """One wave of the left arm, which Chromium repeats. The format is Y4M: BT.601, with chroma halved."""
    to_yuv = np.array([[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]])
    with open(path, "wb") as video:
        video.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F{RATE_HZ}:1 Ip A1:1 C420jpeg\n".encode())
        for seconds in np.arange(PERIOD_S * RATE_HZ) / RATE_HZ:
            yuv = (picture(seconds) @ to_yuv.T + (16, 128, 128)).astype(np.uint8)
            planes = (yuv[..., 0], yuv[::2, ::2, 1], yuv[::2, ::2, 2])
            video.write(b"FRAME\n" + b"".join(plane.tobytes() for plane in planes))
    return path
