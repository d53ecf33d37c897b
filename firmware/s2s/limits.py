"""Version 2 of the laws' limits. Written by tools/make_limits.py: do not edit.

host/s2s_host/_laws/v1 and v2 give the reason for each, and _laws/lawset.py explains the fields.
"""
# fmt: off

from s2s.tables import VARIES, check, condition, rule, table

LAWS_VERSION = 2
ANY = 1_000_000_000


class Measurement:
    """The place of each among a verdict's measurements."""

    rate_hz = 0
    gyro_ms = 1
    bad_values = 2
    clock_steps = 3
    lost_permille = 4
    frozen_permille = 5
    gyro_frozen_permille = 6
    clipped_permille = 7
    spike_mm_s2 = 8
    step_percent = 9
    roughness_permille = 10
    impurity_permille = 11
    accel_rms_mm_s2 = 12
    gyro_rms_mrad_s = 13
    motion_permille = 14
    bounce_mm_s2 = 15
    pace_permille = 16
    jerk_p95_m_s3 = 17
    force_error_mm_s2 = 18
    gravity_error_mm_s2 = 19
    residual_mm_s = 20
    unexplained_permille = 21
    negated_percent = 22
    swapped_percent = 23
    coupling_permille = 24
    synchrony_percent = 25
    line_mm_s2 = 26
    line_permille = 27
    line_dhz = 28
    tremor_permille = 29
    tremor_dhz = 30
    emg_lost_permille = 31
    emg_flat_permille = 32
    emg_clipped_permille = 33
    emg_hum_permille = 34
    emg_match_permille = 35
    emg_lag_margin_permille = 36
    emg_lead_ms = 37
    pooled_lag_margin_permille = 38
    pulse_permille = 39
    heart_rate_bpm = 40
    accel_step_mm_s2 = 41
    gyro_step_mrad_s = 42
    coarseness_permille = 43
    resolved_accel_mm_s2 = 44
    stuck_permille = 45
    copied_permille = 46
    wraps = 47
    imu_status_0 = 48
    emg_status_0 = 54
    emg_copied_permille = 62
    emg_noise_permille = 63
    tilt_mrad_s = 64
    sideways_mm_s2 = 65
    vibration_percent = 66
    off_axis_permille = 67
    speed_change_permille = 68
    wiring_evidence_0 = 69
    miswiring = 76
    pooled_permille_0 = 77
    rest_permille = 113
    echo_permille_0 = 114


class Law:
    """The place of each among a verdict's outcomes."""

    signal_integrity = 0
    imu_internal_consistency = 1
    rigid_body_kinematics = 2
    jerk_bounds = 3
    resonance_frequency = 4
    newton_second_law = 5
    ballistocardiography = 6


class Outcome:
    """The code that a window signs for each."""

    skipped = 0
    passed = 1
    failed = 2


class Tier:
    """The code that a window signs for each."""

    UNVERIFIED = 0
    REJECTED = 1
    BRONZE = 2
    SILVER = 3
    GOLD = 4


class Status:
    """The code that a window signs for a channel."""

    absent = 0
    sound = 1
    stuck = 2
    copied = 3
    wrapped = 4
    flat = 5
    saturated = 6
    hum = 7
    noise = 8


MEASUREMENT_COUNT = 143
FIRST_CARRIED = 69  # these outlast a window
LAW_COUNT = 7
DOMAINS = ('PRECISION', 'DAILY_LIVING', 'SOCIAL', 'POWER', 'LOCOMOTION', 'SPORT')
SEGMENTS = ('finger', 'hand', 'forearm', 'upper_arm', 'head', 'torso', 'thigh', 'shank', 'foot')

# --- Constants inside the measurements ---

GRAVITY_MM_S2 = 9807
CLIP_RANGE_MM_S2 = 300
CLIP_RANGE_MRAD_S = 100
SPIKE_FLOOR_MM_S2 = 10000
SPIKE_GYRO_M_S = 10
STEP_FLOOR_MM_S2 = 150
STEP_FLOOR_MRAD_S = 21
GRAVITY_SLACK = 12
LEVER_RIDGE_MRAD_S = 150
BEND_KEPT_EIGHTHS = 3
RESIDUAL_FLOOR_MM_S = 30
SPEED_FLOOR_MM_S = 130
COUPLING_LAGS = (10, 20)
COUPLING_RIDGE = 100
CHANCE_FLOOR_PERMILLE = 30
TREMOR_HZ = (3, 13)
MACHINE_FROM_HZ = 16
SPECTRUM_FLOOR_MM_S2 = 20
LEAD_POINTS = 15
LEAD_RISE_POINTS = 8
LAG_FROM_POINTS = 2
PULSE_RISE_POINTS = 10
MOVING = (
    condition(Measurement.gyro_ms, least=1800, most=ANY),
    condition(Measurement.motion_permille, least=350, most=ANY),
)
RESTING = (
    condition(Measurement.motion_permille, least=0, most=120),
)
RESTED = (
    condition(Measurement.rest_permille, least=657, most=ANY),
)
FINEST_STEP = (20, 5)
COARSEST_STEP = (1300, 280)
LEAST_STEP = (100, 50)
LEAST_WRAPPED_SPAN = (10000, 1000)
DEAD_BAND_MRAD_S = 100
RUN_PERMILLE = 250
STUCK_STEPS = 10
COPIED_CHANGES = 12
CLIPPED_PERMILLE = 130
MOVING_HALF_STEPS = 5
MOVING_LAG_PARTS = 16
TILT_M_S = 5
ACCEL_FROZEN = (
    condition(Measurement.frozen_permille, least=251, most=ANY),
)
GYRO_FROZEN = (
    condition(Measurement.gyro_frozen_permille, least=251, most=ANY),
    condition(Measurement.accel_rms_mm_s2, least=250, most=ANY),
)
GYRO_FLAT = (
    condition(Measurement.gyro_ms, least=1, most=ANY),
    condition(Measurement.resolved_accel_mm_s2, least=250, most=ANY),
    condition(Measurement.gyro_rms_mrad_s, least=0, most=14),
)
IMU_NOISE = (
    condition(Measurement.roughness_permille, least=1251, most=ANY),
    condition(Measurement.synchrony_percent, least=0, most=199),
)
EMG_FLAT_PERMILLE = 500
EMG_CLIPPED_PERMILLE = 50
EMG_HUM_PERMILLE = 400
COARSE_CODE_PERMILLE = 50
COPY_RAW_PPM = 5000
COPY_ENVELOPE_PPM = 100
COPY_LEAST_MOVES = 16
NOISE_MODULATION_PERCENT = 145
NOISE_COLOUR_TENTHS = 200
NOISE_APART_PPM = 650000
NOISE_LAGS = 4
NOISE_EXCERPT = 512
NOISE_LEAST_SAMPLES = 250
NOISE_RAW_TENTHS = 25
NOISE_ENVELOPE_TENTHS = 320
GAUSSIAN_SPREAD_PERMILLE = 571
STRICT_PARABOLA_WEIGHT = 4
STRICT_CUBIC_WEIGHT = 8
DRIFT_WEIGHT_PERCENT = 150
OWN_DRIFT_MOST = 400
RIVAL_DRIFT_MOST = 900
GRAVITY_WEIGHT_PERCENT = 50
GRAVITY_ERROR_MOST_MM_S2 = 2000
WIRING_TOLL = 30
MISWIRED_ABOVE = 700
WIRING_GAIN_MOST = 700
MISWIRED_UNTIL = 350
WIRING_KEPT_PERCENT = 80
WIRING_EVIDENCE_MOST = 1400
WIRING_FORCE_MOST_MM_S2 = 1500
SLOW_TAPS = (1, 2, 3, 4, 4, 3, 2, 1)
SLOW_STRIDE = 4
LEAST_UP_MM_S2 = 1000
TURN_FLOOR_MRAD_S = 4
SIDEWAYS_FLOOR_MM_S2 = 50
SIDEWAYS_LEAK_SHARE = 32
RIPPLE_LAGS = (3, 2, 1, 0, -1)
ONSET_LAGS = (2, 4, 6)
LATE_POINTS = 10
ONSET_SHARE = 6
POOL_WINDOWS = 6
NO_IMPACTS = (
    condition(Measurement.bounce_mm_s2, least=0, most=3000),
)
ECHO_POINTS = (16, 72)
ECHO_STEP_POINTS = 2
MARK_DOWN_POINTS = 256
ECHO_WINDOWS = 4

# --- From measurements to a verdict ---

BOUNCE_SCALE_PERCENT = (100, 100, 100, 100, 80, 80, 150, 200, 300)
DOMAIN_RULES = table(
    # PRECISION
    rule(0, when=(
        condition(Measurement.motion_permille, least=0, most=250),
    )),
    # POWER
    rule(1, when=(
        condition(Measurement.accel_rms_mm_s2, least=2500, most=ANY),
        condition(Measurement.pace_permille, least=0, most=140),
    )),
    # SPORT
    rule(2, when=(
        condition(Measurement.bounce_mm_s2, least=4000, most=ANY),
    )),
    # LOCOMOTION
    rule(3, when=(
        condition(Measurement.bounce_mm_s2, least=1000, most=ANY),
    )),
    # SOCIAL
    rule(4, when=(
        condition(Measurement.gyro_rms_mrad_s, least=1000, most=ANY),
    )),
    # DAILY_LIVING
    rule(5, when=()),
)
RULED_DOMAINS = (0, 3, 5, 4, 2, 1)  # by rule
OUTCOMES = table(  # the evidence first, so that a failed check overwrites a pass
    rule(Law.signal_integrity, when=()),
    rule(Law.imu_internal_consistency, when=(
        condition(Measurement.gyro_ms, least=1800, most=ANY),
        condition(Measurement.motion_permille, least=350, most=ANY),
        condition(Measurement.synchrony_percent, least=200, most=ANY),
        condition(Measurement.coupling_permille, least=VARIES + 0, most=ANY),
    )),
    rule(Law.imu_internal_consistency, when=(
        condition(Measurement.gyro_ms, least=1800, most=ANY),
        condition(Measurement.motion_permille, least=350, most=ANY),
        condition(Measurement.unexplained_permille, least=0, most=249),
    )),
    rule(Law.rigid_body_kinematics, when=(
        condition(Measurement.gyro_ms, least=1800, most=ANY),
        condition(Measurement.motion_permille, least=350, most=ANY),
        condition(Measurement.unexplained_permille, least=0, most=600),
    )),
    rule(Law.jerk_bounds, when=()),
    rule(Law.resonance_frequency, when=(
        condition(Measurement.rate_hz, least=45, most=ANY),
        condition(Measurement.tremor_permille, least=700, most=ANY),
    )),
    rule(Law.newton_second_law, when=(
        condition(Measurement.pooled_lag_margin_permille, least=-ANY, most=-30),
    )),
    rule(Law.newton_second_law, when=(
        condition(Measurement.bounce_mm_s2, least=0, most=3000),
        condition(Measurement.emg_match_permille, least=580, most=ANY),
        condition(Measurement.emg_lag_margin_permille, least=-ANY, most=-200),
    )),
    rule(Law.ballistocardiography, when=(
        condition(Measurement.rest_permille, least=657, most=ANY),
        condition(Measurement.pulse_permille, least=270, most=ANY),
    )),
    # miswired_negated
    check(Law.rigid_body_kinematics, Measurement.miswiring, ideal=-1, limit=0, when=(
        condition(Measurement.miswiring, least=1, most=4),
    )),
    # miswired_swapped
    check(Law.rigid_body_kinematics, Measurement.miswiring, ideal=-1, limit=0, when=(
        condition(Measurement.miswiring, least=5, most=7),
    )),
    # emg_copied
    check(Law.signal_integrity, Measurement.emg_copied_permille, ideal=0, limit=100, when=()),
    # emg_noise
    check(Law.signal_integrity, Measurement.emg_noise_permille, ideal=0, limit=100, when=()),
    # stuck
    check(Law.signal_integrity, Measurement.stuck_permille, ideal=0, limit=250, when=()),
    # copied
    check(Law.signal_integrity, Measurement.copied_permille, ideal=0, limit=250, when=()),
    # wrapped
    check(Law.signal_integrity, Measurement.wraps, ideal=0, limit=1, when=()),
    # bad_values
    check(Law.signal_integrity, Measurement.bad_values, ideal=-1, limit=0, when=(
        condition(Measurement.bad_values, least=1, most=ANY),
    )),
    # clock
    check(Law.signal_integrity, Measurement.clock_steps, ideal=-1, limit=0, when=(
        condition(Measurement.clock_steps, least=1, most=ANY),
    )),
    # missing
    check(Law.signal_integrity, Measurement.lost_permille, ideal=0, limit=150, when=()),
    # frozen
    check(Law.signal_integrity, Measurement.frozen_permille, ideal=10, limit=250, when=()),
    # gyro_frozen
    check(Law.signal_integrity, Measurement.gyro_frozen_permille, ideal=10, limit=250, when=(
        condition(Measurement.accel_rms_mm_s2, least=250, most=ANY),
    )),
    # gyro_dead
    check(Law.signal_integrity, Measurement.gyro_rms_mrad_s, ideal=100, limit=15, when=(
        condition(Measurement.gyro_ms, least=1, most=ANY),
        condition(Measurement.resolved_accel_mm_s2, least=250, most=ANY),
    )),
    # gyro_range
    check(Law.signal_integrity, Measurement.gyro_rms_mrad_s, ideal=8000, limit=20000, when=()),
    # clipped
    check(Law.signal_integrity, Measurement.clipped_permille, ideal=0, limit=130, when=()),
    # spike
    check(Law.signal_integrity, Measurement.spike_mm_s2, ideal=0, limit=20000, when=()),
    # splice
    check(Law.signal_integrity, Measurement.step_percent, ideal=50, limit=350, when=()),
    # noise
    check(Law.signal_integrity, Measurement.roughness_permille, ideal=500, limit=1250, when=(
        condition(Measurement.synchrony_percent, least=0, most=199),
    )),
    # tone
    check(Law.signal_integrity, Measurement.impurity_permille, ideal=80, limit=12, when=(
        condition(Measurement.accel_rms_mm_s2, least=250, most=ANY),
    )),
    # near_tone
    check(Law.signal_integrity, Measurement.impurity_permille, ideal=160, limit=70, when=(
        condition(Measurement.accel_rms_mm_s2, least=250, most=ANY),
        condition(Measurement.unexplained_permille, least=500, most=ANY),
    )),
    # emg_missing
    check(Law.signal_integrity, Measurement.emg_lost_permille, ideal=0, limit=150, when=()),
    # emg_flat
    check(Law.signal_integrity, Measurement.emg_flat_permille, ideal=10, limit=500, when=()),
    # emg_saturated
    check(Law.signal_integrity, Measurement.emg_clipped_permille, ideal=0, limit=50, when=()),
    # emg_hum
    check(Law.signal_integrity, Measurement.emg_hum_permille, ideal=30, limit=400, when=()),
    # force
    check(Law.imu_internal_consistency, Measurement.force_error_mm_s2, ideal=0, limit=1500, when=()),
    # gravity
    check(Law.imu_internal_consistency, Measurement.gravity_error_mm_s2, ideal=0, limit=1000, when=(
        condition(Measurement.gyro_ms, least=1800, most=ANY),
        condition(Measurement.motion_permille, least=350, most=ANY),
    )),
    # uncoupled
    check(Law.imu_internal_consistency, Measurement.synchrony_percent, ideal=400, limit=145, when=(
        condition(Measurement.gyro_ms, least=1800, most=ANY),
        condition(Measurement.motion_permille, least=350, most=ANY),
        condition(Measurement.unexplained_permille, least=250, most=ANY),
        condition(Measurement.coupling_permille, least=0, most=450),
        condition(Measurement.rate_hz, least=45, most=ANY),
        condition(Measurement.coarseness_permille, least=0, most=150),
    )),
    # uncoupled_slow
    check(Law.imu_internal_consistency, Measurement.synchrony_percent, ideal=400, limit=85, when=(
        condition(Measurement.gyro_ms, least=1800, most=ANY),
        condition(Measurement.motion_permille, least=350, most=ANY),
        condition(Measurement.unexplained_permille, least=500, most=ANY),
        condition(Measurement.coupling_permille, least=0, most=450),
        condition(Measurement.rate_hz, least=0, most=44),
        condition(Measurement.coarseness_permille, least=0, most=150),
    )),
    # negated
    check(Law.rigid_body_kinematics, Measurement.negated_percent, ideal=50, limit=VARIES + 1, when=(
        condition(Measurement.gyro_ms, least=1800, most=ANY),
        condition(Measurement.motion_permille, least=350, most=ANY),
    )),
    # swapped
    check(Law.rigid_body_kinematics, Measurement.swapped_percent, ideal=50, limit=160, when=(
        condition(Measurement.gyro_ms, least=1800, most=ANY),
        condition(Measurement.motion_permille, least=350, most=ANY),
    )),
    # jerk
    check(Law.jerk_bounds, Measurement.jerk_p95_m_s3, ideal=0, limit=VARIES + 2, when=()),
    # machine
    check(Law.resonance_frequency, Measurement.line_permille, ideal=300, limit=700, when=(
        condition(Measurement.line_mm_s2, least=150, most=ANY),
    )),
    # emg_late
    check(Law.newton_second_law, Measurement.emg_lag_margin_permille, ideal=-200, limit=30, when=(
        condition(Measurement.bounce_mm_s2, least=0, most=3000),
        condition(Measurement.emg_match_permille, least=580, most=ANY),
        condition(Measurement.pooled_lag_margin_permille, least=-15, most=ANY),
    )),
    # emg_late_pooled
    check(Law.newton_second_law, Measurement.pooled_lag_margin_permille, ideal=30, limit=VARIES + 3, when=(
        condition(Measurement.pooled_lag_margin_permille, least=30, most=ANY),
    )),
)
VARYING = (  # a base in each domain, and a percentage of it on each segment
    ((300, 200, 150, 300, 150, 100), (100, 100, 100, 100, 100, 100, 100, 100, 100)),  # VARIES + 0
    ((100, 100, 100, 100, 100, 100), (140, 140, 140, 140, 140, 140, 140, 190, 190)),  # VARIES + 1
    ((80, 150, 180, 200, 300, 500), (300, 250, 250, 200, 150, 250, 300, 350, 400)),  # VARIES + 2
    ((100, 100, 100, 100, 100, 100), (44, 44, 44, 44, 44, 44, 88, 88, 88)),  # VARIES + 3
)
SIGNS = table(
    # tilt
    rule(0, when=(
        condition(Measurement.tilt_mrad_s, least=172, most=ANY),
    )),
    # sideways
    rule(1, when=(
        condition(Measurement.sideways_mm_s2, least=608, most=ANY),
    )),
    # off_axis
    rule(2, when=(
        condition(Measurement.off_axis_permille, least=72, most=ANY),
    )),
    # speed_change
    rule(3, when=(
        condition(Measurement.speed_change_permille, least=607, most=ANY),
    )),
    # quiet
    rule(4, when=(
        condition(Measurement.vibration_percent, least=0, most=106),
    )),
    # quiet
    rule(4, when=(
        condition(Measurement.tremor_permille, least=700, most=ANY),
    )),
)
SIGN_COUNT = 5
GOLD_NEEDS_ALL = (
    Law.imu_internal_consistency,
    Law.rigid_body_kinematics,
)
SILVER_NEEDS_ANY = (
    Law.imu_internal_consistency,
    Law.rigid_body_kinematics,
    Law.newton_second_law,
    Law.ballistocardiography,
)
SCORE_BANDS = ((0, 0), (0, 39), (40, 59), (60, 79), (80, 100))  # by tier
