"""Thumb twins of s2s/crypto/inverse.py. Only counters and addresses steer a branch.

Each kernel returns 0: MicroPython boxes r0, and a large value would allocate.
"""

import micropython


@micropython.asm_thumb
def _divide(r0, r1, r2):
    # Twin: s2s.crypto.inverse._divide
    # Does: takes 13 division steps, and stores their matrix (u, v; q, r) times 2^13
    # In:   r0 state, r1 f_limbs, r2 g_limbs
    # Uses: r0 sign and then swap, r1 f, r2 g, r3 u + 2^16 v, r4 q + 2^16 r, r5 the state's delta, r6 scratch,
    #       r7 steps left
    push({r0})
    ldr(r1, [r1, 0])
    ldr(r2, [r2, 0])
    ldr(r5, [r0, 16])
    mov(r3, 1)
    lsl(r4, r3, 16)
    mov(r7, 13)
    label(STEP)
    mov(r6, 1)
    asr(r0, r5, 31)
    orr(r0, r6)
    and_(r6, r2)
    mul(r0, r6)  # sign
    mov(r6, r1)
    mul(r6, r0)
    add(r2, r2, r6)
    mov(r6, r3)
    mul(r6, r0)
    add(r4, r4, r6)
    asr(r0, r0, 31)  # swap
    eor(r5, r0)
    sub(r5, 1)
    mov(r6, r2)
    and_(r6, r0)
    add(r1, r1, r6)
    and_(r0, r4)
    add(r3, r3, r0)
    lsl(r3, r3, 1)
    asr(r2, r2, 1)
    sub(r7, 1)
    bne(STEP)
    pop({r0})
    str(r5, [r0, 16])
    lsl(r1, r3, 16)
    asr(r1, r1, 16)
    str(r1, [r0, 0])
    sub(r3, r3, r1)
    asr(r3, r3, 16)
    str(r3, [r0, 4])
    lsl(r1, r4, 16)
    asr(r1, r1, 16)
    str(r1, [r0, 8])
    sub(r4, r4, r1)
    asr(r4, r4, 16)
    str(r4, [r0, 12])
    mov(r0, 0)


@micropython.asm_thumb
def _transform(r0, r1, r2):
    # Twin: s2s.crypto.inverse._transform
    # Does: (a, b) = matrix · (a, b) / 2^13 modulo p, in 13-bit limbs
    # In:   r0 a, r1 b, r2 state
    # Uses: r3 and r4 the two sums, r5 and r6 a limb of a and of b, r7 product, r12 the top of a
    ldr(r5, [r0, 0])
    ldr(r6, [r1, 0])
    ldr(r3, [r2, 0])
    mul(r3, r5)
    ldr(r7, [r2, 4])
    mul(r7, r6)
    add(r3, r3, r7)
    ldr(r4, [r2, 8])
    mul(r4, r5)
    ldr(r7, [r2, 12])
    mul(r7, r6)
    add(r4, r4, r7)
    mov(r5, 10)
    lsl(r5, r5, 8)
    add(r5, 27)  # 2587, the inverse of 19
    mov(r6, r5)
    mul(r5, r3)
    lsl(r5, r5, 19)
    lsr(r5, r5, 19)
    mul(r6, r4)
    lsl(r6, r6, 19)
    lsr(r6, r6, 19)
    push({r5, r6})  # the multiples of p
    mov(r7, 19)
    mul(r5, r7)
    sub(r3, r3, r5)
    mul(r6, r7)
    sub(r4, r4, r6)
    mov(r7, 76)
    add(r7, r7, r0)
    mov(r12, r7)
    label(LIMB)
    asr(r3, r3, 13)
    asr(r4, r4, 13)
    ldr(r5, [r0, 4])
    ldr(r6, [r1, 4])
    ldr(r7, [r2, 0])
    mul(r7, r5)
    add(r3, r3, r7)
    ldr(r7, [r2, 4])
    mul(r7, r6)
    add(r3, r3, r7)
    ldr(r7, [r2, 8])
    mul(r7, r5)
    add(r4, r4, r7)
    ldr(r7, [r2, 12])
    mul(r7, r6)
    add(r4, r4, r7)
    lsl(r7, r3, 19)
    lsr(r7, r7, 19)
    str(r7, [r0, 0])
    lsl(r7, r4, 19)
    lsr(r7, r7, 19)
    str(r7, [r1, 0])
    add(r0, 4)
    add(r1, 4)
    mov(r7, r12)
    cmp(r0, r7)
    bne(LIMB)
    pop({r5, r6})
    sub(r0, 4)
    sub(r1, 4)
    lsl(r5, r5, 8)
    add(r3, r3, r5)
    lsl(r7, r3, 19)
    lsr(r7, r7, 19)
    str(r7, [r0, 0])
    asr(r3, r3, 13)
    str(r3, [r0, 4])
    lsl(r6, r6, 8)
    add(r4, r4, r6)
    lsl(r7, r4, 19)
    lsr(r7, r7, 19)
    str(r7, [r1, 0])
    asr(r4, r4, 13)
    str(r4, [r1, 4])
    mov(r0, 0)


@micropython.asm_thumb
def _start(r0, r1):
    # Twin: s2s.crypto.inverse._start
    # Does: f = p in 13-bit limbs, and delta = 1/2
    # In:   r0 f, r1 state
    # Uses: r2 a limb of ones, r3 the top limb and then limbs left
    mov(r2, 0)
    sub(r2, 1)
    str(r2, [r1, 16])
    lsr(r3, r2, 24)
    str(r3, [r0, 76])
    lsr(r2, r2, 19)
    mov(r3, 18)
    label(LIMB)
    str(r2, [r0, 72])
    sub(r0, 4)
    sub(r3, 1)
    bne(LIMB)
    sub(r2, 18)
    str(r2, [r0, 72])
    mov(r0, 0)
