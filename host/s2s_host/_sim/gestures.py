"""A simulated wearer who follows the prompts of a protocol, and the board on their forearm."""

import itertools
import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from s2s_host._core.signals import BoardSetup, BoardWindow, Emg, Floats, Signals
from s2s_host._sim import body, movement
from s2s_host._sim.board import EmgScale, digitise
from s2s_host._sim.muscles import Electrodes, activation_mv
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.listen import HostClock, Link
from s2s_host._stream.prompter import Prompt
from s2s_host._stream.protocol import Protocol

_SPOILT_SHARE = 0.1  # of the holds
_REST_RAD = {movement.SHOULDER_SPREAD: 0.2, movement.SHOULDER_LIFT: 0.3, movement.ELBOW: 1.2}
_REACH_RAD = 0.55  # from the resting pose to a gesture's
_WEAKEST_MV, _STRONGEST_MV = 0.12, 0.4  # the RMS, over the busiest muscle, of the gestures
_EMG_SCALE = EmgScale(gain=600.0, offset=2048.0)  # counts per millivolt, and at rest
_PRESS_AFTER_S = 0.75  # the wearer marks each knock with the board's button
_KNOCK_S, _KNOCK_HZ, _KNOCK_ACCEL = 0.3, 17.0, 200.0  # enough to clip any accelerometer


@dataclass(frozen=True)
class _Hold:
    there: movement.Move
    back: movement.Move
    emg_mv: Floats  # for each channel
    knock_s: float | None  # when the sensor strikes something, if it does


class GestureWearer(movement.Movement):
    """Each gesture has its own pose and its own pattern of muscles, which vary by subject and by repetition.

    The electrodes lie in a ring round the forearm. Gestures are spread evenly round it, and differ in effort
    too, so that even one channel tells them apart. This shows the tools; it is no model of real hands.
    """

    def __init__(
        self,
        protocol: Protocol,
        setup: BoardSetup,
        subject: str = "",
        session: str = "",
        spoilt_share: float = _SPOILT_SHARE,
    ) -> None:
        subject_seed, session_seed = (zlib.crc32(ascii(text).encode()) for text in (subject, session))
        person = np.random.default_rng(subject_seed)
        self._seed = (subject_seed, session_seed)
        self._rng = np.random.default_rng(self._seed)
        mounting_x, mounting_y, mounting_z = body.Arm.mounting_rad + person.normal(0, 0.08, 3)
        self._arm = body.Arm(segment=setup.segment, mounting_rad=(mounting_x, mounting_y, mounting_z))
        super().__init__(self._rng, self._arm.tremor_rad, fixed_elbow=False)
        self._protocol, self._setup, self._spoilt_share = protocol, setup, spoilt_share
        self._gains = person.lognormal(0, 0.15, setup.emg_channels)
        self._turned_rad = person.normal(0, 0.15)  # of the ring
        self._habits = person.normal(0, 0.08, (len(protocol.gestures), movement.JOINTS))
        self._holds: list[_Hold] = []

    def hold(self, label: str, prompt_s: float) -> None:
        """Make this gesture, on a prompt that came at this time on the board's clock."""
        rng, gestures = self._rng, self._protocol.gestures
        place = [gesture.label for gesture in gestures].index(label)
        angle, hold_s = 2 * math.pi * place / len(gestures), self._protocol.hold_of(gestures[place])
        change = self._habits[place] + rng.normal(0, 0.04, movement.JOINTS)
        change[: movement.SHOULDER_TURN] = 0
        change[movement.ELBOW] += _REACH_RAD * math.cos(angle)
        change[movement.TWIST] += _REACH_RAD * math.sin(angle)
        there = movement.Move(prompt_s + rng.uniform(0.15, 0.25), rng.uniform(0.5, 0.6), change)
        back = movement.Move(prompt_s + hold_s + rng.uniform(0.2, 0.3), rng.uniform(0.6, 0.7), -change)
        ring = np.linspace(0, 2 * math.pi, len(self._gains), endpoint=False) + self._turned_rad
        pattern = np.exp(np.cos(ring - angle))
        effort_mv = np.geomspace(_WEAKEST_MV, _STRONGEST_MV, len(gestures))[place] * rng.lognormal(0, 0.08)
        emg_mv = effort_mv * self._gains * pattern / pattern.max(initial=0)
        spoilt = rng.random() < self._spoilt_share
        knock_s = prompt_s + (self._protocol.reaction_s + hold_s) / 2 if spoilt else None
        self._holds.append(_Hold(there, back, emg_mv, knock_s))

    def intended(self, t: Floats) -> Floats:
        joints = np.zeros((movement.JOINTS, 3, len(t)))
        for joint, angle_rad in _REST_RAD.items():
            joints[joint, 0] = angle_rad
        for hold in self._holds_during(t):
            for move in (hold.there, hold.back):
                joints += move.change[:, None, None] * movement.minimum_jerk(t, move)
        return joints

    def window(self, number: int) -> BoardWindow:
        """As far as the prompts so far decide it. A later prompt changes only what comes after it."""
        setup, rng = self._setup, np.random.default_rng((*self._seed, number + 1))
        start_s = number * setup.window_s
        t = start_s + np.arange(setup.imu_samples + 1) * (setup.window_s / setup.imu_samples)
        noise = body.ImuNoise(np.random.default_rng(self._seed), self._arm)  # the same bias in every window
        imu = body.ideal_imu(self.actual(t), self._arm) + noise.draw(len(t), rng)
        for hold in self._holds_during(t):
            if hold.knock_s is not None:
                ringing = np.abs(t - hold.knock_s) < _KNOCK_S / 2
                imu[ringing, :3] += _KNOCK_ACCEL * np.sin(
                    2 * math.pi * _KNOCK_HZ * t[ringing, None] + (0, 1, 2)
                )
        emg = self._emg(start_s, rng) if setup.emg_channels else None
        window = digitise(Signals(t, imu[:, :3], imu[:, 3:], emg), setup, _EMG_SCALE)
        return replace(window, button=self._button(start_s))

    def _button(self, start_s: float) -> int:
        """The window's field, as `s2s.button` packs it."""
        after_s = [one.knock_s + _PRESS_AFTER_S - start_s for one in self._holds if one.knock_s is not None]
        after_ms = [int(1000 * seconds) for seconds in after_s if 0 <= seconds < self._setup.window_s]
        return len(after_ms) << 24 | after_ms[-1] << 12 | after_ms[0] if after_ms else 0

    def _emg(self, start_s: float, rng: np.random.Generator) -> Emg:
        setup = self._setup
        t = start_s + np.arange(math.ceil(setup.window_s * setup.emg_rate_hz) + 1) / setup.emg_rate_hz
        caused_s = t + self._arm.emg_lead_s
        moving = activation_mv(self.intended(caused_s))
        activation = moving[:, np.arange(setup.emg_channels) % moving.shape[1]] * self._gains
        for hold in self._holds_during(caused_s):
            held = (
                movement.minimum_jerk(caused_s, hold.there)[0] - movement.minimum_jerk(caused_s, hold.back)[0]
            )
            activation = np.hypot(activation, np.outer(held, hold.emg_mv))
        electrodes = Electrodes(rng, setup.emg_rate_hz, setup.emg_channels, setup.emg_kind)
        return Emg(t, electrodes.record(activation), setup.emg_kind)

    def _holds_during(self, t: Floats) -> list[_Hold]:
        return [one for one in self._holds if one.back.start_s + one.back.seconds > t[0]]


class PromptedBoard(Wearable):
    """Give `hear` to the labeller as a listener. The board's clock runs by `host_clock` unless told."""

    def __init__(
        self,
        wearer: GestureWearer,
        setup: BoardSetup,
        secret: bytes,
        host_clock: HostClock,
        seconds: float | None = None,
        monotonic: Callable[[], float] | None = None,
        boot_count: int = 1,
        card: Path | None = None,
    ) -> None:
        self.host_clock, self._wearer, self._holding = host_clock, wearer, False
        self._seconds = math.inf if seconds is None else seconds
        windows = map(wearer.window, itertools.count())
        super().__init__(
            windows,
            setup,
            secret,
            monotonic=monotonic or host_clock.seconds,
            boot_count=boot_count,
            card=card,
        )

    def hear(self, news: object) -> None:
        if not isinstance(news, Prompt):
            return
        if news.phase == "hold" and not self._holding:
            self._wearer.hold(news.label, self._uptime_s())
            if upcoming := self._sensors.upcoming:  # it was made before the wearer heard this prompt
                self._sensors.upcoming = upcoming[0], self._wearer.window(upcoming[0])
        self._holding = news.phase == "hold"

    def link(self) -> Link:
        return Link(self, self.host_clock, lambda elapsed_s: elapsed_s >= self._seconds)
