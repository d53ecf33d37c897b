"""The status of each EMG channel, and the muscle activity that the sound ones show together.

    flat       the longest run of samples that repeat the one before, as a share of the window
    saturated  the pile-up of samples at the highest or lowest value, likewise
    hum        the share of the power that lies at the mains' frequency
    copied     apart = 1 - |correlation| is nearly 0, between 128 of its steps and another channel's
    noise      it is steady, white, apart from every other channel, and louder than a converter's last bits
    activity   the mean over the sound channels of envelope / (mean(envelope) + range / 256), at each point

The checks read the worst of the sound channels, or of all if none is sound. The activity is kept for `lead`.
"""

from micropython import const

from s2s.dsp.envelope import SHARE_ONE, add_share, bin_means
from s2s.dsp.samples import (
    AT_HIGH,
    AT_LOW,
    CHANNEL_BITS,
    EXTREMES_FIELDS,
    HIGH,
    HIGH_PILE_UP,
    LOW,
    LOW_PILE_UP,
    SAMPLE_STEP,
    SUM,
    extremes,
    fill_emg,
    flat_samples,
    rectify,
)
from s2s.dsp.scalar import muldiv
from s2s.dsp.steps import excerpt, spaced_steps
from s2s.dsp.vector import (
    LOWER_TRIANGLE,
    ROW,
    UNIT,
    centre,
    clear,
    copy,
    dots,
    dots_plan,
    norm,
    normalise,
    total,
)
from s2s.laws.hum import Hum
from s2s.laws.workspace import Workspace, root_of
from s2s.limits import (
    COARSE_CODE_PERMILLE,
    COPY_ENVELOPE_PPM,
    COPY_LEAST_MOVES,
    COPY_RAW_PPM,
    EMG_CLIPPED_PERMILLE,
    EMG_FLAT_PERMILLE,
    EMG_HUM_PERMILLE,
    GAUSSIAN_SPREAD_PERMILLE,
    NOISE_APART_PPM,
    NOISE_COLOUR_TENTHS,
    NOISE_ENVELOPE_TENTHS,
    NOISE_EXCERPT,
    NOISE_LAGS,
    NOISE_LEAST_SAMPLES,
    NOISE_MODULATION_PERCENT,
    NOISE_RAW_TENTHS,
    Measurement,
    Status,
)
from s2s.window import Window, zeros

_ZERO = const(32768)  # a count of 0, among the workspace's samples
_ONE_Q8 = const(256)
_NO_VALUE = const(-1)  # that a sample could have
_NARROW_RANGE = const(4096)  # up to which an envelope has room for Q8
_WIDE_SHIFT = const(4)  # and the bits that it gives up beyond that
_PPM = const(1_000_000)
_PRODUCTS_ROW = const(8)  # of the scratch, after a row for each channel
_WORST = (Measurement.emg_flat_permille, Measurement.emg_clipped_permille, Measurement.emg_hum_permille)


class Emg:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._channels = channels = space.setup.emg_channels
        self._raw = raw = space.setup.emg_kind == "raw"
        self._copy_ppm = COPY_RAW_PPM if raw else COPY_ENVELOPE_PPM
        self._noise_tenths = NOISE_RAW_TENTHS if raw else NOISE_ENVELOPE_TENTHS
        self._hum = Hum(space)
        self._extremes = zeros("i", EXTREMES_FIELDS)
        self._apart_ppm = zeros("i", channels)  # from the channel that is most like each
        self._worst = zeros("i", len(_WORST))  # among the bad channels
        self._pairs_plan = dots_plan(
            ROW, a_rows=channels, a_step=ROW, b_rows=LOWER_TRIANGLE, b_step=ROW, out_a_step=channels
        )
        self._lags_plan = dots_plan(NOISE_EXCERPT, b_first=1, b_rows=NOISE_LAGS, b_step=1)

    def measure(self, window: Window) -> bool:
        """Return whether any channel is sound. The activity is left in the workspace, in Q12."""
        space, count, channels = self._space, window.emg_count, self._channels
        clear(space.activity, 0, ROW, 1)
        space.values[Measurement.emg_lost_permille] = 1000
        if count < ROW:
            return False
        clear(self._worst, 0, len(_WORST), 1)
        self._compare(window)
        sound = 0
        for channel in range(channels):
            space.pause()
            lost = fill_emg(space.samples, window.emg, count, channels << CHANNEL_BITS | channel)
            if lost == count:
                return False
            space.values[Measurement.emg_lost_permille] = muldiv(lost, 1000, count)
            status = self._status(count, self._apart_ppm[channel])
            space.values[Measurement.emg_status_0 + channel] = status
            sound += status == Status.sound
        if not sound:
            self._report_faults()
        elif sound > 1:  # from the sum to the mean
            copy(space.scratch, space.activity, ROW, 0)
            clear(space.activity, 0, ROW, 1)
            add_share(space.activity, space.scratch, ROW, sound * SHARE_ONE)
        return sound > 0

    def _compare(self, window: Window) -> None:
        """Find how far each channel is from the one that is most like it."""
        space, channels, apart_ppm = self._space, self._channels, self._apart_ppm
        apart_ppm[0] = _PPM
        if channels == 1:
            return
        for channel in range(channels):
            space.pause()
            steps = space.rows[channel]
            if spaced_steps(steps, window.emg, window.emg_count, channels, channel) < COPY_LEAST_MOVES:
                clear(steps, 0, ROW, 1)
            else:
                normalise(steps, steps, ROW, norm(steps, ROW))
        products = space.rows[_PRODUCTS_ROW]
        dots(space.scratch, space.scratch, products, self._pairs_plan)
        for channel in range(1, channels):
            apart_ppm[channel] = _PPM
            own = products[channel * (channels + 1)] >> 1
            for other in range(channel):
                # Half of |u ∓ v|² is 1 - |u · v|, and is barely touched by an error in their lengths.
                if product := abs(products[channel * channels + other]):
                    apart = (own - product + (products[other * (channels + 1)] >> 1)) // (UNIT * UNIT // _PPM)
                    if apart < apart_ppm[channel]:
                        apart_ppm[channel] = apart
                    if apart < apart_ppm[other]:
                        apart_ppm[other] = apart

    def _status(self, count: int, apart_ppm: int) -> int:
        """Of the channel that is in the workspace. If it is sound, it is added to the activity."""
        space, found = self._space, self._extremes
        space.pause()
        found[SAMPLE_STEP] = 1
        extremes(space.samples, 0, count, found)
        high, low = found[HIGH], found[LOW]
        clipped = self._clipped_permille(count)
        # An envelope may rest at its lowest value, but is stuck if it never leaves one other than zero.
        resting = _NO_VALUE if self._raw or high == low != _ZERO else low
        space.pause()
        flat = muldiv(flat_samples(space.samples, count, resting), 1000, count)
        hum = self._hum.permille(count) if high > low else 0
        if flat > EMG_FLAT_PERMILLE:
            status = Status.flat
        elif clipped > EMG_CLIPPED_PERMILLE:
            status = Status.saturated
        elif hum > EMG_HUM_PERMILLE:
            status = Status.hum
        elif apart_ppm < self._copy_ppm:
            status = Status.copied
        else:
            status = self._muscle_or_noise(count, apart_ppm) if high > low else Status.sound
        self._keep_worst(status, 0, flat)
        self._keep_worst(status, 1, clipped)
        self._keep_worst(status, 2, hum)
        return status

    def _clipped_permille(self, count: int) -> int:
        found = self._extremes
        high, low = found[HIGH_PILE_UP], found[LOW_PILE_UP]
        clipped = muldiv(max(0, high, low if self._raw else 0), 1000, count)
        # A pile-up is at - 2 · next, so at + next is (3 · at - pile-up) / 2.
        at_four_values = (3 * (found[AT_HIGH] + found[AT_LOW]) - high - low) // 2
        if self._raw and at_four_values < count:
            share = muldiv(max(found[AT_HIGH], found[AT_LOW]), 1000, count)
            clipped = max(clipped, share - COARSE_CODE_PERMILLE)
        return int(clipped)

    def _keep_worst(self, status: int, place: int, value: int) -> None:
        worst = self._worst
        if status == Status.sound:
            worst, place = self._space.values, _WORST[place]
        if value > worst[place]:
            worst[place] = value

    def _muscle_or_noise(self, count: int, apart_ppm: int) -> int:
        """The envelope is the mean distance from a level: the mean of raw EMG, or an envelope's lowest."""
        space, found, envelope = self._space, self._extremes, self._space.scratch
        span = found[HIGH] - found[LOW]  # which is also range / 256, in Q8
        shift = 0 if span < _NARROW_RANGE else _WIDE_SHIFT
        space.pause()
        level = muldiv(found[SUM], _ONE_Q8, count) if self._raw else found[LOW] * _ONE_Q8
        rectify(envelope, space.samples, count, level)
        space.pause()
        bin_means(envelope, count, shift)
        whole = total(envelope, ROW)
        could_be_noise = count >= NOISE_LEAST_SAMPLES and apart_ppm > NOISE_APART_PPM and whole
        if could_be_noise and self._is_steady(count, whole) and self._is_loud_and_white(count):
            return Status.noise
        # A share in Q19 of the sum of 128 points is a multiple in Q12 of their mean.
        add_share(space.activity, envelope, ROW, whole + (span * ROW >> shift))
        return Status.sound

    def _is_steady(self, count: int, whole: int) -> bool:
        """modulation = count · (|envelope - mean| / Σ envelope)² / (π / 2 - 1)"""
        varying = self._space.rows[1]
        centre(varying, self._space.scratch, ROW)
        share = muldiv(norm(varying, ROW), 100_000, whole)
        percent = muldiv(muldiv(share, share, 10_000), count, 10 * GAUSSIAN_SPREAD_PERMILLE)
        return bool(percent < NOISE_MODULATION_PERCENT)

    def _is_loud_and_white(self, count: int) -> bool:
        """colour = count · Σ r(lag)², over an excerpt."""
        space, count = self._space, min(count, NOISE_EXCERPT)
        samples, products = space.rows[1], space.rows[_PRODUCTS_ROW]
        space.pause()
        least_step = excerpt(samples, space.samples, count)
        centre(samples, samples, count)
        length = norm(samples, count)
        if muldiv(length, 10 * 1000 // 16, root_of(count)) <= self._noise_tenths * least_step:
            return False
        normalise(samples, samples, count, length)
        clear(samples, count, NOISE_EXCERPT + NOISE_LAGS, 1)
        dots(samples, samples, products, self._lags_plan)
        squares = 0
        for lag in range(NOISE_LAGS):
            correlation = products[lag] // (UNIT * UNIT // 10_000)
            squares += correlation * correlation
        return bool(muldiv(squares, 10 * count, 10_000 * 10_000) < NOISE_COLOUR_TENTHS)

    def _report_faults(self) -> None:
        """No channel is sound, so the checks read the bad ones."""
        values, copied, noise = self._space.values, 0, 0
        for place in range(len(_WORST)):
            values[_WORST[place]] = self._worst[place]
        for channel in range(self._channels):
            copied += values[Measurement.emg_status_0 + channel] == Status.copied
            noise += values[Measurement.emg_status_0 + channel] == Status.noise
        values[Measurement.emg_copied_permille] = muldiv(copied, 1000, self._channels)
        values[Measurement.emg_noise_permille] = muldiv(noise, 1000, self._channels)
