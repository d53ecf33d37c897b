"""Measures the physics loss against the reference, and what descending it repairs."""
