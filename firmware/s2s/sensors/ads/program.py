# mypy: ignore-errors
# ruff: noqa: F821
"""The PIO program that reads a row at each fall of DRDY. `asm_pio` supplies the names that it uses."""

from rp2 import PIO, asm_pio


def row_reader(drdy: int, row_bytes: int) -> list:
    """A bit takes four cycles. SCLK is the side-set pin, and DOUT the input."""

    @asm_pio(sideset_init=PIO.OUT_LOW, autopush=True, push_thresh=8, fifo_join=PIO.JOIN_RX)
    def program():
        wait(1, gpio, drdy).side(0)
        wait(0, gpio, drdy).side(0)
        set(x, row_bytes - 1).side(0)
        label("byte")
        set(y, 7).side(0)
        label("bit")
        nop().side(1).delay(1)  # the chip puts out a bit as SCLK rises
        in_(pins, 1).side(0)
        jmp(y_dec, "bit").side(0)
        jmp(x_dec, "byte").side(0)

    return program
