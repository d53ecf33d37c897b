"""Thumb twins of the kernels in s2s/dsp/gaps.py, which gives their input ranges and overflow bounds.

Each takes its twin's place in that module, and so can use its constants.
Items are 4 bytes apart, and samples 2.
"""

import micropython


@micropython.asm_thumb
def frozen_rows(r0, r1, r2, r3):
    # Twin: s2s.dsp.gaps.frozen_rows
    # Does: counts the longest run of rows that repeat the one before, in unsigned 16-bit counts
    # In:   r0 source, r1 at, r2 end, r3 zero_counts
    # Uses: r0 this row, r1 the row before, r2 the last row, r4 and r5 their counts, r6 run, r7 longest
    # Out:  r0 longest
    lsl(r2, r2, 1)
    add(r2, r2, r0)
    sub(r2, 2 * _AXES)
    lsl(r1, r1, 1)
    add(r0, r0, r1)
    mov(r7, 0)  # the longest run
    label(changed)
    mov(r6, 0)  # the present run
    label(loop)
    cmp(r0, r2)
    bcs(done)
    mov(r1, r0)
    add(r0, 2 * _AXES)
    ldrh(r4, [r0, 0])
    ldrh(r5, [r1, 0])
    cmp(r4, r5)
    bne(changed)
    ldrh(r4, [r0, 2])
    ldrh(r5, [r1, 2])
    cmp(r4, r5)
    bne(changed)
    ldrh(r4, [r0, 4])
    ldrh(r5, [r1, 4])
    cmp(r4, r5)
    bne(changed)
    cmp(r3, 0)
    bne(repeated)
    mov(r5, _ZERO >> 8)
    lsl(r5, r5, 8)
    cmp(r4, r5)
    bne(repeated)
    ldrh(r4, [r0, 2])
    cmp(r4, r5)
    bne(repeated)
    ldrh(r4, [r0, 0])
    cmp(r4, r5)
    beq(changed)
    label(repeated)
    add(r6, 1)
    cmp(r6, r7)
    ble(loop)
    mov(r7, r6)
    b(loop)
    label(done)
    mov(r0, r7)
