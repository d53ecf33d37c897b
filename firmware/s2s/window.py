"""What the stages hand to each other: the fixed set-up, a window of samples, and its verdict."""

from array import array

from micropython import const

from s2s.limits import DOMAINS, SEGMENTS

LOST = const(-32768)  # holds the place of a sample that never arrived; real ones stop at -32767
_POINTS = const(128)  # the laws average a window down to this many, near 50 Hz
_AXES = const(6)
_ROWS = const(_AXES + 12 + 1)  # in `laws.workspace`: the points, the scratch and the muscles' activity
LAWS_WORDS = const(_ROWS * _POINTS)
_FRAME_FIELDS_BYTES = const(1500)  # room for all of a frame but its samples


def zeros(typecode: str, count: int) -> array:
    """Allocate a cleared array of 'h' or 'i' items. For start-up only."""
    items = array(typecode, range(count))  # copying from cleared bytes would need twice the room
    for i in range(count):
        items[i] = 0
    return items


class Setup:
    """How the sensors are configured. Fixed for one boot, and signed in the header."""

    def __init__(
        self,
        imu_rate_mhz: int = 100_000,  # nominal, 48 Hz to 1 kHz
        accel_scale: int = 4_788_403,  # nm/s² per count, for a range of 2 to 32 g
        gyro_scale: int = 1_064_225,  # nrad/s per count, for 125 to 2300 °/s; 0 without a gyro
        emg_channels: int = 0,  # 0 to 8
        emg_rate_hz: int = 1000,  # 100 to 2000
        emg_kind: str = "raw",  # or "envelope"
        segment: str = "forearm",
        domain: str | None = None,  # None lets the classifier choose
        # For x, y and z: accelerometer gain in ppm, its offset in mm/s², then gyro bias in mrad/s.
        calibration: list[int] | tuple[int, ...] | None = None,
        trailer: list[str] | tuple[str, ...] = (),  # the fields of `Window` that follow its EMG in a frame
        emg_scale: int = 0,  # pV per count, at the electrodes; 0 where an amplifier's gain is unknown
    ) -> None:
        self.imu_rate_mhz = imu_rate_mhz
        self.accel_scale = accel_scale
        self.gyro_scale = gyro_scale
        self.emg_channels = emg_channels
        self.emg_rate_hz = emg_rate_hz
        self.emg_kind = emg_kind
        self.segment = segment
        self.domain = domain
        self.calibration = calibration
        self.trailer = trailer
        self.emg_scale = emg_scale
        self.imu_samples = _POINTS * ((imu_rate_mhz + 24_999) // 50_000)
        # An IMU paces the window, and may run a tenth slow.
        self.emg_capacity = self.imu_samples * emg_rate_hz * 1112 // imu_rate_mhz + 2 if emg_channels else 0

    def check(self) -> None:
        """Raise ValueError if the laws' fixed point is not made for this set-up."""
        point_mhz = self.imu_rate_mhz * _POINTS // max(self.imu_samples, 1)
        if not (48_000 <= point_mhz <= 62_500 and 0 < self.imu_samples <= 2560):
            raise ValueError("the IMU rate must be 48 to 1000 Hz, and at or just above a multiple of 50")
        if not 590_000 <= self.accel_scale <= 9_600_000:
            raise ValueError("the accelerometer's range must be 2 to 32 g")
        if self.gyro_scale and not 60_000 <= self.gyro_scale <= 1_230_000:
            raise ValueError("the gyro's range must be 125 to 2300 deg/s")
        if not 0 <= self.emg_channels <= 8 or self.emg_kind not in ("raw", "envelope"):
            raise ValueError("EMG must have 0 to 8 channels, raw or envelope")
        if self.emg_channels and (self.emg_rate_hz % 10 or not 100 <= self.emg_rate_hz <= 2000):
            raise ValueError("the EMG rate must be 100 to 2000 Hz, in steps of 10")
        if self.segment not in SEGMENTS:
            raise ValueError("unknown segment " + repr(self.segment))
        if self.domain is not None and self.domain not in DOMAINS:
            raise ValueError("unknown domain " + repr(self.domain))
        terms = self.calibration
        if terms is not None and not (
            len(terms) == 9
            and all(900_000 <= gain <= 1_100_000 for gain in terms[:3])
            and all(abs(offset) <= 2000 for offset in terms[3:6])
            and all(abs(bias) <= 500 for bias in terms[6:])
        ):
            raise ValueError("a calibration may correct up to 10 %, 2 m/s2 and 0.5 rad/s")

    def arena(self) -> array:
        """Room for the laws' work on a window, and afterwards for the frame that carries it."""
        imu_bytes, channel_bytes = 2 * _AXES * self.imu_samples, 2 * self.emg_capacity
        laws_bytes = 4 * LAWS_WORDS + max(imu_bytes, channel_bytes)
        frame_bytes = imu_bytes + self.emg_channels * channel_bytes + _FRAME_FIELDS_BYTES
        frame_bytes += frame_bytes // 254  # for COBS
        return zeros("i", max(laws_bytes, frame_bytes) // 4 + 1)


class Window:
    """About 2.56 s of evenly spaced samples, in raw counts."""

    def __init__(self, setup: Setup) -> None:
        self.imu = zeros("h", _AXES * setup.imu_samples)  # rows of ax, ay, az, gx, gy, gz; or of LOST
        self.emg = zeros("h", setup.emg_channels * setup.emg_capacity)  # rows of signed counts; or of LOST
        self.emg_count = 0  # rows of `emg` in use: those that fall in the span of the IMU rows
        self.emg_offset_us = 0  # from the first IMU row to the first EMG row
        self.start_s = 0  # device time of the first IMU row, since boot
        self.start_us = 0  # and its fraction of a second
        self.imu_rate_mhz = setup.imu_rate_mhz  # measured; within a tenth of nominal
        self.temperature_cdeg = 0  # of the IMU's die, in hundredths of a degree Celsius
        self.imu_lost = 0  # rows of LOST in `imu`
        self.emg_lost = 0  # rows of LOST in `emg`
        self.emg_late = 0  # rows taken more than half a period late
        self.clock_steps = 0  # times that the clock was seen to step back
        # These are sent only if the set-up's `trailer` names them. Each is 0 to 2³² - 1.
        self.lead_off = 0  # bit n: channel n's positive electrode was off; bit 8 + n: its negative one
        self.lead_off_lately = 0  # the same, since a preview last cleared it
        self.button = 0


class Verdict:
    """What the laws made of a window. `limits` names the codes and the positions."""

    def __init__(self, laws: int, measurements: int) -> None:
        self.tier = 0
        self.score = 0
        self.domain = 0
        self.memory = 0  # how many of the windows just before this one the laws drew on
        self.outcomes = bytearray(laws)
        self.measurements = zeros("i", measurements)
