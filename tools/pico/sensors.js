// Wires an MPU-6050 to I2C 0 and EMG to the ADC. Both replay a feed from feed.py, in a loop, from power-up.
// If the folder also holds ads.json and ads.bin, an ADS1298 or ADS1299 replays those.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ads129x } from './ads129x.js';
import { wireI2c } from './i2c.js';
import { Mpu6050 } from './mpu6050.js';

const ADDRESS = 0x68, SDA = 4, SCL = 5;

function wireImu(mcu, chip, busHz) {
  for (const pin of [SDA, SCL]) mcu.gpio[pin].setInputValue(true); // the pull-ups
  let register = 0, addressed = false;
  wireI2c(mcu, {
    connect(address) {
      addressed = false;
      chip.catchUp();
      return address === ADDRESS;
    },
    write(byte) {
      if (addressed) chip.write(register, byte);
      register = addressed ? chip.after(register) : byte;
      addressed = true;
      return true;
    },
    read() {
      const byte = chip.read(register);
      register = chip.after(register);
      return byte;
    },
  }, busHz);
}

function wireEmg({ adc }, rows, feed, now) {
  const convert = adc.onADCRead;
  adc.onADCRead = (channel) => {
    const row = Math.round((now() * feed.emg_rate_hz) / 1e9);
    if (channel < feed.emg_channels) {
      adc.channelValues[channel] = rows[(row * feed.emg_channels + channel) % rows.length];
    }
    convert(channel);
  };
}

/**
 * Returns a Pico's `wire`. The sensors keep their power, settings and place in the feed through a reset.
 * Transfers take no time unless `busHz` is given.
 */
export function createSensors(folder, busHz = Infinity) {
  const feed = JSON.parse(readFileSync(join(folder, 'feed.json')));
  const counts = (name) => new Int16Array(Uint8Array.from(readFileSync(join(folder, name))).buffer);
  let clock, resetNanos;
  const now = () => resetNanos + clock.nanos;
  const chip = new Mpu6050(counts('imu.bin'), feed, now), emg = counts('emg.bin');
  const read = (name) => Uint8Array.from(readFileSync(join(folder, name))).buffer;
  const ads = existsSync(join(folder, 'ads.json'))
    && new Ads129x(new Int32Array(read('ads.bin')), JSON.parse(Buffer.from(read('ads.json'))), now);
  return (mcu, pico) => {
    ({ clock } = mcu);
    resetNanos = pico.nanos;
    wireImu(mcu, chip, busHz);
    wireEmg(mcu, emg, feed, now);
    if (ads) ads.wire(mcu);
  };
}
