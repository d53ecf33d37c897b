"""Thumb twins of the kernels in s2s/dsp/samples.py, which gives their input ranges and overflow bounds.

Each takes its twin's place in that module, and so can use its constants.
Items are 4 bytes apart, and samples 2.
"""

import micropython


@micropython.asm_thumb
def fill_emg(r0, r1, r2, r3):
    # Twin: s2s.dsp.samples.fill_emg
    # Does: copies one channel, plus 32768, and holds its value across lost rows
    # In:   r0 target, r1 source, r2 rows, r3 layout
    # Uses: r2 end of the target, r3 bytes in a row, r4 scratch, r5 value, r6 twice lost, r7 the channel in
    #       bytes, r12 the first target that was not lost. The target's start waits on the stack
    # Out:  r0 lost
    lsl(r2, r2, 1)
    add(r2, r2, r0)
    push({r0})
    lsl(r7, r3, 29)  # the channel, in bytes
    lsr(r7, r7, 28)
    lsr(r3, r3, CHANNEL_BITS)  # a row, in bytes
    lsl(r3, r3, 1)
    mov(r5, 0)  # the value
    mov(r6, 0)  # twice the rows lost
    # Until a row has arrived there is nothing to hold. The first one fills the places before it.
    mov(r12, r0)
    b(test_leading)
    label(leading)
    ldrh(r4, [r1, 0])
    lsl(r4, r4, 17)
    bne(first)
    ldrh(r4, [r1, 0])
    cmp(r4, 0)
    beq(first)
    strh(r5, [r0, 0])
    add(r6, 2)
    add(r0, 2)
    add(r1, r1, r3)
    label(test_leading)
    cmp(r0, r2)
    bcc(leading)
    b(done)
    label(lost)
    add(r6, 2)
    b(store)
    label(first)
    mov(r12, r0)
    label(loop)
    ldrh(r4, [r1, 0])
    lsl(r4, r4, 16)  # only _LOST becomes the least integer, and overflows when 1 is taken off
    sub(r4, 1)
    bvs(lost)
    add(r4, r1, r7)
    ldrh(r5, [r4, 0])
    mov(r4, 1)
    lsl(r4, r4, 15)
    eor(r5, r4)
    label(store)
    strh(r5, [r0, 0])
    add(r0, 2)
    add(r1, r1, r3)
    cmp(r0, r2)
    bcc(loop)
    mov(r1, r12)
    ldrh(r5, [r1, 0])
    pop({r0})
    push({r0})
    b(test_back)
    label(back)
    strh(r5, [r0, 0])
    add(r0, 2)
    label(test_back)
    cmp(r0, r1)
    bcc(back)
    label(done)
    pop({r0})
    lsr(r0, r6, 1)


@micropython.asm_thumb
def gather(r0, r1, r2, r3):
    # Twin: s2s.dsp.samples.gather
    # Does: target[i] = Σ(a block of counts) · gain / 2^shift, with the gain in Q8
    # In:   r0 target, r1 source, r2 first, r3 plan
    # Uses: r1 this block, r2 this row, r4 value, r5 rows left and then the low byte's product, r6 a count or
    #       a field of the plan, r7 half, r12 end of the target
    lsl(r2, r2, 1)
    add(r1, r1, r2)
    ldr(r2, [r3, 4 * _COUNT])
    lsl(r2, r2, 2)
    add(r2, r2, r0)
    mov(r12, r2)
    mov(r7, 1)  # the half that rounds
    ldr(r6, [r3, 4 * _SHIFT])
    lsl(r7, r6)
    lsr(r7, r7, 1)
    label(item)
    ldr(r5, [r3, 4 * _BLOCK])  # add up the block, less its zeros
    lsl(r4, r5, 15)
    neg(r4, r4)
    mov(r2, r1)
    label(row)
    ldrh(r6, [r2, 0])
    add(r4, r4, r6)
    add(r2, 2 * AXES)
    sub(r5, 1)
    bne(row)
    ldr(r6, [r3, 4 * _GAIN])  # times the gain, in two parts
    lsl(r5, r4, 24)
    lsr(r5, r5, 24)
    mul(r5, r6)
    asr(r5, r5, 8)
    asr(r4, r4, 8)
    mul(r4, r6)
    add(r4, r4, r5)
    add(r4, r4, r7)
    ldr(r6, [r3, 4 * _SHIFT])
    asr(r4, r6)
    str(r4, [r0, 0])
    ldr(r6, [r3, 4 * _STEP])
    add(r1, r1, r6)
    add(r1, r1, r6)
    add(r0, 4)
    mov(r2, r12)
    cmp(r0, r2)
    bcc(item)


@micropython.asm_thumb
def extremes(r0, r1, r2, r3):
    # Twin: s2s.dsp.samples.extremes
    # Does: finds the highest and lowest 16-bit count, the samples and the pile-up at each, and the sum
    # In:   r0 source, r1 first, r2 end, r3 found
    # Uses: r0 this sample, r1 step in bytes, r2 added, r4 value, r5 next_high, r6 next_low, r7 scratch,
    #       r12 end of the source
    # For want of registers, `found` holds the counts until `finish`: at_high and at_low in the two
    # pile-ups, at_next_high in SUM, and at_next_low in SAMPLE_STEP.
    lsl(r2, r2, 1)
    add(r2, r2, r0)
    mov(r12, r2)
    lsl(r1, r1, 1)
    add(r0, r0, r1)
    ldr(r1, [r3, 4 * SAMPLE_STEP])
    lsl(r1, r1, 1)
    mov(r2, 0)  # the sum
    str(r2, [r3, 4 * HIGH_PILE_UP])
    str(r2, [r3, 4 * LOW_PILE_UP])
    str(r2, [r3, 4 * SUM])
    str(r2, [r3, 4 * SAMPLE_STEP])
    sub(r5, r2, 1)
    str(r5, [r3, 4 * HIGH])
    mov(r6, 1)
    lsl(r6, r6, 16)
    str(r6, [r3, 4 * LOW])
    label(loop)
    ldrh(r4, [r0, 0])
    add(r0, r0, r1)
    add(r2, r2, r4)
    cmp(r4, r5)
    bge(high)
    label(high_done)
    cmp(r4, r6)
    ble(low)
    label(low_done)
    mov(r7, r12)
    cmp(r0, r7)
    bcc(loop)
    b(finish)
    label(high)
    ldr(r7, [r3, 4 * HIGH])
    cmp(r4, r7)
    beq(high_again)
    bgt(high_new)
    cmp(r4, r5)
    beq(high_next_again)
    mov(r5, r4)
    mov(r7, 1)
    str(r7, [r3, 4 * SUM])
    b(high_done)
    label(high_next_again)
    ldr(r7, [r3, 4 * SUM])
    add(r7, 1)
    str(r7, [r3, 4 * SUM])
    b(high_done)
    label(high_new)
    mov(r5, r7)
    str(r4, [r3, 4 * HIGH])
    ldr(r7, [r3, 4 * HIGH_PILE_UP])
    str(r7, [r3, 4 * SUM])
    mov(r7, 1)
    str(r7, [r3, 4 * HIGH_PILE_UP])
    b(high_done)
    label(high_again)
    ldr(r7, [r3, 4 * HIGH_PILE_UP])
    add(r7, 1)
    str(r7, [r3, 4 * HIGH_PILE_UP])
    b(high_done)
    label(low)
    ldr(r7, [r3, 4 * LOW])
    cmp(r4, r7)
    beq(low_again)
    blt(low_new)
    cmp(r4, r6)
    beq(low_next_again)
    mov(r6, r4)
    mov(r7, 1)
    str(r7, [r3, 4 * SAMPLE_STEP])
    b(low_done)
    label(low_next_again)
    ldr(r7, [r3, 4 * SAMPLE_STEP])
    add(r7, 1)
    str(r7, [r3, 4 * SAMPLE_STEP])
    b(low_done)
    label(low_new)
    mov(r6, r7)
    str(r4, [r3, 4 * LOW])
    ldr(r7, [r3, 4 * LOW_PILE_UP])
    str(r7, [r3, 4 * SAMPLE_STEP])
    mov(r7, 1)
    str(r7, [r3, 4 * LOW_PILE_UP])
    b(low_done)
    label(low_again)
    ldr(r7, [r3, 4 * LOW_PILE_UP])
    add(r7, 1)
    str(r7, [r3, 4 * LOW_PILE_UP])
    b(low_done)
    label(finish)
    ldr(r4, [r3, 4 * HIGH_PILE_UP])
    str(r4, [r3, 4 * AT_HIGH])
    ldr(r7, [r3, 4 * SUM])
    sub(r4, r4, r7)
    sub(r4, r4, r7)
    ldr(r5, [r3, 4 * LOW_PILE_UP])
    str(r5, [r3, 4 * AT_LOW])
    ldr(r7, [r3, 4 * SAMPLE_STEP])
    sub(r5, r5, r7)
    sub(r5, r5, r7)
    ldr(r6, [r3, 4 * HIGH])
    ldr(r7, [r3, 4 * LOW])
    cmp(r6, r7)
    bgt(varied)
    mov(r4, 0)
    mov(r5, 0)
    label(varied)
    str(r4, [r3, 4 * HIGH_PILE_UP])
    str(r5, [r3, 4 * LOW_PILE_UP])
    str(r2, [r3, 4 * SUM])
    lsr(r1, r1, 1)
    str(r1, [r3, 4 * SAMPLE_STEP])
    mov(r0, 0)


@micropython.asm_thumb
def flat_samples(r0, r1, r2):
    # Twin: s2s.dsp.samples.flat_samples
    # Does: counts the longest run of samples that repeat the one before, other than `resting`
    # In:   r0 source, r1 count, r2 resting
    # Uses: r1 end of the source, r4 this sample, r5 the run's value, r6 run, r7 longest
    # Out:  r0 longest
    lsl(r1, r1, 1)
    add(r1, r1, r0)
    mov(r7, 0)  # the longest run
    ldrh(r4, [r0, 0])
    label(changed)
    mov(r6, 0)  # the present run
    mov(r5, r4)
    label(loop)
    add(r0, 2)
    cmp(r0, r1)
    bcs(done)
    ldrh(r4, [r0, 0])
    cmp(r4, r5)
    bne(changed)
    cmp(r4, r2)
    beq(changed)
    add(r6, 1)
    cmp(r6, r7)
    ble(loop)
    mov(r7, r6)
    b(loop)
    label(done)
    mov(r0, r7)


@micropython.asm_thumb
def rectify(r0, r1, r2, r3):
    # Twin: s2s.dsp.samples.rectify
    # Does: target[point] = Σ |source[i] - level| over each 128th of the samples, in Q8
    # In:   r0 target, r1 source, r2 count, r3 level
    # Uses: r1 this sample, r4 value, r5 added, r6 end of the point, r7 (point + 1) · count, r12 start of the
    #       source
    mov(r12, r1)
    mov(r7, 0)  # (point + 1) * count
    label(point)
    add(r7, r7, r2)
    lsr(r6, r7, 7)
    lsl(r6, r6, 1)
    mov(r4, r12)
    add(r6, r6, r4)
    mov(r5, 0)
    label(loop)
    ldrh(r4, [r1, 0])
    lsl(r4, r4, 8)
    sub(r4, r4, r3)
    bge(positive)
    neg(r4, r4)
    label(positive)
    add(r5, r5, r4)
    add(r1, 2)
    cmp(r1, r6)
    bcc(loop)
    str(r5, [r0, 0])
    add(r0, 4)
    lsl(r4, r2, 7)
    cmp(r7, r4)
    blt(point)
