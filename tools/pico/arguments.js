// Builds a Pico from the command line that bridge.py gives.
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { Pico } from './pico.js';
import { createSensors } from './sensors.js';
import { readUf2 } from './uf2.js';

/** `more` names further options, which come back in `values`. */
export function picoFromArguments(...more) {
  const names = ['uf2', 'rom', 'disk', 'feed', 'bus-hz', ...more];
  const { values } = parseArgs({ options: Object.fromEntries(names.map((name) => [name, { type: 'string' }])) });
  const flash = readUf2(values.uf2);
  if (values.disk) {
    const disk = readFileSync(values.disk);
    flash.set(disk, flash.length - disk.length);
  }
  const wire = values.feed && createSensors(values.feed, Number(values['bus-hz'] ?? Infinity));
  return { pico: new Pico(flash, readFileSync(values.rom), wire), values };
}
