// The traces, stacked on one time axis, and the spectrum.
const MARGIN = { l: 46, r: 10, t: 22, b: 4 };
const PANEL = { height: 74, gap: 30 };
const DOUBLE_CLICK = { milliseconds: 450, pixels: 4 };
const EYES = ["left", "right"];
const STYLE = { font: { family: "system-ui, sans-serif", size: 12, color: "#1b2330" }, showlegend: false };
const AXIS = { gridcolor: "#e9ecf1", zeroline: false, tickfont: { size: 11, color: "#596475" } };
const CONFIG = { displayModeBar: false, responsive: true, showTips: false, doubleClick: false };

// Plotly reads tags in names and decodes entities.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

class Plots {
  constructor(time, panels, results) {
    Object.assign(this, { time, results, element: byId("plots"), frame: 0, onpick: () => {} });
    this.panels = panels.filter((panel) => results.some((result) => result.traces[panel.trace]));
    const step = (time.at(-1) - time[0]) / (time.length - 1) || 1;
    this.range = this.whole = [time[0] - step / 2, time.at(-1) + step / 2];
    this.narrowest = 8 * step;
  }

  get width() {
    return this.element.clientWidth - MARGIN.l - MARGIN.r;
  }

  get isDense() {
    return lastUpTo(this.time, this.range[1]) - lastUpTo(this.time, this.range[0]) > this.width / 2;
  }

  async start() {
    await this.draw();
    this.element.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change) this.zoom(change["xaxis.range[0]"], change["xaxis.range[1]"]);
      else this.draw();
    });
    // Plotly's own click event needs a point under the pointer, and here any place will do.
    this.element.addEventListener("click", (event) => this.click(event));
  }

  /** Plotly covers the page while a button is down, so the browser sees no double click. */
  click(event) {
    const first = this.firstClick;
    const distance = first && Math.hypot(event.clientX - first.event.clientX, event.clientY - first.event.clientY);
    if (first && distance < DOUBLE_CLICK.pixels && event.timeStamp - first.event.timeStamp < DOUBLE_CLICK.milliseconds) {
      this.firstClick = null;
      this.zoom(...this.whole);
      this.onpick(first.frame); // The first half of it has moved the player.
    } else {
      this.firstClick = { event, frame: this.frame };
      this.pick(event);
    }
  }

  /** Round frame numbers within the range, as many as have room. */
  get ticks() {
    const [first, last] = this.range.map((time) => lastUpTo(this.time, time));
    const least = Math.max((80 * (last - first)) / this.width, 1);
    const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least))).find((size) => size >= least);
    const frames = Array.from({ length: (last - first) / step + 1 }, (_, k) => (Math.ceil(first / step) + k) * step);
    return frames.filter((frame) => frame <= last && this.time[frame] >= this.range[0]);
  }

  placeOf(frame) {
    return MARGIN.l + (this.width * (this.time[frame] - this.range[0])) / (this.range[1] - this.range[0]);
  }

  drawRuler() {
    const labels = this.ticks.map((frame) => {
      const label = Object.assign(document.createElement("span"), { textContent: frame });
      label.style.left = `${this.placeOf(frame)}px`;
      return label;
    });
    byId("ruler").replaceChildren("Frame", ...labels);
  }

  zoom(from, to) {
    const span = Math.min(Math.max(to - from, this.narrowest), this.whole[1] - this.whole[0]);
    const start = clamp((from + to - span) / 2, this.whole[0], this.whole[1] - span);
    this.range = [start, start + span];
    return this.draw();
  }

  zoomAround(frame, span) {
    return this.zoom(this.time[frame] - span / 2, this.time[frame] + span / 2);
  }

  /** Move the playhead, and turn the page if it has left the plot. */
  follow(frame) {
    const [from, to] = this.range;
    this.mark(frame);
    if (this.time[frame] < from || this.time[frame] > to) this.zoomAround(frame, to - from);
  }

  mark(frame) {
    const place = this.placeOf((this.frame = frame));
    byId("playhead").hidden = place < MARGIN.l || place > MARGIN.l + this.width;
    byId("playhead").style.left = `${place}px`;
  }

  pick({ clientX, clientY }) {
    const box = this.element.getBoundingClientRect();
    const perPixel = (this.range[1] - this.range[0]) / this.width;
    const time = this.range[0] + (clientX - box.left - MARGIN.l) * perPixel;
    const [first, last] = [-3, 3].map((pixels) => nearest(this.time, time + pixels * perPixel));
    const panel = this.panels[Math.floor((clientY - box.top) / (PANEL.height + PANEL.gap))];
    this.onpick(panel && last - first > 3 ? this.mostUnusual(panel, first, last) : nearest(this.time, time));
  }

  /** Where many frames share a pixel, a click means the spike among them. */
  mostUnusual(panel, first, last) {
    let best = { frame: (first + last) >> 1, distance: 0 };
    for (const { values } of this.lines(panel)) {
      const known = values.slice(first, last + 1).filter(Number.isFinite).sort();
      for (const frame of extremes(values, first, last, 1)) {
        const distance = Math.abs(values[frame] - known[known.length >> 1]);
        if (distance > best.distance) best = { frame, distance };
      }
    }
    return best.frame;
  }

  *lines(panel) {
    const chosen = byId("eye").value.split(",").map(Number);
    // Flicker always shows both eyes, so that no event is out of sight.
    const eyes = panel.trace === "flicker" ? [chosen[0], 1 - chosen[0]] : chosen;
    for (const name of byId("measured").checked ? [panel.measured, panel.trace] : [panel.trace]) {
      for (const result of this.results.filter(({ traces }) => traces[name])) {
        for (const eye of eyes) {
          const [measured, dotted] = [name !== panel.trace, eye !== eyes[0]];
          yield { result, eye, measured, dotted, values: result.traces[name][eye] };
        }
      }
    }
  }

  toTrace({ result, eye, measured, dotted, values }, index) {
    const [first, last] = [lastUpTo(this.time, this.range[0]), lastUpTo(this.time, this.range[1]) + 1];
    const frames = extremes(values, first, Math.min(last, values.length - 1), this.width / 2);
    const { isDense } = this;
    return {
      x: frames.map((frame) => this.time[frame]),
      y: frames.map((frame) => values[frame]),
      customdata: frames,
      yaxis: `y${index + 1}`,
      mode: last - first < 40 ? "lines+markers" : "lines",
      marker: { size: 4 },
      opacity: measured ? 0.35 : isDense ? 0.75 : 1,
      // Dots would break up a spike that is one pixel wide.
      line: { color: result.colour, width: measured || isDense ? 1 : 1.5, dash: dotted && !isDense ? "2px,2px" : "solid" },
      name: `${asText(result.label)}, ${EYES[eye]} eye${measured ? ", as measured" : ""}`,
      hovertemplate: "<b>%{y:.3~f}</b> at frame %{customdata}<br>%{fullData.name}<extra></extra>",
    };
  }

  layout() {
    const count = this.panels.length;
    const inner = count * (PANEL.height + PANEL.gap) - PANEL.gap;
    const tickvals = this.ticks.map((frame) => this.time[frame]);
    const xaxis = { ...AXIS, range: [...this.range], anchor: `y${count}`, tickvals, showticklabels: false };
    const layout = { ...STYLE, height: inner + MARGIN.t + MARGIN.b, margin: MARGIN, xaxis, annotations: [] };
    this.panels.forEach((panel, index) => {
      const top = 1 - (index * (PANEL.height + PANEL.gap)) / inner;
      const domain = [Math.max(top - PANEL.height / inner, 0), top];
      const scale = { autorangeoptions: { include: panel.spans }, fixedrange: true, nticks: 4 };
      layout[`yaxis${index ? index + 1 : ""}`] = { ...AXIS, ...scale, domain };
      const place = { xref: "paper", yref: "paper", x: 0, y: top, xanchor: "left", yanchor: "bottom" };
      const dotted = !this.isDense && [...this.lines(panel)].find((line) => line.dotted);
      const note = dotted ? `; ${EYES[dotted.eye]} eye dotted` : "";
      layout.annotations.push({ ...place, text: `<b>${panel.title}</b> (${panel.units}${note})`, showarrow: false });
    });
    // On a touch screen a drag has to scroll the page; the buttons zoom.
    return { ...layout, dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom" };
  }

  async draw() {
    const traces = this.panels.flatMap((panel, index) => [...this.lines(panel)].map((line) => this.toTrace(line, index)));
    await Plotly.react(this.element, traces, this.layout(), CONFIG);
    this.drawRuler();
    this.mark(this.frame);
  }
}

function drawSpectrum(results) {
  const name = byId("spectrum-trace").value;
  const traces = results.map(({ spectra, label, colour }) => {
    const [x, y] = spectra[name];
    return { x, y, name: asText(label), mode: "lines", line: { color: colour, width: 1.5 } };
  });
  const xaxis = { ...AXIS, title: { text: "Frequency (Hz)", standoff: 6 }, rangemode: "tozero", fixedrange: true };
  const yaxis = { ...AXIS, title: { text: "Amplitude (trace's units / √Hz)" }, rangemode: "tozero", fixedrange: true };
  const layout = { ...STYLE, margin: { ...MARGIN, l: 60, b: 44 }, xaxis, yaxis, dragmode: false };
  return Plotly.react(byId("spectrum"), traces, layout, CONFIG);
}
