"""Measures each pair of sensors in each block, and holds the measurements to their limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from s2s_host._audit.chain import measures
from s2s_host._audit.chain.blocks import HZ, LEGS, Sensor, blocks, only_neighbours
from s2s_host._audit.chain.measures import activity
from s2s_host._core.signals import Floats

# An arm accelerating at 1 m/s² pushes a trunk at a twentieth of that, still far above a sensor's noise.
_MOVING_M_S2 = 1.0
_STEPPING_M_S2 = 3.0
_SIGMAS, _BURST_SIGMAS = 3.0, 2.8
_LEAST_PEAK_TO_SIDELOBE = 1.5
_LEAST_SHIFTED_COHERENCE = 0.2  # two similar reaches, seconds apart, score less
_LEAST_IRREGULAR_S = 20  # a shorter block has too few movements to tell two people apart
_BEST_SIGMAS = 4.5  # the best of a hundred shifts needs more
_PERIODIC_COHERENCE = 0.5  # motion this regular agrees at every shift, so none stands out
_BURSTS_S, _COHERENCE_S = 0.2, 0.5  # the parts of one body lag each other by less, by each measure
_JOINT_FITS, _JOINT_FAILS = 0.15, 0.35
_JOINT_S = 0.03  # sensors' own filters differ by less
_SEEN_LEAD, _CLEAR_LEAD = 0.3, 0.4  # correlations. One leg explains only every second jolt of the trunk
_COPY_RESIDUAL = 0.02
_COPY_RESIDUAL_SIDE_BY_SIDE = 1e-4  # two sensors on one segment may honestly be almost alike

_MOST_PAIRINGS, _LEAST_BLOCKS, _MOST_BLOCKS = 1200, 20, 120  # these bound the work on a day's data


@dataclass(frozen=True)
class Link:
    """One pair in one block. A field is None if the motion did not allow measuring it."""

    coherence: float
    required: bool  # on one body, this motion must have reached both
    copy: measures.CopyFit | None
    shift_s: float | None  # by how much the second is late: 0 if they are in step
    joint_misfit: float | None
    joint_fails: bool | None
    lead_s: float | None  # of the leg's jolt over the trunk's
    lead_fails: bool | None

    @property
    def shared(self) -> bool:
        """Whether they moved as one body, though perhaps not at the same time."""
        return self.copy is not None or self.shift_s is not None


@dataclass(frozen=True)
class MeasuredBlock:
    start_s: float
    stop_s: float
    stride_hz: dict[int, float | None]  # for each sensor that ran
    links: dict[tuple[int, int], Link]


class _Features:
    """One sensor in one block, with the features that all its pairings share."""

    def __init__(self, sensor: Sensor, samples: Floats) -> None:
        self.sensor, self.samples = sensor, samples
        self.activity = activity(samples)
        self.signature = measures.signature(samples)
        self.band_passed = measures.band_passed(samples)
        self.stride_hz = measures.stride_hz(samples) if self.activity >= _MOVING_M_S2 else None

    @cached_property
    def bursts(self) -> Floats:
        """Needed only where coherence settles nothing."""
        return measures.bursts(self.samples)


def measure(sensors: Sequence[Sensor]) -> Iterator[MeasuredBlock]:
    pairs = len(sensors) * (len(sensors) - 1) // 2
    for block in blocks(sensors, min(max(_MOST_PAIRINGS // pairs, _LEAST_BLOCKS), _MOST_BLOCKS)):
        features = {place: _Features(sensors[place], samples) for place, samples in block.samples.items()}
        links = {
            (a, b): _link(features[a], features[b], only_neighbours(sensors[a], sensors[b], sensors))
            for a, b in combinations(features, 2)
        }
        yield MeasuredBlock(
            block.start_s, block.stop_s, {n: one.stride_hz for n, one in features.items()}, links
        )


def _link(a: _Features, b: _Features, one_limb: bool) -> Link:
    found, copy = measures.compare_signatures(a.signature, b.signature), _copy(a, b)
    shift_s = None if copy else _rough_shift_s(a, b, found)
    around_s = found.shift_s if one_limb and _BURSTS_S < abs(found.shift_s) < 1 else 0.0
    fit, lead = (_joint(a, b, around_s), _lead(a, b) or _lead(b, a)) if shift_s == 0 else (None, None)
    if fit:
        shift_s = _fine_shift_s(fit, found)
    joint_fails = lead_fails = None
    if lead and lead.correlation >= _CLEAR_LEAD:
        lead_fails = lead.plausible_correlation < lead.correlation / 2
    if fit and not shift_s and a.sensor.on_the_same_limb(b.sensor):
        joint_fails = fit.misfit > _JOINT_FAILS or _fits_elsewhere(fit)
    return Link(
        coherence=found.coherence,
        required=_must_reach(a, b) or _must_reach(b, a),
        copy=copy,
        shift_s=shift_s,
        joint_misfit=fit.misfit if fit else None,
        joint_fails=joint_fails,
        lead_s=lead.seconds if lead else None,
        lead_fails=lead_fails,
    )


def _must_reach(mover: _Features, other: _Features) -> bool:
    """An arm may wave while a foot lies still, but not without the trunk, and not while the legs step."""
    segments = (mover.sensor.segment, other.sensor.segment)
    enough = mover.stride_hz is not None or len(mover.samples) >= _LEAST_IRREGULAR_S * HZ
    return (
        enough
        and mover.activity >= _MOVING_M_S2
        and (
            other.activity >= _MOVING_M_S2
            or mover.sensor.may_adjoin(other.sensor)
            or ("torso" in segments and "finger" not in segments)
            or (segments[0] in LEGS and mover.activity >= _STEPPING_M_S2)
        )
    )


def _copy(a: _Features, b: _Features) -> measures.CopyFit | None:
    side_by_side = a.sensor.segment == b.sensor.segment and not a.sensor.opposite(b.sensor)
    fit = measures.compare_copies(a.band_passed, b.band_passed)
    return (
        fit if fit.unexplained < (_COPY_RESIDUAL_SIDE_BY_SIDE if side_by_side else _COPY_RESIDUAL) else None
    )


def _rough_shift_s(a: _Features, b: _Features, found: measures.Coupling) -> float | None:
    """0 if they move together, the second's lateness if they would but for that, and otherwise None."""
    # A swinging limb is as like its opposite half a stride later.
    least_s = max([_COHERENCE_S] + [0.6 / one.stride_hz for one in (a, b) if one.stride_hz])
    near = abs(found.shift_s) < least_s or found.coherence >= 0.85 * found.best_coherence
    stands_out = found.best_sigmas >= _BEST_SIGMAS and found.best_coherence >= _LEAST_SHIFTED_COHERENCE
    if found.best_coherence >= _PERIODIC_COHERENCE or (stands_out and not near):
        return 0.0 if near else found.shift_s
    # Strangers at one cadence raise a broad hump, and one body a peak.
    peaked = not (a.stride_hz and b.stride_hz) or found.coherence >= _LEAST_PEAK_TO_SIDELOBE * found.sidelobe
    if near and peaked and found.sigmas >= _SIGMAS:
        return 0.0
    # A rhythm would have shown above, and its bursts match a stranger's too easily.
    return None if a.stride_hz or b.stride_hz else _burst_shift_s(measures.compare_bursts(a.bursts, b.bursts))


def _burst_shift_s(match: measures.BurstMatch) -> float | None:
    """Of all the shifts, a stranger's best is seldom this near to none."""
    if abs(match.shift_s) < _BURSTS_S:
        return 0.0 if match.sigmas >= _BURST_SIGMAS else None
    return match.shift_s if match.sigmas >= _BEST_SIGMAS and match.runner_up < 2 / 3 else None


def _joint(a: _Features, b: _Features, around_s: float) -> measures.JointFit | None:
    usable = all(one.samples.shape[1] == 6 and not one.sensor.miswired for one in (a, b))
    if usable and a.sensor.may_adjoin(b.sensor) and max(a.activity, b.activity) >= _MOVING_M_S2:
        return measures.fit_joint(a.samples, b.samples, around_s)
    return None


def _fits_elsewhere(fit: measures.JointFit) -> bool:
    clearly = fit.best_misfit < _JOINT_FITS and fit.misfit > 2 * fit.best_misfit + 0.1
    return clearly and abs(fit.shift_s) >= _JOINT_S


def _fine_shift_s(fit: measures.JointFit, found: measures.Coupling) -> float:
    """In a repeating motion the joint also fits at false shifts, so the coherence must roughly agree."""
    agrees = abs(fit.shift_s - found.shift_s) < 0.1 + abs(found.shift_s) / 5
    return fit.shift_s if agrees and _fits_elsewhere(fit) else 0.0


def _lead(leg: _Features, trunk: _Features) -> measures.Lead | None:
    stepping = leg.sensor.segment in LEGS and leg.activity >= _STEPPING_M_S2 and leg.stride_hz
    if not stepping or trunk.sensor.segment != "torso":
        return None
    lead = measures.lead(leg.samples, trunk.samples)
    return lead if lead and lead.correlation >= _SEEN_LEAD else None
