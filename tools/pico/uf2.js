// Reads a UF2 file into the bytes of a Pico's flash.
import { readFileSync } from 'node:fs';

const BLOCK_BYTES = 512;
const MAGIC = 0x0a324655;
const RP2040_FAMILY = 0xe48bff56;
const FLASH_BYTES = 2 * 1024 * 1024;
export const FLASH_BASE = 0x10000000;

export function readUf2(path) {
  const file = readFileSync(path);
  if (!file.length || file.length % BLOCK_BYTES) throw new Error(`${path} is not a UF2 file`);
  const flash = new Uint8Array(FLASH_BYTES).fill(0xff);
  for (let at = 0; at < file.length; at += BLOCK_BYTES) {
    const word = (index) => file.readUInt32LE(at + 4 * index);
    if (word(0) !== MAGIC) throw new Error(`${path} is not a UF2 file`);
    if (word(7) !== RP2040_FAMILY) throw new Error(`${path} is not an RP2040 image`);
    flash.set(file.subarray(at + 32, at + 32 + word(4)), word(3) - FLASH_BASE);
  }
  return flash;
}
