"""Thumb twins of the kernels in s2s/dsp/envelope.py, which gives their input ranges and overflow bounds.

Each takes its twin's place in that module, and so can use its constants.
Items are 4 bytes apart, and samples 2. The Cortex-M0+ cannot divide, so a division is done bit by bit.
"""

import micropython


@micropython.asm_thumb
def add_share(r0, r1, r2, r3):
    # Twin: s2s.dsp.envelope.add_share
    # Does: target[i] += source[i] / whole, in Q19
    # In:   r0 target, r1 source, r2 count, r3 whole
    # Uses: r2 items left, r3 whole cut to 11 bits, r4 dividend and then quotient, r5 remainder, r6 down (bits
    #       left while dividing), r7 up + 12
    mov(r6, 0)  # the shift down
    mov(r7, 0)  # the shift up
    label(narrow)
    lsr(r4, r3, 18)
    beq(widen)
    lsr(r3, r3, 1)
    add(r6, 1)
    b(narrow)
    label(widen)
    lsr(r4, r3, 17)
    bne(wide)
    lsl(r3, r3, 1)
    add(r7, 1)
    b(widen)
    label(wide)
    add(r3, 64)
    lsr(r3, r3, 7)
    add(r7, 12)
    label(loop)
    ldr(r4, [r1, 0])
    lsr(r4, r6)
    lsl(r4, r7)
    lsr(r5, r3, 1)
    add(r4, r4, r5)
    push({r6})
    # Long division: the quotient takes the place of the dividend, bit by bit.
    lsr(r5, r4, 21)
    lsl(r4, r4, 11)
    mov(r6, 21)
    label(divide)
    add(r4, r4, r4)
    adc(r5, r5)
    cmp(r5, r3)
    bcc(divide_next)
    sub(r5, r5, r3)
    add(r4, 1)
    label(divide_next)
    sub(r6, 1)
    bne(divide)
    pop({r6})
    ldr(r5, [r0, 0])
    add(r5, r5, r4)
    str(r5, [r0, 0])
    add(r0, 4)
    add(r1, 4)
    sub(r2, 1)
    bgt(loop)


@micropython.asm_thumb
def bin_means(r0, r1, r2):
    # Twin: s2s.dsp.envelope.bin_means
    # Does: sums[point] /= its number of samples · 2^shift, to the nearest
    # In:   r0 sums, r1 count, r2 shift
    # Uses: r2 point · count, r3 size, r4 dividend and then quotient, r5 remainder, r6 bits left, r7 shift
    mov(r7, r2)
    mov(r2, 0)  # point * count
    label(loop)
    lsr(r4, r2, 7)
    add(r2, r2, r1)
    lsr(r3, r2, 7)
    sub(r3, r3, r4)  # the size
    lsl(r3, r7)
    ldr(r4, [r0, 0])
    lsr(r5, r3, 1)
    add(r4, r4, r5)
    # Long division: the quotient takes the place of the dividend, bit by bit.
    lsr(r5, r4, 21)
    lsl(r4, r4, 11)
    mov(r6, 21)
    label(divide)
    add(r4, r4, r4)
    adc(r5, r5)
    cmp(r5, r3)
    bcc(divide_next)
    sub(r5, r5, r3)
    add(r4, 1)
    label(divide_next)
    sub(r6, 1)
    bne(divide)
    str(r4, [r0, 0])
    add(r0, 4)
    lsl(r4, r1, 7)
    cmp(r2, r4)
    blt(loop)


@micropython.asm_thumb
def excess(r0, r1, r2, r3):
    # Twin: s2s.dsp.envelope.excess
    # Does: target[i] = max(0, side · (activity[i] - usual)) + usual / 32 + 1 / 256, in Q12
    # In:   r0 target, r1 activity, r2 usual, r3 side
    # Uses: r4 distance, r6 the last two terms, r7 points left
    asr(r6, r2, 5)
    add(r6, 16)
    mov(r7, _POINTS)
    label(loop)
    ldr(r4, [r1, 0])
    sub(r4, r4, r2)
    mul(r4, r3)
    cmp(r4, 0)
    bge(positive)
    mov(r4, 0)
    label(positive)
    add(r4, r4, r6)
    str(r4, [r0, 0])
    add(r0, 4)
    add(r1, 4)
    sub(r7, 1)
    bne(loop)


@micropython.asm_thumb
def fold(r0, r1, r2, r3):
    # Twin: s2s.dsp.envelope.fold
    # Does: target[i] = a + b + c + d in Q4, and adds (a + b - c - d)² + 2 (a - b)² + 2 (c - d)² to the sums
    # In:   r0 target, r1 source, r2 first, r3 sums
    # Uses: r1 sample a, r2 a period in bytes, r4 a - b and then the spread, r5 a + b - c - d, r6 scratch,
    #       r7 c - d, r12 end of the target
    lsl(r2, r2, 1)
    add(r1, r1, r2)
    ldr(r2, [r3, 4 * PERIOD])
    lsl(r4, r2, 2)
    add(r4, r4, r0)
    mov(r12, r4)
    lsl(r2, r2, 1)
    label(phase)
    ldrh(r4, [r1, 0])  # a
    add(r7, r1, r2)
    ldrh(r5, [r7, 0])  # b
    add(r6, r4, r5)
    sub(r4, r4, r5)
    bge(first_positive)
    neg(r4, r4)
    label(first_positive)
    add(r7, r7, r2)
    ldrh(r5, [r7, 0])  # c
    add(r7, r7, r2)
    ldrh(r7, [r7, 0])  # d
    add(r5, r5, r7)
    lsl(r7, r7, 1)
    sub(r7, r5, r7)
    bge(second_positive)
    neg(r7, r7)
    label(second_positive)
    add(r6, r6, r5)
    lsl(r5, r5, 1)
    sub(r5, r6, r5)
    bge(halves_positive)
    neg(r5, r5)
    label(halves_positive)
    lsl(r6, r6, 4)
    str(r6, [r0, 0])
    mov(r6, r4)
    orr(r6, r5)
    orr(r6, r7)
    lsr(r6, r6, 14)  # is not zero if the terms are wide
    beq(square)
    lsr(r4, r4, 3)
    lsr(r5, r5, 3)
    lsr(r7, r7, 3)
    label(square)
    mul(r4, r4)
    mul(r7, r7)
    add(r4, r4, r7)
    lsl(r4, r4, 1)
    mul(r5, r5)
    add(r4, r4, r5)
    cmp(r6, 0)
    bne(carry)
    ldr(r5, [r3, 4 * SPREAD_LOW])
    add(r4, r4, r5)
    lsl(r5, r4, 16)
    lsr(r5, r5, 16)
    str(r5, [r3, 4 * SPREAD_LOW])
    lsr(r4, r4, 6)
    label(carry)
    lsr(r4, r4, 10)
    ldr(r5, [r3, 4 * SPREAD_HIGH])
    add(r5, r5, r4)
    str(r5, [r3, 4 * SPREAD_HIGH])
    add(r1, 2)
    add(r0, 4)
    mov(r6, r12)
    cmp(r0, r6)
    bcc(phase)
