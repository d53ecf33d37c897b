// Runs a Pico only when told to, so that nothing on the host's side changes what it does.
// Each line of input is the longest that a step may last, in ms, and bytes for its USB serial, in hex.
// Each is answered, after the step, by a line of JSON. A step ends sooner if the board writes.
import { createInterface } from 'node:readline';
import { picoFromArguments } from './arguments.js';

const SLICE_NANOS = 1e6;

async function serve() {
  const { pico } = picoFromArguments();
  let serial, notes;
  pico.portOpen = true;
  pico.onSerial = (bytes) => { serial += bytes.toString('hex'); };
  pico.onNote = (value) => notes.push([pico.cycles, value]);
  for await (const line of createInterface({ input: process.stdin })) {
    [serial, notes] = ['', []];
    const [slices, hex] = line.split(' ');
    pico.write(Buffer.from(hex, 'hex'));
    for (let slice = 0; slice < Number(slices) && !serial; slice++) pico.run(SLICE_NANOS);
    const { cycles: total, busyCycles: busy, busCycles: bus, flashCycles: flash } = pico;
    console.log(JSON.stringify({ serial, notes, total, busy, bus, flash }));
  }
}

serve().catch((error) => {
  console.error(`emulated Pico: ${error.message}`);
  process.exit(1);
});
