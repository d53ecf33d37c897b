// Keeps a board's newest previews or windows, and joins them into the columns that uPlot draws.
// s2s_host/_web/samples.py describes their blocks.

const GAP_S = 0.1; // blocks that follow on are much closer than this

function decode(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Float32Array(bytes.buffer);
}

function decodeBlock({ start_s, step_s, channels }) {
  const lines = Object.fromEntries(Object.entries(channels).map(([name, own]) => [name, own.map(decode)]));
  const points = Object.values(lines)[0][0].length;
  return { start: start_s, step: step_s, end: start_s + points * step_s, points, lines };
}

export class Track {
  #most;
  items = []; // oldest first. It is replaced and never changed, so whoever holds it has a still picture

  constructor(most) {
    this.#most = most;
  }

  add({ stream, sequence, blocks }) {
    const item = { stream, sequence, imu: decodeBlock(blocks.imu), emg: blocks.emg && decodeBlock(blocks.emg) };
    // A restart begins a new clock. And nobody signed a preview's time, so a wrong one must not linger.
    const earlier = this.items.filter((one) => one.stream === stream && one.imu.end < item.imu.end);
    this.items = [...earlier, item].slice(-this.#most);
  }
}

/** The times, then each channel's upper line, then each one's lower line, which only previews have. */
export function columns(items, sensor, channels) {
  const times = [];
  const upper = channels.map(() => []);
  const lower = channels.map(() => []);
  const push = (time, linesOf, point) => {
    times.push(time);
    channels.forEach((name, i) => {
      const values = linesOf(name).map((line) => (Number.isNaN(line[point]) ? null : line[point]));
      upper[i].push(values.at(-1) ?? null);
      lower[i].push(values.length > 1 ? values[0] : null);
    });
  };
  for (const block of items.map((item) => item[sensor]).filter(Boolean)) {
    const last = times.at(-1) ?? -Infinity;
    if (times.length && block.start > last + GAP_S) push((last + block.start) / 2, () => []);
    // A slice of a preview is drawn at its end, and a sample at its own time.
    const first = block.start + (block.lines[channels[0]].length > 1 ? block.step : 0);
    for (let point = 0; point < block.points; point++) {
      const time = first + point * block.step;
      if (time > last) push(time, (name) => block.lines[name], point); // previews overlap
    }
  }
  return [times, ...upper, ...lower];
}
