// What is drawn around and over the lanes: names, the axis, arrows, loss and the trigger.

const WAKES_LOOKED_AT = 20000;
const PIXELS_PER_ARROW = 14;

/** Lives for one frame. */
class Markings {
  /** @param {Chart} chart */
  constructor(chart) {
    this.chart = chart;
    this.trace = chart.trace;
    this.bins = chart.bins;
    this.surface = chart.surface;
    this.pen = chart.surface.pen;
    const [ink, faint, rule, panel, paper, accent, alarm] = [
      "ink",
      "faint",
      "rule",
      "panel",
      "paper",
      "accent",
      "blocked",
    ].map(themeColour);
    this.colours = { ink, faint, rule, panel, paper, accent, alarm };
    this.ticks = this.findTicks();
  }

  /** @returns {{x: number, text: string}[]} at round times of the run's clock */
  findTicks() {
    const { bins, trace } = this;
    const decimalsFor = (/** @type {number} */ ns) =>
      Math.max(0, Math.min(9, 9 - Math.floor(Math.log10(ns) + 1e-9)));
    const sample = trace.clockText(bins.max, decimalsFor(50 * bins.size));
    const least = Math.max((this.pen.measureText(sample).width + 45) * bins.size, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
    const offset = trace.data.start_ns + (trace.data.start_s % 1000) * 1e9;
    const ticks = [];
    for (let n = Math.ceil((bins.min + offset) / step); n * step - offset <= bins.max; n++) {
      const time = n * step - offset;
      const text = trace.clockText(time, decimalsFor(step));
      ticks.push({ x: Math.round(this.chart.xOf(time)), text });
    }
    return ticks;
  }

  paintGrid() {
    const { surface, colours } = this;
    for (const [row, top] of this.chart.visibleRows())
      if (row.type === "heading") surface.fill(colours.panel, 0, top, surface.width, LANE_HEIGHT);
    for (const { x } of this.ticks) surface.fill(colours.rule, x, 0, 1, surface.height);
  }

  /** @type {(colour: string, start: number, end: number, top: number, height: number) => void} */
  band(colour, start, end, top, height) {
    if (end < this.bins.min || start > this.bins.max) return;
    const left = Math.round(this.chart.xOf(start));
    this.surface.fill(colour, left, top, Math.max(this.chart.xOf(end) - left, 2), height);
  }

  /** @param {number} wake @returns {?number[]} its x, and the y of its tail and head */
  arrowOf(wake) {
    const { chart, trace } = this;
    const from = trace.placeOf(trace.wakes.waker(wake));
    const to = trace.placeOf(trace.wakes.woken(wake));
    if (from === undefined || to === undefined || from === to) return null;
    const [y0, y1] = [from, to].map((place) => chart.topOf(place) + LANE_HEIGHT / 2);
    if ([y0, y1].every((y) => y < AXIS_HEIGHT || y > this.surface.height)) return null;
    const x = chart.xOf(trace.wakes.times[wake]);
    return [x, y0, y1 + (from < to ? -1 : 1) * (BAR_HEIGHT / 2 - 1)];
  }

  /** @param {number[][]} arrows @param {string} colour */
  paintArrows(arrows, colour) {
    const { pen } = this;
    for (const [left, from, to] of arrows) {
      const x = Math.floor(left) + 0.5;
      const back = from < to ? -6 : 6;
      this.surface.fill(colour, x - 0.5, from, 1, to + back - from);
      pen.fillRect(x - 1.5, from - 1.5, 3, 3);
      pen.beginPath();
      pen.moveTo(x, to);
      pen.lineTo(x - 3, to + back);
      pen.lineTo(x + 3, to + back);
      pen.fill();
    }
  }

  /** All the arrows in view or, where they would hide the lanes, none. */
  paintWakes() {
    const { times } = this.trace.wakes;
    const first = lastUpTo(times, this.bins.min) + 1;
    const last = lastUpTo(times, this.bins.max);
    const most = this.bins.count / PIXELS_PER_ARROW;
    const arrows = [];
    let tooMany = last - first > WAKES_LOOKED_AT;
    for (let wake = first; wake <= last && !tooMany; wake++) {
      const arrow = this.arrowOf(wake);
      if (arrow) tooMany = arrows.push(arrow) > most;
    }
    const hint = tooMany ? "(zoom in)" : "";
    if (byId("arrow-hint").textContent !== hint) byId("arrow-hint").textContent = hint;
    this.pen.globalAlpha = 0.7;
    if (!tooMany) this.paintArrows(arrows, this.colours.ink);
    this.pen.globalAlpha = 1;
  }

  paintOverLanes() {
    const { chart, trace, colours, pen } = this;
    const { height } = this.surface;
    pen.globalAlpha = 0.14;
    if (chart.measured) this.band(colours.accent, ...chart.measured, 0, height);
    pen.globalAlpha = 1;
    for (const { ts } of trace.triggers) this.band(colours.accent, ts, ts, 0, height);
    if (chart.showsArrows) this.paintWakes();
    const arrow = chart.hoveredWake < 0 ? null : this.arrowOf(chart.hoveredWake);
    if (arrow) this.paintArrows([arrow], colours.accent);

    const place = chart.highlight ? trace.placeOf(chart.highlight.thread) : undefined;
    if (!chart.highlight || place === undefined) return;
    const [left, right] = [chart.highlight.start, chart.highlight.end].map((t) => chart.xOf(t));
    pen.strokeStyle = colours.ink;
    pen.lineWidth = 2;
    pen.strokeRect(left - 1, chart.topOf(place) + 2, right - left + 2, LANE_HEIGHT - 4);
  }

  paintGutter() {
    const { surface, colours, pen } = this;
    surface.fill(colours.paper, 0, 0, GUTTER, surface.height);
    for (const [row, top] of this.chart.visibleRows()) {
      const y = top + LANE_HEIGHT / 2 + 1;
      const noteWidth = pen.measureText(row.note).width;
      const x = row.indented ? 22 : 8;
      let title = row.title;
      if (row.type === "heading") {
        surface.fill(colours.panel, 0, top, GUTTER, LANE_HEIGHT);
        title = `${row.collapsed ? "▸" : "▾"}  ${title}`;
      }
      const ink = row.thread === this.chart.highlight?.thread ? colours.accent : colours.ink;
      surface.label(ink, title, x, y, GUTTER - x - noteWidth - 12);
      surface.label(colours.faint, row.note, GUTTER - noteWidth - 8, y, GUTTER);
    }
    surface.fill(colours.rule, GUTTER - 1, 0, 1, surface.height);
  }

  /** @type {(colour: string, text: string, time: number) => void} */
  flag(colour, text, time) {
    const width = this.pen.measureText(text).width + 10;
    const x = Math.min(
      Math.max(Math.round(this.chart.xOf(time)), GUTTER),
      this.surface.width - width,
    );
    this.surface.fill(colour, x, 7, width, AXIS_HEIGHT - 8);
    this.surface.label(this.colours.paper, text, x + 5, 19, width);
  }

  /** Its top edge shows which part of the trace is on screen. */
  paintAxis() {
    const { surface, colours, bins, trace } = this;
    surface.fill(colours.paper, 0, 0, surface.width, AXIS_HEIGHT);
    surface.fill(colours.rule, 0, AXIS_HEIGHT - 1, surface.width, 1);
    for (const { x, text } of this.ticks) {
      surface.fill(colours.rule, x, 10, 1, AXIS_HEIGHT - 10);
      if (x + 4 + this.pen.measureText(text).width < surface.width)
        surface.label(colours.faint, text, x + 4, 19, surface.width);
    }
    /** @param {Mark} mark */
    const isShown = ({ ts, dur_ns }) => ts >= bins.min && ts - (dur_ns ?? 0) <= bins.max;
    let flagged = -Infinity;
    for (const { ts, dur_ns } of trace.losses.filter(isShown)) {
      this.band(colours.alarm, ts - dur_ns, ts, AXIS_HEIGHT - 4, 4);
      if (this.chart.xOf(ts - dur_ns) < flagged + 40) continue;
      flagged = this.chart.xOf(ts - dur_ns);
      this.flag(colours.alarm, "lost", ts - dur_ns);
    }
    for (const { ts } of trace.triggers.filter(isShown)) this.flag(colours.accent, "trigger", ts);
    if (this.chart.measured) {
      const [start, end] = this.chart.measured;
      this.flag(colours.accent, formatDuration(end - start), start);
    }
    const scale = bins.count / bins.length;
    const range = bins.max - bins.min;
    surface.fill(colours.panel, GUTTER, 0, bins.count, 4);
    surface.fill(colours.accent, GUTTER + bins.min * scale, 0, Math.max(range * scale, 3), 4);
    const { clock: name, utc_offset_s } = trace.data;
    const clock = name === "realtime" ? formatZone(utc_offset_s) : `${name}, s`;
    surface.fill(colours.paper, 0, 0, GUTTER - 1, AXIS_HEIGHT - 1);
    surface.label(colours.faint, `${formatDuration(range)} · ${clock}`, 8, 19, GUTTER - 12);
  }
}
