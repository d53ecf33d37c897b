// The RP2040 runs code straight from its flash chip, through a cache (datasheet, section 2.6.3).
const LINE_SHIFT = 3; // lines of 8 bytes
const SETS = 1024; // of two lines each: 16 kB
const MISS_CYCLES = 56; // to fetch a line over quad SPI at half the system clock

/** Returns stall(address): the cycles that reading there costs. The less recently used line of a set goes. */
export function createFlashCache() {
  const newer = new Int32Array(SETS).fill(-1), older = new Int32Array(SETS).fill(-1);
  return (address) => {
    const line = address >> LINE_SHIFT, set = line & (SETS - 1);
    if (newer[set] === line) return 0;
    const hit = older[set] === line;
    older[set] = newer[set];
    newer[set] = line;
    return hit ? 0 : MISS_CYCLES;
  };
}
