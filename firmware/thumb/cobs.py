"""Thumb twin of the framing loop."""


@micropython.asm_thumb
def _stuff(r0, r1, r2, r3):
    # Twin: s2s.cobs._stuff
    # Does: adds source[start:stop] to the CRC-32, and writes it out in COBS blocks
    # In:   r0 source, r1 stop, r2 out, r3 state
    # Uses: r0 and r1 bound the source, r2 the next byte out, r4 crc, r5 the open block's length byte, r6
    #       byte, r7 scratch
    mov(r7, 1)
    lsl(r7, r7, 10)
    add(r7, r7, r3)  # the state that follows the table
    push({r2, r7})
    add(r1, r1, r0)
    ldr(r6, [r7, 12])
    add(r0, r0, r6)
    ldr(r4, [r7, 0])
    ldr(r5, [r7, 4])
    add(r5, r5, r2)
    ldr(r6, [r7, 8])
    add(r2, r2, r6)
    b(test)
    label(byte)
    ldrb(r6, [r0, 0])
    add(r0, 1)
    eor(r4, r6)
    lsl(r7, r4, 24)
    lsr(r7, r7, 22)
    add(r7, r7, r3)
    ldr(r7, [r7, 0])
    lsr(r4, r4, 8)
    eor(r4, r7)
    cmp(r6, 0)
    beq(close)
    strb(r6, [r2, 0])
    add(r2, 1)
    sub(r7, r2, r5)
    cmp(r7, 255)
    bcc(test)
    label(close)
    sub(r7, r2, r5)
    strb(r7, [r5, 0])
    mov(r5, r2)
    add(r2, 1)
    label(test)
    cmp(r0, r1)
    bcc(byte)
    pop({r0, r7})
    str(r4, [r7, 0])
    sub(r5, r5, r0)
    str(r5, [r7, 4])
    sub(r2, r2, r0)
    str(r2, [r7, 8])
