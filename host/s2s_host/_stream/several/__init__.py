"""Takes of several boards, on one timeline."""
