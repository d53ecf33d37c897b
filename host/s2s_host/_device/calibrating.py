"""Makes a calibration: finds still moments, live or in a recording, and fits the sensor's errors to them.

At rest an accelerometer must read 1 g whichever way it lies, so the fit minimises
Σ w (|gain * (a - offset)| - g)² and assumes no direction (Lötters et al. 1998, Sensors and Actuators A 68).
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from s2s_host._core.provenance import Code, Header, Status
from s2s_host._core.signals import GRAVITY, LOST, BoardWindow, Floats, Signals
from s2s_host._device.calibration import Calibration, terms_fit_a_board
from s2s_host._io import Overrides, read_one
from s2s_host._io.signed import is_ours
from s2s_host._io.text import head_of
from s2s_host._stream.events import Notice, WindowChecked
from s2s_host._stream.listen import LinkNews, Session
from s2s_host._stream.port import Port, PortError
from s2s_host._stream.recording import read_events
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import Trust
from s2s_host._trust.store import KeyStore

MG = GRAVITY / 1000
POSES = ("+z", "-z", "+x", "-x", "+y", "-y")  # the axis that points up, in the order they are asked for
HOLD_S = 2.0

_MOMENT_S = 1.0
_FEWEST_SAMPLES = 5
_STILL_ACCEL = 0.1  # m/s², each axis's deviation: over twice a cheap sensor's noise
_STILL_GYRO = 0.03  # rad/s, likewise; also how far a moment's mean may lie from the bias
_GRAVITY_BAND = 0.35  # of 1 g; wider than the worst sensor that a board can correct
_WIDEST_TILT_RAD = math.radians(30)
_WORST_RESIDUAL_MG = 5.0
_WORST_BIAS_WANDER = 0.01  # rad/s RMS
_ITERATIONS = 12


class Refused(Exception):
    """The data cannot give a calibration to rely on."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Still:
    """The means over about a second without movement."""

    seconds: float
    accel: Floats
    gyro: Floats  # zeros without a gyro
    temperature_cdeg: int | None = None

    @property
    def pose(self) -> str | None:
        axis = int(np.abs(self.accel).argmax())
        if abs(self.accel[axis]) < math.cos(_WIDEST_TILT_RAD) * np.linalg.norm(self.accel):
            return None
        return ("+" if self.accel[axis] > 0 else "-") + "xyz"[axis]


@dataclass(frozen=True)
class Fit:
    terms: tuple[int, ...]  # as BoardSetup.calibration
    residual_mg: float  # RMS distance of the corrected still moments from 1 g
    temperature_cdeg: int | None


def still_moments(signals: Signals, temperature_cdeg: int | None = None) -> list[Still]:
    if len(signals.t) < _FEWEST_SAMPLES:
        return []
    period_s = float(np.median(np.diff(signals.t)))
    if not period_s > 0:
        return []
    imu = np.hstack((signals.accel, np.zeros_like(signals.accel) if signals.gyro is None else signals.gyro))
    count = len(imu) // max(round(_MOMENT_S / period_s), _FEWEST_SAMPLES)
    stills = []
    for rows in np.array_split(imu, count) if count else []:
        with np.errstate(all="ignore"):  # a moment with absurd or absent values is simply not still
            mean, deviation = rows.mean(axis=0), rows.std(axis=0)
            steady = (deviation < np.repeat((_STILL_ACCEL, _STILL_GYRO), 3)).all()
        if steady and abs(math.hypot(*mean[:3]) / GRAVITY - 1) < _GRAVITY_BAND:
            stills.append(Still(len(rows) * period_s, mean[:3], mean[3:], temperature_cdeg))
    return stills


def missing_poses(stills: Sequence[Still]) -> list[str]:
    held_s = dict.fromkeys((*POSES, None), 0.0)
    for still in _not_turning(stills):
        held_s[still.pose] += still.seconds
    return [pose for pose in POSES if round(held_s[pose], 1) < HOLD_S]


def fit(stills: Sequence[Still]) -> Fit:
    """Raises Refused."""
    if missing := missing_poses(stills):
        raise Refused(
            "poor-coverage",
            f"poor coverage: {len(missing)} of the 6 poses {'is' if len(missing) == 1 else 'are'} missing "
            f"({', '.join(f'{pose} up' for pose in missing)}). Rest the sensor for {HOLD_S:g} s in each, "
            f"within {math.degrees(_WIDEST_TILT_RAD):.0f} degrees, on something that does not shake",
        )
    stills = _not_turning(stills)
    accel, poses = np.array([still.accel for still in stills]), [still.pose for still in stills]
    # Each pose counts alike, or an hour on the desk would drown the other five.
    _, group, sizes = np.unique([pose or "" for pose in poses], return_inverse=True, return_counts=True)
    weights = 1 / (sizes[group] * len(sizes))
    gain, offset = _fit_sphere(accel, weights)
    bias = _steady_bias(stills)
    scaled = np.concatenate((gain * 1e6, offset * 1e3, bias * 1e3))
    terms = tuple(round(float(term)) for term in np.nan_to_num(scaled))
    if not terms_fit_a_board(terms):
        raise Refused(
            "out-of-range",
            f"the sensor is off by {np.abs(gain - 1).max():.1%} in scale, {np.abs(offset).max() / MG:.0f} mg "
            f"in offset and {np.abs(bias).max():.2f} rad/s in gyro bias, and a calibration corrects at most "
            f"10%, {2 / MG:.0f} mg and 0.5 rad/s. Check its range setting and units, or replace it",
        )
    errors = np.linalg.norm((accel - np.array(terms[3:6]) / 1e3) * terms[:3] / 1e6, axis=1) - GRAVITY
    residual_mg = math.sqrt(weights @ errors**2) / MG
    if residual_mg > _WORST_RESIDUAL_MG:
        raise Refused(
            "poor-fit",
            f"the still moments disagree by {residual_mg:.1f} mg, and {_WORST_RESIDUAL_MG:g} mg is the most "
            "allowed. Let the sensor warm up, rest it on something firm, and try again",
        )
    temperatures = [still.temperature_cdeg for still in stills if still.temperature_cdeg is not None]
    return Fit(terms, round(residual_mg, 2), round(float(np.mean(temperatures))) if temperatures else None)


def _steady_bias(stills: Sequence[Still]) -> Floats:
    rates = np.array([still.gyro for still in stills])
    if (wander := rates.std(axis=0).max()) > _WORST_BIAS_WANDER:
        raise Refused(
            "poor-fit",
            f"the gyro's bias moved by {wander * 1e3:.0f} mrad/s, and {_WORST_BIAS_WANDER * 1e3:g} is the "
            "most allowed. Let the sensor warm up, rest it on something firm, and try again",
        )
    return np.asarray(rates.mean(axis=0))


def _not_turning(stills: Sequence[Still]) -> list[Still]:
    """A steady turn about the vertical looks still to each sensor alone, and would pass for gyro bias."""
    if not stills:
        return []
    rates = np.array([still.gyro for still in stills])
    calm = np.abs(rates - np.median(rates, axis=0)).max(axis=1) < _STILL_GYRO
    return [still for still, keep in zip(stills, calm, strict=True) if keep]


def _fit_sphere(accel: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The gain and offset that make every reading 1 g long, by Gauss-Newton. No direction is assumed."""
    gain, offset, root = np.ones(3), np.zeros(3), np.sqrt(weights)
    for _ in range(_ITERATIONS):
        corrected = (accel - offset) * gain
        length = np.linalg.norm(corrected, axis=1)
        direction = corrected / length[:, None]
        slopes = np.hstack((direction * (accel - offset), -direction * gain))
        step = np.linalg.lstsq(slopes * root[:, None], (GRAVITY - length) * root, rcond=None)[0]
        gain, offset = gain + step[:3], offset + step[3:]
    return gain, offset


_POSE_PATIENCE_S = 90.0
_STREAM_PATIENCE_S = 15.0
_IDLE_S = 0.02
_EARLIEST_NS = 10**18  # 2001; a file's clock that reads less does not count from 1970
_WORDS = {
    "+z": "flat, chip side up",
    "-z": "flat, chip side down",
    "+x": "on an edge",
    "-x": "on the edge opposite to +x",
    "+y": "on an edge next to +x",
    "-y": "on the edge opposite to +y",
}


@dataclass
class Gathered:
    source: str
    stills: list[Still] = field(default_factory=list)
    header: Header | None = None
    utc_ns: int = 0  # when it was measured, if that is known

    def add(self, event: WindowChecked, header: Header, window: BoardWindow) -> None:
        """Takes the raw counts, so a calibration that the board has already changes nothing."""
        if self.header and self.header.identity != header.identity:
            raise Refused(
                "two-devices", "the data comes from more than one key, and so perhaps from two sensors"
            )
        self.header = header
        self.utc_ns = event.received.utc_ns if event.received else 0
        rows = np.flatnonzero((window.imu != LOST).all(axis=1))
        counts, setup = window.imu[rows], header.setup
        if (
            len(rows) and np.ptp(counts[:, :3].astype(int), axis=0).any()
        ):  # a frozen sensor is not a still one
            imu = counts * (np.repeat((setup.accel_scale, setup.gyro_scale), 3) / 1e9)
            t = rows * np.float64(setup.window_s / setup.imu_samples)
            self.stills += still_moments(Signals(t, imu[:, :3], imu[:, 3:]), window.temperature_cdeg)

    def calibration(self) -> Calibration:
        """Raises Refused."""
        found, now_ns = fit(self.stills), time.time_ns()
        utc_ns = self.utc_ns if _EARLIEST_NS < self.utc_ns < now_ns else now_ns
        date = datetime.fromtimestamp(utc_ns // 10**9, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        key_id = self.header.identity.hex() if self.header else None
        return Calibration(date, self.source, key_id, found.temperature_cdeg, found.residual_mg, found.terms)


def from_recording(path: Path, overrides: Overrides, into: Gathered, tell: Callable[[str], None]) -> None:
    if path.is_file() and is_ours(head_of(path)):
        return _from_ours(path, overrides, into, tell)
    loaded = read_one([path], overrides)
    for line in loaded.reading.lines():
        tell(line)
    if loaded.signed:  # found in a folder
        return _from_ours(loaded.paths[0], overrides, into, tell)
    if not loaded.reading.has_gravity:
        raise Refused("no-gravity", "gravity has been removed from this recording, and the fit needs it")
    into.source, into.utc_ns, into.stills = "unverified", loaded.origin_ns, still_moments(loaded.signals)


def _from_ours(path: Path, overrides: Overrides, into: Gathered, tell: Callable[[str], None]) -> None:
    for event in read_events(path, Verifier(KeyStore().trust(only=overrides.keys))):
        if not isinstance(event, WindowChecked) or event.status is Status.NO_HEADER:
            continue
        if event.status is Status.UNTRUSTED:
            into.source = "unverified"
        elif not event.status.accepted:
            raise _not_verified(event)
        if event.header and event.window:
            into.add(event, event.header, event.window)
    if into.header is None:
        raise ValueError(f"{path} holds no readable window")
    if into.source == "unverified":
        tell("Warning: its key is not trusted here, so the calibration is marked unverified. See --key.")


def from_stream(
    port: Port,
    trust: Trust,
    into: Gathered,
    tell: Callable[[str], None],
    ended: Callable[[], bool] = lambda: False,
    clock: Callable[[], float] = time.monotonic,
) -> None:
    """Until every pose is held, or no new one comes. Raises PortError if the board is not streaming."""
    session = Session(port, Take(Verifier(trust)), clock)
    missing = list(POSES)
    heard_s = progress_s = clock()
    tell("Rest the sensor on each of its six sides, in any order. Roughly level will do; still matters.")
    tell(_prompt(missing))
    while missing and not ended() and clock() - progress_s < _POSE_PATIENCE_S:
        for news in session.step():
            if isinstance(news, LinkNews) or (isinstance(news, Notice) and news.code is Code.BOARD_STATUS):
                tell(news.message)
            elif isinstance(news, WindowChecked) and _add_if_live(news, into):
                heard_s, before, missing = clock(), missing, missing_poses(into.stills)
                if done := [pose for pose in before if pose not in missing]:
                    progress_s = heard_s
                    tell(f"Got {' and '.join(done)} up: {len(POSES) - len(missing)} of {len(POSES)}.")
                    if missing:
                        tell(_prompt(missing))
        if clock() - heard_s > _STREAM_PATIENCE_S:
            raise PortError(
                f"{port.name} has sent no live, verified window for {_STREAM_PATIENCE_S:.0f} s. "
                "`s2s-host listen` shows what it does send"
            )
        if session.idle:
            time.sleep(_IDLE_S)


def _add_if_live(event: WindowChecked, into: Gathered) -> bool:
    if event.status is Status.NO_HEADER:  # we joined between two headers
        return False
    if not event.status.accepted:
        raise _not_verified(event)
    if event.signed_after_utc_ms is None or not (event.header and event.window):
        return False
    into.add(event, event.header, event.window)
    return True


def _not_verified(event: WindowChecked) -> Refused:
    advice = ". If it is your board's key, use `--key` or `s2s-host keys import`"
    more = advice if event.status is Status.UNTRUSTED else ""
    return Refused("not-verified", f"a window is {event.status}: {event.reason}{more}")


def _prompt(missing: list[str]) -> str:
    return f"Rest it with {missing[0]} up ({_WORDS[missing[0]]}), and let go."
