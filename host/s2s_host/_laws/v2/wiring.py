"""Evidence of a miswired gyro, gathered over windows."""

from s2s_host._laws.v2.amendment import Amendment

AMENDMENT = Amendment()
