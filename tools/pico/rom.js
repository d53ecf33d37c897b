// Loads the boot ROM and stands in for its flash calls: rp2040js has no flash chip to send them to.
const FUNCTION_TABLE_POINTER = 0x14;
const BKPT = 0xbe00;
const BX_LR = 0x4770;

// Keyed by the ROM's two-letter function codes; the arguments are r0 to r2.
const FLASH_CALLS = {
  RE: (mcu, [offset, count]) => mcu.flash.fill(0xff, offset, offset + count),
  RP: (mcu, [offset, source, count]) => {
    // Programming can only clear bits.
    for (let i = 0; i < count; i++) mcu.flash[offset + i] &= mcu.readUint8(source + i);
  },
  // Connecting the chip, leaving and entering XIP and flushing the cache have nothing to act on.
  IF: () => {},
  EX: () => {},
  CX: () => {},
  FC: () => {},
};

/** Call before filling the flash, which rp2040js erases when it is given a ROM. */
export function installRom(mcu, romBytes) {
  mcu.loadBootrom(new Uint32Array(Uint8Array.from(romBytes).buffer));
  const rom = new Uint16Array(mcu.bootrom.buffer);
  const hooks = new Map();
  for (let entry = rom[FUNCTION_TABLE_POINTER / 2] / 2; rom[entry]; entry += 2) {
    const hook = FLASH_CALLS[String.fromCharCode(rom[entry] & 0xff, rom[entry] >> 8)];
    if (!hook) continue;
    // A breakpoint spares the run loop an address check on every instruction.
    const address = rom[entry + 1] & ~1;
    rom.set([BKPT, BX_LR], address / 2);
    hooks.set(address, hook);
  }
  mcu.onBreak = () => {
    const address = mcu.core.PC - 2;
    if (!hooks.has(address)) throw new Error(`the firmware trapped at 0x${address.toString(16)}`);
    hooks.get(address)(mcu, mcu.core.registers);
  };
}
