"""The laws in fixed point. Every buffer is made at start-up, and judging a window allocates nothing.

Each module here has a namesake in the host's reference, s2s_host/_laws/v1, which cites the law's papers
and does the same steps in floating point. A step is named for the quantity that it yields. Its loops are the
viper kernels of `s2s.dsp`, which explains the notation, and the hottest of those have assembly twins in
firmware/thumb/dsp.

`space.pause()` lets the sensors be read between steps, and has no part in the arithmetic.
MicroPython allocates a tuple to assign four names at once, or to loop over variables, so no step does either.
"""

from micropython import const, heap_lock, heap_unlock

from s2s.dsp.gaps import fill_imu
from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import clear
from s2s.laws import motion
from s2s.laws.axes import Axes
from s2s.laws.coupling import Coupling
from s2s.laws.heartbeat import Heartbeat
from s2s.laws.integrity import Integrity
from s2s.laws.limb import Limb
from s2s.laws.rigid import RigidBody
from s2s.laws.spectrum import Spectrum
from s2s.laws.wiring import Wiring
from s2s.laws.workspace import Workspace, let_callbacks_run
from s2s.limits import (
    FIRST_CARRIED,
    LAW_COUNT,
    MEASUREMENT_COUNT,
    MOVING,
    RESTING,
    Measurement,
)
from s2s.verdict import Conditions, Judge
from s2s.window import Setup, Verdict, Window

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable


class Laws:
    def __init__(self, setup: Setup, arena: array | None = None) -> None:
        """`arena` comes from `setup.arena`, and is free for other uses between windows."""
        setup.check()
        self._verdict = Verdict(LAW_COUNT, MEASUREMENT_COUNT)
        self._space = space = Workspace(setup, self._verdict.measurements, arena or setup.arena())
        self._axes = Axes(space)
        self._integrity = Integrity(space)
        self._spectrum = Spectrum(space)
        self._rigid = RigidBody(space)
        self._wiring = Wiring(space, self._rigid.own, self._rigid.rivals)
        self._coupling = Coupling(space)
        self._limb = Limb(space)
        self._muscle = None
        if setup.emg_channels:  # or their code would take room on the heap for nothing
            from s2s.laws.emg import Emg
            from s2s.laws.lead import Lead

            self._muscle = Emg(space), Lead(space)
        self._heartbeat = Heartbeat(space)
        self._moving = Conditions(MOVING)
        self._resting = Conditions(RESTING)
        self._judge = Judge(setup.segment, setup.domain)
        self._memory = 0
        self._poll: Callable[[], None] = let_callbacks_run
        space.pause = self._pause  # bound once: doing so allocates

    def forget(self) -> None:
        """Call this when the next window does not follow the last one."""
        self._memory = 0

    def judge(self, window: Window, pause: Callable[[], None] | None = None) -> Verdict:
        """The same Verdict is returned each time. `pause` is called every few ms, and must branch.

        MicroPython takes a frame of over 11 words from the heap if it can, and searching a heap full of holes
        costs more than the call. So the heap is locked, which puts every frame on the stack.
        """
        self._poll = pause or let_callbacks_run
        heap_lock()
        try:
            return self._judge_locked(window)
        finally:
            heap_unlock()

    def _pause(self) -> None:
        """Capture allocates when it has a fault to mend or report."""
        heap_unlock()
        try:
            self._poll()
        finally:
            heap_lock()

    def _judge_locked(self, window: Window) -> Verdict:
        space, verdict = self._space, self._verdict
        values = verdict.measurements
        clear(values, 0, FIRST_CARRIED if self._memory else MEASUREMENT_COUNT, 1)
        self._load(window)
        self._axes.measure()
        self._integrity.measure()
        space.pause()
        motion.measure(space)
        space.pause()
        self._spectrum.measure()
        moving = self._moving.hold(values)
        if moving:
            self._rigid.measure()
            self._coupling.measure()
            self._limb.measure()
        self._wiring.measure(moving)
        if self._muscle:
            emg, lead = self._muscle
            lead.measure(emg.measure(window))
        self._heartbeat.measure(self._resting.hold(values))
        space.pause()
        self._axes.conclude()
        self._judge.decide(verdict)
        verdict.memory = self._memory
        self._memory = 1
        return verdict

    def _load(self, window: Window) -> None:
        space = self._space
        rows, nominal = space.setup.imu_samples, space.setup.imu_rate_mhz
        # The kernels' bounds rest on the rate, so one that is far off is held to a tenth from nominal.
        space.rate_mhz = min(max(window.imu_rate_mhz, nominal - nominal // 10), nominal + nominal // 10)
        space.values[Measurement.rate_hz] = (space.rate_mhz + 500) // 1000
        if space.setup.gyro_scale:
            space.values[Measurement.gyro_ms] = muldiv(rows, 1_000_000, space.rate_mhz)
        space.values[Measurement.clock_steps] = window.clock_steps
        lost = fill_imu(space.samples, window.imu, rows)
        space.values[Measurement.lost_permille] = muldiv(lost, 1000, rows)
        space.pause()
        space.make_points()
        space.pause()
