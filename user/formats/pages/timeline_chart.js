// Draws the timeline. Lanes are painted pixel by pixel, so that their cost follows the screen.

const GUTTER = 190;
const AXIS_HEIGHT = 30;
const LANE_HEIGHT = 22;
const BAR_TOP = 3;
const BAR_HEIGHT = 16;
/** However little of a bin a state has, it gets this many pixels; more if the bin has few spans. */
const LEAST_PART = 1;
const LEAST_SPARSE_PART = 5;
const FEW_SPANS = 4;
const LEAST_LABELLED = 30;
const BAR_INK = "#14181f";
/** From the bottom of a bin up. Sleep fills what is left. */
const STACKING = [RUN, STOLEN, WAIT, THROTTLED, BLOCKED, UNKNOWN];

/** @typedef {{text: string, x: number, y: number, room: number, faint: boolean}} BarLabel */
/** @typedef {{thread: number, start: number, end: number}} Highlight */

class Chart {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.bins = new Bins(trace.data.dur_ns);
    this.surface = new Surface(() => this.paint());
    this.layer = document.createElement("canvas");
    this.image = new ImageData(1, 1);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.ns = new Float64Array(CLASSES);
    /** @type {BarLabel[]} */
    this.labels = [];
    this.showsArrows = true;
    /** @type {?Highlight} */
    this.highlight = null;
    /** @type {?[number, number]} */
    this.measured = null;
    this.hoveredWake = -1;
    /** @type {Map<string, number>} */
    this.pixelsByColour = new Map();
    /** @type {number[]} */
    this.classPixels = [];
    /** @type {number[]} */
    this.threadPixels = [];
  }

  /** @param {string} colour @returns {number} as it is in an ImageData */
  pixelOf(colour) {
    let pixel = this.pixelsByColour.get(colour);
    if (pixel === undefined) {
      const { pen } = this.surface;
      pen.fillStyle = colour;
      const rgb = parseInt(String(pen.fillStyle).slice(1), 16);
      pixel = new Uint32Array(Uint8Array.of(rgb >> 16, rgb >> 8, rgb, 255).buffer)[0];
      this.pixelsByColour.set(colour, pixel);
    }
    return pixel;
  }

  /** Selected threads get blues, which no state has, and neighbours greys. */
  threadColour(/** @type {number} */ thread) {
    const turn = (thread * 0.618) % 1;
    const shade = 5 * (thread % 4);
    if (!this.trace.threadRows[thread]) return `hsl(30 6% ${54 + shade}%)`;
    return `hsl(${Math.round(20 * turn) * 3 + 198} 85% ${68 + shade}%)`;
  }

  /** @param {Row} row @param {number} span */
  spanPixel({ type, lane }, span) {
    if (type === "thread" || lane.classes[span] !== RUN)
      return this.classPixels[lane.classes[span]];
    const item = lane.values[span] - FIRST_ITEM;
    if (type === "cpu") return (this.threadPixels[item] ??= this.pixelOf(this.threadColour(item)));
    const { concurrent, type: kind } = this.trace.ops[item];
    return this.pixelOf(concurrent || kind === "span" ? "#b9c46a" : "#f59a62");
  }

  /** @param {Row} row @param {number} span */
  spanText({ type, lane }, span) {
    const kind = lane.classes[span];
    if (kind === ABSENT || (kind === SLEEP && type === "thread")) return "";
    if (kind === UNKNOWN) return "unknown";
    if (type === "thread")
      return kind === RUN ? `CPU ${Math.floor(lane.values[span] / CLASSES)}` : STATES[kind];
    const item = lane.values[span] - FIRST_ITEM;
    return type === "cpu"
      ? this.trace.nameAt(item, lane.starts[span + 1])
      : this.trace.ops[item].name;
  }

  /** @type {(pixel: number, left: number, right: number, top: number, bottom: number) => void} */
  fillPixels(pixel, left, right, top, bottom) {
    const { pixels } = this;
    const { width, height } = this.image;
    const end = Math.min(bottom, height) * width;
    for (let line = Math.max(top, 0) * width; line < end; line += width) {
      if (right - left === 1) pixels[line + left] = pixel;
      else pixels.fill(pixel, line + left, line + right);
    }
  }

  /**
   * A bin of several spans is a column, divided as its time is.
   * @type {(row: Row, first: number, last: number, bin: number, top: number) => void}
   */
  paintMixedBin(row, first, last, bin, top) {
    const { ns } = this;
    const scale = BAR_HEIGHT / this.bins.size;
    let parts = 0;
    for (const kind of STACKING) if (ns[kind] > 0) parts++;
    const least = last - first < FEW_SPANS && parts < FEW_SPANS ? LEAST_SPARSE_PART : LEAST_PART;
    if (ns[SLEEP] > 0)
      this.fillPixels(this.classPixels[SLEEP], bin, bin + 1, top, top + BAR_HEIGHT);
    let bottom = top + BAR_HEIGHT;
    let below = 0;
    for (const kind of STACKING) {
      if (!(ns[kind] > 0)) continue;
      below += ns[kind];
      const wanted = Math.min(top + BAR_HEIGHT - Math.round(below * scale), bottom - least);
      const edge = Math.max(wanted, top + --parts * least);
      const isItem = kind === RUN && row.type !== "thread";
      const pixel = isItem ? this.itemPixel(row, first, last) : this.classPixels[kind];
      this.fillPixels(pixel, bin, bin + 1, row.type === "op" ? top : edge, bottom);
      bottom = edge;
    }
  }

  /** @type {(row: Row, first: number, last: number) => number} of the longest of the first few */
  itemPixel(row, first, last) {
    const { classes, starts } = row.lane;
    let best = first;
    let longest = -1;
    for (let span = first; span <= last && span < first + 8; span++) {
      const length = classes[span] === RUN ? starts[span + 1] - starts[span] : -1;
      if (length <= longest) continue;
      longest = length;
      best = span;
    }
    return this.spanPixel(row, best);
  }

  /** @param {Row} row @param {number} top of its bar */
  paintLane(row, top) {
    const { bins } = this;
    const { lane } = row;
    const { starts } = lane;
    const size = bins.size;
    const isWide = (/** @type {number} */ span) => starts[span + 1] - starts[span] >= 2 * size;
    const first = Math.round(bins.min / size);
    for (let bin = 0, span = 0; bin < bins.count;) {
      const start = (first + bin) * size;
      span = lane.spanAt(start, span);
      let end = Math.floor(starts[span + 1] / size) - first;
      // The edge between two wide spans is drawn sharp, and not as a column of both.
      if (end <= bin && isWide(span) && isWide(span + 1)) {
        span++;
        end = Math.max(Math.floor(starts[span + 1] / size) - first, bin + 1);
      }
      end = Math.min(end, bins.count);
      if (end <= bin) {
        const last = lane.sum(this.ns, span, start, (first + bin + 1) * size);
        this.paintMixedBin(row, span, last, bin++, top);
        span = last;
        continue;
      }
      const pixel = this.spanPixel(row, span);
      if (pixel) this.fillPixels(pixel, bin, end, top, top + BAR_HEIGHT);
      const text = end - bin >= LEAST_LABELLED ? this.spanText(row, span) : "";
      const faint = lane.classes[span] === UNKNOWN;
      const room = end - bin - 5;
      const isName = row.type !== "thread";
      if (text && (isName || this.surface.pen.measureText(text).width <= room))
        this.labels.push({ text, x: bin + 3, y: top, room, faint });
      bin = end;
    }
  }

  /** @param {number} place of a row @returns {number} its top on the canvas */
  topOf(place) {
    return AXIS_HEIGHT + place * LANE_HEIGHT - Math.round(this.surface.top);
  }

  /** @param {number} y on the canvas @returns {number} */
  placeAt(y) {
    return Math.floor((y - this.topOf(0)) / LANE_HEIGHT);
  }

  /** @param {number} time */
  xOf(time) {
    return GUTTER + this.bins.binOf(time);
  }

  /** @returns {[Row, number][]} the rows on screen, each with its top */
  visibleRows() {
    const first = Math.max(this.placeAt(AXIS_HEIGHT), 0);
    const rows = this.trace.rows.slice(first, this.placeAt(this.surface.height) + 1);
    return rows.map((row, index) => [row, this.topOf(first + index)]);
  }

  paintLanes() {
    const { surface, layer } = this;
    if (this.image.width !== this.bins.count || this.image.height !== surface.height) {
      this.image = new ImageData(this.bins.count, surface.height);
      this.pixels = new Uint32Array(this.image.data.buffer);
      [layer.width, layer.height] = [this.image.width, this.image.height];
    }
    this.classPixels = [...STATES, "", "unknown"].map((name) =>
      name ? this.pixelOf(themeColour(name)) : 0,
    );
    this.pixels.fill(0);
    this.labels = [];
    surface.pen.font = FONT.replace("12px", "11px");
    for (const [row, top] of this.visibleRows())
      if (row.type !== "heading") this.paintLane(row, top + BAR_TOP);
    layer.getContext("2d")?.putImageData(this.image, 0, 0);
    surface.pen.imageSmoothingEnabled = false;
    surface.pen.drawImage(layer, GUTTER, 0);
    const ink = themeColour("ink");
    for (const { text, x, y, room, faint } of this.labels)
      surface.label(faint ? ink : BAR_INK, text, GUTTER + x, y + BAR_HEIGHT / 2 + 1, room);
    surface.pen.font = FONT;
  }

  paint() {
    this.bins.count = Math.max(this.surface.width - GUTTER, 1);
    if (this.surface.height < 1) return;
    const marks = new Markings(this);
    marks.paintGrid();
    this.paintLanes();
    marks.paintOverLanes();
    marks.paintGutter();
    marks.paintAxis();
  }
}
