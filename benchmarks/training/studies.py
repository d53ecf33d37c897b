"""Compares the physics loss with the reference, and repairs faulted windows by descending it."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import torch

import s2s_host
from benchmarks.accuracy import cases
from s2s_host._core.raw import write
from s2s_host._core.signals import Signals
from s2s_host._laws.v1.measure import measure as reference_measure
from s2s_host._laws.window import from_signals
from s2s_host._sim.body import simulate
from s2s_host._sim.faults import inject
from s2s_host._training import loss as measure
from s2s_host._training.grid import on_grid
from s2s_host._training.loss import physics_loss

JERK, RIGID = "jerk_bounds", "rigid_body_kinematics"
REPAIR_HZ = 50
REPAIR_FAULTS = ("jitter", "negated-gyro", "swapped-axes", "late-gyro", "foreign-gyro", "surrogate")


@dataclass(frozen=True)
class Even:
    """A window of evenly spaced samples."""

    imu: np.ndarray  # (samples, 6)
    rate_hz: float
    segment: str = "forearm"
    domain: str | None = None

    @property
    def signals(self):
        return Signals(np.arange(len(self.imu)) / self.rate_hz, self.imu[:, :3], self.imu[:, 3:])

    def certify(self):
        return s2s_host.certify(*write(self.signals), self.segment, domain=self.domain)

    def loss(self, dtype=torch.float64, **options):
        imu = torch.tensor(self.imu, dtype=dtype)
        return float(physics_loss(imu, self.rate_hz, self.segment, domain=self.domain, **options))


def simulated(count, rate_hz=100.0, seed=0):
    signals = simulate(2.56 * count + 1, seed, rate_hz, emg_channels=0)
    imu, samples = np.hstack((signals.accel, signals.gyro)), round(2.56 * rate_hz)
    return [Even(imu[at * samples : (at + 1) * samples], rate_hz) for at in range(count)]


def real(streams, per_source, rate_hz=None):
    """Human windows with a gyro, at their own rate or at `rate_hz`."""
    found = [
        case
        for stream in streams
        if stream.kind == "human"
        for case in cases.real_cases(stream)
        if case.signals.gyro is not None and case.rate_hz >= 0.99 * (rate_hz or 25)
    ]
    windows = []
    for case in cases.per_source(found, per_source, np.random.default_rng(0)):
        t, imu = case.signals.t, np.hstack((case.signals.accel, case.signals.gyro))
        if rate_hz:
            imu = on_grid(t, imu, t[0] + np.arange(round(2.56 * rate_hz)) / rate_hz)[0].astype(float)
        windows.append(Even(imu, rate_hz or max(25.0, (len(t) - 1) / np.ptp(t)), case.segment))
    return windows


def with_fault(window, fault, rng, donor):
    """`jitter` is white noise of 5 to 15 m/s² on the acceleration: no catalogued fault aims at jerk.

    It keeps the clean window's domain, since the classifier would call it sport and allow it.
    """
    if fault == "jitter":
        noise = rng.normal(0, rng.uniform(5, 15), window.imu.shape) * [1, 1, 1, 0, 0, 0]
        return replace(window, imu=window.imu + noise, domain=window.certify()["domain"])
    signals = inject(fault, window.signals, rng, donor.signals)
    return replace(window, imu=np.hstack((signals.accel, signals.gyro)))


def each_faulted(windows, seed=0):
    rng = np.random.default_rng(seed)
    return [
        with_fault(window, rng.choice(REPAIR_FAULTS), rng, windows[at - 1])
        for at, window in enumerate(windows)
    ]


def reference_values(window):
    return reference_measure(from_signals(window.signals))[0].values


def differences(windows, dtype):
    """For each measurement, its distance from the reference's: relative, or in its own unit below 100."""
    found = defaultdict(list)
    for window in windows:
        expected = reference_values(window)
        points, point_hz = measure.to_points(torch.tensor(window.imu[None], dtype=dtype), window.rate_hz)
        values = measure._motion_measurements(points) | {
            "jerk_p95_m_s3": measure.jerks(points, point_hz)[:, -1]
        }
        if "residual_mm_s" in expected:
            values |= measure._rigid_measurements(points, point_hz, values["accel_rms_mm_s2"])
        for name, value in values.items():
            value = min(float(value), 1000) if name.endswith("_percent") else float(value)
            found[name].append(abs(value - expected[name]) / max(expected[name], 100))
    return found


def fails(result):
    return bool({JERK, RIGID} & set(result["laws_failed"]))


def passes(result):
    return {JERK, RIGID} <= set(result["laws_passed"])


def descend(windows, steps=300):
    """Steepest descent on the samples, by 2 % of each sensor's RMS a step, until the loss is zero."""
    result = list(windows)
    for segment, domain in {(window.segment, window.domain) for window in windows}:
        places = [at for at, one in enumerate(windows) if (one.segment, one.domain) == (segment, domain)]
        imu = torch.tensor(np.array([windows[at].imu for at in places]), dtype=torch.float32)
        sizes = imu.var(1).view(-1, 2, 3).mean(2).sqrt().repeat_interleave(3, 1)[:, None]
        active = torch.arange(len(imu))
        for _ in range(steps):
            moving = imu[active].requires_grad_()
            loss = physics_loss(moving, windows[0].rate_hz, segment, domain=domain)
            slope = (torch.autograd.grad(loss.sum(), moving)[0] * sizes[active])[loss > 0]
            if not len(active := active[loss > 0]):
                break
            imu[active] -= 0.02 * sizes[active] * slope / slope.square().mean((1, 2), keepdim=True).sqrt()
        for at, rows in zip(places, imu.double().numpy(), strict=True):
            result[at] = replace(windows[at], imu=rows)
    return result


@dataclass(frozen=True)
class Repair:
    passed: bool  # both laws, by certify()
    accepted: bool  # and no other law fails
    accel_kept: float  # RMS about the mean, over the clean window's
    gyro_kept: float
    before: float  # distance from the clean window, over its RMS; the mean of the two sensors
    after: float


def _rms(imu):
    return np.sqrt(np.square(imu).mean(0).reshape(2, 3).sum(1))


def repairs(windows, fault, seed=0):
    """Of moving windows that pass both laws when clean, those that the fault makes fail one."""
    rng = np.random.default_rng(seed)
    bases = [w for w in windows if cases.is_moving(w.signals) and passes(w.certify())]
    pairs = [(w, with_fault(w, fault, rng, bases[at - len(bases) // 2])) for at, w in enumerate(bases)]
    pairs = [(clean, broken) for clean, broken in pairs if fails(broken.certify())]
    outcomes = []
    for (clean, broken), mended in zip(pairs, descend([broken for _, broken in pairs]), strict=True):
        result, size = mended.certify(), _rms(clean.imu - clean.imu.mean(0))
        kept = _rms(mended.imu - mended.imu.mean(0)) / size
        before, after = ((_rms(one.imu - clean.imu) / size).mean() for one in (broken, mended))
        outcomes.append(Repair(passes(result), not result["laws_failed"], *kept, before, after))
    return outcomes
