"""Runs the kernels as the machine code that mpy-cross gives each chip."""
