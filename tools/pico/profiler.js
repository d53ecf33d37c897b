// Counts the cycles spent in each Python function that a script names. See board/profiler.py.
// It needs no symbols: MicroPython calls a function of any kind by BLX, with the function object in r0.
const PAGE = 0x40080; // a real RP2040 has nothing here
const FIELDS = ['calls', 'own', 'whole']; // a word each
const SMALL_INT = 2 ** 30;
const SP = 13, LR = 14, PC = 15;

export class Profiler {
  #counts = new Map(); // by the function's address
  #selected;
  #open = []; // the calls in progress, innermost last
  #cycles = 0;

  /** A write of a function's address starts to watch it, and selects its counts for reading. */
  constructor(mcu) {
    mcu.peripherals[PAGE] = {
      readUint32: (offset) => this.#selected[FIELDS[offset / 4]] % SMALL_INT,
      writeUint32Atomic: (offset, address) => {
        if (!this.#counts.has(address)) this.#counts.set(address, { calls: 0, own: 0, whole: 0 });
        this.#selected = this.#counts.get(address);
      },
    };
  }

  /** While this holds, `count` must hear of every instruction. */
  get watching() { return this.#selected !== undefined; }

  /** The instruction at `address` has just run. */
  count(address, cycles, registers) {
    this.#cycles += cycles;
    const open = this.#open;
    if (open.length) open[open.length - 1].counts.own += cycles;
    // A call ends where it returns to, or when an exception unwinds the stack past it.
    while (open.length) {
      const { counts, back, stack, start } = open[open.length - 1];
      if (registers[PC] !== back ? registers[SP] <= stack : registers[SP] < stack) break;
      counts.whole += this.#cycles - start;
      open.pop();
    }
    const back = address + 2; // BLX is the only call that is two bytes long
    const counts = registers[LR] === back + 1 && registers[PC] !== back && this.#counts.get(registers[0]);
    // Viper code is reached by a second such call, which is not counted again.
    if (counts && counts !== open.at(-1)?.counts) {
      counts.calls++;
      open.push({ counts, back, stack: registers[SP], start: this.#cycles });
    }
  }
}
