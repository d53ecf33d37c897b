// Gives rp2040js's I2C block a bus that takes time, and the DMA requests that it lacks.
const DATA_CMD = 0x10, DMA_CR = 0x88;
const RX_DMA = 1, TX_DMA = 2;
const TX_REQUEST = 32, RX_REQUEST = 33; // of I2C 0
const BYTE_BITS = 9, START_AND_STOP_BITS = 2;

/** `chip` has the methods `connect`, `write` and `read`. With an infinite `busHz`, a transfer is instant. */
export function wireI2c(mcu, chip, busHz) {
  const [i2c] = mcu.i2c, { dma, clock } = mcu;
  let requests = 0, finish;
  const updateRequests = () => {
    // With the threshold at its default of 0, more commands are asked for once the FIFO is empty.
    // A real bus is never so fast that the answers pile up.
    const wantsMore = i2c.txFIFO.empty && i2c.rxFIFO.itemCount < 8;
    dma[requests & TX_DMA && wantsMore ? 'setDREQ' : 'clearDREQ'](TX_REQUEST);
    dma[requests & RX_DMA && !i2c.rxFIFO.empty ? 'setDREQ' : 'clearDREQ'](RX_REQUEST);
  };
  const alarm = clock.createAlarm(() => { finish(); updateRequests(); });
  const after = (bits, step) => {
    if (busHz === Infinity) return step();
    finish = step;
    alarm.schedule((bits * 1e9) / busHz);
  };
  i2c.onConnect = (address) => after(BYTE_BITS + START_AND_STOP_BITS, () => i2c.completeConnect(chip.connect(address)));
  i2c.onWriteByte = (byte) => after(BYTE_BITS, () => i2c.completeWrite(chip.write(byte)));
  i2c.onReadByte = () => after(BYTE_BITS, () => i2c.completeRead(chip.read()));

  const read = i2c.readUint32.bind(i2c), write = i2c.writeUint32.bind(i2c);
  i2c.readUint32 = (offset) => {
    if (offset === DMA_CR) return requests;
    const value = read(offset);
    if (offset === DATA_CMD) updateRequests();
    return value;
  };
  i2c.writeUint32 = (offset, value) => {
    if (offset === DMA_CR) requests = value;
    else write(offset, value);
    updateRequests();
  };
}
