// Lays out and draws the boxes of a flame graph, callers above their callees.

const ROW_HEIGHT = 19;
const MARGIN = 8;
const NARROWEST_BOX = 0.5;
const CHARACTER_WIDTH = 7;
const BOX_INK = "#14181f";

/** @type {Record<string, [number, number]>} hue and saturation */
const KIND_TINTS = {
  native: [212, 78],
  kernel: [28, 92],
  jit: [128, 52],
  inlined: [172, 56],
  interpreted: [282, 62],
  unknown: [350, 45],
  note: [52, 35],
  thread: [220, 12],
};

/** @param {string} kind @param {number} shade from 0 to 1 */
function kindColour(kind, shade = 0.5) {
  const [hue, saturation] = KIND_TINTS[kind];
  return `hsl(${hue + 10 * shade - 5} ${saturation}% ${70 + 12 * shade}%)`;
}

/** @param {number} change from -1, gone, to 1, new */
function changeColour(change) {
  const strength = Math.abs(change);
  return `hsl(${change > 0 ? 4 : 214} ${85 * Math.sqrt(strength)}% ${89 - 23 * strength}%)`;
}

/** @param {string} name in which a Java package, if there is one, says the least */
function withoutPackage(name) {
  return name.replace(/^(?:[a-z_]\w*\.)+(?=[A-Z][\w$]*[./])/, "");
}

/** @typedef {{box: Box, x: number, width: number}} Placed */

class FlameGraph {
  /** @param {FlameTree} tree */
  constructor(tree) {
    this.surface = new Surface(() => this.paint());
    this.zoomed = tree.root;
    this.colouring = "kind";
    /** @type {?Matches} */
    this.matches = null;
    /** @type {?Box} */
    this.hovered = null;
    /** @type {Placed[][]} by depth */
    this.rows = [];
    this.placedWidth = 0;
    /** @type {string[]} */
    this.stateColours = [];
  }

  /** @param {Box} box */
  zoom(box) {
    this.zoomed = box;
    this.placedWidth = 0;
    this.surface.repaint();
  }

  place() {
    const width = this.surface.width - 2 * MARGIN;
    const scale = width / this.zoomed.width;
    this.rows = this.zoomed.path.map((box) => [{ box, x: MARGIN, width }]);
    for (let above = this.rows[this.zoomed.depth]; ;) {
      const row = [];
      for (let { box, x } of above) {
        for (const child of box.children) {
          if (!(child.width * scale >= NARROWEST_BOX)) break;
          row.push({ box: child, x, width: child.width * scale });
          x += child.width * scale;
        }
      }
      if (!row.length) break;
      this.rows.push((above = row));
    }
    this.placedWidth = this.surface.width;
    this.surface.setHeight(this.rows.length * ROW_HEIGHT + 2 * MARGIN);
  }

  /** @param {number} x @param {number} y on the canvas */
  boxAt(x, y) {
    const row = this.rows[Math.floor((y + this.surface.top - MARGIN) / ROW_HEIGHT)] ?? [];
    return row.find((placed) => x >= placed.x && x < placed.x + placed.width)?.box ?? null;
  }

  /** @param {Box} box */
  colourOf({ label, weights: [after, before], byState }) {
    if (this.colouring === "change")
      return changeColour((after - before) / Math.max(after, before));
    if (this.colouring === "state") return this.stateColours[byState.indexOf(Math.max(...byState))];
    if (this.colouring === "module" && label.module)
      return `hsl(${360 * hashOf(label.module)} 60% ${72 + 8 * hashOf(label.name)}%)`;
    return kindColour(this.colouring === "module" ? "thread" : label.kind, hashOf(label.name));
  }

  /** In a search, a box on the way to a match stays brighter than one that leads to none. */
  opacityOf(/** @type {Box} */ box) {
    if (!this.matches) return box.depth < this.zoomed.depth ? 0.55 : 1;
    if (this.matches.labels.has(box.label)) return 1;
    return this.matches.weightIn(box) ? 0.6 : 0.22;
  }

  /** @param {Placed} placed @param {number} y */
  paintStates({ box, x, width }, y) {
    box.byState.forEach((weight, state) => {
      const part = ((width - 1) * weight) / box.width;
      if (part) this.surface.fill(this.stateColours[state], x, y + ROW_HEIGHT - 4, part, 3);
      x += part;
    });
  }

  /** @param {Placed} placed @param {number} y @param {string} ink of the theme */
  paintBox(placed, y, ink) {
    const { box, x, width } = placed;
    const { surface } = this;
    const opacity = this.opacityOf(box);
    const colour = this.matches?.labels.has(box.label) ? "#ff7ad9" : this.colourOf(box);
    surface.pen.globalAlpha = opacity;
    surface.fill(colour, x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
    if (this.colouring === "state" && width > 3) this.paintStates(placed, y);
    surface.pen.globalAlpha = Math.min(1, opacity + 0.3);
    const onPaper = opacity < 1 || colour === this.stateColours[STATES.indexOf("sleep")];
    const { name } = box.label;
    const text = name.length * CHARACTER_WIDTH > width ? withoutPackage(name) : name;
    surface.label(onPaper ? ink : BOX_INK, text, x + 4, y + ROW_HEIGHT / 2, width - 8);
    surface.pen.globalAlpha = 1;
    if (box !== this.hovered) return;
    surface.pen.strokeStyle = ink;
    surface.pen.strokeRect(x + 0.5, y + 0.5, Math.max(width - 2, 1), ROW_HEIGHT - 2);
  }

  paint() {
    const { surface } = this;
    const ink = themeColour("ink");
    if (this.placedWidth !== surface.width) this.place();
    if (!this.zoomed.width) {
      surface.label(ink, "There is nothing to show.", MARGIN, 3 * MARGIN, surface.width);
      return;
    }
    this.stateColours = STATES.map(themeColour);
    const top = surface.top;
    this.rows.forEach((row, depth) => {
      const y = MARGIN + depth * ROW_HEIGHT - top;
      if (y > -ROW_HEIGHT && y < surface.height)
        for (const placed of row) this.paintBox(placed, y, ink);
    });
  }
}
