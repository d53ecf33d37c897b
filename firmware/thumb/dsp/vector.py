"""Thumb twins of the kernels in s2s/dsp/vector.py, which gives their input ranges and overflow bounds.

Each takes its twin's place in that module, and so can use its constants.
Items are 4 bytes apart, and samples 2. The Cortex-M0+ cannot divide, so a division is done bit by bit.
"""

import micropython


@micropython.asm_thumb
def dot(r0, r1, r2):
    # Twin: s2s.dsp.vector.dot
    # Does: Σ a[i] b[i] of normalised rows, in units of UNIT²
    # In:   r0 a, r1 b, r2 count
    # Uses: r2 end of a, r3 total, r4 and r5 items
    # Out:  r0 total
    lsl(r2, r2, 2)
    add(r2, r2, r0)
    mov(r3, 0)
    b(test)
    label(loop)
    ldr(r4, [r0, 0])
    ldr(r5, [r1, 0])
    mul(r4, r5)
    add(r3, r3, r4)
    add(r0, 4)
    add(r1, 4)
    label(test)
    cmp(r0, r2)
    bcc(loop)
    mov(r0, r3)


@micropython.asm_thumb
def dots(r0, r1, r2, r3):
    # Twin: s2s.dsp.vector.dots
    # Does: the dot product of each row of a with each row of b, in units of UNIT²
    # In:   r0 a, r1 b, r2 out, r3 plan
    # Uses: r4 i and r5 j, which wait on the stack during a product; then r4 fours left, r5 total, r6 and
    #       r7 items
    mov(r4, 0)  # the row of a
    label(each_a)
    mov(r5, 0)  # the row of b
    label(each_b)
    push({r0, r1, r2, r4, r5})
    ldr(r6, [r3, 4 * _A_STEP])  # move r0, r1 and r2 to this pair
    mul(r6, r4)
    ldr(r7, [r3, 4 * _A_FIRST])
    add(r6, r6, r7)
    lsl(r6, r6, 2)
    add(r0, r0, r6)
    ldr(r6, [r3, 4 * _B_STEP])
    mul(r6, r5)
    ldr(r7, [r3, 4 * B_FIRST])
    add(r6, r6, r7)
    lsl(r6, r6, 2)
    add(r1, r1, r6)
    ldr(r6, [r3, 4 * _OUT_A_STEP])
    mul(r6, r4)
    ldr(r7, [r3, 4 * _OUT_B_STEP])
    mul(r7, r5)
    add(r6, r6, r7)
    ldr(r7, [r3, 4 * _OUT_FIRST])
    add(r6, r6, r7)
    lsl(r6, r6, 2)
    add(r2, r2, r6)
    ldr(r4, [r3, 4 * _EIGHTS])  # the items, four at a time
    lsl(r4, r4, 1)
    mov(r5, 0)
    label(four)
    ldr(r6, [r0, 0])
    ldr(r7, [r1, 0])
    mul(r6, r7)
    add(r5, r5, r6)
    ldr(r6, [r0, 4])
    ldr(r7, [r1, 4])
    mul(r6, r7)
    add(r5, r5, r6)
    ldr(r6, [r0, 8])
    ldr(r7, [r1, 8])
    mul(r6, r7)
    add(r5, r5, r6)
    ldr(r6, [r0, 12])
    ldr(r7, [r1, 12])
    mul(r6, r7)
    add(r5, r5, r6)
    add(r0, 16)
    add(r1, 16)
    sub(r4, 1)
    bne(four)
    str(r5, [r2, 0])
    pop({r0, r1, r2, r4, r5})
    ldr(r6, [r3, 4 * _B_ROWS])  # the number of rows of b
    cmp(r6, LOWER_TRIANGLE)
    bne(counted)
    add(r6, r4, 1)
    label(counted)
    add(r5, 1)
    cmp(r5, r6)
    blt(each_b)
    add(r4, 1)
    ldr(r6, [r3, 4 * A_ROWS])
    cmp(r4, r6)
    blt(each_a)
    mov(r0, 0)


@micropython.asm_thumb
def norm(r0, r1):
    # Twin: s2s.dsp.vector.norm
    # Does: √(Σ row[i]²), in the row's scale, from items shifted down to 10 bits
    # In:   r0 row, r1 count
    # Uses: r1 end of the row, r2 this item and then the root's bit, r3 bits and then square, r4 and
    #       r5 scratch, r6 shift, r7 half
    # Out:  r0 the length
    # Each pass takes four items at a time up to 12 bytes from the end (in r7, then r5), and then the rest.
    lsl(r1, r1, 2)
    add(r1, r1, r0)
    mov(r2, r0)
    mov(r7, r1)
    sub(r7, 12)
    mov(r3, 0)  # the bits in use
    b(test_four_bits)
    label(four_bits)
    ldr(r4, [r2, 0])
    asr(r5, r4, 31)
    eor(r4, r5)
    orr(r3, r4)
    ldr(r4, [r2, 4])
    asr(r5, r4, 31)
    eor(r4, r5)
    orr(r3, r4)
    ldr(r4, [r2, 8])
    asr(r5, r4, 31)
    eor(r4, r5)
    orr(r3, r4)
    ldr(r4, [r2, 12])
    asr(r5, r4, 31)
    eor(r4, r5)
    orr(r3, r4)
    add(r2, 16)
    label(test_four_bits)
    cmp(r2, r7)
    bcc(four_bits)
    b(test_bits)
    label(bits)
    ldr(r4, [r2, 0])
    asr(r5, r4, 31)
    eor(r4, r5)
    orr(r3, r4)
    add(r2, 4)
    label(test_bits)
    cmp(r2, r1)
    bcc(bits)
    mov(r6, 0)  # the shift
    lsr(r3, r3, 10)
    beq(cut)
    label(count)
    add(r6, 1)
    lsr(r3, r3, 1)
    bne(count)
    label(cut)
    mov(r7, 1)  # the half that rounds
    lsl(r7, r6)
    lsr(r7, r7, 1)
    mov(r3, 0)  # the sum of squares
    mov(r5, r1)
    sub(r5, 12)
    b(test_four_squares)
    label(four_squares)
    ldr(r4, [r0, 0])
    add(r4, r4, r7)
    asr(r4, r6)
    mul(r4, r4)
    add(r3, r3, r4)
    ldr(r4, [r0, 4])
    add(r4, r4, r7)
    asr(r4, r6)
    mul(r4, r4)
    add(r3, r3, r4)
    ldr(r4, [r0, 8])
    add(r4, r4, r7)
    asr(r4, r6)
    mul(r4, r4)
    add(r3, r3, r4)
    ldr(r4, [r0, 12])
    add(r4, r4, r7)
    asr(r4, r6)
    mul(r4, r4)
    add(r3, r3, r4)
    add(r0, 16)
    label(test_four_squares)
    cmp(r0, r5)
    bcc(four_squares)
    b(test_squares)
    label(squares)
    ldr(r4, [r0, 0])
    add(r4, r4, r7)
    asr(r4, r6)
    mul(r4, r4)
    add(r3, r3, r4)
    add(r0, 4)
    label(test_squares)
    cmp(r0, r1)
    bcc(squares)
    label(widen)
    cmp(r6, 0)
    beq(wide)
    lsr(r4, r3, 28)
    bne(wide)
    lsl(r3, r3, 2)
    sub(r6, 1)
    b(widen)
    label(wide)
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
    lsl(r0, r6)


@micropython.asm_thumb
def normalise(r0, r1, r2, r3):
    # Twin: s2s.dsp.vector.normalise
    # Does: target[i] = source[i] · UNIT / length, by a gain in Q15
    # In:   r0 target, r1 source, r2 count, r3 length
    # Uses: r2 gain, r3 length and then end of the target, r4 dividend and then item, r5 up and then the half
    #       of Q15, r6 down, r7 half, r12 end of the target
    lsl(r2, r2, 2)
    add(r2, r2, r0)
    mov(r12, r2)
    mov(r6, 0)  # the shift down
    lsr(r4, r3, 15)
    beq(cut)
    label(count)
    add(r6, 1)
    lsr(r4, r4, 1)
    bne(count)
    label(cut)
    mov(r7, 1)  # the half that rounds
    lsl(r7, r6)
    lsr(r7, r7, 1)
    add(r3, r3, r7)
    lsr(r3, r6)
    mov(r5, 0)  # the shift up
    label(widen)
    lsr(r4, r3, 14)
    bne(wide)
    lsl(r3, r3, 1)
    add(r5, 1)
    b(widen)
    label(wide)
    mov(r4, UNIT >> 8)  # UNIT << 15, to be divided by the length
    lsl(r4, r4, 23)
    lsr(r2, r3, 1)
    add(r4, r4, r2)
    push({r5})
    lsl(r3, r3, 15)
    mov(r2, 0)
    mov(r5, 16)
    label(divide)
    lsl(r2, r2, 1)
    cmp(r4, r3)
    bcc(smaller)
    sub(r4, r4, r3)
    add(r2, 1)
    label(smaller)
    lsr(r3, r3, 1)
    sub(r5, 1)
    bne(divide)
    pop({r5})
    lsl(r2, r5)  # the gain
    mov(r5, 1)
    lsl(r5, r5, 14)
    mov(r3, r12)
    b(test)
    label(loop)
    ldr(r4, [r1, 0])
    add(r4, r4, r7)
    asr(r4, r6)
    mul(r4, r2)
    add(r4, r4, r5)
    asr(r4, r4, 15)
    str(r4, [r0, 0])
    add(r0, 4)
    add(r1, 4)
    label(test)
    cmp(r0, r3)
    bcc(loop)


@micropython.asm_thumb
def total(r0, r1):
    # Twin: s2s.dsp.vector.total
    # Does: Σ row[i], in the row's scale
    # In:   r0 row, r1 count
    # Uses: r1 end of the row, r3 result, r4 item
    # Out:  r0 result
    lsl(r1, r1, 2)
    add(r1, r1, r0)
    mov(r3, 0)
    b(test)
    label(loop)
    ldr(r4, [r0, 0])
    add(r3, r3, r4)
    add(r0, 4)
    label(test)
    cmp(r0, r1)
    bcc(loop)
    mov(r0, r3)


@micropython.asm_thumb
def centre(r0, r1, r2):
    # Twin: s2s.dsp.vector.centre
    # Does: target[i] = source[i] - mean, in the source's scale
    # In:   r0 target, r1 source, r2 count
    # Uses: r3 sum and then mean, r4 item or remainder, r5 address and then bits left, r6 the sum's sign,
    #       r7 end of the source
    # Out:  r0 mean
    lsl(r7, r2, 2)
    add(r7, r7, r1)
    mov(r5, r1)
    lsr(r3, r2, 1)
    label(adding)
    ldr(r4, [r5, 0])
    add(r3, r3, r4)
    add(r5, 4)
    cmp(r5, r7)
    bcc(adding)
    # The floor of a negative x / n is ~(~x / n). The quotient takes the place of the dividend, bit by bit.
    asr(r6, r3, 31)
    eor(r3, r6)
    mov(r4, 0)
    mov(r5, 32)
    label(divide)
    add(r3, r3, r3)
    adc(r4, r4)
    cmp(r4, r2)
    bcc(smaller)
    sub(r4, r4, r2)
    add(r3, 1)
    label(smaller)
    sub(r5, 1)
    bne(divide)
    eor(r3, r6)
    label(loop)
    ldr(r4, [r1, 0])
    sub(r4, r4, r3)
    str(r4, [r0, 0])
    add(r0, 4)
    add(r1, 4)
    cmp(r1, r7)
    bcc(loop)
    mov(r0, r3)


@micropython.asm_thumb
def offset(r0, r1, r2, r3):
    # Twin: s2s.dsp.vector.offset
    # Does: target[i] = source[i] + amount, in the source's scale
    # In:   r0 target, r1 source, r2 count, r3 amount
    # Uses: r2 end of the target, r4 item
    lsl(r2, r2, 2)
    add(r2, r2, r0)
    b(test)
    label(loop)
    ldr(r4, [r1, 0])
    add(r4, r4, r3)
    str(r4, [r0, 0])
    add(r0, 4)
    add(r1, 4)
    label(test)
    cmp(r0, r2)
    bcc(loop)


@micropython.asm_thumb
def clear(r0, r1, r2, r3):
    # Twin: s2s.dsp.vector.clear
    # Does: zeroes the items from `start` to before `stop` in each row
    # In:   r0 row, r1 start, r2 stop, r3 rows
    # Uses: r1 and r2 in bytes, r3 rows left, r4 this item, r5 end of the items, r6 zero, r7 bytes in a row
    lsl(r1, r1, 2)
    lsl(r2, r2, 2)
    mov(r6, 0)
    mov(r7, ROW)
    lsl(r7, r7, 2)
    label(row)
    add(r4, r0, r1)
    add(r5, r0, r2)
    b(test)
    label(loop)
    str(r6, [r4, 0])
    add(r4, 4)
    label(test)
    cmp(r4, r5)
    bcc(loop)
    add(r0, r0, r7)
    sub(r3, 1)
    bgt(row)


@micropython.asm_thumb
def differences(r0, r1, r2, r3):
    # Twin: s2s.dsp.vector.differences
    # Does: target[i] = source[i + gap] - source[i], in the source's scale
    # In:   r0 target, r1 source, r2 count, r3 gap
    # Uses: r2 end of the target, r3 source[i + gap]'s address, r4 and r5 items
    lsl(r2, r2, 2)
    add(r2, r2, r0)
    lsl(r3, r3, 2)
    add(r3, r3, r1)
    b(test)
    label(loop)
    ldr(r4, [r3, 0])
    ldr(r5, [r1, 0])
    sub(r4, r4, r5)
    str(r4, [r0, 0])
    add(r0, 4)
    add(r1, 4)
    add(r3, 4)
    label(test)
    cmp(r0, r2)
    bcc(loop)


@micropython.asm_thumb
def pair_sums(r0, r1, r2, r3):
    # Twin: s2s.dsp.vector.pair_sums
    # Does: target[i] = source[i + gap] + source[i], in the source's scale
    # In:   r0 target, r1 source, r2 count, r3 gap
    # Uses: r2 end of the target, r3 source[i + gap]'s address, r4 and r5 items
    lsl(r2, r2, 2)
    add(r2, r2, r0)
    lsl(r3, r3, 2)
    add(r3, r3, r1)
    b(test)
    label(loop)
    ldr(r4, [r3, 0])
    ldr(r5, [r1, 0])
    add(r4, r4, r5)
    str(r4, [r0, 0])
    add(r0, 4)
    add(r1, 4)
    add(r3, 4)
    label(test)
    cmp(r0, r2)
    bcc(loop)


@micropython.asm_thumb
def copy(r0, r1, r2, r3):
    # Twin: s2s.dsp.vector.copy
    # Does: target[i] = source[i + first], in the source's scale
    # In:   r0 target, r1 source, r2 count, r3 first
    # Uses: r2 end of the target, r4 item
    lsl(r2, r2, 2)
    add(r2, r2, r0)
    lsl(r3, r3, 2)
    add(r1, r1, r3)
    b(test)
    label(loop)
    ldr(r4, [r1, 0])
    str(r4, [r0, 0])
    add(r0, 4)
    add(r1, 4)
    label(test)
    cmp(r0, r2)
    bcc(loop)


@micropython.asm_thumb
def subtract(r0, r1, r2, r3):
    # Twin: s2s.dsp.vector.subtract
    # Does: target[i] -= gain · source[i], with the gain in Q14
    # In:   r0 target, r1 source, r2 count, r3 gain
    # Uses: r2 end of the target, r4 the product, r5 item, r6 GAIN_ONE / 2
    lsl(r2, r2, 2)
    add(r2, r2, r0)
    mov(r6, 1)
    lsl(r6, r6, 13)
    b(test)
    label(loop)
    ldr(r4, [r1, 0])
    mul(r4, r3)
    add(r4, r4, r6)
    asr(r4, r4, 14)
    ldr(r5, [r0, 0])
    sub(r5, r5, r4)
    str(r5, [r0, 0])
    add(r0, 4)
    add(r1, 4)
    label(test)
    cmp(r0, r2)
    bcc(loop)


@micropython.asm_thumb
def lengths(r0, r1, r2):
    # Twin: s2s.dsp.vector.lengths
    # Does: target[i] = √(x² + y² + z²), in the axes' scale, from items shifted down to 14 bits
    # In:   r0 target, r1 axes, r2 count
    # Uses: r2 half and then the root's bit, r3 bits and then square, r4 scratch, r5 address and then result,
    #       r6 shift, r7 bytes from one axis to the next, r12 end of x
    lsl(r2, r2, 2)
    add(r2, r2, r1)
    mov(r12, r2)
    mov(r5, r1)
    mov(r7, ROW)  # from one axis to the next
    lsl(r7, r7, 2)
    mov(r3, 0)  # the bits in use
    label(bits)
    push({r5})
    ldr(r4, [r5, 0])
    asr(r6, r4, 31)
    eor(r4, r6)
    orr(r3, r4)
    add(r5, r5, r7)
    ldr(r4, [r5, 0])
    asr(r6, r4, 31)
    eor(r4, r6)
    orr(r3, r4)
    add(r5, r5, r7)
    ldr(r4, [r5, 0])
    asr(r6, r4, 31)
    eor(r4, r6)
    orr(r3, r4)
    pop({r5})
    add(r5, 4)
    cmp(r5, r2)
    bcc(bits)
    mov(r6, 0)  # the shift
    lsr(r3, r3, 14)
    beq(point)
    label(count)
    add(r6, 1)
    lsr(r3, r3, 1)
    bne(count)
    label(point)
    mov(r2, 1)  # the half that rounds
    lsl(r2, r6)
    lsr(r2, r2, 1)
    ldr(r3, [r1, 0])
    add(r3, r3, r2)
    asr(r3, r6)
    mul(r3, r3)
    add(r5, r1, r7)
    ldr(r4, [r5, 0])
    add(r4, r4, r2)
    asr(r4, r6)
    mul(r4, r4)
    add(r3, r3, r4)
    add(r5, r5, r7)
    ldr(r4, [r5, 0])
    add(r4, r4, r2)
    asr(r4, r6)
    mul(r4, r4)
    add(r3, r3, r4)
    mov(r5, 0)
    mov(r2, 1)
    lsl(r2, r2, 28)
    label(root)
    add(r4, r5, r2)
    lsr(r5, r5, 1)
    cmp(r3, r4)
    blt(root_next)
    sub(r3, r3, r4)
    add(r5, r5, r2)
    label(root_next)
    lsr(r2, r2, 2)
    bne(root)
    cmp(r3, r5)
    ble(root_done)
    add(r5, 1)
    label(root_done)
    lsl(r5, r6)
    str(r5, [r0, 0])
    add(r0, 4)
    add(r1, 4)
    mov(r2, r12)
    cmp(r1, r2)
    bcc(point)


@micropython.asm_thumb
def largest(r0, r1, r2):
    # Twin: s2s.dsp.vector.largest
    # Does: finds the first largest item from `start` to before `stop`
    # In:   r0 row, r1 start, r2 stop
    # Uses: r0 best, r1 i, r3 row[i]'s address, r4 row[i], r5 row[best]
    # Out:  r0 best
    lsl(r3, r1, 2)
    add(r3, r3, r0)
    label(better)
    mov(r0, r1)
    ldr(r5, [r3, 0])
    label(loop)
    add(r1, 1)
    cmp(r1, r2)
    bge(done)
    add(r3, 4)
    ldr(r4, [r3, 0])
    cmp(r4, r5)
    ble(loop)
    b(better)
    label(done)
