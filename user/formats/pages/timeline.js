// The controls of the timeline page.

const ZOOM_STEP = 1.6;
const PAN_STEP = 0.15;
/** How far left of the pointer a flag on the axis may begin. */
const FLAG_WIDTH = 50;

class TimelinePage {
  /** @param {TraceData} data */
  constructor(data) {
    this.trace = new Trace(data);
    this.chart = new Chart(this.trace);
    /** @type {?{x: number, y: number, time: number, measuring: boolean, moved: boolean}} */
    this.drag = null;
    /** @type {?number} the bin under the pointer */
    this.pointed = null;

    const threads = this.trace.threadRows.filter(Boolean).length;
    byId("summary").textContent = [
      `${formatDuration(data.dur_ns)} from ${formatDate(data.realtime_ns, data.utc_offset_s)}`,
      `${formatCount(data.events)} events`,
      `${formatCount(threads)} ${threads === 1 ? "thread" : "threads"}`,
      `Linux ${data.kernel}`,
    ].join(" · ");
    showCaveats(caveatsOf(this.trace));
    this.fillLists();
    this.listen();
    this.arrange();
  }

  fillLists() {
    byId("legend").replaceChildren(
      ...STATES.map((name) => element("span", "", swatch(themeColour(name)), name)),
    );
    const buttons = this.trace.stalls.map((stall) => {
      const button = stallButton(this.trace, stall);
      button.onclick = () => {
        for (const each of buttons) each.classList.toggle("chosen", each === button);
        this.goTo(stall);
      };
      return button;
    });
    byId("stalls").replaceChildren(...(buttons.length ? buttons : [faint("None.")]));
    this.chart.surface.repaint();
  }

  listen() {
    const { canvas } = this.chart.surface;
    byId("search").oninput = byId("sort").onchange = () => this.arrange();
    byId("zoom-in").onclick = () => this.zoom(1 / ZOOM_STEP);
    byId("zoom-out").onclick = () => this.zoom(ZOOM_STEP);
    byId("reset").onclick = () => this.show(0, this.chart.bins.length);
    byId("arrows").onchange = () => {
      this.chart.showsArrows = inputById("arrows").checked;
      this.chart.surface.repaint();
    };
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => (this.drag ? this.pull(event) : this.hover(event));
    canvas.onpointerup = (event) => this.release(event);
    canvas.onpointercancel = () => (this.drag = null);
    canvas.onpointerleave = () => (this.pointed = null);
    canvas.ondblclick = (event) => this.zoomToPointed(event);
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });

    const closer = () => this.zoom(1 / ZOOM_STEP);
    const further = () => this.zoom(ZOOM_STEP);
    const left = () => this.pan(-PAN_STEP * this.chart.bins.count);
    const right = () => this.pan(PAN_STEP * this.chart.bins.count);
    const Escape = () => byId("reset").click();
    bindKeys({ w: closer, "+": closer, "=": closer, s: further, "-": further, Escape });
    bindKeys({ a: left, ArrowLeft: left, d: right, ArrowRight: right });
    onThemeChange(() => this.fillLists());
  }

  arrange() {
    this.trace.arrange(inputById("sort").value, patternOf(inputById("search").value));
    this.chart.surface.setHeight(AXIS_HEIGHT + (this.trace.rows.length + 1) * LANE_HEIGHT);
    this.chart.surface.repaint();
  }

  /** @param {number} start @param {number} end */
  show(start, end) {
    this.chart.measured = null;
    this.chart.bins.show(start, end);
    this.chart.surface.repaint();
  }

  /** @param {number} factor */
  zoom(factor) {
    this.chart.bins.zoom(factor, this.pointed ?? this.chart.bins.count / 2);
    this.chart.surface.repaint();
  }

  /** @param {number} bins */
  pan(bins) {
    this.chart.bins.pan(bins);
    this.chart.surface.repaint();
  }

  /** @param {Stall} stall */
  goTo({ thread, ts, dur_ns }) {
    const { trace, chart } = this;
    const { scroller } = chart.surface;
    if (trace.placeOf(thread) === undefined) {
      inputById("search").value = "";
      for (const process of trace.processes)
        process.collapsed &&= !process.members.some((row) => row.thread === thread);
      this.arrange();
    }
    const top = chart.topOf(trace.placeOf(thread) ?? 0);
    if (top < AXIS_HEIGHT || top + LANE_HEIGHT > scroller.clientHeight)
      scroller.scrollTop += top - scroller.clientHeight / 2;
    chart.highlight = { thread, start: ts - dur_ns, end: ts };
    this.show(ts - 2 * dur_ns, ts + dur_ns);
  }

  /** @param {MouseEvent} event */
  pointOf({ offsetX: x, offsetY: y }) {
    const bin = Math.floor(x - GUTTER);
    const row = y < AXIS_HEIGHT ? undefined : this.trace.rows[this.chart.placeAt(y)];
    return { bin, row, time: this.chart.bins.timeAt(bin) };
  }

  /** Over the names, the wheel scrolls as it does anywhere. */
  wheel(/** @type {WheelEvent} */ event) {
    const { bin } = this.pointOf(event);
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (bin < 0) return;
    event.preventDefault();
    this.pointed = bin;
    showTip(event, []);
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      this.pan(scale * (event.deltaX || event.deltaY));
    else this.zoom(ZOOM_STEP ** ((scale * event.deltaY) / (event.ctrlKey ? 25 : 120)));
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button) return;
    const { offsetX: x, offsetY: y, shiftKey } = event;
    const measuring = shiftKey || y < AXIS_HEIGHT;
    this.drag = { x, y, time: this.pointOf(event).time, measuring, moved: false };
    this.chart.surface.canvas.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  pull(event) {
    const { drag, chart } = this;
    const { offsetX: x, offsetY: y } = event;
    if (!drag || (!drag.moved && Math.hypot(x - drag.x, y - drag.y) < 4)) return;
    showTip(event, []);
    if (drag.measuring) {
      const { time } = this.pointOf(event);
      chart.measured = [Math.min(time, drag.time), Math.max(time, drag.time)];
    } else {
      chart.bins.pan(drag.x - x);
      chart.surface.scroller.scrollTop += drag.y - y;
    }
    Object.assign(drag, { x, y, moved: true });
    chart.surface.repaint();
  }

  /** @param {PointerEvent} event */
  release(event) {
    const clicked = this.drag && !this.drag.moved;
    const { row, time } = this.pointOf(event);
    this.drag = null;
    if (!clicked) return;
    if (row?.type === "heading") {
      row.collapsed = !row.collapsed;
      this.arrange();
    } else if (!this.measuredAt(time)) {
      this.chart.measured = null;
      this.chart.surface.repaint();
    }
  }

  /** @param {number} time @returns {?[number, number]} the measured range, if it holds the time */
  measuredAt(time) {
    const { measured } = this.chart;
    return measured && time >= measured[0] && time <= measured[1] ? measured : null;
  }

  /** @param {MouseEvent} event */
  zoomToPointed(event) {
    const { bin, row, time } = this.pointOf(event);
    const measured = this.measuredAt(time);
    if (measured) this.show(...measured);
    if (measured || bin < 0 || !row) return;
    const span = row.lane.spanAt(time);
    const [start, end] = row.lane.starts.subarray(span, span + 2);
    if (isFinite(end - start)) this.show(2 * start - end, 2 * end - start);
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const { trace, chart } = this;
    const { bin, row, time } = this.pointOf(event);
    const size = chart.bins.size;
    const measured = this.measuredAt(time);
    let wake = -1;
    this.pointed = bin < 0 ? null : bin;
    if (event.offsetY < AXIS_HEIGHT && bin >= 0) {
      showTip(event, axisLines(trace, time - FLAG_WIDTH * size, time));
    } else if (!row || row.type === "heading" || bin < 0) {
      showTip(event, row && bin < 0 ? rowLines(trace, row) : []);
    } else if (measured) {
      showTip(event, sumLines(trace, row, ...measured));
    } else {
      const span = row.lane.spanAt(time + size / 2);
      const isAlone = row.lane.spanAt(time) === row.lane.spanAt(time + size);
      showTip(
        event,
        isAlone ? spanLines(trace, row, span) : sumLines(trace, row, time, time + size),
      );
      if (isAlone && row.type === "thread") wake = wakeOfSpan(trace, row, span);
    }
    chart.surface.canvas.style.cursor = row?.type === "heading" ? "pointer" : "";
    if (wake !== chart.hoveredWake) chart.surface.repaint();
    chart.hoveredWake = wake;
  }
}

const page = new TimelinePage(readData());
