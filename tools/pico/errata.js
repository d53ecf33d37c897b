// Corrections to rp2040js 1.4.3.
const AINSEL_SHIFT = 12;
const AINSEL_MASK = 7 << AINSEL_SHIFT;
const START_ONE = 1 << 2;
const FIFO_ST = 0x50, FIFO_RD = 0x58;
const VALID_AND_READY = 3;
const TX_EMPTY = 1 << 4;

export function correctAdc(adc) {
  // Its setter masks the channel with the shift, so round robin never reaches channels 1 to 3.
  Object.defineProperty(adc, 'activeChannel', {
    get: () => (adc.cs & AINSEL_MASK) >> AINSEL_SHIFT,
    set: (channel) => {
      adc.cs = (adc.cs & ~AINSEL_MASK) | (channel << AINSEL_SHIFT);
    },
  });
  // START_ONE must clear itself, or every later update of CS starts a stray conversion.
  const write = adc.writeUint32.bind(adc);
  adc.writeUint32 = (offset, value) => {
    write(offset, value);
    adc.cs &= ~START_ONE;
  };
}

/** A soft reset restarts the second core, which rp2040js lacks, and waits for a zero from it. */
export function answerForCore1(sio) {
  const read = sio.readUint32.bind(sio);
  sio.readUint32 = (offset) => {
    if (offset === FIFO_ST) return VALID_AND_READY;
    return offset === FIFO_RD ? 0 : read(offset);
  };
}

/** An abort empties the FIFO but never says so, which turns a missing device's EIO into a timeout. */
export function correctI2c(i2c) {
  const abort = i2c.abort.bind(i2c);
  i2c.abort = (reason) => {
    abort(reason);
    i2c.setInterrupts(TX_EMPTY);
  };
}
