// One plot, of an EMG channel or of a sensor's three axes, with the status of each channel above it.

import { fromTemplate, setText } from "./dom.js";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const HEIGHT = 104;

export class Strip {
  #plot;
  #rows = new Map(); // by channel
  #times = [0, 1];
  #values = [0, 1];

  /** `zoom` is called with the times that the mouse has been dragged over. */
  constructor(parent, description, zoom) {
    const { sensor, title, unit, channels } = (this.description = description);
    const figure = (this.figure = parent.appendChild(fromTemplate("strip")));
    const colours = sensor === "emg" ? ["--emg"] : ["--x", "--y", "--z"];
    const box = figure.querySelector(".traces");
    setText(figure.querySelector("strong"), title);
    setText(figure.querySelector(".unit"), unit);
    box.ariaLabel = `${title} in ${unit}, against the board's time`;
    channels.forEach((name, i) => {
      const row = figure.querySelector(".channels").appendChild(fromTemplate("channel"));
      row.dataset.name = row.querySelector("b").textContent = name;
      row.querySelector("b").style.color = `var(${colours[i]})`;
      row.querySelector("meter").ariaLabel = `Level of ${name}`;
      this.#rows.set(name, row);
    });

    const lines = colours.map((name) => ({ stroke: () => colour(name), width: 1, points: { show: false } }));
    const axis = {
      stroke: () => colour("--quiet"),
      grid: { stroke: () => colour("--line"), width: 1 },
      ticks: { show: false },
      font: "11px system-ui, sans-serif",
    };
    const labels = (unit) => (_, ticks) => ticks.map((tick) => `${+tick.toFixed(4)}${unit}`);
    const selected = ({ select, posToVal }) => {
      if (select.width) zoom(posToVal(select.left, "x"), posToVal(select.left + select.width, "x"));
      this.#plot.setSelect({ width: 0, height: 0 }, false);
    };
    const options = {
      width: box.clientWidth,
      height: HEIGHT,
      padding: [7, 16, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 5 } },
      scales: { x: { time: false, range: () => this.#times }, y: { range: () => this.#values } },
      axes: [
        { ...axis, size: 20, space: (_, __, from, to) => (to - from < 1 ? 80 : 50), values: labels(" s") },
        { ...axis, size: 46, space: 14, values: labels("") },
      ],
      series: [{}, ...lines, ...lines],
      bands: colours.map((name, i) => ({
        series: [1 + i, 1 + i + colours.length],
        fill: () => `${colour(name)}66`,
      })),
      hooks: { setSelect: [selected], setCursor: [(plot) => this.#showReading(plot)] },
    };
    this.#plot = new uPlot(options, [[], ...lines.flatMap(() => [[], []])], box);
    const resize = () => this.#plot.setSize({ width: box.clientWidth, height: HEIGHT });
    this.observer = new ResizeObserver(() => requestAnimationFrame(resize));
    this.observer.observe(box);
  }

  remove() {
    this.observer.disconnect();
    this.#plot.destroy();
    this.figure.remove();
  }

  /** `levels` is what the latest preview says of each channel, and `signed` what the last window does. */
  showStatus(levels, signed) {
    for (const [name, row] of this.#rows) {
      const show = (kind, status, good) => {
        const target = row.querySelector(`.${kind}`);
        const isBrief = status === good && this.#rows.size > 1; // three axes share a line
        setText(target, status ? `${isBrief ? "" : `${kind}: `}${status}` : "");
        target.classList.toggle("bad", Boolean(status) && status !== good);
      };
      show("preview", levels[name]?.status, "live");
      show("signed", signed[name], "sound");
      row.querySelector("meter").value = levels[name]?.share ?? 0;
      row.querySelector("meter").hidden = !levels[name];
    }
  }

  /** Draws `data` between two times. The vertical axis has this middle, and spans at least `span`. */
  draw(data, times, middle, span) {
    const half = 0.55 * Math.max(span, this.description.least_span);
    [this.#times, this.#values] = [times, [middle - half, middle + half]];
    this.#plot.setData(data);
  }

  /** The sample under the mouse. A preview has two lines for each channel, and no samples. */
  #showReading({ cursor: { idx }, data }) {
    const values = idx === null ? [] : data.slice(1).map((line) => line[idx] ?? null);
    const count = this.#rows.size;
    const isSample = values.length && values.every((value, i) => (value === null) === i >= count);
    const shown = isSample ? values.slice(0, count).map((value) => +value.toPrecision(5)) : [];
    const reading = isSample ? `at ${data[0][idx].toFixed(3)} s: ${shown.join(", ")} ${this.description.unit}` : "";
    setText(this.figure.querySelector(".reading"), reading);
  }
}

/** The middle and the span of the values between two times. */
export function extent([times, ...lines], [from, to]) {
  let [least, most] = [Infinity, -Infinity];
  for (const line of lines) {
    line.forEach((value, i) => {
      if (value === null || times[i] < from || times[i] > to) return;
      least = Math.min(least, value);
      most = Math.max(most, value);
    });
  }
  return least > most ? { middle: 0, span: 0 } : { middle: (least + most) / 2, span: most - least };
}
