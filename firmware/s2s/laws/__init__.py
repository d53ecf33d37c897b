"""The laws in fixed point. Every buffer is made at start-up, and judging a window allocates nothing."""

from micropython import const

from s2s.dsp.gaps import fill_imu
from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import clear
from s2s.laws import motion
from s2s.laws.coupling import Coupling
from s2s.laws.emg import Emg
from s2s.laws.heartbeat import Heartbeat
from s2s.laws.integrity import Integrity
from s2s.laws.lead import Lead
from s2s.laws.rigid import RigidBody
from s2s.laws.spectrum import Spectrum
from s2s.laws.workspace import Workspace, let_callbacks_run
from s2s.limits import MEMORY_WINDOWS
from s2s.verdict import MOVING, RESTING, Judge
from s2s.window import Setup, Verdict, Window

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable

# Places in `limits.MEASUREMENTS`.
_RATE_HZ = const(0)
_GYRO_MS = const(1)
_CLOCK_STEPS = const(3)
_LOST_PERMILLE = const(4)


class Laws:
    def __init__(self, setup: Setup, arena: array | None = None) -> None:
        """`arena` comes from `setup.arena`, and is free for other uses between windows."""
        from s2s import limits  # held no longer than this, so that a board can drop its tables

        setup.check()
        self._verdict = Verdict(len(limits.LAWS), len(limits.MEASUREMENTS))
        self._space = space = Workspace(setup, self._verdict.measurements, arena or setup.arena())
        self._integrity = Integrity(space)
        self._spectrum = Spectrum(space)
        self._rigid = RigidBody(space)
        self._coupling = Coupling(space)
        self._muscle = (Emg(space), Lead(space)) if setup.emg_channels else None
        self._heartbeat = Heartbeat(space)
        self._judge = Judge(setup.segment, setup.domain)
        self._memory = 0

    def forget(self) -> None:
        """Call this when the next window does not follow the last one."""
        self._memory = 0

    def judge(self, window: Window, pause: Callable[[], None] | None = None) -> Verdict:
        """The same Verdict is returned each time. `pause` is called every few ms, and must branch."""
        space, verdict = self._space, self._verdict
        values = verdict.measurements
        space.pause = pause or let_callbacks_run
        clear(values, 0, len(values), 1)
        self._load(window)
        self._integrity.measure()
        space.pause()
        motion.measure(space)
        space.pause()
        self._spectrum.measure()
        state = self._judge.state(values)
        if state == MOVING:
            self._rigid.measure()
            self._coupling.measure()
        if self._muscle:
            emg, lead = self._muscle
            lead.measure(emg.measure(window), self._memory)
        self._heartbeat.measure(state == RESTING, self._memory)
        space.pause()
        self._judge.decide(verdict)
        verdict.memory = self._memory
        self._memory = min(self._memory + 1, MEMORY_WINDOWS)
        return verdict

    def _load(self, window: Window) -> None:
        space = self._space
        rows, nominal = space.setup.imu_samples, space.setup.imu_rate_mhz
        # The kernels' bounds rest on the rate, so one that is far off is held to a tenth from nominal.
        space.rate_mhz = min(max(window.imu_rate_mhz, nominal - nominal // 10), nominal + nominal // 10)
        space.values[_RATE_HZ] = (space.rate_mhz + 500) // 1000
        space.values[_GYRO_MS] = muldiv(rows, 1_000_000, space.rate_mhz) if space.setup.gyro_scale else 0
        space.values[_CLOCK_STEPS] = window.clock_steps
        space.values[_LOST_PERMILLE] = muldiv(fill_imu(space.samples, window.imu, rows), 1000, rows)
        space.pause()
        space.average()
        space.pause()
