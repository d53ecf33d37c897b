"""Evidence that the EMG belongs to the motion, gathered over windows."""

from s2s_host._laws.v2.amendment import Amendment

AMENDMENT = Amendment()
