// Cycle counters for scripts to read, at an address where a real RP2040 has nothing.
const PAGE = 0x4007c;
const SMALL_INT = 2 ** 30; // MicroPython would allocate for anything larger

export function installCounters(mcu, pico) {
  mcu.peripherals[PAGE] = {
    readUint32: (offset) => (offset ? pico.cycles : pico.busyCycles) % SMALL_INT,
    writeUint32Atomic: (offset, value) => pico.onNote(value),
  };
}
