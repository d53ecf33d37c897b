// Zooms a recording's timeline, by putting plots of its real samples in place of the outlines.

const CLOSE_UP_S = 2, SHORTEST_S = 0.02, LONGEST_S = 300;
const LEAST_DRAG_PX = 5;

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/** Puts the content of `holder` inside a button. */
function asButton(holder, action, title) {
  const button = Object.assign(element("button", "link"), { type: "button", title, onclick: action });
  button.append(...holder.childNodes);
  holder.append(button);
}

/** Minutes and seconds, as the rest of the report writes them. */
function clock(seconds, decimals) {
  const rounded = Number(Math.abs(seconds).toFixed(decimals));
  const minutes = Math.floor(rounded / 60), hours = Math.floor(minutes / 60);
  const head = hours ? `${hours}:${String(minutes % 60).padStart(2, "0")}` : minutes;
  const tail = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return `${seconds < 0 && rounded ? "-" : ""}${head}:${tail}`;
}

function figure(value, digits) {
  const rounded = Number(value.toPrecision(digits));
  return rounded && (Math.abs(rounded) >= 1e7 || Math.abs(rounded) < 1e-4) ? rounded.toExponential() : String(rounded);
}

class Zoom {
  constructor(timeline) {
    this.timeline = timeline;
    this.startS = Number(timeline.dataset.start);
    this.stopS = Number(timeline.dataset.stop);
    this.view = null; // [from, to] in seconds, or null while the whole is shown
    this.plots = [];
    this.bad = new Set(Array.from(timeline.querySelectorAll("[data-channel]"), (one) => one.dataset.channel));
    this.marker = timeline.querySelector(".behind").appendChild(element("i", "marker"));
    this.rows = timeline.appendChild(element("div", "plots"));
    timeline.prepend(document.getElementById("zoom").content.cloneNode(true));
    this.controls = Object.fromEntries(Array.from(timeline.querySelectorAll("[name]"), (one) => [one.name, one]));
    this.status = timeline.querySelector(".zoom-status");
    this.listenToControls();
    this.listenToChart(timeline.querySelector(".chart"));
    new ResizeObserver(() => this.resize()).observe(this.rows);
    // A canvas keeps the colours that it was drawn in.
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.view && this.draw());
    this.showWhole();
  }

  listenToControls() {
    const { two, from, length, earlier, later, closer, wider, whole } = this.controls;
    const firstS = Number(this.timeline.dataset.first); // where the gravest fault begins
    const now = () => (this.view ? [this.view[0], this.view[1] - this.view[0]] : [this.startS, this.stopS - this.startS]);
    const moved = (share, factor) => () => {
      const [fromS, lengthS] = now();
      this.show(fromS + share * lengthS, factor * lengthS);
    };
    two.onclick = () => this.show(this.view ? (this.view[0] + this.view[1] - CLOSE_UP_S) / 2 : firstS, CLOSE_UP_S);
    earlier.onclick = moved(-0.5, 1);
    later.onclick = moved(0.5, 1);
    closer.onclick = moved(0.25, 0.5);
    wider.onclick = () => (now()[1] >= Math.min(LONGEST_S, this.stopS - this.startS) - 1e-6 ? this.showWhole() : moved(-0.5, 2)());
    whole.onclick = () => this.showWhole();
    from.onchange = length.onchange = () => {
      const [fromS, lengthS] = [from.valueAsNumber, length.valueAsNumber];
      this.show(Number.isFinite(fromS) ? fromS : firstS, lengthS > 0 ? lengthS : CLOSE_UP_S);
    };
  }

  /** A drag across the outlines shows that stretch, and a click the two seconds about it. */
  listenToChart(chart) {
    const timeAt = (x) => {
      const { left, width } = chart.querySelector(".behind").getBoundingClientRect();
      return this.startS + Math.min(Math.max((x - left) / width, 0), 1) * (this.stopS - this.startS);
    };
    let pressedX = null;
    const dragged = (event) => [timeAt(Math.min(pressedX, event.clientX)), timeAt(Math.max(pressedX, event.clientX))];
    chart.onpointerdown = (event) => {
      if (event.button) return;
      pressedX = event.clientX;
      chart.setPointerCapture(event.pointerId);
    };
    chart.onpointermove = (event) => pressedX === null || this.mark(dragged(event));
    chart.onpointercancel = () => {
      pressedX = null;
      this.mark(this.view);
    };
    chart.onpointerup = (event) => {
      if (pressedX === null) return;
      const [fromS, toS] = dragged(event);
      if (Math.abs(event.clientX - pressedX) < LEAST_DRAG_PX) this.show(fromS - CLOSE_UP_S / 2, CLOSE_UP_S);
      else this.show(fromS, toS - fromS);
      pressedX = null;
    };
  }

  mark(span) {
    this.marker.hidden = !span;
    if (!span) return;
    const percent = (seconds) => `${(100 * seconds) / (this.stopS - this.startS)}%`;
    Object.assign(this.marker.style, { left: percent(span[0] - this.startS), width: percent(span[1] - span[0]) });
  }

  showWhole() {
    this.view = null;
    this.mark(null);
    this.clear();
    this.timeline.classList.remove("zoomed");
    this.controls.from.value = this.controls.length.value = "";
    this.status.textContent = "Click the chart, or drag across it, to see the samples there.";
  }

  show(fromS, lengthS) {
    lengthS = Math.min(Math.max(lengthS, SHORTEST_S), LONGEST_S, this.stopS - this.startS);
    fromS = Math.min(Math.max(fromS, this.startS), this.stopS - lengthS);
    this.view = [fromS, fromS + lengthS];
    this.controls.from.value = Number(fromS.toFixed(3));
    this.controls.length.value = Number(lengthS.toFixed(3));
    this.mark(this.view);
    this.draw().catch((error) => (this.status.textContent = `This browser could not zoom: ${error.message}`));
  }

  clear() {
    for (const plot of this.plots.splice(0)) plot.destroy();
    this.rows.replaceChildren();
  }

  async draw() {
    const view = this.view;
    this.samples ??= JSON.parse(document.getElementById(this.timeline.dataset.samples).textContent);
    const { sensors } = this.samples;
    const tables = await Promise.all(sensors.map((_, n) => samplesBetween(this.samples, n, ...view)));
    if (view !== this.view) return; // the user has moved on
    this.rows.style.minHeight = `${this.rows.offsetHeight}px`; // or the page would jump
    this.clear();
    this.timeline.classList.add("zoomed");
    sensors.forEach((sensor, number) => {
      if (sensor.mended) return;
      const title = this.rows.appendChild(element("p", "", ` ${sensor.unit}`));
      title.prepend(element("b", "", sensor.title));
      const rows = sensor.names.flatMap((name) =>
        sensors.flatMap((one, n) => (one.names.includes(name) ? [[one, name, tables[n]]] : [])));
      const count = tables[number][0].filter((time) => time >= view[0] && time < view[1]).length;
      title.append(`${sensor.unit && ","} ${count} samples`);
      rows.forEach((row, n) => this.addPlot(...row, n === rows.length - 1));
    });
    this.rows.style.minHeight = "";
    this.status.textContent = this.describe(view);
  }

  describe([fromS, toS]) {
    const { pieces } = this.samples;
    const heldS = pieces.reduce((sum, [a, b]) => sum + Math.max(0, Math.min(b, toS) - Math.max(a, fromS)), 0);
    const shown = `Showing ${clock(fromS, 2)} to ${clock(toS, 2)}.`;
    if (!this.timeline.querySelector(".kept") || heldS > 0.99 * (toS - fromS)) return shown;
    return `${shown} This report lacks ${heldS ? "some of " : ""}the samples there: the row "Can zoom" marks those that it has.`;
  }

  addPlot(sensor, name, table, hasTimes) {
    const isBad = this.bad.has(name) && !sensor.mended;
    const label = this.rows.appendChild(element("span", isBad ? "bad" : ""));
    label.append(element("b", "", sensor.mended ? `${name} after fix` : isBad ? `✕ ${name}` : name));
    const readout = label.appendChild(element("small", ""));
    const holder = this.rows.appendChild(element("div", "plot"));
    const colour = (key) => getComputedStyle(holder).getPropertyValue(`--${key}`).trim();
    const axis = { stroke: colour("quiet"), font: "11px system-ui, sans-serif", ticks: { show: false }, gap: 2 };
    const grid = { stroke: colour("line"), width: 1 };
    const times = (plot, ticks, _, space, step) =>
      ticks.map((time) => (hasTimes ? clock(time, (String(step).split(".")[1] ?? "").length) : ""));
    const data = [table[0], table[1 + sensor.names.indexOf(name)]];
    const options = {
      width: holder.clientWidth,
      height: hasTimes ? 84 : 64,
      padding: [6, 24, hasTimes ? 0 : 6, 0],
      legend: { show: false },
      scales: { x: { time: false, range: this.view } },
      cursor: { y: false, sync: { key: this.timeline.dataset.samples }, drag: { setScale: false }, bind: { dblclick: () => null } },
      series: [{}, { stroke: colour(sensor.mended ? "good" : isBad ? "bad" : sensor.kind), points: { size: 4, space: 6 } }],
      axes: [
        { ...axis, grid, size: hasTimes ? 26 : 0, space: 70, values: times },
        { ...axis, grid, size: 46, space: 18, values: (plot, ticks) => ticks.map((tick) => figure(tick, 6)) },
      ],
      hooks: {
        setCursor: [({ cursor: { idx } }) => (readout.textContent = data[1][idx] == null ? "" : figure(data[1][idx], 6))],
        setSelect: [(plot) => this.select(plot)],
      },
    };
    this.plots.push(new uPlot(options, data, holder));
    Object.assign(holder, { role: "img", ariaLabel: `The samples of ${label.textContent}` });
    if (!data[1].some((value) => value !== null)) holder.dataset.empty = sensor.mended && table[0].length ? "masked" : "no samples here";
  }

  select(plot) {
    const { left, width } = plot.select;
    if (width < LEAST_DRAG_PX) return;
    const fromS = plot.posToVal(left, "x");
    this.show(fromS, plot.posToVal(left + width, "x") - fromS);
  }

  resize() {
    for (const plot of this.plots) {
      const width = plot.root.parentNode.clientWidth;
      if (width && width !== plot.width) plot.setSize({ width, height: plot.height });
    }
  }
}

/** Adds the controls to a recording that has samples. Its spans to record again then lead to them. */
function addZoom(article) {
  const timeline = article.querySelector(".timeline[data-samples]:not(.zoomable)");
  if (!timeline || !window.uPlot) return;
  timeline.classList.add("zoomable");
  const zoom = new Zoom(timeline);
  for (const span of article.querySelectorAll("[data-at]")) {
    asButton(span, () => {
      zoom.show(Number(span.dataset.at), CLOSE_UP_S);
      zoom.controls.two.focus({ preventScroll: true });
      timeline.scrollIntoView();
    }, "Zoom to its start");
  }
}
