"""Viper kernels: leaf functions over arrays, in 32-bit integers."""
