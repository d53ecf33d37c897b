"""A simulated body, board and faults, which feed the real firmware."""
