// An ADS1298 or ADS1299 at its pins, bit by bit, for the firmware's own PIO program to read.
import { GPIOPinState } from 'rp2040js';

const RESET = 0x06, START = 0x08, STOP = 0x0a, RDATAC = 0x10, SDATAC = 0x11, RREG = 0x20, WREG = 0x40;
const CONFIG1 = 1, CH1SET = 5, CHANNELS = 8, POWERED_DOWN = 0x80;
const SETTLING_ROWS = 4;
const STEPS = 32; // of the PIO between two turns of the DMA: under two bytes, so that its FIFO never fills
const BYTE_NANOS = 7000;

export class Ads129x {
  #rows; #feed; #now; #mcu; #registers; #continuous; #alarm; #pump; #row;
  #converting = false;
  #out = []; #bit = 0; #incoming = 0; #command = [];

  /** `rows` holds a status word and eight codes for each row. Row k is the signal at k / rate seconds. */
  constructor(rows, feed, now) {
    [this.#rows, this.#feed, this.#now] = [rows, feed, now];
    this.#reset();
  }

  wire(mcu) {
    this.#mcu = mcu;
    const { sclk, cs, drdy } = this.#feed.spi, [pio] = mcu.pio;
    // rp2040js runs its PIO by the host's clock. Here it runs by the emulated one, whenever it has work.
    pio.run = () => {};
    this.#pump = mcu.clock.createAlarm(() => {
      const [machine] = pio.machines;
      for (let step = 0; step < STEPS && machine.enabled; step++) {
        machine.step();
        pio.checkChangedPins();
        if (machine.waiting) return;
      }
      if (machine.enabled) this.#pump.schedule(BYTE_NANOS);
    });
    // It also shows a pin's new level only at the next step, so a stopped machine could leave SCLK high.
    const write = pio.writeUint32.bind(pio);
    pio.writeUint32 = (offset, value) => {
      write(offset, value);
      pio.checkChangedPins();
    };
    mcu.gpio[drdy].setInputValue(true);
    mcu.gpio[cs].addListener(() => { this.#bit = 0; this.#command = []; });
    mcu.gpio[sclk].addListener((state, before) => {
      if (mcu.gpio[cs].value !== GPIOPinState.Low) return;
      if (state === GPIOPinState.High) this.#rise();
      else if (before === GPIOPinState.High) this.#fall();
    });
    this.#alarm = mcu.clock.createAlarm(() => this.#convert());
    if (this.#converting) this.#awaitRow(1);
  }

  #reset() {
    this.#registers = new Uint8Array(0x1a);
    this.#registers.set(this.#feed.chip === 'ads1299' ? [0x3e, 0x96, 0xc0, 0x60] : [0x92, 0x06, 0x40, 0x40]);
    this.#continuous = true;
    this.#converting = false;
  }

  #rise() {
    this.#mcu.gpio[this.#feed.spi.dout].setInputValue(Boolean(((this.#out[0] ?? 0) << this.#bit) & 0x80));
  }

  #fall() {
    const { din, drdy } = this.#feed.spi, { gpio } = this.#mcu;
    if (!this.#bit) gpio[drdy].setInputValue(true);
    this.#incoming = ((this.#incoming << 1) | (gpio[din].value === GPIOPinState.High)) & 0xff;
    if (++this.#bit < 8) return;
    this.#bit = 0;
    this.#out.shift();
    this.#obey(this.#incoming);
  }

  #obey(byte) {
    const command = this.#command;
    if (command.length || (!this.#continuous && (byte & 0xe0) && byte < 0x60)) {
      command.push(byte);
      const [kind, register] = [command[0] & 0xe0, command[0] & 0x1f];
      if (kind === RREG && command.length === 2) this.#out = [this.#registers[register]];
      if (kind === WREG && command.length === 3 && register) this.#registers[register] = byte;
      if (command.length === 3) this.#command = [];
    } else if (byte === RESET) this.#reset();
    else if (byte === RDATAC || byte === SDATAC) this.#continuous = byte === RDATAC;
    else if (byte === STOP) this.#converting = false;
    else if (byte === START) {
      const config1 = this.#registers[CONFIG1], isFast = this.#feed.chip === 'ads1298' && config1 & 0x80;
      const rateHz = (isFast ? 32000 : 16000) >> (config1 & 7);
      if (rateHz !== this.#feed.rate_hz) throw new Error(`the EMG chip is set to ${rateHz} Hz, unlike its feed`);
      this.#converting = true;
      this.#awaitRow(SETTLING_ROWS);
    }
  }

  /** A row is ready one and a half periods after the moment that it tells of. */
  #awaitRow(ahead) {
    const periodNanos = 1e9 / this.#feed.true_rate_hz;
    this.#row = Math.floor(this.#now() / periodNanos - 1.5 + 0.01) + ahead;
    this.#alarm.schedule((this.#row + 1.5) * periodNanos - this.#now());
  }

  #convert() {
    if (!this.#converting) return;
    const first = (this.#row * (1 + CHANNELS)) % this.#rows.length, drdy = this.#mcu.gpio[this.#feed.spi.drdy];
    if (this.#continuous) {
      this.#out = [...this.#rows.subarray(first, first + 1 + CHANNELS)].flatMap((word, place) => {
        const code = place && this.#registers[CH1SET + place - 1] & POWERED_DOWN ? 0 : word;
        return [(code >> 16) & 0xff, (code >> 8) & 0xff, code & 0xff];
      });
    }
    const [machine] = this.#mcu.pio[0].machines;
    drdy.setInputValue(true); // if the last row was not read, this is a short pulse
    for (let step = 0; step < 2 && machine.enabled; step++) machine.step();
    drdy.setInputValue(false);
    this.#pump.schedule(0);
    this.#awaitRow(1);
  }
}
