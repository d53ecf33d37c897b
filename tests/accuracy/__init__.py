"""The accuracy benchmark. `make accuracy` runs all of it, and test_figures.py a slice."""
