"""Thumb twins of the kernels in s2s/dsp/rotation.py, which gives their input ranges and overflow bounds.

Each takes its twin's place in that module, and so can use its constants.
Items are 4 bytes apart, and samples 2.
"""

import micropython


@micropython.asm_thumb
def detrend(r0, r1, r2):
    # Twin: s2s.dsp.rotation.detrend
    # Does: x -= mean + tilt · line + bend · parabola, for normalised rows. The three factors are Q12
    # In:   r0 rows, r1 count, r2 bend_gain
    # Uses: r1 mean, r2 tilt, r3 bend, r4 line, r5 parabola, r6 and r7 products. The rows left and bend_gain
    #       wait on the stack
    # The parabola grows by line + 1 from one item to the next.
    label(row)
    push({r1, r2})
    mov(r1, STEPS // 2)  # the mean
    mov(r2, 0)  # the tilt
    mov(r3, 0)  # the bend
    mov(r4, -_LINE_START)  # the line
    neg(r4, r4)
    mov(r5, 217)  # the parabola starts at (63² - 1365) / 4 = 3 · 217
    lsl(r6, r5, 1)
    add(r5, r5, r6)
    label(sums)
    ldr(r6, [r0, 0])
    add(r1, r1, r6)
    mov(r7, r4)
    mul(r7, r6)
    add(r2, r2, r7)
    mul(r6, r5)
    add(r3, r3, r6)
    add(r4, 1)
    add(r5, r5, r4)
    add(r4, 1)
    add(r0, 4)
    cmp(r4, -_LINE_START)
    ble(sums)
    lsl(r1, r1, 6)  # the sums become factors in Q12
    lsl(r6, r2, 1)
    add(r2, r2, r6)
    add(r2, 32)
    asr(r2, r2, 6)
    pop({r6, r7})
    push({r6, r7})
    asr(r3, r3, 6)
    mul(r3, r7)
    mov(r6, 1)
    lsl(r6, r6, 14)
    add(r3, r3, r6)
    asr(r3, r3, 15)
    sub(r0, 2 * STEPS)  # back to the row's start, in two halves
    sub(r0, 2 * STEPS)
    mov(r4, -_LINE_START)
    neg(r4, r4)
    mov(r5, 217)
    lsl(r6, r5, 1)
    add(r5, r5, r6)
    label(take)
    mov(r6, r4)
    mul(r6, r2)
    mov(r7, r5)
    mul(r7, r3)
    add(r6, r6, r7)
    add(r6, r6, r1)
    asr(r6, r6, 12)
    ldr(r7, [r0, 0])
    sub(r7, r7, r6)
    str(r7, [r0, 0])
    add(r4, 1)
    add(r5, r5, r4)
    add(r4, 1)
    add(r0, 4)
    cmp(r4, -_LINE_START)
    ble(take)
    pop({r1, r2})
    sub(r1, 1)
    bne(row)


@micropython.asm_thumb
def velocity(r0, r1):
    # Twin: s2s.dsp.rotation.velocity
    # Does: v[i] = 2 Σ(j < i) (f[j] - g) + (f[i] - g), in the scale of f, where g is its mean
    # In:   r0 rows, r1 gravity
    # Uses: r2 mean, r3 end of the row, r4 value, r5 running, r6 steps left, r7 axes left
    mov(r7, 3)
    label(axis)
    mov(r2, STEPS // 2)
    mov(r3, r0)
    mov(r6, STEPS)
    label(adding)
    ldr(r4, [r3, 0])
    add(r2, r2, r4)
    add(r3, 4)
    sub(r6, 1)
    bne(adding)
    asr(r2, r2, 6)
    str(r2, [r1, 0])
    add(r1, 4)
    mov(r5, 0)
    label(loop)
    ldr(r4, [r0, 0])
    sub(r4, r4, r2)
    add(r5, r5, r4)
    str(r5, [r0, 0])
    add(r5, r5, r4)
    add(r0, 4)
    cmp(r0, r3)
    bcc(loop)
    sub(r7, 1)
    bne(axis)
