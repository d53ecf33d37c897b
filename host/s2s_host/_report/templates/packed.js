// Unpacks what the page carries in compressed form: the charts of a large report, and samples.

/** The bytes of text that is deflated and then in base 64. */
async function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let n = 0; n < bytes.length; n++) bytes[n] = binary.charCodeAt(n);
  const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(reader).arrayBuffer());
}

/** Fills in a recording's charts and laws. Their HTML was escaped when the report was made, as the rest was. */
async function unpackEvidence(article) {
  const place = article.querySelector("[data-packed]");
  if (!place) return;
  const { textContent } = document.getElementById(`packed:${place.dataset.packed}`);
  delete place.dataset.packed;
  try {
    place.innerHTML = JSON.parse(new TextDecoder().decode(await unpack(textContent)))[article.id];
  } catch (error) {
    place.textContent = `This browser could not unpack the charts: ${error.message}`;
  }
}

/** One sensor's times and then its channels, in one piece. `_pack` in samples.py describes the layout. */
async function unpackPiece(text, channels, startS) {
  const shuffled = await unpack(text);
  const count = shuffled.length / 4;
  const bytes = new Uint8Array(shuffled.length);
  for (let byte = 0; byte < 4; byte++) {
    for (let n = 0; n < count; n++) bytes[4 * n + byte] = shuffled[byte * count + n];
  }
  const values = new Float32Array(bytes.buffer);
  const length = count / (1 + channels);
  const row = (n) => values.subarray(n * length, (n + 1) * length);
  let us = 0;
  const times = Array.from(row(0), (step) => startS + (us += step) / 1e6);
  return [times, ...Array.from({ length: channels }, (_, n) => row(n + 1))];
}

/** The times and channels of sensor `number` about a span, as uPlot takes them: null breaks the line. */
async function samplesBetween({ sensors, pieces }, number, fromS, toS) {
  const channels = sensors[number].names.length;
  const wanted = pieces.filter(([start, stop, ...texts]) => stop > fromS && start < toS && texts[number]);
  const parts = await Promise.all(wanted.map(([start, , ...texts]) => unpackPiece(texts[number], channels, start)));
  const times = parts.flatMap(([own]) => own);
  const steps = Float64Array.from(times.slice(1, 2000), (time, n) => time - times[n]).sort();
  const gapS = 4 * (steps[Math.floor(steps.length * 0.99)] || Infinity); // not the median: stamps may come in bursts
  const table = Array.from({ length: 1 + channels }, () => []);
  for (const [own, ...values] of parts) {
    own.forEach((time, row) => {
      const before = table[0].at(-1);
      if (time - before > gapS) table.forEach((column, n) => column.push(n ? null : (before + time) / 2));
      table[0].push(time);
      values.forEach((channel, n) => table[n + 1].push(Number.isNaN(channel[row]) ? null : channel[row]));
    });
  }
  return table;
}
