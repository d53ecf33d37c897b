"""The accuracy benchmark. `make accuracy` runs all of it, and tests/accuracy a slice."""
