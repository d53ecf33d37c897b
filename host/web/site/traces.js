// A live plot of the last few seconds of some signals. The page loads lib/uplot.js and lib/uplot.css first.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

export class Traces {
  #plot;
  #columns; // the times, then each signal
  #seconds;
  #isDue = false;

  /**
   * Draws into `element`, and follows its width. `colours` name variables of site.css, one for each signal.
   * The vertical axis spans at least `leastSpan`, so that the noise of a still sensor looks small.
   */
  constructor(element, { names, colours = ["--x", "--y", "--z"], seconds = 8, height = 140, leastSpan = 1 }) {
    element.classList.add("traces");
    this.#seconds = seconds;
    this.#columns = [[], ...names.map(() => [])];
    const line = { stroke: () => colour("--line"), width: 1 };
    const axis = { stroke: () => colour("--quiet"), grid: line, ticks: { show: false } };
    const signal = (label, i) => ({
      label,
      stroke: () => colour(colours[i % colours.length]),
      width: 1.5,
      points: { show: false },
    });
    const vertical = (_, least, most) => {
      const half = 0.55 * Math.max(most - least, leastSpan);
      return [(least + most) / 2 - half, (least + most) / 2 + half];
    };
    const options = {
      width: element.clientWidth,
      height,
      cursor: { show: false },
      legend: { show: false },
      scales: { x: { time: false, range: () => this.#span() }, y: { range: vertical } },
      axes: [
        { ...axis, size: 24, values: (_, ticks) => ticks.map((tick) => `${tick} s`) },
        { ...axis, size: 44, space: 24 },
      ],
      series: [{}, ...names.map(signal)],
    };
    this.#plot = new uPlot(options, this.#columns, element);
    const resize = () => this.#plot.setSize({ width: element.clientWidth, height });
    new ResizeObserver(() => requestAnimationFrame(resize)).observe(element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#drawSoon());
  }

  /** Add a sample, later than the last. A value of null leaves a gap. */
  add(timeS, values) {
    [timeS, ...values].forEach((value, i) => this.#columns[i].push(value));
    // A hidden page draws nothing, so old samples are dropped here: a second's worth at a time.
    const times = this.#columns[0];
    if (times[0] < timeS - this.#seconds - 1) {
      const old = times.findIndex((time) => time >= timeS - this.#seconds);
      this.#columns.forEach((column) => column.splice(0, old));
    }
    this.#drawSoon();
  }

  clear() {
    this.#columns = this.#columns.map(() => []);
    this.#drawSoon();
  }

  #span() {
    const end = Math.max(this.#columns[0].at(-1) ?? 0, this.#seconds);
    return [end - this.#seconds, end];
  }

  #drawSoon() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#plot.setData(this.#columns.map((column) => column.slice()));
    });
  }
}
