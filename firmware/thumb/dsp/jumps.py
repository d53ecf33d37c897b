"""Thumb twins of the kernels in s2s/dsp/jumps.py, which gives their input ranges and overflow bounds.

Each takes its twin's place in that module, and so can use its constants.
Items are 4 bytes apart, and samples 2. The Cortex-M0+ cannot divide, so a division is done bit by bit.
"""

import micropython


@micropython.asm_thumb
def add_jumps(r0, r1, r2, r3):
    # Twin: s2s.dsp.jumps.add_jumps
    # Does: sizes[i] += |own|, and jumps[i] += min(|own|, |own - around / 2|, |own + around|), in the steps'
    #       scale
    # In:   r0 steps, r1 count, r2 sizes, r3 jumps
    # Uses: r4 own, r5 size, r6 around, r7 i (other, while i waits on the stack)
    mov(r7, 0)  # the index
    label(loop)
    ldr(r4, [r0, 0])
    asr(r6, r4, 31)
    mov(r5, r4)
    eor(r5, r6)
    sub(r5, r5, r6)  # the size
    ldr(r6, [r2, 0])
    add(r6, r6, r5)
    str(r6, [r2, 0])
    cmp(r7, _REACH)
    blt(next)
    add(r6, r7, _REACH)
    cmp(r6, r1)
    bge(next)
    push({r7})
    sub(r6, r0, 4)
    ldr(r6, [r6, 0])
    ldr(r7, [r0, 4])
    add(r6, r6, r7)  # the steps around it
    asr(r7, r6, 1)
    sub(r7, r4, r7)
    bge(abrupt)
    neg(r7, r7)
    label(abrupt)
    cmp(r7, r5)
    bge(lasting)
    mov(r5, r7)
    label(lasting)
    add(r7, r4, r6)
    bge(positive)
    neg(r7, r7)
    label(positive)
    cmp(r7, r5)
    bge(least)
    mov(r5, r7)
    label(least)
    ldr(r6, [r3, 0])
    add(r6, r6, r5)
    str(r6, [r3, 0])
    pop({r7})
    label(next)
    add(r0, 4)
    add(r2, 4)
    add(r3, 4)
    add(r7, 1)
    cmp(r7, r1)
    blt(loop)


@micropython.asm_thumb
def next_spike(r0, r1, r2, r3):
    # Twin: s2s.dsp.jumps.next_spike
    # Does: finds the next acceleration that stands out from both neighbours, in 16-bit counts
    # In:   r0 source, r1 at, r2 end, r3 found
    # Uses: r3 least, r4 the count and then after, r5 before, r6 a neighbour's address, r7 axis, r12 found
    # Out:  r0 its index, or -1
    mov(r12, r3)
    ldr(r3, [r3, 4 * LEAST_HEIGHT])
    mov(r7, r1)  # the axis
    label(modulo)
    sub(r7, _AXES)
    bge(modulo)
    add(r7, _AXES)
    b(test)
    label(loop)
    cmp(r7, _GYRO_X)
    bne(look)
    add(r1, _AXES - _GYRO_X)
    mov(r7, 0)
    b(test)
    label(look)
    lsl(r6, r1, 1)
    add(r6, r6, r0)
    ldrh(r4, [r6, 0])
    sub(r6, 2 * _AXES)
    cmp(r1, _AXES)
    bge(earlier)
    add(r6, 4 * _AXES)
    label(earlier)
    ldrh(r5, [r6, 0])
    sub(r5, r4, r5)
    cmp(r5, r3)
    bgt(steep)
    cmn(r5, r3)
    bge(next)
    label(steep)
    add(r6, r1, _AXES)
    cmp(r6, r2)
    blt(later)
    sub(r6, 2 * _AXES)
    label(later)
    lsl(r6, r6, 1)
    add(r6, r6, r0)
    ldrh(r6, [r6, 0])
    sub(r4, r4, r6)
    cmp(r5, 0)
    bge(upward)
    neg(r5, r5)
    neg(r4, r4)
    label(upward)
    cmp(r4, r3)
    ble(next)
    cmp(r4, r5)
    blt(lower)
    mov(r4, r5)
    label(lower)
    mov(r3, r12)
    str(r4, [r3, 4 * HEIGHT])
    mov(r0, r1)
    b(done)
    label(next)
    add(r1, 1)
    add(r7, 1)
    label(test)
    cmp(r1, r2)
    blt(loop)
    mov(r0, 0)
    sub(r0, 1)
    label(done)


@micropython.asm_thumb
def jolt(r0, r1, r2):
    # Twin: s2s.dsp.jumps.jolt
    # Does: the largest |2 x[i] - x[i - 1] - x[i + 1]| within a row of `at`, in counts
    # In:   r0 source, r1 at, r2 end
    # Uses: r1 i, r3 the last i, r4 bend, r5 a neighbour, r6 its address, r7 most
    # Out:  r0 most
    mov(r7, 0)  # the largest
    add(r3, r1, _AXES)
    sub(r1, _AXES)
    bge(loop)
    add(r1, _AXES)
    label(loop)
    lsl(r6, r1, 1)
    add(r6, r6, r0)
    ldrh(r4, [r6, 0])
    lsl(r4, r4, 1)
    sub(r6, 2 * _AXES)
    cmp(r1, _AXES)
    bge(earlier)
    add(r6, 4 * _AXES)
    label(earlier)
    ldrh(r5, [r6, 0])
    sub(r4, r4, r5)
    add(r6, r1, _AXES)
    cmp(r6, r2)
    blt(later)
    sub(r6, 2 * _AXES)
    label(later)
    lsl(r6, r6, 1)
    add(r6, r6, r0)
    ldrh(r5, [r6, 0])
    sub(r4, r4, r5)
    bge(positive)
    neg(r4, r4)
    label(positive)
    cmp(r4, r7)
    ble(next)
    mov(r7, r4)
    label(next)
    add(r1, _AXES)
    cmp(r1, r2)
    bge(done)
    cmp(r1, r3)
    ble(loop)
    label(done)
    mov(r0, r7)


@micropython.asm_thumb
def weigh_jumps(r0, r1, r2, r3):
    # Twin: s2s.dsp.jumps.weigh_jumps
    # Does: jumps[i] = min(40, 6 · jumps[i] / usual), in Q10, where usual = Σ six sizes around i + 6 · floor
    # In:   r0 jumps, r1 sizes, r2 count, r3 floor
    # Uses: r1 sizes[i - 3]'s address, r2 items left, r3 6 · floor, r4 jump and then quotient, r5 usual,
    #       r6 remainder, r7 bits left
    sub(r2, _NEIGHBOURS)
    add(r0, 4 * _REACH)
    mov(r4, _NEIGHBOURS)
    mul(r3, r4)
    label(loop)
    mov(r5, r3)
    ldr(r4, [r1, 0])
    add(r5, r5, r4)
    ldr(r4, [r1, 4])
    add(r5, r5, r4)
    ldr(r4, [r1, 8])
    add(r5, r5, r4)
    ldr(r4, [r1, 16])
    add(r5, r5, r4)
    ldr(r4, [r1, 20])
    add(r5, r5, r4)
    ldr(r4, [r1, 24])
    add(r5, r5, r4)
    ldr(r4, [r0, 0])
    mov(r6, _NEIGHBOURS)
    mul(r4, r6)
    label(cut)
    lsr(r6, r4, 20)
    beq(small)
    lsr(r4, r4, 1)
    lsr(r5, r5, 1)
    b(cut)
    label(small)
    lsr(r6, r4, 6)
    cmp(r6, r5)
    bge(most)
    lsl(r4, r4, 10)
    lsr(r6, r5, 1)
    add(r4, r4, r6)
    # Long division: the quotient takes the place of the dividend, bit by bit.
    lsr(r6, r4, 17)
    lsl(r4, r4, 15)
    mov(r7, 17)
    label(divide)
    add(r4, r4, r4)
    adc(r6, r6)
    cmp(r6, r5)
    bcc(divide_next)
    sub(r6, r6, r5)
    add(r4, 1)
    label(divide_next)
    sub(r7, 1)
    bne(divide)
    lsr(r6, r4, 10)
    cmp(r6, _MOST_JUMP >> 10)
    blt(store)
    label(most)
    mov(r4, _MOST_JUMP >> 10)
    lsl(r4, r4, 10)
    label(store)
    str(r4, [r0, 0])
    add(r0, 4)
    add(r1, 4)
    sub(r2, 1)
    bgt(loop)


@micropython.asm_thumb
def largest_product(r0, r1, r2):
    # Twin: s2s.dsp.jumps.largest_product
    # Does: the largest a[i] b[i], from two Q10 rows to Q18
    # In:   r0 a, r1 b, r2 count
    # Uses: r2 items left, r3 most, r4 the product, r5 b[i]
    # Out:  r0 most
    mov(r3, 0)
    label(loop)
    ldr(r4, [r0, 0])
    ldr(r5, [r1, 0])
    mul(r4, r5)
    cmp(r4, r3)
    ble(next)
    mov(r3, r4)
    label(next)
    add(r0, 4)
    add(r1, 4)
    sub(r2, 1)
    bgt(loop)
    asr(r0, r3, 2)
