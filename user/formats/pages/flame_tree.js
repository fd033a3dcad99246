// The tree of a flame graph. A box finds its children only when it is wide enough to show them.

/**
 * @typedef {object} FlameData
 * @property {boolean} diff
 * @property {string} mode
 * @property {?string} unit null for nanoseconds
 * @property {?number} realtime_ns
 * @property {number} utc_offset_s
 * @property {?number} dur_ns
 * @property {string[]} caveats
 * @property {[string, string, string, string, number][]} labels name, kind, module, file, line
 * @property {[number, number, string, string][]} threads pid, tid, name, the process's name
 * @property {number[]} nodes for each from 1: how far back its parent is, and its label
 * @property {number[]} entries for each: side, thread, node, state, samples and weight
 *
 * @typedef {{name: string, kind: string, module: string, file: string, line: number}} Label
 *
 * @typedef {object} Entry
 * @property {number} side 0, or 1 for the profile that it is compared with
 * @property {number} thread
 * @property {number} node
 * @property {number} state
 * @property {number} samples
 * @property {number} weight
 * @property {Label[]} frames leaf first
 * @property {Label} group
 *
 * @typedef {{group: string, leavesFirst: boolean, side: number, states: boolean[]}} Layout
 * @typedef {{label: Label, self: number[], total: number[], last: ?Entry}} FunctionRow
 */

/** @param {string} name @returns {Label} */
function groupLabel(name) {
  return { name, kind: "thread", module: "", file: "", line: 0 };
}

class Box {
  /**
   * @param {FlameTree} tree
   * @param {?Box} parent
   * @param {Label} label
   */
  constructor(tree, parent, label) {
    this.tree = tree;
    this.parent = parent;
    this.label = label;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** @type {Entry[]} */
    this.entries = [];
    this.weights = [0, 0];
    this.samples = 0;
    this.byState = STATES.map(() => 0);
    /** @type {?Box[]} */
    this.found = null;
  }

  get width() {
    return this.weights[this.tree.layout.side];
  }

  /** @param {Entry} entry */
  add(entry) {
    this.entries.push(entry);
    this.weights[entry.side] += entry.weight;
    if (entry.side !== this.tree.layout.side) return;
    this.samples += entry.samples;
    this.byState[entry.state] += entry.weight;
  }

  /** @returns {Box[]} the widest first */
  get children() {
    if (this.found) return this.found;
    /** @type {Map<Label, Box>} */
    const byLabel = new Map();
    for (const entry of this.entries) {
      const label = this.tree.labelAt(entry, this.depth);
      if (!label) continue;
      let child = byLabel.get(label);
      if (!child) byLabel.set(label, (child = new Box(this.tree, this, label)));
      child.add(entry);
    }
    this.found = [...byLabel.values()].sort((a, b) => b.width - a.width);
    return this.found;
  }

  /** @returns {Box[]} from the root to this one */
  get path() {
    const path = [];
    for (let box = /** @type {?Box} */ (this); box; box = box.parent) path.push(box);
    return path.reverse();
  }

  /** @returns {FunctionRow[]} a recursive function counts once in a stack */
  functions() {
    /** @type {Map<Label, FunctionRow>} */
    const rows = new Map();
    for (const entry of this.entries) {
      for (const label of entry.frames) {
        let row = rows.get(label);
        if (!row) rows.set(label, (row = { label, self: [0, 0], total: [0, 0], last: null }));
        if (row.last === entry) continue;
        row.last = entry;
        row.total[entry.side] += entry.weight;
        if (label === entry.frames[0]) row.self[entry.side] += entry.weight;
      }
    }
    return [...rows.values()];
  }
}

class FlameTree {
  /** @param {FlameData} data */
  constructor(data) {
    this.data = data;
    /** @type {Label[]} */
    this.labels = data.labels.map((row) => {
      if (!row) return groupLabel("all");
      const [name, kind, module, file, line] = row;
      return { name: line ? `${name}:${line}` : name, kind, module, file, line };
    });
    /** @type {Entry[]} */
    this.entries = [];
    /** @type {Map<number, Label[]>} */
    const stacks = new Map();
    for (let at = 0; at < data.entries.length; at += 6) {
      const [side, thread, node, state, samples, weight] = data.entries.slice(at, at + 6);
      const frames = stacks.get(node) ?? this.framesOf(node);
      stacks.set(node, frames);
      const group = this.labels[0];
      this.entries.push({ side, thread, node, state, samples, weight, frames, group });
    }
    /** @type {Layout} */
    this.layout = { group: "none", leavesFirst: false, side: 0, states: [] };
    /** @type {Map<string, Label>} */
    this.groups = new Map();
    /** @type {Box} */
    this.root = new Box(this, null, this.labels[0]);
  }

  /** @param {number} node */
  framesOf(node) {
    const frames = [];
    for (; node; node -= this.data.nodes[2 * node - 2])
      frames.push(this.labels[this.data.nodes[2 * node - 1]]);
    return frames;
  }

  /** @param {number} thread */
  groupOf(thread) {
    const [pid, tid, comm, process] = this.data.threads[thread];
    const byProcess = this.layout.group === "process";
    const id = byProcess ? pid : this.layout.group === "thread" ? tid : -1;
    const name = `${(byProcess ? process : comm) || '""'}${id < 0 ? "" : ` ${id}`}`;
    const label = this.groups.get(name) ?? groupLabel(name);
    this.groups.set(name, label);
    return label;
  }

  /** @param {Layout} layout */
  arrange(layout) {
    this.layout = layout;
    this.root = new Box(this, null, this.labels[0]);
    for (const entry of this.entries) {
      entry.group = this.groupOf(entry.thread);
      if (layout.states[entry.state]) this.root.add(entry);
    }
  }

  /** @param {Entry} entry @param {number} level below the root @returns {Label | undefined} */
  labelAt({ frames, group }, level) {
    const grouped = this.layout.group !== "none";
    if (this.layout.leavesFirst) return grouped && level === frames.length ? group : frames[level];
    if (grouped) return level ? frames[frames.length - level] : group;
    return frames[frames.length - 1 - level];
  }

  /** @param {Label[]} labels from the root down @returns {Box} the deepest that is there */
  follow(labels) {
    let box = this.root;
    for (const label of labels.slice(1)) {
      const child = box.children.find((each) => each.label === label && each.width);
      if (!child) break;
      box = child;
    }
    return box;
  }
}

/** The frames that a search finds, and the weight of the stacks that hold one. */
class Matches {
  /** @param {FlameTree} tree @param {(label: Label) => boolean} test */
  constructor(tree, test) {
    this.labels = new Set([...tree.labels.slice(1), ...tree.groups.values()].filter(test));
    const { nodes } = tree.data;
    this.nodes = new Uint8Array(nodes.length / 2 + 1);
    for (let node = 1; node < this.nodes.length; node++) {
      const own = this.labels.has(tree.labels[nodes[2 * node - 1]]);
      this.nodes[node] = own ? 1 : this.nodes[node - nodes[2 * node - 2]];
    }
    /** @type {WeakMap<Box, number>} */
    this.weights = new WeakMap();
  }

  /** @param {Box} box */
  weightIn(box) {
    let weight = this.weights.get(box);
    if (weight !== undefined) return weight;
    const { side, group } = box.tree.layout;
    weight = 0;
    for (const entry of box.entries) {
      const found = this.nodes[entry.node] || (group !== "none" && this.labels.has(entry.group));
      if (found && entry.side === side) weight += entry.weight;
    }
    this.weights.set(box, weight);
    return weight;
  }
}
