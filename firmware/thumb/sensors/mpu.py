"""Thumb twin of the MPU's byte swap."""


@micropython.asm_thumb
def _unpack(r0, r1, r2, r3):
    # Twin: s2s.sensors.mpu._unpack
    # Does: copies `count` records of six big-endian counts to `row`, and turns -32768 into -32767
    # In:   r0 target, r1 row, r2 source, r3 count
    # Uses: r1 the next item out, r4 end of the source, r5 value, r6 its low byte, r7 0x8000
    # Out:  r0 count
    mov(r4, 12)
    mul(r1, r4)
    add(r1, r1, r0)
    mul(r4, r3)
    add(r4, r4, r2)  # the end of the source
    mov(r7, 1)
    lsl(r7, r7, 15)
    b(test)
    label(item)
    ldrb(r5, [r2, 0])
    ldrb(r6, [r2, 1])
    lsl(r5, r5, 8)
    orr(r5, r6)
    cmp(r5, r7)
    bne(store)
    add(r5, 1)
    label(store)
    strh(r5, [r1, 0])
    add(r1, 2)
    add(r2, 2)
    label(test)
    cmp(r2, r4)
    bcc(item)
    mov(r0, r3)
