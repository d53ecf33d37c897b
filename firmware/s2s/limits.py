"""Every threshold of the laws, once, with its source. The host reads this same file.

A measurement is an integer in the unit that ends its name. A condition is (measurement, least, most),
with both ends included. "Corpus" marks a limit placed by the spread of real recordings.
"""

# Recordings name this version. After a release, a change to any measurement or limit needs a new one.
LAWS_VERSION = 1

TIERS = ("UNVERIFIED", "REJECTED", "BRONZE", "SILVER", "GOLD")
OUTCOMES = ("skipped", "passed", "failed")
LAWS = (
    "signal_integrity",
    "imu_internal_consistency",
    "rigid_body_kinematics",
    "jerk_bounds",
    "resonance_frequency",
    "newton_second_law",
    "ballistocardiography",
)
DOMAINS = ("PRECISION", "DAILY_LIVING", "SOCIAL", "POWER", "LOCOMOTION", "SPORT")
SEGMENTS = ("finger", "hand", "forearm", "upper_arm", "head", "torso", "thigh", "shank", "foot")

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
REMEMBERED = 6  # how many of the last measurements draw on earlier windows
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

ANY = 1_000_000_000
# Gyro RMS of 0.35 rad/s or acceleration RMS of 1.4 m/s², for most of a stride cycle or two.
MOVING = (("gyro_ms", 1800, ANY), ("motion_permille", 350, ANY))
RESTING = (("motion_permille", 0, 120),)
RESTED = (("rest_permille", 930, ANY),)

# --- Domains ---

# The published S2S budgets, in the order of DOMAINS.
JERK_BUDGET_M_S3 = (80, 150, 180, 200, 300, 500)
COUPLING_LEAST_PERMILLE = (300, 200, 150, 300, 150, 100)
# A budget describes typical trunk motion. Segments far from the trunk, or near the ground, see more. Corpus
JERK_SCALE_PERCENT = (300, 250, 250, 200, 150, 250, 300, 350, 400)
# The same, for the classifier's `bounce_mm_s2`.
BOUNCE_SCALE_PERCENT = (100, 100, 100, 100, 80, 80, 150, 200, 300)

# The first that holds names the domain. None reads jerk, or the jerk law could not fail.
DOMAIN_RULES = (
    ("PRECISION", (("motion_permille", 0, 250),)),
    ("POWER", (("accel_rms_mm_s2", 2500, ANY), ("pace_permille", 0, 140))),
    ("SPORT", (("bounce_mm_s2", 4000, ANY),)),
    ("LOCOMOTION", (("bounce_mm_s2", 1000, ANY),)),
    ("SOCIAL", (("gyro_rms_mrad_s", 1000, ANY),)),
    ("DAILY_LIVING", ()),
)

# --- Verdict ---

JERK_LIMIT = -1  # stands for the domain's budget, scaled by segment
COUPLING_LEAST = -2  # stands for the domain's least coupling

_STIRRED = (("accel_rms_mm_s2", 250, ANY),)
_WITH_GYRO = (("gyro_ms", 1, ANY),)
# Smooth or periodic motion, such as tremor, matches itself at any delay. A good fit vouches for it instead.
_UNVOUCHED = MOVING + (("unexplained_permille", 250, ANY), ("coupling_permille", 0, 450))
_UNEXPLAINED = (("unexplained_permille", 500, ANY),)
# Below 45 Hz little fine detail is left, so the fit must speak against the window too.
_SLOW_UNVOUCHED = MOVING + _UNEXPLAINED + (("coupling_permille", 0, 450), ("rate_hz", 0, 44))

# A force that swings by more comes from the ground, and then muscles answer the motion as well as cause it.
_UNJOLTED = (("bounce_mm_s2", 0, 3000),)

# A planted leg is an upside-down pendulum, which is how a hanging one looks with its gyro negated. Corpus
_NEGATED_PERCENT = (140, 140, 140, 140, 140, 140, 140, 190, 190)

# (code, law, measurement, ideal, limit, when). A check fails past its limit, on the side away from
# its ideal. The score falls as a measurement goes from the one to the other, and beyond.
# A limit may be one per segment.
CHECKS = (
    ("bad_values", 0, "bad_values", -1, 0, (("bad_values", 1, ANY),)),
    ("clock", 0, "clock_steps", -1, 0, (("clock_steps", 1, ANY),)),
    ("missing", 0, "lost_permille", 0, 150, ()),  # radio links lose a tenth and stay usable. Corpus
    ("frozen", 0, "frozen_permille", 10, 250, ()),  # noise moves a live sensor within a few samples
    ("gyro_frozen", 0, "gyro_frozen_permille", 10, 250, _STIRRED),
    ("gyro_dead", 0, "gyro_rms_mrad_s", 100, 15, _WITH_GYRO + _STIRRED),  # bodies never slide without turning
    ("gyro_range", 0, "gyro_rms_mrad_s", 8000, 20_000, ()),  # over three turns a second, throughout
    ("clipped", 0, "clipped_permille", 0, 130, ()),  # an impact may touch the rail; this much is distortion
    ("spike", 0, "spike_mm_s2", 0, 20_000, ()),
    ("splice", 0, "step_percent", 50, 350, ()),  # Corpus
    # White noise gives 1414. Running sampled at 25 Hz comes close, but both sensors feel it together.
    ("noise", 0, "roughness_permille", 500, 1250, (("synchrony_percent", 0, 199),)),
    ("tone", 0, "impurity_permille", 80, 12, _STIRRED),  # Corpus
    ("near_tone", 0, "impurity_permille", 160, 70, _STIRRED + _UNEXPLAINED),  # Corpus
    ("emg_missing", 0, "emg_lost_permille", 0, 150, ()),
    ("emg_flat", 0, "emg_flat_permille", 10, 500, ()),
    ("emg_saturated", 0, "emg_clipped_permille", 0, 50, ()),
    ("emg_hum", 0, "emg_hum_permille", 30, 400, ()),  # at 500, hum is as strong as the muscle
    ("force", 1, "force_error_mm_s2", 0, 1500, ()),  # uncalibrated sensors read up to a tenth off
    ("gravity", 1, "gravity_error_mm_s2", 0, 1000, MOVING),
    ("uncoupled", 1, "synchrony_percent", 400, 145, _UNVOUCHED + (("rate_hz", 45, ANY),)),
    ("uncoupled_slow", 1, "synchrony_percent", 400, 85, _SLOW_UNVOUCHED),
    ("negated", 2, "negated_percent", 50, _NEGATED_PERCENT, MOVING),
    ("swapped", 2, "swapped_percent", 50, 160, MOVING),
    ("jerk", 3, "jerk_p95_m_s3", 0, JERK_LIMIT, ()),
    ("machine", 4, "line_permille", 300, 700, (("line_mm_s2", 150, ANY),)),  # half the power in one line
    ("emg_late", 5, "emg_lag_margin_permille", -200, 30, _UNJOLTED + (("emg_match_permille", 580, ANY),)),
    (
        "emg_late_pooled",
        5,
        "pooled_lag_margin_permille",
        -200,
        50,
        _UNJOLTED + (("pooled_windows", 3, ANY), ("pooled_match_permille", 500, ANY)),
    ),
)

# (law, when). A law that fails no check passes if one of its rows holds, and is otherwise not judged.
EVIDENCE = (
    (0, ()),
    (1, MOVING + (("coupling_permille", COUPLING_LEAST, ANY), ("synchrony_percent", 200, ANY))),
    (1, MOVING + (("unexplained_permille", 0, 249),)),
    (2, MOVING + (("unexplained_permille", 0, 600),)),
    (3, ()),
    (4, (("rate_hz", 45, ANY), ("tremor_permille", 700, ANY))),
    (5, (("emg_match_permille", LEAD_MATCH_PERMILLE, ANY), ("emg_lag_margin_permille", -ANY, -30))),
    (
        5,
        (
            ("pooled_windows", 3, ANY),
            ("pooled_match_permille", 400, ANY),
            ("pooled_lag_margin_permille", -ANY, -30),
        ),
    ),
    (6, RESTED + (("pulse_permille", 280, ANY),)),
)

GOLD_NEEDS_ALL = (1, 2)  # both coupling laws
SILVER_NEEDS_ANY = (1, 2, 5, 6)  # some sign of a body
SCORE_BANDS = ((0, 0), (0, 39), (40, 59), (60, 79), (80, 100))  # by tier
