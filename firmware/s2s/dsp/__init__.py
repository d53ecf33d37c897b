"""Fixed-point kernels, in viper. On Arm boards, those with a twin in firmware/thumb/dsp run as assembly.

Each kernel states its equation, the scale and range of its input, and why nothing overflows 32 bits.

- "Qn" is a number stored times 2^n. A product is brought back by adding half of 2^n and shifting by n.
- "n bits" bounds a size, whatever its sign: the number lies between -2^n and 2^n.
- A row is a run of 32-bit items, and its length is the Euclidean one, √(Σ x²).
- A normalised row has a length of at most `vector.UNIT`.
- A kernel's result must be under 2^30, since MicroPython allocates a larger integer on the heap.
- Viper inlines a `const` only within its own module, so a few sizes are declared in several.
"""
