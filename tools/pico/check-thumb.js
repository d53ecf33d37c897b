// Holds the fast path equal to rp2040js on every opcode it accepts: registers, flags, RAM and cycles.
import assert from 'node:assert/strict';
import { RP2040 } from 'rp2040js';
import { createFastPath } from './thumb.js';

const CODE = 0x20000800, RAM_USED = 4096;
const EDGES = [0, 1, 31, 32, 33, 4, 8, 0x7fffffff, 0x80000000, 0xffffffff];
const BLX_LR = 0x47f0; // rp2040js overwrites LR before reading it
let seed = 1;
const random = () => (seed ^= seed << 13, seed ^= seed >>> 17, seed ^= seed << 5) >>> 0;
const pointer = () => 0x20000100 + (random() & 0x3fc);
const operand = () => [random, pointer, () => EDGES[random() % EDGES.length]][random() % 3]();
const state = ({ core }, cycles) => [...core.registers, core.APSR, cycles].join();

const fast = new RP2040(), stock = new RP2040();
const run = createFastPath(fast);
for (let i = 0; i < RAM_USED; i++) fast.sram[i] = stock.sram[i] = random();
stock.logger = { info() {} };
let compared = 0;
for (let trial = 0; trial < 12 << 16; trial++) {
  const op = trial & 0xffff, word = op | (random() << 16), flags = random();
  const registers = Array.from({ length: 13 }, operand).concat(pointer(), operand(), CODE + (random() & 2));
  for (const mcu of [fast, stock]) {
    mcu.core.registers.set(registers);
    mcu.core.APSR = flags;
    mcu.sramView.setInt32(mcu.core.PC & 0xffff, word, true);
  }
  const cycles = run(1);
  if (!cycles || op === BLX_LR) continue;
  const name = `opcode ${op.toString(16)}`;
  assert.equal(state(fast, cycles), state(stock, stock.core.executeInstruction()), name);
  assert.ok(!Buffer.compare(fast.sram.subarray(0, RAM_USED), stock.sram.subarray(0, RAM_USED)), name);
  compared++;
}
assert.ok(compared > 400000);
console.log(`${compared} instructions agree`);
