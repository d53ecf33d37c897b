// Runs a Pico with its USB serial on standard input and output, until the input closes.
// Each line of input is `open` or `close`, for the host's end of the port, or bytes in hex.
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { Pico } from './pico.js';
import { readUf2 } from './uf2.js';

const SLICE_NANOS = 1e6;

async function serve() {
  const text = { type: 'string' };
  const options = { uf2: text, rom: text, disk: text, feed: text, 'max-speed': text };
  const { values } = parseArgs({ options });
  const flash = readUf2(values.uf2);
  if (values.disk) {
    const disk = readFileSync(values.disk);
    flash.set(disk, flash.length - disk.length);
  }
  const wire = values.feed && (await import('./sensors.js')).createSensors(values.feed);
  const pico = new Pico(flash, readFileSync(values.rom), wire);
  // Left to race through idle time, the board's watchdog would expire while the host thinks.
  const sliceMs = SLICE_NANOS / 1e6 / Number(values['max-speed'] ?? 1);
  let open = true;
  pico.onSerial = (bytes) => process.stdout.write(bytes);
  const obey = (line) => {
    if (line === 'open' || line === 'close') pico.portOpen = line === 'open';
    else pico.write(Buffer.from(line, 'hex'));
  };
  createInterface({ input: process.stdin }).on('line', obey).on('close', () => { open = false; });
  for (let dueMs = performance.now(); open; ) {
    pico.run(SLICE_NANOS);
    const nowMs = performance.now();
    dueMs = Math.max(dueMs + sliceMs, nowMs - 10);
    await (dueMs > nowMs + 1 ? setTimeout(dueMs - nowMs) : setImmediate());
  }
}

serve().catch((error) => {
  console.error(`emulated Pico: ${error.message}`);
  process.exit(1);
});
