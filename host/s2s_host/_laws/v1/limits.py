"""Every threshold of version 1 of the laws, once, with its source. Released: none may change.

"Corpus" marks a limit placed by the spread of real recordings.
"""

from s2s_host._laws.lawset import ANY, Check, Condition, DomainRule, Evidence, Varying

INTEGRITY = "signal_integrity"
CONSISTENCY = "imu_internal_consistency"
RIGID = "rigid_body_kinematics"
JERK = "jerk_bounds"
RESONANCE = "resonance_frequency"
LEAD = "newton_second_law"
HEARTBEAT = "ballistocardiography"
LAWS = (INTEGRITY, CONSISTENCY, RIGID, JERK, RESONANCE, LEAD, HEARTBEAT)

# In the order in which a window signs them. One that cannot be taken is 0.
MEASUREMENTS = (
    "rate_hz",
    "gyro_ms",
    "bad_values",
    "clock_steps",
    "lost_permille",
    "frozen_permille",
    "gyro_frozen_permille",
    "clipped_permille",
    "spike_mm_s2",
    "step_percent",
    "roughness_permille",
    "impurity_permille",
    "accel_rms_mm_s2",
    "gyro_rms_mrad_s",
    "motion_permille",
    "bounce_mm_s2",
    "pace_permille",
    "jerk_p95_m_s3",
    "force_error_mm_s2",
    "gravity_error_mm_s2",
    "residual_mm_s",
    "unexplained_permille",
    "negated_percent",
    "swapped_percent",
    "coupling_permille",
    "synchrony_percent",
    "line_mm_s2",
    "line_permille",
    "line_dhz",
    "tremor_permille",
    "tremor_dhz",
    "emg_lost_permille",
    "emg_flat_permille",
    "emg_clipped_permille",
    "emg_hum_permille",
    "emg_match_permille",
    "emg_lag_margin_permille",
    "emg_lead_ms",
    "pooled_windows",
    "pooled_match_permille",
    "pooled_lag_margin_permille",
    "rest_permille",
    "pulse_permille",
    "heart_rate_bpm",
)
REMEMBERED = MEASUREMENTS[MEASUREMENTS.index("pooled_windows") :]
MEMORY_WINDOWS = 3  # with the present one, about 10 s

# --- Constants inside the measurements ---

GRAVITY_MM_S2 = 9807
CLIP_RANGE_MM_S2 = 300  # an axis that spans less may rest on one code without being clipped
CLIP_RANGE_MRAD_S = 100
SPIKE_FLOOR_MM_S2 = 10_000  # any knock may give this much
SPIKE_GYRO_M_S = 10  # m/s² of a spike that each rad/s of gyro jolt excuses: real impacts shake both
STEP_FLOOR_MM_S2 = 150  # sensor noise, summed over three axes
STEP_FLOOR_MRAD_S = 21
GRAVITY_SLACK = 12  # a body that changes speed shifts its mean force by up to 1/12 of its RMS. Corpus
LEVER_RIDGE_MRAD_S = 150  # prices a metre of lever arm as 0.15 m/s of residual
BEND_KEPT_EIGHTHS = 3  # of the velocity's quadratic trend: enough to see a wrong gyro, but not 20 °/s of bias
RESIDUAL_FLOOR_MM_S = 30  # a standing body sways this fast
SPEED_FLOOR_MM_S = 130
COUPLING_LAGS = (10, 20)  # points near 50 Hz; by 200 ms, the fine detail of motion has forgotten itself
COUPLING_RIDGE = 100  # directions with under 1/100 of the power are not whitened
CHANCE_FLOOR_PERMILLE = 30
TREMOR_HZ = (3, 13)  # Parkinsonian tremor is at 3 to 7 Hz, and physiological tremor at 8 to 12
MACHINE_FROM_HZ = 16  # no limb resonates this high
SPECTRUM_FLOOR_MM_S2 = 20
HUM_BLOCK_MS = 400  # mains stays in its bin this long. The firmware folds it as four periods of 100 ms
LEAD_POINTS = 15  # EMG is sought 300 ms to each side of the motion
LEAD_RISE_POINTS = 8
LEAD_MATCH_PERMILLE = 500  # below this correlation, a lag is not worth naming
LAG_FROM_POINTS = 2  # and counts as late from 40 ms
PULSE_RISE_POINTS = 10
PULSE_POINTS = (17, 71)  # periods of a heart at 42 to 176 bpm

# --- When a measurement is taken ---

# Gyro RMS of 0.35 rad/s or acceleration RMS of 1.4 m/s², for most of a stride cycle or two.
MOVING = (Condition("gyro_ms", least=1800), Condition("motion_permille", least=350))
RESTING = (Condition("motion_permille", most=120),)
RESTED = (Condition("rest_permille", least=930),)

# --- Domains ---

# Domains are in the order of `names.DOMAINS`, and segments in that of `names.SEGMENTS`.
JERK_LIMIT_M_S3 = Varying(
    by_domain=(80, 150, 180, 200, 300, 500),  # the published S2S budgets, for typical trunk motion
    by_segment=(300, 250, 250, 200, 150, 250, 300, 350, 400),  # far from the trunk, more is seen. Corpus
)
COUPLING_LEAST_PERMILLE = Varying(by_domain=(300, 200, 150, 300, 150, 100))
BOUNCE_SCALE_PERCENT = (100, 100, 100, 100, 80, 80, 150, 200, 300)  # by segment

# None reads jerk, or the jerk law could not fail.
DOMAIN_RULES = (
    DomainRule("PRECISION", (Condition("motion_permille", most=250),)),
    DomainRule("POWER", (Condition("accel_rms_mm_s2", least=2500), Condition("pace_permille", most=140))),
    DomainRule("SPORT", (Condition("bounce_mm_s2", least=4000),)),
    DomainRule("LOCOMOTION", (Condition("bounce_mm_s2", least=1000),)),
    DomainRule("SOCIAL", (Condition("gyro_rms_mrad_s", least=1000),)),
    DomainRule("DAILY_LIVING"),
)

# --- Verdict ---

_ACCELERATING = Condition("accel_rms_mm_s2", least=250)
_HAS_GYRO = Condition("gyro_ms", least=1)
# Smooth or periodic motion, such as tremor, matches itself at any delay. A good fit vouches for it instead.
_POOR_FIT = Condition("unexplained_permille", least=250)
_NO_FIT = Condition("unexplained_permille", least=500)
_WEAK_COUPLING = Condition("coupling_permille", most=450)
# Below 45 Hz little fine detail is left, so the fit must speak against the window too.
_FAST, _SLOW = Condition("rate_hz", least=45), Condition("rate_hz", most=44)
# A force that swings by more comes from the ground, and then muscles answer the motion as well as cause it.
_NO_IMPACTS = Condition("bounce_mm_s2", most=3000)
_POOLED = Condition("pooled_windows", least=3)
# A planted leg is an upside-down pendulum, which is how a hanging one looks with its gyro negated. Corpus
_NEGATED_PERCENT = Varying(by_segment=(140, 140, 140, 140, 140, 140, 140, 190, 190))

CHECKS = (
    Check("bad_values", INTEGRITY, "bad_values", ideal=-1, limit=0, when=(Condition("bad_values", least=1),)),
    Check("clock", INTEGRITY, "clock_steps", ideal=-1, limit=0, when=(Condition("clock_steps", least=1),)),
    # Radio links lose a tenth and stay usable. Corpus
    Check("missing", INTEGRITY, "lost_permille", ideal=0, limit=150),
    # Noise moves a live sensor within a few samples.
    Check("frozen", INTEGRITY, "frozen_permille", ideal=10, limit=250),
    Check("gyro_frozen", INTEGRITY, "gyro_frozen_permille", ideal=10, limit=250, when=(_ACCELERATING,)),
    # Bodies never slide without turning.
    Check("gyro_dead", INTEGRITY, "gyro_rms_mrad_s", ideal=100, limit=15, when=(_HAS_GYRO, _ACCELERATING)),
    # Over three turns a second, throughout.
    Check("gyro_range", INTEGRITY, "gyro_rms_mrad_s", ideal=8000, limit=20_000),
    # An impact may touch the rail; this much is distortion.
    Check("clipped", INTEGRITY, "clipped_permille", ideal=0, limit=130),
    Check("spike", INTEGRITY, "spike_mm_s2", ideal=0, limit=20_000),
    Check("splice", INTEGRITY, "step_percent", ideal=50, limit=350),  # Corpus
    # White noise gives 1414. Running sampled at 25 Hz comes close, but both sensors feel it together.
    Check(
        "noise",
        INTEGRITY,
        "roughness_permille",
        ideal=500,
        limit=1250,
        when=(Condition("synchrony_percent", most=199),),
    ),
    Check("tone", INTEGRITY, "impurity_permille", ideal=80, limit=12, when=(_ACCELERATING,)),  # Corpus
    Check("near_tone", INTEGRITY, "impurity_permille", ideal=160, limit=70, when=(_ACCELERATING, _NO_FIT)),
    Check("emg_missing", INTEGRITY, "emg_lost_permille", ideal=0, limit=150),
    Check("emg_flat", INTEGRITY, "emg_flat_permille", ideal=10, limit=500),
    Check("emg_saturated", INTEGRITY, "emg_clipped_permille", ideal=0, limit=50),
    # At 500, hum is as strong as the muscle.
    Check("emg_hum", INTEGRITY, "emg_hum_permille", ideal=30, limit=400),
    # Uncalibrated sensors read up to a tenth off.
    Check("force", CONSISTENCY, "force_error_mm_s2", ideal=0, limit=1500),
    Check("gravity", CONSISTENCY, "gravity_error_mm_s2", ideal=0, limit=1000, when=MOVING),
    Check(
        "uncoupled",
        CONSISTENCY,
        "synchrony_percent",
        ideal=400,
        limit=145,
        when=(*MOVING, _POOR_FIT, _WEAK_COUPLING, _FAST),
    ),
    Check(
        "uncoupled_slow",
        CONSISTENCY,
        "synchrony_percent",
        ideal=400,
        limit=85,
        when=(*MOVING, _NO_FIT, _WEAK_COUPLING, _SLOW),
    ),
    Check("negated", RIGID, "negated_percent", ideal=50, limit=_NEGATED_PERCENT, when=MOVING),
    Check("swapped", RIGID, "swapped_percent", ideal=50, limit=160, when=MOVING),
    Check("jerk", JERK, "jerk_p95_m_s3", ideal=0, limit=JERK_LIMIT_M_S3),
    # Half the power in one line.
    Check(
        "machine",
        RESONANCE,
        "line_permille",
        ideal=300,
        limit=700,
        when=(Condition("line_mm_s2", least=150),),
    ),
    Check(
        "emg_late",
        LEAD,
        "emg_lag_margin_permille",
        ideal=-200,
        limit=30,
        when=(_NO_IMPACTS, Condition("emg_match_permille", least=580)),
    ),
    Check(
        "emg_late_pooled",
        LEAD,
        "pooled_lag_margin_permille",
        ideal=-200,
        limit=50,
        when=(_NO_IMPACTS, _POOLED, Condition("pooled_match_permille", least=500)),
    ),
)

RIGID_FIT = Condition("unexplained_permille", most=600)

EVIDENCE = (
    Evidence(INTEGRITY),
    Evidence(
        CONSISTENCY,
        (*MOVING, Condition("synchrony_percent", least=200)),
        floor=("coupling_permille", COUPLING_LEAST_PERMILLE),
    ),
    Evidence(CONSISTENCY, (*MOVING, Condition("unexplained_permille", most=249))),
    Evidence(RIGID, (*MOVING, RIGID_FIT)),
    Evidence(JERK),
    Evidence(RESONANCE, (_FAST, Condition("tremor_permille", least=700))),
    Evidence(
        LEAD,
        (
            Condition("emg_match_permille", least=LEAD_MATCH_PERMILLE),
            Condition("emg_lag_margin_permille", least=-ANY, most=-30),
        ),
    ),
    Evidence(
        LEAD,
        (
            _POOLED,
            Condition("pooled_match_permille", least=400),
            Condition("pooled_lag_margin_permille", least=-ANY, most=-30),
        ),
    ),
    Evidence(HEARTBEAT, (*RESTED, Condition("pulse_permille", least=280))),
)

GOLD_NEEDS_ALL = (CONSISTENCY, RIGID)
SILVER_NEEDS_ANY = (CONSISTENCY, RIGID, LEAD, HEARTBEAT)  # some sign of a body
SCORE_BANDS = {
    "UNVERIFIED": (0, 0),
    "REJECTED": (0, 39),
    "BRONZE": (40, 59),
    "SILVER": (60, 79),
    "GOLD": (80, 100),
}
