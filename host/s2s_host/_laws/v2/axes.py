"""The status of each of the IMU's axes."""

from s2s_host._laws.v2.amendment import Amendment

AMENDMENT = Amendment()
