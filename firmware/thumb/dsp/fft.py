"""Thumb twins of the kernels in s2s/dsp/fft.py, which gives their input ranges and overflow bounds.

Each takes its twin's place in that module, and so can use its constants.
Items are 4 bytes apart, and samples 2.
"""

import micropython


@micropython.asm_thumb
def transform(r0, r1):
    # Twin: s2s.dsp.fft.transform
    # Does: the 256-point FFT of a normalised signal, divided by 16, with rotations in Q14
    # In:   r0 signal, r1 sines
    # Uses: r7 reach in bytes, r8 sine, r9 cosine, r10 shift, r11 end of the real parts. Between butterflies:
    #       r1 this sine's address, r2 step in bytes, r3 end of the first group. In a butterfly: r0 item i,
    #       r1 item j, r2 real, r3 imaginary, r4 to r6 scratch
    mov(r4, r8)
    mov(r5, r9)
    mov(r6, r10)
    mov(r7, r11)
    push({r4, r5, r6, r7})
    mov(r7, SIZE // 2)
    lsl(r7, r7, 2)
    lsl(r4, r7, 1)
    add(r4, r4, r0)
    mov(r11, r4)
    mov(r2, 2)  # the step through the sines, in bytes
    label(stage)
    mov(r4, 0)
    cmp(r2, 2 * HANN_GAIN)
    blt(unhalved)
    mov(r4, 1)
    label(unhalved)
    mov(r10, r4)
    push({r0, r1})
    add(r3, r0, r7)
    label(twiddle)
    push({r0, r1, r2, r3})
    ldrh(r4, [r1, 0])
    lsl(r4, r4, 16)
    asr(r4, r4, 16)
    mov(r8, r4)
    add(r1, 2 * _QUARTER_TURN)
    ldrh(r4, [r1, 0])
    lsl(r4, r4, 16)
    asr(r4, r4, 16)
    mov(r9, r4)
    label(butterfly)
    mov(r6, r10)
    add(r1, r0, r7)
    ldr(r4, [r0, 0])
    ldr(r5, [r1, 0])
    sub(r2, r4, r5)
    add(r2, r2, r6)
    asr(r2, r6)  # the real difference
    add(r4, r4, r5)
    asr(r4, r6)
    str(r4, [r0, 0])
    mov(r4, 1)  # 4 · SIZE bytes on, to the imaginary parts
    lsl(r4, r4, 10)
    add(r0, r0, r4)
    add(r1, r1, r4)
    ldr(r4, [r0, 0])
    ldr(r5, [r1, 0])
    sub(r3, r4, r5)
    add(r3, r3, r6)
    asr(r3, r6)  # the imaginary difference
    add(r4, r4, r5)
    asr(r4, r6)
    str(r4, [r0, 0])
    mov(r6, 1)  # rotate the difference, with _ROUND_14 in r6
    lsl(r6, r6, 13)
    mov(r4, r9)
    mul(r4, r3)
    mov(r5, r8)
    mul(r5, r2)
    sub(r4, r4, r5)
    add(r4, r4, r6)
    asr(r4, r4, 14)
    str(r4, [r1, 0])
    lsr(r4, r6, 3)  # 4 · SIZE bytes back
    sub(r1, r1, r4)
    mov(r4, r9)
    mul(r2, r4)
    mov(r5, r8)
    mul(r3, r5)
    add(r2, r2, r3)
    add(r2, r2, r6)
    asr(r2, r2, 14)
    str(r2, [r1, 0])
    add(r0, r1, r7)
    mov(r4, r11)
    cmp(r0, r4)
    bcc(butterfly)
    pop({r0, r1, r2, r3})
    add(r0, 4)
    add(r1, r1, r2)
    cmp(r0, r3)
    bcc(twiddle)
    pop({r0, r1})
    lsl(r2, r2, 1)
    lsr(r7, r7, 1)
    cmp(r7, 4)
    bge(stage)
    pop({r4, r5, r6, r7})
    mov(r8, r4)
    mov(r9, r5)
    mov(r10, r6)
    mov(r11, r7)
    mov(r0, 0)


@micropython.asm_thumb
def hann(r0, r1, r2):
    # Twin: s2s.dsp.fft.hann
    # Does: row[i] *= 16 · (1 - cos(2π i / count)) / 2, with the taper in Q15
    # In:   r0 row, r1 count, r2 sines
    # Uses: r0 item i, r2 its cosine's address, r3 item count - i, r4 value, r5 gain, r6 _ROUND_11, r7 step in
    #       bytes
    mov(r3, 0)
    str(r3, [r0, 0])
    lsl(r3, r1, 2)
    add(r3, r3, r0)  # the mirrored item
    mov(r7, 2)  # the step through the sines, in bytes
    cmp(r1, SIZE // 2)
    bne(stepped)
    mov(r7, 4)
    label(stepped)
    add(r2, 2 * _QUARTER_TURN)
    mov(r6, 1)
    lsl(r6, r6, 10)
    label(loop)
    add(r0, 4)
    sub(r3, 4)
    add(r2, r2, r7)
    ldrh(r4, [r2, 0])
    lsl(r4, r4, 16)
    asr(r4, r4, 16)
    lsl(r5, r6, 4)  # _ONE_Q14
    sub(r5, r5, r4)  # the gain
    ldr(r4, [r0, 0])
    mul(r4, r5)
    add(r4, r4, r6)
    asr(r4, r4, 11)
    str(r4, [r0, 0])
    cmp(r0, r3)
    beq(done)
    ldr(r4, [r3, 0])
    mul(r4, r5)
    add(r4, r4, r6)
    asr(r4, r4, 11)
    str(r4, [r3, 0])
    b(loop)
    label(done)


@micropython.asm_thumb
def add_power(r0, r1, r2, r3):
    # Twin: s2s.dsp.fft.add_power
    # Does: power[k] += |X[k]|² + |X[256 - k]|², in units of UNIT²
    # In:   r0 power, r1 signal, r2 places, r3 first
    # Uses: r0 power[k]'s address, r3 k, r4 a part's address, r5 its square, r6 the sum, r7 bytes from a real
    #       part to its imaginary one
    lsl(r4, r3, 2)
    add(r0, r0, r4)
    mov(r7, 1)
    lsl(r7, r7, 10)
    label(loop)
    ldr(r6, [r0, 0])
    add(r4, r2, r3)
    ldrb(r4, [r4, 0])
    lsl(r4, r4, 2)
    add(r4, r4, r1)
    ldr(r5, [r4, 0])
    mul(r5, r5)
    add(r6, r6, r5)
    add(r4, r4, r7)
    ldr(r5, [r4, 0])
    mul(r5, r5)
    add(r6, r6, r5)
    lsr(r4, r7, 2)  # the mirror image
    sub(r4, r4, r3)
    add(r4, r4, r2)
    ldrb(r4, [r4, 0])
    lsl(r4, r4, 2)
    add(r4, r4, r1)
    ldr(r5, [r4, 0])
    mul(r5, r5)
    add(r6, r6, r5)
    add(r4, r4, r7)
    ldr(r5, [r4, 0])
    mul(r5, r5)
    add(r6, r6, r5)
    str(r6, [r0, 0])
    add(r0, 4)
    add(r3, 1)
    cmp(r3, SIZE // 2)
    blt(loop)


@micropython.asm_thumb
def line_power(r0):
    # Twin: s2s.dsp.fft.line_power
    # Does: power[k] += power[k + 1] + power[k + 2], in the same scale
    # In:   r0 power
    # Uses: r1 bins left, r2 the sum, r3 a neighbour
    mov(r1, SIZE // 2 - 2)
    label(loop)
    ldr(r2, [r0, 0])
    ldr(r3, [r0, 4])
    add(r2, r2, r3)
    ldr(r3, [r0, 8])
    add(r2, r2, r3)
    str(r2, [r0, 0])
    add(r0, 4)
    sub(r1, 1)
    bne(loop)


@micropython.asm_thumb
def high_pass(r0, r1, r2):
    # Twin: s2s.dsp.fft.high_pass
    # Does: zeroes the bins under `stop`, their mirror images and bin 128, in four parts of 256 items
    # In:   r0 signals, r1 places, r2 stop
    # Uses: r0 this part, r3 k, r4 a bin's address, r6 zero, r7 parts left
    mov(r7, 4)  # the rows left
    mov(r6, 0)
    label(row)
    str(r6, [r0, 4])  # half the rate lies at place 1
    mov(r3, r2)
    b(test)
    label(frequency)
    add(r4, r1, r3)
    ldrb(r4, [r4, 0])
    lsl(r4, r4, 2)
    add(r4, r4, r0)
    str(r6, [r4, 0])
    neg(r4, r3)  # its mirror image
    lsl(r4, r4, 24)
    lsr(r4, r4, 24)
    add(r4, r4, r1)
    ldrb(r4, [r4, 0])
    lsl(r4, r4, 2)
    add(r4, r4, r0)
    str(r6, [r4, 0])
    label(test)
    sub(r3, 1)
    bge(frequency)
    mov(r4, 1)
    lsl(r4, r4, 10)
    add(r0, r0, r4)
    sub(r7, 1)
    bne(row)
