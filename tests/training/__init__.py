"""Tests of `s2s_host.torch`. `python -m training` prints the figures of the physics loss."""
