"""The laws that a camera can check, on a body's tracked joints.

The camera page runs this very file on MicroPython. So it imports only `math`, quotes the annotations
that name a type of its own, and never relies on the order of a dictionary.

Trackers are far noisier than bodies, so the limits describe a working tracker more than they describe
a person. They were set on Kinect's skeletons in UTD-MHAD, and `benchmarks/browser/witness.py` measures them.
"""

# ruff: noqa: B905, RUF007 - MicroPython has neither zip(strict=) nor pairwise
import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    Point = Sequence[float]  # x, y and z in metres, along any three perpendicular axes
    Frame = Mapping[str, Point]
    Check = tuple[float, str, str]  # its strain, which is 1 at the limit; its code; what a failure means

VERSION = 1
SIDES = ("left", "right")
PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
JOINTS = tuple(["nose"] + [side + "_" + part for part in PARTS for side in SIDES])
TRUNK = ("left_shoulder", "right_shoulder", "left_hip", "right_hip")

LAWS = ("tracking_dropouts", "bone_length", "joint_range", "jerk_bounds")  # a cause before its effects
BEYOND_A_CAMERA = (
    ("imu_internal_consistency", "it compares a gyroscope with an accelerometer"),
    ("rigid_body_kinematics", "it compares a gyroscope with an accelerometer"),
    ("resonance_frequency", "tremor is smaller than a camera's noise"),
    ("newton_second_law", "it needs EMG"),
    ("ballistocardiography", "a heartbeat's recoil is smaller than a camera's noise"),
)

MIN_FRAMES = 8
MIN_SECONDS = 0.5
MAX_COORDINATE_M = 1e6  # a joint beyond this, or at NaN, counts as untracked
MOVING_M = 0.10  # some joint must travel this far for SILVER
# Lengths and angles fail only if they are wrong in this share of the frames, as trackers slip for a moment.
LASTING_SHARE = 0.2

IN_VIEW_SHARE = 0.25  # a joint that is tracked in fewer frames is out of view, and is not missed
MAX_BODY_LOST_S = 0.5
MAX_JOINT_LOST_S = 1.0
MAX_MISSING_SHARE = 0.25
MAX_FROZEN_S = 0.5
THAW_M = 0.03  # a joint that is still, and rounded, never starts or stops with a step this long

# Each bone: its name, its ends, and the shortest and longest that it can be, in metres, from child to giant.
BONES = (
    ("upper arm", "shoulder", "elbow", 0.10, 0.50),
    ("forearm", "elbow", "wrist", 0.08, 0.45),
    ("thigh", "hip", "knee", 0.12, 0.70),
    ("shank", "knee", "ankle", 0.12, 0.65),
    ("flank", "shoulder", "hip", 0.15, 0.80),
)
MAX_STRETCH = 0.35  # ln(length / median length), so 42 % longer or 30 % shorter
MAX_ASYMMETRY = 0.40  # ln(left / right), so half as long again

# Each hinge: the joints above, at and below it, and how far it can bend from straight, in degrees.
# People reach about 150° at both. The rest is the tracker's error.
HINGES = (("shoulder", "elbow", "wrist", 162), ("hip", "knee", "ankle", 165))
MAX_TWIST_DEG = 110  # of the shoulders against the hips
MAX_BACKWARD_KNEE_DEG = 35

JERK_STEP_S = 0.028  # faster video is thinned to about 30 frames a second, as differences amplify noise
MAX_JERK_STEP_S = 0.13
# Each limit: the jerk that a body can make in m/s³, and the tracker's share of a third difference in metres.
JOINT_JERK = (5000, 1.2)
TRUNK_JERK = (1000, 0.45)
MEDIAN_JERK = (2000, 0.25)
MAX_TURN_DEG = 120  # of the line from left to right, between two frames


def judge(times_s: "Sequence[float]", frames: "Sequence[Frame]", in_metres: bool = True) -> "dict[str, Any]":
    """The verdict on a few seconds of frames, each of which maps its tracked joints to their places.

    A camera cannot show what GOLD needs. So the best tier is SILVER: all four laws pass, and the body moves.
    Of places in a picture, which are not `in_metres`, only the dropouts can be judged.
    """
    if len(times_s) != len(frames):
        raise ValueError(f"there are {len(times_s)} times for {len(frames)} frames")
    frames = [{name: frame[name] for name in JOINTS if _is_place(frame.get(name))} for frame in frames]
    why_not = ""
    if not all(0 < after - before < float("inf") for before, after in zip(times_s, times_s[1:])):
        laws = {name: _not_judged("the clock is broken") for name in LAWS}
        laws["tracking_dropouts"] = _outcome([(2.0, "clock", "the frames' times do not increase")], "", "")
        return _graded(laws, False)
    if len(frames) < MIN_FRAMES or times_s[-1] - times_s[0] < MIN_SECONDS:
        why_not = f"there are fewer than {MIN_FRAMES} frames, or they span less than {MIN_SECONDS} s"
    elif not any(frames):
        why_not = "nobody is in view"
    if why_not:
        return _graded({name: _not_judged(why_not) for name in LAWS}, False)
    tracking = _outcome(_dropouts(times_s, frames), "the joints in view are tracked throughout", "")
    if not in_metres:
        laws = {name: _not_judged("it needs x, y and z in metres") for name in LAWS}
        laws["tracking_dropouts"] = tracking
        return _graded(laws, False)
    laws = {
        "tracking_dropouts": tracking,
        "bone_length": _outcome(
            _bone_lengths(frames), "the bones keep their lengths", "no bone has both ends in view"
        ),
        "joint_range": _outcome(
            _joint_ranges(frames), "the joints bend as a person's can", "no whole arm or leg is in view"
        ),
        "jerk_bounds": _outcome(
            _jerks(times_s, frames),
            "the joints move without jumps",
            "no joint is followed at 8 frames a second or more",
        ),
    }
    return _graded(laws, _travel_m(frames) >= MOVING_M)


# The verdict


def _not_judged(reason: str) -> "dict[str, Any]":
    return {"outcome": "not judged", "reason": reason}


def _outcome(checks: "list[Check]", passed_because: str, skipped_because: str) -> "dict[str, Any]":
    if not checks:
        return _not_judged(skipped_because)
    strain, code, failure = max(checks)
    if strain > 1:
        return {"outcome": "failed", "reason": failure, "strain": round(strain, 3), "code": code}
    return {"outcome": "passed", "reason": passed_because, "strain": round(strain, 3)}


def _graded(laws: "dict[str, Any]", moving: bool) -> "dict[str, Any]":
    """As for an IMU, the outcomes earn the tier, and the worst strain sets the score within its band."""
    outcomes = [laws[name]["outcome"] for name in LAWS]
    strain = max(laws[name].get("strain", 0) for name in LAWS)
    if "failed" in outcomes:
        tier, score = "REJECTED", int(39 / strain)
    elif "passed" not in outcomes[1:]:  # to be tracked is not yet to obey any physics
        tier, score = "UNVERIFIED", 0
    elif moving and "not judged" not in outcomes:
        tier, score = "SILVER", 79 - int(19 * strain)
    else:
        tier, score = "BRONZE", 59 - int(19 * strain)
    for name, reason in BEYOND_A_CAMERA:
        laws[name] = _not_judged(reason)
    return {"tier": tier, "score": score, "laws": laws}


def _travel_m(frames: "Sequence[Frame]") -> float:
    """The furthest that any joint goes along an axis, without the tenth of its frames at either extreme."""
    furthest = 0.0
    for joint in JOINTS:
        for values in zip(*[frame[joint] for frame in frames if joint in frame]):
            furthest = max(furthest, _quantile(values, 0.9) - _quantile(values, 0.1))
    return furthest


# Tracking dropouts


def _dropouts(times_s: "Sequence[float]", frames: "Sequence[Frame]") -> "list[Check]":
    lost_s = _longest_gap_s(times_s, [bool(frame) for frame in frames])
    checks = [_at_most(lost_s, MAX_BODY_LOST_S, "lost", "the body is lost for {:.1f} s")]
    shares = []
    for joint in JOINTS:
        tracked = [joint in frame for frame in frames]
        if sum(tracked) < IN_VIEW_SHARE * len(frames):
            continue
        shares.append(1 - sum(tracked) / len(frames))
        lost_s, frozen_s = _longest_gap_s(times_s, tracked), _frozen_s(times_s, frames, joint)
        checks.append(_at_most(lost_s, MAX_JOINT_LOST_S, "lost", _the(joint) + " is lost for {:.1f} s"))
        checks.append(_at_most(frozen_s, MAX_FROZEN_S, "frozen", _the(joint) + " is frozen for {:.1f} s"))
    missing = 100 * sum(shares) / len(shares) if shares else 100
    checks.append(
        _at_most(missing, 100 * MAX_MISSING_SHARE, "lost", "the joints are missing {:.0f} % of the time")
    )
    changed = [index == 0 or not frame or frame != frames[index - 1] for index, frame in enumerate(frames)]
    if len(frames[0]) > 1 or len(frames[-1]) > 1:
        frozen_s = _longest_gap_s(times_s, changed)
        # The body's freeze explains each joint's, so it takes their place.
        if frozen_s > MAX_FROZEN_S:
            checks = [check for check in checks if check[1] != "frozen"]
            checks.append(_at_most(frozen_s, MAX_FROZEN_S, "frozen", "the body is frozen for {:.1f} s"))
    return checks


def _longest_gap_s(times_s: "Sequence[float]", present: "Sequence[bool]") -> float:
    marks = [times_s[0]] + [time for time, here in zip(times_s, present) if here] + [times_s[-1]]
    return max(after - before for before, after in zip(marks, marks[1:]))


def _frozen_s(times_s: "Sequence[float]", frames: "Sequence[Frame]", joint: str) -> float:
    """The longest that a joint repeats its place exactly, having stopped dead or before it leaps away."""
    track = [(time, frame[joint]) for time, frame in zip(times_s, frames) if joint in frame]
    longest, since, abrupt = 0.0, track[0][0], False
    for (before_s, before), (time, place) in zip(track, track[1:]):
        if step := _distance(before, place):
            if abrupt or step > THAW_M:
                longest = max(longest, before_s - since)
            since, abrupt = time, step > THAW_M
    return max(longest, track[-1][0] - since) if abrupt else longest


# Constant bone length


def _bone_lengths(frames: "Sequence[Frame]") -> "list[Check]":
    checks = []
    for bone, upper, lower, shortest_m, longest_m in BONES:
        medians = []
        for side in SIDES:
            lengths = [max(_distance(*ends), 1e-6) for ends in _places(frames, side, upper, lower)]
            if len(lengths) < MIN_FRAMES:
                continue
            name, median = f"the {side} {bone}", _quantile(lengths, 0.5)
            medians.append(median)
            stretch = _lasting([abs(math.log(length / median)) for length in lengths])
            low, high = _quantile(lengths, 0.1), _quantile(lengths, 0.9)
            changes = f"{name} changes in length from {100 * low:.0f} to {100 * high:.0f} cm"
            checks.append((stretch / MAX_STRETCH, "stretch", changes))
            # People differ in size, so a possible length puts no strain on the score.
            if (excess := max(median / longest_m, shortest_m / median)) > 1:
                checks.append((excess, "size", f"{name} is {100 * median:.0f} cm long, which no person's is"))
        if len(medians) == 2:
            left, right = medians
            differ = f"the left {bone} is {100 * left:.0f} cm long, and the right {100 * right:.0f} cm"
            checks.append((abs(math.log(left / right)) / MAX_ASYMMETRY, "asymmetry", differ))
    return checks


# Joint range


def _joint_ranges(frames: "Sequence[Frame]") -> "list[Check]":
    checks = []
    for above, hinge, below, limit_deg in HINGES:
        for side in SIDES:
            limbs = _places(frames, side, above, hinge, below)
            if len(limbs) >= MIN_FRAMES:
                bend = _lasting([_angle_deg(_minus(b, a), _minus(c, b)) for a, b, c in limbs])
                # A bend that people make every day puts no strain on the score.
                strain = max(0, bend - 135) / (limit_deg - 135)
                folded = f"the {side} {hinge} bends by {bend:.0f}°, and the limit is {limit_deg}°"
                checks.append((strain, "bend", folded))
    if not checks:
        return []
    twists = [_angle_deg(_minus(a, b), _minus(c, d)) for a, b, c, d in _places(frames, "", *TRUNK)]
    if len(twists) >= MIN_FRAMES:
        twisted = "the shoulders are turned {:.0f}° from the hips, as when left and right are swapped"
        checks.append(_at_most(_lasting(twists), MAX_TWIST_DEG, "twist", twisted))
    bends = [_knee_bends_deg(frames, side) for side in SIDES]
    if bends := [one for one in bends if len(one) >= MIN_FRAMES]:
        # A mirrored picture turns every sign, so the fault is to bend both ways.
        one_way = max(_lasting(one) for one in bends)
        other_way = max(_lasting([-bend for bend in one]) for one in bends)
        backward = max(0, min(one_way, other_way))
        checks.append(_at_most(backward, MAX_BACKWARD_KNEE_DEG, "bend", "a knee bends {:.0f}° backward"))
    return checks


def _knee_bends_deg(frames: "Sequence[Frame]", side: str) -> "list[float]":
    """The knee's bend about the line of the hips: asin((thigh × shank) · hips), for unit vectors."""
    bends = []
    for left, right, hip, knee, ankle in _places(
        frames, "", "left_hip", "right_hip", side + "_hip", side + "_knee", side + "_ankle"
    ):
        (a, b, c), (d, e, f) = _unit(_minus(knee, hip)), _unit(_minus(ankle, knee))
        sine = _dot((b * f - c * e, c * d - a * f, a * e - b * d), _unit(_minus(left, right)))
        bends.append(math.degrees(math.asin(max(-1, min(1, sine)))))
    return bends


# Jerk


def _jerks(times_s: "Sequence[float]", frames: "Sequence[Frame]") -> "list[Check]":
    kept = [(times_s[0], frames[0])]
    for time, frame in zip(times_s, frames):
        if time - kept[-1][0] >= JERK_STEP_S:
            kept.append((time, frame))
    checks = []
    for joint in JOINTS:
        jerks = _third_differences([(time, frame[joint]) for time, frame in kept if joint in frame])
        if len(jerks) >= MIN_FRAMES - 3:
            checks.append(_jerk_check(jerks, 1, JOINT_JERK, "jump", _the(joint) + " jumps"))
            checks.append(_jerk_check(jerks, 0.5, MEDIAN_JERK, "shake", _the(joint) + " shakes"))
    if not checks:
        return []
    centres = [
        (time, [sum(values) / len(TRUNK) for values in zip(*[frame[joint] for joint in TRUNK])])
        for time, frame in kept
        if all(joint in frame for joint in TRUNK)
    ]
    if jerks := _third_differences(centres):
        checks.append(_jerk_check(jerks, 1, TRUNK_JERK, "jump", "the trunk jumps"))
    for part in ("shoulder", "hip"):
        left, right = "left_" + part, "right_" + part
        lines = [(time, _minus(f[left], f[right])) for time, f in kept if left in f and right in f]
        turns = [_angle_deg(a, b) for (s, a), (t, b) in zip(lines, lines[1:]) if t - s <= MAX_JERK_STEP_S]
        swapped = "the " + part + "s turn {:.0f}° in one frame, as when left and right are swapped"
        checks.append(_at_most(max(turns) if turns else 0, MAX_TURN_DEG, "swap", swapped))
    return checks


def _third_differences(track: "Sequence[tuple[float, Point]]") -> "list[tuple[float, float]]":
    """For every four frames in a row, the jerk in m/s³ and their mean step in seconds.

    Jerk is 6 × the third divided difference, Σ xᵢ / Πⱼ (tᵢ - tⱼ), which allows uneven times.
    """
    jerks = []
    for (t0, p0), (t1, p1), (t2, p2), (t3, p3) in zip(track, track[1:], track[2:], track[3:]):
        a, b, c = t1 - t0, t2 - t1, t3 - t2
        if max(a, b, c) <= MAX_JERK_STEP_S:
            w0, w1 = -6 / (a * (a + b) * (a + b + c)), 6 / (a * b * (b + c))
            w2, w3 = -6 / ((a + b) * b * c), 6 / ((a + b + c) * (b + c) * c)
            jerk = [w0 * p0[axis] + w1 * p1[axis] + w2 * p2[axis] + w3 * p3[axis] for axis in (0, 1, 2)]
            jerks.append((math.sqrt(_dot(jerk, jerk)), (a + b + c) / 3))
    return jerks


def _jerk_check(
    jerks: "list[tuple[float, float]]", quantile: float, limit: "tuple[float, float]", code: str, what: str
) -> "Check":
    """An error in place of e metres reads as a jerk of e / step³, so the limit is the body's plus that."""
    body_m_s3, tracker_m = limit
    ranked = sorted((jerk / (body_m_s3 + tracker_m / step_s**3), jerk) for jerk, step_s in jerks)
    strain, jerk = ranked[int(quantile * (len(ranked) - 1))]
    return strain, code, f"{what}, with a jerk of {jerk:.0f} m/s³, which is {strain:.1f} times the limit"


# Arithmetic


def _at_most(value: float, limit: float, code: str, failure: str) -> "Check":
    return value / limit, code, failure.format(value)


def _the(joint: str) -> str:
    return "the " + joint.replace("_", " ")


def _is_place(point: "Point | None") -> bool:
    if point is not None and len(point) != 3:
        raise ValueError(f"a joint has {len(point)} coordinates, and needs x, y and z")
    return point is not None and all(value is not None and abs(value) < MAX_COORDINATE_M for value in point)


def _places(frames: "Sequence[Frame]", side: str, *parts: str) -> "list[list[Point]]":
    """Those joints, from each frame that has them all."""
    joints = [side + "_" + part if side else part for part in parts]
    return [[frame[joint] for joint in joints] for frame in frames if all(joint in frame for joint in joints)]


def _quantile(values: "Sequence[float]", share: float) -> float:
    return sorted(values)[int(share * (len(values) - 1) + 0.5)]


def _lasting(values: "Sequence[float]") -> float:
    return _quantile(values, 1 - LASTING_SHARE)


def _minus(a: "Point", b: "Point") -> "Point":
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def _dot(a: "Point", b: "Point") -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _distance(a: "Point", b: "Point") -> float:
    step = _minus(a, b)
    return math.sqrt(_dot(step, step))


def _unit(a: "Point") -> "Point":
    length = math.sqrt(_dot(a, a)) or 1
    return a[0] / length, a[1] / length, a[2] / length


def _angle_deg(a: "Point", b: "Point") -> float:
    return math.degrees(math.acos(max(-1, min(1, _dot(_unit(a), _unit(b))))))
