// Runs a Pico with its USB serial on standard input and output, until the input closes.
// Each line of input is `open` or `close`, for the host's end of the port, or bytes in hex.
import { createInterface } from 'node:readline';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { picoFromArguments } from './arguments.js';

const SLICE_NANOS = 1e6;

async function serve() {
  const { pico, values } = picoFromArguments('max-speed');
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
