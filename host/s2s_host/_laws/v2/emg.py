"""The status of each EMG channel."""

from s2s_host._laws.v2.amendment import Amendment

AMENDMENT = Amendment()
