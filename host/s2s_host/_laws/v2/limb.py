"""Evidence that what moves is a limb, and not a machine."""

from s2s_host._laws.v2.amendment import Amendment

AMENDMENT = Amendment()
