// What the pages share. Names are untrusted: they reach a page only as text nodes or canvas text.

/** In the order of `enum state`. */
const STATES = ["run", "stolen", "wait", "throttled", "sleep", "blocked"];
const FONT = "12px system-ui, sans-serif";

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id of an input or a select */
function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} colour */
function swatch(colour) {
  const made = element("span", "swatch");
  made.style.background = colour;
  return made;
}

/** @param {string} name of a colour in the style sheet */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {string} name @returns {number} from 0 to 1, and always the same for a name */
function hashOf(name) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return (Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
}

/** @param {number} value to three figures */
function threeFigures(value) {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

/** @param {number} ns */
function formatDuration(ns) {
  const size = Math.abs(ns);
  if (size >= 999.5e6) return `${threeFigures(ns / 1e9)} s`;
  if (size >= 999.5e3) return `${threeFigures(ns / 1e6)} ms`;
  if (size >= 999.5) return `${threeFigures(ns / 1e3)} µs`;
  return ns ? `${Math.round(ns)} ns` : "0";
}

/** @param {number} count */
function formatCount(count) {
  return Math.round(count).toLocaleString("en-US");
}

/** @param {number} part @param {number} whole */
function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {number} offset seconds ahead of UTC */
function formatZone(offset) {
  const size = new Date(Math.abs(offset) * 1000).toISOString().slice(11, 16);
  return offset ? `UTC${offset < 0 ? "−" : "+"}${size}` : "UTC";
}

/** @param {number} ns since 1970 @param {number} offset seconds ahead of UTC */
function formatDate(ns, offset) {
  const local = new Date(ns / 1e6 + offset * 1000).toISOString();
  return `${local.slice(0, 19).replace("T", " ")} ${formatZone(offset)}`;
}

/** @param {string[]} sentences */
function showCaveats(sentences) {
  byId("caveats").textContent = sentences.filter(Boolean).join(" · ");
  byId("caveats").hidden = !byId("caveats").textContent;
}

/**
 * Shows lines beside the pointer. No lines hide them.
 * @param {MouseEvent} event
 * @param {(Node | string)[][]} lines
 */
function showTip(event, lines) {
  const tip = byId("tip");
  tip.hidden = !lines.length;
  tip.replaceChildren(...lines.map((line) => element("div", "", ...line)));
  const above = event.clientY + 18 + tip.offsetHeight > innerHeight;
  const top = above ? event.clientY - tip.offsetHeight - 10 : event.clientY + 18;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 6))}px`;
  tip.style.top = `${Math.max(0, top)}px`;
}

/**
 * A line for each state that has time.
 * @param {ArrayLike<number>} ns by state
 */
function stateLines(ns) {
  const total = STATES.reduce((sum, _, state) => sum + ns[state], 0);
  return STATES.flatMap((name, state) => {
    const text = `${name} ${formatDuration(ns[state])} (${formatShare(ns[state], total)})`;
    return ns[state] > 0 ? [[swatch(themeColour(name)), text]] : [];
  });
}

/** @param {string} query a regular expression, or else plain text @returns {?RegExp} */
function patternOf(query) {
  if (!query) return null;
  try {
    return new RegExp(query, "i");
  } catch {
    return new RegExp(query.replace(/[^\w\s]/g, "\\$&"), "i");
  }
}

/** A canvas the size of its window onto a picture that may be far taller than a canvas can be. */
class Surface {
  /** @param {() => void} paint */
  constructor(paint) {
    this.scroller = byId("scroller");
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.paint = paint;
    this.width = 0;
    this.height = 0;
    this.pending = false;
    this.scroller.addEventListener("scroll", () => this.repaint());
    this.canvas.addEventListener("mouseleave", (event) => showTip(event, []));
    new ResizeObserver(() => this.repaint()).observe(this.scroller);
  }

  get top() {
    return this.scroller.scrollTop;
  }

  /** @param {number} height of the whole picture */
  setHeight(height) {
    byId("extent").style.height = `${height}px`;
  }

  /** Paints once in the next frame, however often it is asked. */
  repaint() {
    if (this.pending) return;
    this.pending = true;
    requestAnimationFrame(() => {
      this.pending = false;
      this.clear();
      this.paint();
    });
  }

  clear() {
    const { canvas, pen } = this;
    this.width = this.scroller.clientWidth;
    this.height = this.scroller.clientHeight;
    const [width, height] = [this.width, this.height].map((n) => Math.round(n * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) {
      canvas.width = width;
      canvas.height = height;
    }
    canvas.style.width = `${this.width}px`;
    canvas.style.height = `${this.height}px`;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.font = FONT;
    pen.textBaseline = "middle";
    this.fill(themeColour("paper"), 0, 0, this.width, this.height);
  }

  /** @type {(colour: string, x: number, y: number, width: number, height: number) => void} */
  fill(colour, x, y, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  /**
   * Draws as much of a text as fits.
   * @type {(colour: string, text: string, x: number, y: number, room: number) => void}
   */
  label(colour, text, x, y, room) {
    if (room < 18) return;
    let kept = Math.min(text.length, Math.ceil(room / 3));
    for (; kept > 1 || kept === text.length; kept--) {
      const shown = kept < text.length ? `${text.slice(0, kept)}…` : text;
      const width = this.pen.measureText(shown).width;
      if (width <= room) {
        this.pen.fillStyle = colour;
        this.pen.fillText(shown, x, y);
        return;
      }
      kept = Math.min(kept, Math.ceil((kept * room) / width) + 1);
    }
  }
}

/**
 * Binds keys that work unless the user is typing. Slash goes to the search field, and Escape out.
 * @param {Record<string, () => void>} actions
 */
function bindKeys(actions) {
  const search = inputById("search");
  addEventListener("keydown", (event) => {
    if (event.target === search && event.key === "Escape") {
      search.value = "";
      search.dispatchEvent(new Event("input"));
      search.blur();
    } else if (event.key === "f" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      search.select();
    } else if (event.target !== search && !(event.target instanceof HTMLSelectElement)) {
      const action = event.key === "/" ? () => search.select() : actions[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    }
  });
}

/** @param {() => void} action */
function onThemeChange(action) {
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", action);
}

/** @returns {any} what tidemark wrote into the page */
function readData() {
  return JSON.parse(byId("data").textContent ?? "");
}
