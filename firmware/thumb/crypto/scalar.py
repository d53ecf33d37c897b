"""Thumb twins of s2s/crypto/scalar.py. Only counters and addresses steer a branch.

Each kernel returns 0: MicroPython boxes r0, and a large value would allocate.
"""

import micropython


@micropython.asm_thumb
def _accumulate(r0, r1, r2, r3):
    # Twin: s2s.crypto.scalar._accumulate
    # Does: out = a · b + c modulo L, in 12-bit limbs
    # In:   r0 out, r1 b, r2 a, r3 c
    # Uses: r2 this limb of a, r3 what lies below, r4 the old top limb, r5 carry, r6 product, r12 the top of
    #       out
    mov(r4, 0)
    mov(r5, 22)
    label(CLEAR)
    str(r4, [r0, 0])
    add(r0, 4)
    sub(r5, 1)
    bne(CLEAR)
    sub(r0, 4)
    mov(r12, r0)
    sub(r0, 84)
    mov(r4, 168)  # the offset of the top limb of a and c
    label(ROW)
    push({r0, r1, r2, r3, r4})
    add(r2, r2, r4)
    ldr(r2, [r2, 0])
    add(r3, r3, r4)
    ldr(r3, [r3, 0])
    ldr(r4, [r0, 84])
    mov(r5, 0)
    label(LIMB)
    ldr(r6, [r1, 0])
    mul(r6, r2)
    add(r5, r5, r6)
    add(r5, r5, r3)
    ldr(r3, [r0, 0])
    ldr(r6, [r0, 88])
    mul(r6, r4)
    sub(r3, r3, r6)
    lsl(r6, r5, 20)
    lsr(r6, r6, 20)
    str(r6, [r0, 0])
    asr(r5, r5, 12)
    add(r0, 4)
    add(r1, 4)
    mov(r6, r12)
    cmp(r0, r6)
    bne(LIMB)
    ldr(r6, [r1, 0])
    mul(r6, r2)
    add(r5, r5, r6)
    add(r5, r5, r3)
    str(r5, [r0, 0])
    pop({r0, r1, r2, r3, r4})
    sub(r4, 4)
    bpl(ROW)
    mov(r0, 0)


@micropython.asm_thumb
def _subtract(r0, r1, r2):
    # Twin: s2s.crypto.scalar._subtract
    # Does: out -= L · (top limb >> shift), in 12-bit limbs
    # In:   r0 out, r1 order, r2 shift
    # Uses: r2 limbs left, r3 the multiple of L, r4 carry, r5 limb, r7 the top limb
    ldr(r7, [r0, 84])
    mov(r3, r7)
    asr(r3, r2)
    mov(r4, 0)
    mov(r2, 21)
    label(LIMB)
    ldr(r5, [r0, 0])
    add(r4, r4, r5)
    ldr(r5, [r1, 0])
    mul(r5, r3)
    sub(r4, r4, r5)
    lsl(r5, r4, 20)
    lsr(r5, r5, 20)
    str(r5, [r0, 0])
    asr(r4, r4, 12)
    add(r0, 4)
    add(r1, 4)
    sub(r2, 1)
    bne(LIMB)
    add(r7, r7, r4)
    sub(r7, r7, r3)
    str(r7, [r0, 0])
    mov(r0, 0)
