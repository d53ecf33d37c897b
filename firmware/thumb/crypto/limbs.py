"""Thumb twins of s2s/crypto/limbs.py. Only counters and addresses steer a branch.

Each kernel returns 0: MicroPython boxes r0, and a large value would allocate.
"""

import micropython


@micropython.asm_thumb
def unpack(r0, r1, r2, r3):
    # Twin: s2s.crypto.limbs.unpack
    # Does: splits little-endian bytes into limbs of `bits` bits
    # In:   r0 out, r1 bits, r2 source, r3 length
    # Uses: r3 end of the source, r4 waiting bits, r5 how many, r6 scratch, r7 a limb's mask
    mov(r4, 0)
    mov(r5, 0)
    add(r3, r3, r2)
    mov(r7, 1)
    lsl(r7, r1)
    sub(r7, 1)
    label(BYTE)
    cmp(r2, r3)
    beq(DONE)
    ldrb(r6, [r2, 0])
    add(r2, 1)
    lsl(r6, r5)
    orr(r4, r6)
    add(r5, 8)
    cmp(r5, r1)
    blt(BYTE)
    mov(r6, r4)
    and_(r6, r7)
    str(r6, [r0, 0])
    add(r0, 4)
    lsr(r4, r1)
    sub(r5, r5, r1)
    b(BYTE)
    label(DONE)
    str(r4, [r0, 0])
    mov(r0, 0)


@micropython.asm_thumb
def pack(r0, r1, r2, r3):
    # Twin: s2s.crypto.limbs.pack
    # Does: joins limbs of `bits` bits into little-endian bytes
    # In:   r0 out, r1 length, r2 source, r3 bits
    # Uses: r1 end of out, r4 waiting bits, r5 how many, r6 limb
    mov(r4, 0)
    mov(r5, 0)
    add(r1, r1, r0)
    b(TEST)
    label(BYTE)
    cmp(r5, 8)
    bge(ENOUGH)
    ldr(r6, [r2, 0])
    add(r2, 4)
    lsl(r6, r5)
    orr(r4, r6)
    add(r5, r5, r3)
    label(ENOUGH)
    strb(r4, [r0, 0])
    add(r0, 1)
    lsr(r4, r4, 8)
    sub(r5, 8)
    label(TEST)
    cmp(r0, r1)
    bne(BYTE)
    mov(r0, 0)
