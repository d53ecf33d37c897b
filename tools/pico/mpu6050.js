// An MPU-6050's registers and FIFO, replaying rows of counts on the chip's own oscillator.
const SMPLRT_DIV = 0x19, CONFIG = 0x1a, GYRO_CONFIG = 0x1b, ACCEL_CONFIG = 0x1c, FIFO_EN = 0x23;
const INT_STATUS = 0x3a, DATA = 0x3b, USER_CTRL = 0x6a, PWR_MGMT_1 = 0x6b;
const FIFO_COUNT = 0x72, FIFO_DATA = 0x74, WHO_AM_I = 0x75;
const RESET = 0x80, SLEEP = 0x40, FIFO_ON = 0x40, FIFO_RESET = 0x04, OVERFLOW = 0x10;
const FIFO_BYTES = 1024;
const FIFO_EN_BITS = [0x08, 0x08, 0x08, 0x80, 0x40, 0x20, 0x10]; // of each word, in register order
const FILTER_DELAY_NANOS = { 3: 4.8e6, 4: 8.5e6 }; // we have no figure for the other settings
const TEMPERATURE_COUNTS = -2220; // 30 degrees Celsius

export class Mpu6050 {
  #rows; #feed; #now; #next = 0; #fifo = []; #lastByte = 0;
  #registers = new Uint8Array(256);
  #view = new DataView(this.#registers.buffer);

  /** Row k of `rows` is the motion at k / `feed.true_imu_rate_hz` seconds on the clock `now`, in ns. */
  constructor(rows, feed, now) {
    this.#rows = rows;
    this.#feed = feed;
    this.#now = now;
    this.#reset();
  }

  /** Call at the start of each transfer, so that its bytes describe one instant. */
  catchUp() {
    const r = this.#registers;
    const delay = FILTER_DELAY_NANOS[r[CONFIG] & 7] ?? 0;
    const due = Math.floor(((this.#now() - delay) * this.#feed.true_imu_rate_hz) / 1e9) + 1;
    if (r[PWR_MGMT_1] & SLEEP) this.#next = Math.max(this.#next, due);
    for (; this.#next < due; this.#next++) this.#sample();
    this.#view.setUint16(FIFO_COUNT, this.#fifo.length);
  }

  /** The register that a burst moves on to. */
  after(register) { return register === FIFO_DATA ? register : (register + 1) & 255; }

  read(register) {
    if (register === FIFO_DATA) return (this.#lastByte = this.#fifo.shift() ?? this.#lastByte);
    const value = this.#registers[register];
    if (register === INT_STATUS) this.#registers[register] = 0;
    return value;
  }

  write(register, value) {
    if (register === PWR_MGMT_1 && value & RESET) return this.#reset();
    if (register === USER_CTRL && value & FIFO_RESET) {
      if (!((value | this.#registers[USER_CTRL]) & FIFO_ON)) this.#fifo = [];
      value &= ~FIFO_RESET;
    }
    this.#registers[register] = value;
  }

  #reset() {
    this.#fifo = [];
    this.#registers.fill(0);
    this.#registers[PWR_MGMT_1] = SLEEP;
    this.#registers[WHO_AM_I] = 0x68;
  }

  #sample() {
    const r = this.#registers, at = (this.#next * 6) % this.#rows.length;
    const [ax, ay, az, ...gyro] = this.#rows.subarray(at, at + 6);
    [ax, ay, az, TEMPERATURE_COUNTS, ...gyro].forEach((word, i) => this.#view.setInt16(DATA + 2 * i, word));
    if (!(r[USER_CTRL] & FIFO_ON && r[FIFO_EN])) return;
    this.#checkSettings();
    FIFO_EN_BITS.forEach((bit, i) => r[FIFO_EN] & bit && this.#fifo.push(r[DATA + 2 * i], r[DATA + 2 * i + 1]));
    if (this.#fifo.length > FIFO_BYTES) {
      this.#fifo.splice(0, this.#fifo.length - FIFO_BYTES);
      r[INT_STATUS] |= OVERFLOW;
    }
  }

  // The rows are right for one setting only. Replaying them under another would hide a driver's mistake.
  #checkSettings() {
    const r = this.#registers;
    const set = {
      imu_rate_hz: ([0, 7].includes(r[CONFIG] & 7) ? 8000 : 1000) / (1 + r[SMPLRT_DIV]),
      accel_g: 2 << ((r[ACCEL_CONFIG] >> 3) & 3),
      gyro_dps: 250 << ((r[GYRO_CONFIG] >> 3) & 3),
    };
    for (const [name, value] of Object.entries(set)) {
      if (value !== this.#feed[name]) throw new Error(`the IMU has ${name} ${value}, the feed ${this.#feed[name]}`);
    }
  }
}
