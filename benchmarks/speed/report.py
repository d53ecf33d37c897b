"""Prints the figures that a run has, as Markdown."""

from functools import reduce

TARGETS = {
    ("laws_ms",): 45,
    ("ed25519_ms",): 45,
    ("awake_percent",): 5,
    ("cpu_percent",): 6,
    ("heap_kb",): 140,
    ("portable_laws", "worst_ms"): 75,
    ("previews", "worst_s"): 0.5,
    ("longest_call_ms",): 4,
    ("portable_signing", "worst_ms"): 80,
    ("signing", "spread_cycles"): 0,
    ("portable_signing", "spread_cycles"): 0,
}
_LEAST_SHOWN_MS = 0.1  # of a function in the profile
# A label, then where the figure lies for the shipped build, the portable one, and that with viper off.
_ROWS = (
    ("Awake, everything counted, % of the time (`awake_percent`)", "awake_percent"),
    ("The same in the busiest window", "awake_worst_percent"),
    ("The same with eight EMG channels, over all windows", "eight.awake_percent"),
    ("From reset to the first frame, s", "first_frame_s"),
    ("From reset to the first window, s", "first_window_s"),
    ("Laws, score and tier, ms (`laws_ms`)", "laws_ms", "portable_laws.worst_ms", "viper_off_laws.worst_ms"),
    ("The same with the heap locked throughout", "laws.locked_ms", "portable_laws.locked_ms"),
    ("Signature, ms (`ed25519_ms`)", "ed25519_ms", "portable_signing.worst_ms", "viper_off_signing.worst_ms"),
    ("Capture and the idle loop, ms a window", "busiest_period.capture_ms"),
    ("Hashing, framing and sending, ms a window", "rest_ms"),
    ("Garbage collection, amortised, ms a window", "heap.gc_ms_per_window"),
    ("All of these in the busiest window, % (`cpu_percent`)", "cpu_percent"),
    ("Waiting for flash besides, %", "flash_percent"),
    ("Awake during I2C transfers besides, %", "i2c_percent"),
    ("Awake as one of several boards, %", "several.mean_percent"),
    ("The same in the busiest window", "several.worst_percent"),
    ("The same in a take's first seconds", "several.eager_percent"),
    ("Awake with previews, %", "previews.awake_percent"),
    ("Longest from a sample to its preview's arrival, s", "previews.worst_s"),
    ("Peak live heap, kB (`heap_kb`)", "heap_kb"),
    ("Live at start-up, bytes", "heap.start_up_bytes"),
    ("Live while streaming, bytes", "heap.streaming_bytes"),
    ("One collection, ms", "heap.collect_ms"),
    (
        "Longest wait of a soft callback, ms (`longest_call_ms`)",
        "shipped_callbacks.longest_ms",
        "longest_call_ms",
    ),
    ("Callbacks of a 200 Hz timer over 2.5 ms late, %", "", "callbacks.late_percent_at_200_hz"),
    ("Slowest less fastest signature, cycles", "signing.spread_cycles", "portable_signing.spread_cycles"),
    ("Allocated by judging, bytes", "laws.allocated_bytes", "portable_laws.allocated_bytes"),
    ("Allocated by signing, bytes", "signing.allocated_bytes", "portable_signing.allocated_bytes"),
    ("Allocated by sending and all else, bytes a window", "heap.garbage_bytes_per_window"),
)


def _cell(figures, place):
    path = tuple(place.split("."))
    value = reduce(lambda part, key: None if part is None else part.get(key), path, figures)
    if value is None:
        return ""
    text = f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"
    if path not in TARGETS:
        return text
    return f"{text} ({'target' if value <= TARGETS[path] else 'MISSES'} {TARGETS[path]})"


def _channels(row):
    return f"{row['emg_channels']} EMG channel{'' if row['emg_channels'] == 1 else 's'}"


def _capacity_row(row):
    label = f"Highest IMU rate with {_channels(row)}, Hz"
    used = f"awake {row['awake_percent']:.0f} %"
    return [label, f"{row['imu_rate_hz']} ({used})", "", ""]


def _markdown(rows):
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]


def _profile(functions):
    rows = [
        [row["function"], f"{row['calls']:.1f}", f"{row['own_ms']:.2f}", f"{row['whole_ms']:.2f}"]
        for row in functions
        if row["whole_ms"] >= _LEAST_SHOWN_MS
    ]
    return _markdown([["In a mean window", "Calls", "Own ms", "With callees"], *rows]) if rows else []


def table(figures):
    rows = [[label, *(_cell(figures, at) for at in (*places, "", "")[:3])] for label, *places in _ROWS]
    rows = [row for row in rows if any(row[1:])] + [_capacity_row(row) for row in figures.get("capacity", ())]
    rows.insert(0, ["Emulated Pico at 125 MHz", "Shipped", "Portable", "Viper off"])
    limits = [f"With {_channels(r)}: {r['limit']}" for r in figures.get("capacity", ())]
    return "\n".join([*_markdown(rows), "", *_profile(figures.get("profile", ())), *limits])
