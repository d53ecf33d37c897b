"""Thumb twins of s2s/crypto/curve.py. Only counters and addresses steer a branch.

Each kernel returns 0: MicroPython boxes r0, and a large value would allocate.
"""

import micropython


@micropython.asm_thumb
def _choose(r0, r1, r2):
    # Twin: s2s.crypto.curve._choose
    # Does: sets to all ones the mask of the entry that five teeth spell, and mask 16 to negate it
    # In:   r0 masks, r1 digits, r2 position
    # Uses: r3 the teeth, r4 tooth and then entry, r5 and r6 scratch, r7 1
    mov(r3, 0)
    mov(r4, 0)
    mov(r7, 1)
    label(TOOTH)
    lsr(r5, r2, 3)
    add(r5, r5, r1)
    ldrb(r5, [r5, 0])
    mov(r6, 7)
    and_(r6, r2)
    lsr(r5, r6)
    and_(r5, r7)
    lsl(r5, r4)
    orr(r3, r5)
    add(r2, 26)  # the spacing
    add(r4, 1)
    cmp(r4, 5)
    bne(TOOTH)
    lsr(r4, r3, 4)
    sub(r4, 1)
    str(r4, [r0, 64])
    eor(r3, r4)
    mov(r4, 15)
    and_(r3, r4)
    label(ENTRY)
    mov(r5, r3)
    eor(r5, r4)
    sub(r5, 1)
    asr(r5, r5, 31)
    str(r5, [r0, 60])
    sub(r0, 4)
    sub(r4, 1)
    bpl(ENTRY)
    mov(r0, 0)


@micropython.asm_thumb
def _select(r0, r1, r2):
    # Twin: s2s.crypto.curve._select
    # Does: reads all 16 entries of 24 words, four to a pass, and keeps the one whose mask is set
    # In:   r0 row, r1 masks, r2 out
    # Uses: r1 word, r3 what is kept, r4 to r7 four masks, r12 end of out. The passes left wait on the stack
    ldr(r3, [r1, 64])
    str(r3, [r2, 96])
    mov(r3, 0)
    mov(r4, 24)
    label(CLEAR)
    str(r3, [r2, 0])
    add(r2, 4)
    sub(r4, 1)
    bne(CLEAR)
    mov(r12, r2)
    mov(r3, 4)
    label(PASS)
    ldr(r4, [r1, 0])
    ldr(r5, [r1, 4])
    ldr(r6, [r1, 8])
    ldr(r7, [r1, 12])
    push({r0, r1, r3})
    sub(r2, 96)
    label(WORD)
    ldr(r3, [r2, 0])
    ldr(r1, [r0, 0])
    and_(r1, r4)
    orr(r3, r1)
    ldr(r1, [r0, 4])
    and_(r1, r5)
    orr(r3, r1)
    ldr(r1, [r0, 8])
    and_(r1, r6)
    orr(r3, r1)
    ldr(r1, [r0, 12])
    and_(r1, r7)
    orr(r3, r1)
    str(r3, [r2, 0])
    add(r0, 64)
    add(r2, 4)
    mov(r1, r12)
    cmp(r1, r2)
    bne(WORD)
    pop({r0, r1, r3})
    add(r0, 16)
    add(r1, 16)
    sub(r3, 1)
    bne(PASS)
    mov(r0, 0)


@micropython.asm_thumb
def _spread(r0, r1, r2, r3):
    # Twin: s2s.crypto.curve._spread
    # Does: splits an entry into three numbers of 13-bit limbs. Negating swaps the first two, and turns the
    #       sign of the third
    # In:   r0 entry, r1 plus, r2 minus, r3 product
    # Uses: r1 the output, r2 its sign, r3 limbs left, r4 waiting bits, r5 how many, r6 scratch, r7 numbers
    #       left, r12 the third's sign
    push({r1, r2, r3})
    ldr(r4, [r0, 96])
    mov(r7, 8)
    label(SWAP)
    ldr(r1, [r0, 0])
    ldr(r2, [r0, 32])
    mov(r3, r1)
    eor(r3, r2)
    and_(r3, r4)
    eor(r1, r3)
    eor(r2, r3)
    str(r1, [r0, 0])
    str(r2, [r0, 32])
    add(r0, 4)
    sub(r7, 1)
    bne(SWAP)
    sub(r0, 32)
    mov(r2, 1)
    orr(r4, r2)
    mov(r12, r4)
    mov(r7, 3)
    label(NUMBER)
    pop({r1})
    mov(r4, 0)
    mov(r5, 0)
    mov(r3, 19)
    cmp(r7, 1)
    bne(LIMB)
    mov(r2, r12)
    label(LIMB)
    cmp(r5, 13)
    bge(ENOUGH)
    ldrh(r6, [r0, 0])
    add(r0, 2)
    lsl(r6, r5)
    orr(r4, r6)
    add(r5, 16)
    label(ENOUGH)
    lsl(r6, r4, 19)
    lsr(r6, r6, 19)
    mul(r6, r2)
    str(r6, [r1, 0])
    add(r1, 4)
    lsr(r4, r4, 13)
    sub(r5, 13)
    sub(r3, 1)
    bne(LIMB)
    mul(r4, r2)
    str(r4, [r1, 0])
    sub(r7, 1)
    bne(NUMBER)
    mov(r0, 0)
