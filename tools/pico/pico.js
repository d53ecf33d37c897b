// An emulated Pico: power-up, the run loop, USB serial and watchdog resets.
import { RP2040, USBCDC } from 'rp2040js';
import { installCounters } from './counters.js';
import { answerForCore1, correctAdc, correctI2c } from './errata.js';
import { createFlashCache } from './flash-cache.js';
import { Profiler } from './profiler.js';
import { installRom } from './rom.js';
import { createFastPath } from './thumb.js';
import { FLASH_BASE } from './uf2.js';

const NANOS_PER_CYCLE = 8; // 125 MHz
const WATCHDOG = 0x40058;
const I2C_IDLE = 0;
const DTR_AND_RTS = 3;
const SETUP_NANOS = 3e6; // ample for the board to take in a USB control request
const ignore = () => {};
const fail = (part, message) => { throw new Error(`${part}: ${message}`); };

export class Pico {
  // Each cycle, over all resets, is of one of these four kinds. The core is awake in the first three.
  /** Running code. */
  busyCycles = 0;
  /** The same while an I2C transfer is under way, which is nearly all waiting for it. */
  busCycles = 0;
  /** Waiting for flash, after a miss of its cache. */
  flashCycles = 0;
  /** Asleep in WFE or WFI. */
  idleCycles = 0;
  /** Is told of each word that a script writes to the counters. */
  onNote = ignore;
  /** Receives what the board writes to USB serial. */
  onSerial = ignore;
  /** Whether a program on the host has the port open, which the board sees as DTR. */
  portOpen = false;

  #rom; #wire; #cdc; #runFast; #profiler; #connected; #resetDue; #dtr; #settledNanos;
  #input = Buffer.alloc(0);

  /** `wire(mcu, pico)` attaches sensors. It runs again after a reset, which makes a new `mcu`. */
  constructor(flash, romBytes, wire = ignore) {
    this.#rom = romBytes;
    this.#wire = wire;
    this.#powerUp(flash);
  }

  get cycles() { return this.busyCycles + this.busCycles + this.flashCycles + this.idleCycles; }
  /** Unlike `mcu.clock.nanos`, this runs on through a reset. */
  get nanos() { return this.cycles * NANOS_PER_CYCLE; }

  /** Queues bytes for the board's USB serial. */
  write(bytes) { this.#input = Buffer.concat([this.#input, bytes]); }

  /** Advances emulated time. Queued input is handed over between calls, so keep them near 1 ms. */
  run(nanos) {
    this.#feedSerial();
    const { core, clock, i2c: [i2c] } = this.mcu;
    const end = clock.nanos + nanos;
    while (clock.nanos < end && !this.#resetDue) {
      const until = Math.min(end, clock.nextAlarm?.nanos ?? end);
      const budget = Math.min(Math.ceil((until - clock.nanos) / NANOS_PER_CYCLE), 1 << 24) | 0;
      if (core.interruptsUpdated && core.checkForInterrupts()) core.waiting = false;
      let cycles = budget;
      if (core.waiting) {
        this.idleCycles += cycles;
      } else {
        const onBus = i2c.state !== I2C_IDLE;
        cycles = this.#profiler.watching ? this.#runWatched() : this.#runFast(budget) || core.executeInstruction();
        if (onBus) this.busCycles += cycles;
        else this.busyCycles += cycles;
        this.flashCycles += this.#runFast.stalled;
        cycles += this.#runFast.stalled;
      }
      clock.tick(cycles * NANOS_PER_CYCLE);
    }
    if (this.#resetDue) this.#reset();
  }

  /** One instruction, of which the profiler hears. */
  #runWatched() {
    const { core } = this.mcu, address = core.PC;
    const cycles = this.#runFast(1) || core.executeInstruction();
    this.#profiler.count(address, cycles, core.registers);
    return cycles;
  }

  #feedSerial() {
    if (!this.#connected || this.nanos < this.#settledNanos) return;
    if (this.#dtr !== this.portOpen) {
      this.#cdc.cdcSetControlLineState(this.portOpen ? DTR_AND_RTS : 0);
      return this.#lineChanged(this.portOpen);
    }
    // rp2040js silently drops what does not fit its FIFO.
    let sent = 0;
    while (sent < this.#input.length && !this.#cdc.txFIFO.full) {
      this.#cdc.sendSerialByte(this.#input[sent++]);
    }
    if (sent) this.#input = this.#input.subarray(sent);
  }

  #lineChanged(dtr) {
    this.#dtr = dtr;
    this.#settledNanos = this.nanos + SETUP_NANOS;
  }

  // rp2040js cannot reset its peripherals, so a new chip takes over what survives a reset.
  #reset() {
    const { reason, scratchData } = this.mcu.peripherals[WATCHDOG];
    this.#powerUp(this.mcu.flash);
    Object.assign(this.mcu.peripherals[WATCHDOG], { reason, scratchData });
  }

  #powerUp(flash) {
    const mcu = (this.mcu = new RP2040());
    // Warnings are about unmodelled registers that every boot touches; errors are real faults.
    mcu.logger = { debug: ignore, info: ignore, warn: ignore, error: fail };
    installRom(mcu, this.#rom);
    mcu.flash.set(flash);
    mcu.core.PC = FLASH_BASE;
    correctAdc(mcu.adc);
    mcu.i2c.forEach(correctI2c);
    answerForCore1(mcu.sio);
    installCounters(mcu, this);
    this.#profiler = new Profiler(mcu);
    this.#connected = this.#resetDue = false;
    const watchdog = mcu.peripherals[WATCHDOG];
    watchdog.onWatchdogTrigger = () => {
      // Left running, the expired alarm fires again at the same instant, for ever.
      watchdog.alarm.enable = watchdog.timer.enable = false;
      this.#resetDue = true;
    };
    this.#cdc = new USBCDC(mcu.usbCtrl);
    this.#cdc.onDeviceConnected = () => {
      this.#connected = true;
      this.#lineChanged(true); // rp2040js raises DTR unasked
    };
    this.#cdc.onSerialData = (bytes) => this.onSerial(Buffer.from(bytes));
    this.#runFast = createFastPath(mcu, createFlashCache());
    this.#wire(mcu, this);
  }
}
