// A fast path for Thumb instructions that touch only registers and plain memory.
// It stops before anything else, which rp2040js then runs. Cycle costs are those of rp2040js.
const RAM_BASE = 0x20000000;
const RAM_BYTES = 264 * 1024;
const FLASH_BASE = 0x10000000;
const FLASH_BYTES = 16 * 1024 * 1024;
const ROM_BYTES = 16 * 1024;
const SP = 13, LR = 14, PC = 15;
// Transfers, numbered as in the register-offset encoding.
const STR = 0, STRH = 1, STRB = 2, LDRSB = 3, LDR = 4, LDRH = 5, LDRB = 6, LDRSH = 7;
const SEV = 0xbf40;

/**
 * Returns run(budget): executes until `budget` cycles are used or it must stop; gives cycles used.
 * The waits for flash, by `stallAt(address)`, count against the budget, and are given apart in `run.stalled`.
 */
export function createFastPath(mcu, stallAt = () => 0) {
  const { core, sram: ram8, flash: flash8, flash16 } = mcu;
  const r = new Int32Array(core.registers.buffer);
  const ram16 = new Uint16Array(ram8.buffer), ram32 = new Int32Array(ram8.buffer);
  const flash32 = new Int32Array(flash8.buffer), rom16 = new Uint16Array(mcu.bootrom.buffer);

  let stalled = 0;

  /** The halfword at an address, or -1 where code cannot live. */
  function fetch(address) {
    if ((address - FLASH_BASE) >>> 0 < FLASH_BYTES) {
      stalled += stallAt(address);
      return flash16[(address - FLASH_BASE) >> 1];
    }
    if ((address - RAM_BASE) >>> 0 < RAM_BYTES) return ram16[(address - RAM_BASE) >> 1];
    return address >>> 0 < ROM_BYTES ? rom16[address >> 1] : -1;
  }

  /** One load or store. False, with nothing done, for a peripheral or a misaligned address. */
  function transfer(kind, address, rt) {
    let at = (address - RAM_BASE) | 0, m8 = ram8, m16 = ram16, m32 = ram32;
    if (at >>> 0 >= RAM_BYTES) {
      at = (address - FLASH_BASE) | 0;
      if (kind < LDRSB || at >>> 0 >= FLASH_BYTES) return false;
      m8 = flash8; m16 = flash16; m32 = flash32;
      stalled += stallAt(address);
    }
    switch (kind) {
      case STR: if (at & 3) return false; m32[at >> 2] = r[rt]; break;
      case STRH: if (at & 1) return false; m16[at >> 1] = r[rt]; break;
      case STRB: m8[at] = r[rt]; break;
      case LDRSB: r[rt] = (m8[at] << 24) >> 24; break;
      case LDR: if (at & 3) return false; r[rt] = m32[at >> 2]; break;
      case LDRH: if (at & 1) return false; r[rt] = m16[at >> 1]; break;
      case LDRB: r[rt] = m8[at]; break;
      case LDRSH: if (at & 1) return false; r[rt] = (m16[at >> 1] << 16) >> 16; break;
    }
    return true;
  }

  /** Whether nine words on either side of an address are aligned RAM. */
  const roomy = (address) => !(address & 3) && (address - RAM_BASE - 36) >>> 0 <= RAM_BYTES - 72;

  // One long function, so that the flags and the program counter stay in local variables.
  return function run(budget) {
    let pc = r[PC] & ~1, cycles = 0;
    let n = core.N, z = core.Z, c = core.C, v = core.V;
    stalled = 0;
    stop: while (cycles + stalled < budget) {
      const op = fetch(pc);
      const rd = op & 7, rm = (op >> 3) & 7, rh = (op >> 8) & 7, imm5 = (op >> 6) & 31;
      // A case leaves by one of four labels, to share the work that follows that label's block.
      let a = 0, b = 0, carry = 0, result = 0, dest = rd, kind = 0, next = (pc + 2) | 0;
      done: {
        memory: {
          flags: {
            add: {
              switch (op >> 11) {
                case 0: a = r[rm]; result = a << imm5; if (imm5) c = a << (imm5 - 1) < 0; break flags;
                case 1: a = r[rm] >>> ((imm5 - 1) & 31); c = (a & 1) !== 0; result = (a >>> 1) | 0; break flags;
                case 2: a = r[rm] >> ((imm5 - 1) & 31); c = (a & 1) !== 0; result = a >> 1; break flags;
                case 3: // ADDS, SUBS
                  a = r[rm]; b = op & 0x400 ? imm5 & 7 : r[imm5 & 7];
                  if (op & 0x200) { b = ~b; carry = 1; }
                  break add;
                case 4: dest = rh; result = op & 255; break flags; // MOVS
                case 5: dest = -1; a = r[rh]; b = ~(op & 255); carry = 1; break add; // CMP
                case 6: dest = rh; a = r[rh]; b = op & 255; break add;
                case 7: dest = rh; a = r[rh]; b = ~(op & 255); carry = 1; break add;
                case 8:
                  if (op & 0x400) { // high registers
                    dest = rd | ((op >> 4) & 8); b = (op >> 3) & 15;
                    if (b === PC) break stop;
                    b = r[b];
                    if (rh === 7) { // BX, BLX; a negative target is a return from an exception
                      if (b < 0 || rd) break stop;
                      if (op & 0x80) r[LR] = next | 1;
                      next = b & ~1; cycles++; break done;
                    }
                    if (dest === PC || dest === SP) break stop;
                    if (rh === 5) { a = r[dest]; b = ~b; carry = 1; dest = -1; break add; }
                    r[dest] = rh === 4 ? r[dest] + b : b;
                    break done;
                  }
                  a = r[rd]; b = r[rm];
                  switch (imm5) {
                    case 0: result = a & b; break flags;
                    case 1: result = a ^ b; break flags;
                    case 2: case 3: case 4: // shifts by a register
                      b &= 255;
                      if (b > 31) break stop;
                      if (b) c = imm5 === 2 ? a << (b - 1) < 0 : ((a >> (b - 1)) & 1) !== 0;
                      result = imm5 === 2 ? a << b : imm5 === 3 ? (a >>> b) | 0 : a >> b;
                      break flags;
                    case 5: carry = c ? 1 : 0; break add; // ADCS
                    case 6: b = ~b; carry = c ? 1 : 0; break add; // SBCS
                    case 7: result = (a >>> b) | (a << -b); if (b & 255) c = result < 0; break flags;
                    case 8: result = a & b; dest = -1; break flags; // TST
                    case 9: a = 0; b = ~b; carry = 1; break add; // NEGS
                    case 10: b = ~b; carry = 1; dest = -1; break add; // CMP
                    case 11: dest = -1; break add; // CMN
                    case 12: result = a | b; break flags;
                    case 13: result = Math.imul(a, b); break flags;
                    case 14: result = a & ~b; break flags;
                    default: result = ~b; break flags;
                  }
                case 9: kind = LDR; dest = rh; a = ((pc + 4) & ~3) + (op & 255) * 4; break memory;
                case 10: case 11: kind = (op >> 9) & 7; a = (r[rm] + r[imm5 & 7]) | 0; break memory;
                case 12: case 13: kind = op & 0x800 ? LDR : STR; a = (r[rm] + imm5 * 4) | 0; break memory;
                case 14: case 15: kind = op & 0x800 ? LDRB : STRB; a = (r[rm] + imm5) | 0; break memory;
                case 16: case 17: kind = op & 0x800 ? LDRH : STRH; a = (r[rm] + imm5 * 2) | 0; break memory;
                case 18: case 19:
                  kind = op & 0x800 ? LDR : STR; dest = rh; a = (r[SP] + (op & 255) * 4) | 0; break memory;
                case 20: r[rh] = ((pc + 4) & ~3) + (op & 255) * 4; break done; // ADR
                case 21: r[rh] = r[SP] + (op & 255) * 4; break done;
                case 22:
                  if (rh === 0) r[SP] += (op & 127) * (op & 128 ? -4 : 4);
                  else if (rh === 2) { // SXTH, SXTB, UXTH, UXTB
                    b = op & 64 ? 24 : 16;
                    r[rd] = op & 128 ? (r[rm] << b) >>> b : (r[rm] << b) >> b;
                  } else if (rh >> 1 === 2 && roomy(r[SP])) { // PUSH
                    a = (r[SP] - RAM_BASE) >> 2;
                    if (op & 256) ram32[--a] = r[LR];
                    for (b = 7; b >= 0; b--) if (op & (1 << b)) { ram32[--a] = r[b]; cycles++; }
                    r[SP] = RAM_BASE + a * 4;
                  } else break stop;
                  break done;
                case 23:
                  // rp2040js ignores SEV, but it must also wake this core's next WFE.
                  if (op === SEV) { core.eventRegistered = true; break done; }
                  if (rh >> 1 !== 2 || !roomy(r[SP])) break stop;
                  a = (r[SP] - RAM_BASE) >> 2; // POP
                  if (op & 256) {
                    for (b = 0; b < 8; b++) result += (op >> b) & 1;
                    if (ram32[a + result] < 0) break stop;
                  }
                  for (b = 0; b < 8; b++) if (op & (1 << b)) { r[b] = ram32[a++]; cycles++; }
                  if (op & 256) { next = ram32[a++] & ~1; cycles += 2; }
                  r[SP] = RAM_BASE + a * 4;
                  break done;
                case 24: case 25: // STMIA, LDMIA
                  if (!roomy(r[rh])) break stop;
                  a = (r[rh] - RAM_BASE) >> 2;
                  for (b = 0; b < 8; b++) {
                    if (!(op & (1 << b))) continue;
                    if (op & 0x800) r[b] = ram32[a++]; else ram32[a++] = r[b];
                    cycles++;
                  }
                  if (!(op & (1 << rh))) r[rh] = RAM_BASE + a * 4;
                  break done;
                case 26: case 27: { // conditional branch
                  let holds = false;
                  switch ((op >> 9) & 7) {
                    case 0: holds = z; break;
                    case 1: holds = c; break;
                    case 2: holds = n; break;
                    case 3: holds = v; break;
                    case 4: holds = c && !z; break;
                    case 5: holds = n === v; break;
                    case 6: holds = n === v && !z; break;
                    default: break stop;
                  }
                  if (op & 256 ? !holds : holds) { next = (pc + 4 + ((op << 24) >> 23)) | 0; cycles++; }
                  break done;
                }
                case 28: next = (pc + 4 + ((op << 21) >> 20)) | 0; cycles++; break done;
                case 30: // BL, within 4 MB
                  b = fetch(next);
                  if (b >> 11 !== 31) break stop;
                  r[LR] = (pc + 4) | 1;
                  next = (pc + 4 + ((op << 21) >> 9) + (b & 0x7ff) * 2) | 0; cycles += 2;
                  break done;
                default: break stop;
              }
            } // add:
            result = (a + b + carry) | 0;
            c = ((a & b) | ((a | b) & ~result)) < 0;
            v = ((a ^ result) & (b ^ result)) < 0;
          } // flags:
          n = result < 0; z = result === 0;
          if (dest >= 0) r[dest] = result;
          break done;
        } // memory:
        if (!transfer(kind, a, dest)) break stop;
        cycles++;
      } // done:
      pc = next; cycles++;
    }
    r[PC] = pc; core.N = n; core.Z = z; core.C = c; core.V = v;
    run.stalled = stalled;
    return cycles;
  };
}
