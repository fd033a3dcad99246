// The controls of the flame graph page.

const FUNCTION_ROWS = 100;

class FlamePage {
  /** @param {FlameData} data */
  constructor(data) {
    this.data = data;
    this.tree = new FlameTree(data);
    this.graph = new FlameGraph(this.tree);
    this.states = STATES.map(() => true);
    /** @type {"self" | "total"} */
    this.sortedBy = "self";
    /** @type {?Label} the function that was clicked in the table */
    this.chosen = null;

    document.body.classList.toggle("diff", data.diff);
    byId("side-choice").hidden = !data.diff;
    for (const option of byId("colour").querySelectorAll("option")) {
      if (option.value === "change" ? !data.diff : option.value === "state" && data.mode === "cpu")
        option.remove();
    }
    inputById("colour").value = data.diff ? "change" : data.mode === "cpu" ? "kind" : "state";
    showCaveats(data.caveats);
    this.listen();
    this.recolour();
    this.arrange();
  }

  listen() {
    const { graph } = this;
    const { canvas } = graph.surface;
    for (const id of ["group", "order", "side"]) byId(id).onchange = () => this.arrange();
    byId("colour").onchange = () => this.recolour();
    byId("reset").onclick = () => this.zoom(this.tree.root);
    byId("by-self").onclick = () => this.listFunctions("self");
    byId("by-total").onclick = () => this.listFunctions("total");
    byId("search").oninput = () => this.search(null);
    canvas.onclick = (event) =>
      this.zoom(graph.boxAt(event.offsetX, event.offsetY) ?? graph.zoomed);
    canvas.onmousemove = (event) => this.hover(event, graph.boxAt(event.offsetX, event.offsetY));
    canvas.onmouseleave = (event) => this.hover(event, null);
    bindKeys({
      Escape: () => (graph.zoomed.parent ? this.zoom(this.tree.root) : this.search(null)),
      Backspace: () => this.zoom(graph.zoomed.parent ?? graph.zoomed),
    });
    onThemeChange(() => this.arrange());
  }

  /** @param {number} weight */
  amount(weight) {
    return this.data.unit ? formatCount(weight) : formatDuration(weight);
  }

  /** @param {number} weight */
  amountWithUnit(weight) {
    return this.data.unit ? `${this.amount(weight)} ${this.data.unit}` : this.amount(weight);
  }

  /** @param {number[]} weights after and before */
  change([after, before]) {
    return `${after > before ? "+" : ""}${this.amount(after - before)}`;
  }

  arrange() {
    const path = this.graph.zoomed.path.map((box) => box.label);
    this.tree.arrange({
      group: inputById("group").value,
      leavesFirst: inputById("order").value === "leaves",
      side: Number(inputById("side").value),
      states: this.states,
    });
    this.summarise();
    this.listStates();
    this.graph.zoom(this.tree.follow(path));
    this.search(this.chosen);
  }

  summarise() {
    const { mode, unit, diff, dur_ns, realtime_ns, utc_offset_s } = this.data;
    const { weights, samples } = this.tree.root;
    const [after, before] = weights.map((weight) => this.amountWithUnit(weight));
    const parts = [`mode ${mode}`, diff ? `${before} before, ${after} after` : after];
    if (samples && !diff && unit !== "samples") parts.push(`${formatCount(samples)} samples`);
    if (dur_ns !== null && realtime_ns !== null)
      parts.push(`${formatDuration(dur_ns)} from ${formatDate(realtime_ns, utc_offset_s)}`);
    byId("summary").textContent = parts.join(" · ");
  }

  listStates() {
    if (this.data.mode === "cpu") return;
    const totals = STATES.map(() => 0);
    for (const { side, state, weight } of this.tree.entries)
      if (side === this.tree.layout.side) totals[state] += weight;
    const buttons = STATES.map((name, state) => {
      const text = `${name} ${formatDuration(totals[state])}`;
      const button = element("button", "", swatch(themeColour(name)), text);
      button.title = "Show or hide this state";
      button.setAttribute("aria-pressed", String(this.states[state]));
      button.onclick = () => {
        this.states[state] = !this.states[state];
        this.arrange();
      };
      return button;
    });
    byId("states").replaceChildren(...buttons.filter((_, state) => totals[state]));
  }

  recolour() {
    const colouring = inputById("colour").value;
    const kinds = new Set(this.tree.labels.map((label) => label.kind));
    let keys = [
      ["less", changeColour(-1)],
      ["same", changeColour(0)],
      ["more", changeColour(1)],
    ];
    if (colouring !== "change") {
      keys = Object.keys(KIND_TINTS)
        .filter((kind) => colouring === "kind" && kinds.has(kind))
        .filter((kind) => kind !== "thread" && kind !== "note")
        .map((kind) => [kind, kindColour(kind)]);
    }
    byId("legend").replaceChildren(
      ...keys.map(([name, colour]) => element("span", "", swatch(colour), name)),
    );
    this.graph.colouring = colouring;
    this.graph.surface.repaint();
  }

  /** @param {Box} box */
  zoom(box) {
    this.graph.zoom(box);
    this.describeZoom();
  }

  /** @param {?Label} chosen one function; with null, what the search field finds */
  search(chosen) {
    const pattern = patternOf(inputById("search").value);
    /** @type {(label: Label) => boolean} */
    const test = chosen ? (label) => label === chosen : (label) => this.isFound(label, pattern);
    this.chosen = chosen;
    this.graph.matches = chosen || pattern ? new Matches(this.tree, test) : null;
    this.graph.surface.repaint();
    this.describeZoom();
  }

  /** @param {Label} label @param {?RegExp} pattern */
  isFound({ name }, pattern) {
    return !pattern || pattern.test(name) || name.includes(inputById("search").value);
  }

  describeZoom() {
    const { matches, zoomed } = this.graph;
    const weight = matches?.weightIn(zoomed) ?? 0;
    const share = `${formatShare(weight, zoomed.width)}${zoomed.parent ? " of the zoom" : ""}`;
    byId("matched").textContent = matches ? `${this.amountWithUnit(weight)} matched, ${share}` : "";
    inputById("reset").disabled = !zoomed.parent;
    this.listFunctions(this.sortedBy);
  }

  /** @param {"self" | "total"} column */
  listFunctions(column) {
    const pattern = patternOf(inputById("search").value);
    /** @type {(row: FunctionRow, by: "self" | "total") => number} */
    const size = (row, by) => Math.abs(row[by][0] - row[by][1]);
    const rows = this.graph.zoomed
      .functions()
      .filter((row) => this.isFound(row.label, pattern))
      .sort((a, b) => size(b, column) - size(a, column) || size(b, "total") - size(a, "total"));
    this.sortedBy = column;
    for (const each of ["self", "total"])
      byId(`by-${each}`).setAttribute("aria-pressed", String(each === column));
    byId("functions").replaceChildren(
      ...rows.slice(0, FUNCTION_ROWS).map((row) => this.functionRow(row)),
    );
  }

  /** @param {FunctionRow} row */
  functionRow({ label, self, total }) {
    const cells = [self, total].map((weights) => {
      if (this.data.diff) return this.change(weights);
      return weights[0] ? formatShare(weights[0], this.tree.root.width) : "";
    });
    const row = element(
      "tr",
      label === this.chosen ? "chosen" : "",
      element("td", "", swatch(kindColour(label.kind)), withoutPackage(label.name)),
      ...cells.map((text) => element("td", "", text)),
    );
    row.title = `${label.name}\n${this.origin(label)}`;
    row.onclick = () => this.search(label === this.chosen ? null : label);
    return row;
  }

  /** @param {Label} label */
  origin({ kind, module, file, line }) {
    if (kind === "thread" || kind === "note") return "";
    return [kind, module, file && `${file}:${line}`].filter(Boolean).join(" · ");
  }

  /** @param {Box} box @returns {(Node | string)[][]} */
  describe(box) {
    const { label, width, parent, weights, samples } = box;
    const below = box.children.reduce((sum, child) => sum + child.width, 0);
    const parts = [
      this.amountWithUnit(width),
      `${formatShare(width, this.tree.root.width)} of all`,
    ];
    if (parent?.parent) parts.push(`${formatShare(width, parent.width)} of the box above`);
    if (samples && this.data.unit !== "samples") parts.push(`${formatCount(samples)} samples`);
    const lines = [
      [label.name],
      [element("span", "faint", this.origin(label))],
      [parts.join(" · ")],
    ];
    if (width > below && !this.tree.layout.leavesFirst)
      lines.push([`self ${this.amountWithUnit(width - below)}`]);
    if (this.data.diff) {
      const [after, before] = weights.map((weight) => this.amount(weight));
      const share = weights[1] ? formatShare(weights[0] - weights[1], weights[1]) : "new";
      lines.push([`before ${before}, after ${after}: ${this.change(weights)} (${share})`]);
    }
    return this.data.mode === "cpu" ? lines : [...lines, ...stateLines(box.byState)];
  }

  /** @param {MouseEvent} event @param {?Box} box */
  hover(event, box) {
    showTip(event, box ? this.describe(box) : []);
    this.graph.surface.canvas.style.cursor = box ? "pointer" : "";
    if (box === this.graph.hovered) return;
    this.graph.hovered = box;
    this.graph.surface.repaint();
  }
}

const page = new FlamePage(readData());
