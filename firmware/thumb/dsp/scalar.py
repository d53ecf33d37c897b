"""Thumb twins of the kernels in s2s/dsp/scalar.py, which gives their input ranges and overflow bounds.

Each takes its twin's place in that module, and so can use its constants.
Items are 4 bytes apart, and samples 2. The Cortex-M0+ cannot divide, so a division is done bit by bit.
"""

import micropython


@micropython.asm_thumb
def muldiv(r0, r1, r2):
    # Twin: s2s.dsp.scalar.muldiv
    # Does: a · b / c to the nearest, and at most 10^9, by a 64-bit product and long division
    # In:   r0 a, r1 b, r2 c
    # Uses: r3 and r0 high and low word of the product, then remainder and quotient; r4 and r5 partial
    #       products, then r5 bits left; r7 _MOST
    # Out:  r0 the quotient
    # The 60-bit product plus half the divisor, in r3 and r0.
    lsr(r4, r0, 16)
    lsl(r0, r0, 16)
    lsr(r0, r0, 16)
    lsr(r3, r1, 16)
    lsl(r1, r1, 16)
    lsr(r1, r1, 16)
    mov(r5, r0)
    mul(r5, r3)
    mul(r3, r4)
    mul(r4, r1)
    mul(r0, r1)
    add(r4, r4, r5)
    lsl(r5, r4, 16)
    lsr(r4, r4, 16)
    add(r0, r0, r5)
    adc(r3, r4)
    mov(r4, 0)
    lsr(r5, r2, 1)
    add(r0, r0, r5)
    adc(r3, r4)
    mov(r7, 250)  # 10^9
    lsl(r7, r7, 2)
    mov(r4, r7)
    mul(r7, r4)
    mul(r7, r4)
    cmp(r3, r2)
    bcs(most)
    mov(r5, 32)
    label(divide)
    add(r0, r0, r0)
    adc(r3, r3)
    cmp(r3, r2)
    bcc(smaller)
    sub(r3, r3, r2)
    add(r0, 1)
    label(smaller)
    sub(r5, 1)
    bne(divide)
    cmp(r0, r7)
    bls(done)
    label(most)
    mov(r0, r7)
    label(done)


@micropython.asm_thumb
def root(r0):
    # Twin: s2s.dsp.scalar.root
    # Does: √square to the nearest, a bit at a time
    # In:   r0 square
    # Uses: r0 result, r2 bit, r3 remainder, r4 result + bit
    # Out:  r0 the root
    mov(r3, r0)
    mov(r0, 0)
    mov(r2, 1)
    lsl(r2, r2, 30)
    label(root)
    add(r4, r0, r2)
    lsr(r0, r0, 1)
    cmp(r3, r4)
    blt(root_next)
    sub(r3, r3, r4)
    add(r0, r0, r2)
    label(root_next)
    lsr(r2, r2, 2)
    bne(root)
    cmp(r3, r0)
    ble(root_done)
    add(r0, 1)
    label(root_done)
