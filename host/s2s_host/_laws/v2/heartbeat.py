"""The heartbeat that shakes a resting body, gathered over windows."""

from s2s_host._laws.v2.amendment import Amendment

AMENDMENT = Amendment()
