// The rows of the timeline: operations, CPUs, and threads under their processes.

/**
 * @typedef {object} ThreadData
 * @property {number} pid -1 outside tidemark's pid namespace
 * @property {number} tid
 * @property {string} process
 * @property {[number, string][]} names each with the time from which it holds
 * @property {number[]} ns by state
 * @property {string} spans empty for a neighbour
 *
 * @typedef {object} Mark an operation, a loss, a trigger or a stall, stamped at its end
 * @property {string} type
 * @property {number} ts
 * @property {number} dur_ns
 * @property {string} name
 * @property {?number} [pid]
 * @property {?number} [tid]
 * @property {string} [cause]
 * @property {string} [reason]
 * @property {boolean} [concurrent]
 * @property {?number} [count]
 *
 * @typedef {Mark & {thread: number, state: number, cut: number,
 *                   causes: ?[string, string, number][]}} Stall
 *
 * @typedef {object} TraceData
 * @property {Mark[]} marks the first is null
 * @property {string} clock
 * @property {number} start_s with `start_ns`, time 0 of the page on that clock
 * @property {number} start_ns
 * @property {number} realtime_ns
 * @property {number} utc_offset_s
 * @property {number} dur_ns
 * @property {number} events
 * @property {string} kernel
 * @property {string} [caveat]
 * @property {ThreadData[]} threads
 * @property {{cpu: number, spans: string}[]} cpus
 * @property {string} wakes
 */

class Row {
  /**
   * @param {"op" | "cpu" | "heading" | "thread"} type
   * @param {string} title
   * @param {string} note
   * @param {() => ArrayLike<number>} numbers of its lane, asked for when it is first seen
   */
  constructor(type, title, note, numbers = () => []) {
    this.type = type;
    this.title = title;
    this.note = note;
    this.numbers = numbers;
    this.thread = -1;
    this.indented = false;
    this.collapsed = false;
    /** @type {Row[]} */
    this.members = [];
    /** @type {?Lane} */
    this.unpacked = null;
  }

  get lane() {
    return (this.unpacked ??= new Lane(this.numbers(), this.type === "thread"));
  }
}

/** @param {number | null | undefined} id */
function idText(id) {
  return (id ?? -1) < 0 ? "" : String(id);
}

/** @template T @param {Map<string, T[]>} groups @param {string} key @returns {T[]} */
function groupIn(groups, key) {
  const group = groups.get(key) ?? [];
  groups.set(key, group);
  return group;
}

class Trace {
  /** @param {TraceData} data */
  constructor(data) {
    const marks = data.marks.slice(1);
    /** @param {string[]} types */
    const ofType = (...types) => marks.filter((mark) => types.includes(mark.type));
    this.data = data;
    this.losses = ofType("lost");
    this.triggers = ofType("trigger");
    this.stalls = /** @type {Stall[]} */ (ofType("stall"));
    this.ops = ofType("safepoint", "gc", "span").sort((a, b) => a.ts - a.dur_ns - b.ts + b.dur_ns);
    this.wakes = new Wakes(data.wakes);
    this.opRows = this.makeOpRows();
    this.cpus = new Row("heading", "CPUs", "");
    this.cpus.members = data.cpus.map(
      ({ cpu, spans }) => new Row("cpu", `CPU ${cpu}`, "", () => unpack(spans)),
    );
    /** @type {(Row | undefined)[]} by thread */
    this.threadRows = [];
    this.processes = this.makeProcesses();
    /** @type {Row[]} those that are shown */
    this.rows = [];
    /** @type {Map<Row | undefined, number>} */
    this.places = new Map();
  }

  /** @param {number} thread @param {number} time */
  nameAt(thread, time = Infinity) {
    const { names } = this.data.threads[thread];
    let at = names.length - 1;
    while (at > 0 && names[at][0] > time) at--;
    return names[at][1] || '""';
  }

  /** Operations that overlap go to further rows. */
  makeOpRows() {
    /** @type {Map<string, {row: Row, numbers: number[], end: number}[]>} */
    const groups = new Map();
    this.ops.forEach((op, index) => {
      const title = op.concurrent && op.type === "gc" ? "gc, concurrent" : op.type;
      const id = idText(op.type === "span" ? op.tid : op.pid);
      const group = groupIn(groups, `${id} ${title}`);
      const start = Math.max(op.ts - op.dur_ns, 0);
      let free = group.find(({ end }) => end <= start);
      if (!free) {
        /** @type {number[]} */
        const numbers = [];
        group.push((free = { row: new Row("op", title, id, () => numbers), numbers, end: 0 }));
      }
      const length = Math.max(op.ts - start, 1);
      free.numbers.push(start - free.end, NOTHING, length, FIRST_ITEM + index);
      free.end = start + length;
    });
    return [...groups.values()].flat().map(({ row }) => row);
  }

  makeProcesses() {
    /** @type {Map<string, Row[]>} */
    const groups = new Map();
    this.data.threads.forEach(({ pid, tid, process, spans }, thread) => {
      if (!spans) return;
      const row = new Row("thread", this.nameAt(thread), idText(tid), () => unpack(spans));
      row.thread = thread;
      this.threadRows[thread] = row;
      groupIn(groups, idText(pid) || ` ${process}`).push(row);
    });
    return [...groups.values()].map((members) => {
      const { pid, process } = this.data.threads[members[members.length - 1].thread];
      const heading = new Row("heading", process || '""', idText(pid));
      heading.members = members;
      return heading;
    });
  }

  /** @param {Row} row @param {string} sort @returns {number} lower for one that comes earlier */
  rank(row, sort) {
    if (row.type === "heading") {
      const ranks = row.members.map((member) => this.rank(member, sort));
      return ranks.reduce((a, b) => (sort === "id" ? Math.min(a, b) : a + b));
    }
    const { tid, ns } = this.data.threads[row.thread];
    if (sort === "id") return tid;
    return sort === "run" ? -ns[RUN] : -ns[WAIT] - ns[THROTTLED] - ns[BLOCKED];
  }

  /** @param {Row[]} rows @param {string} sort */
  sorted(rows, sort) {
    const ranked = rows.map((row) => ({ row, rank: this.rank(row, sort) }));
    return ranked.sort((a, b) => a.rank - b.rank).map(({ row }) => row);
  }

  /** @param {string} sort @param {?RegExp} pattern */
  arrange(sort, pattern) {
    /** @param {Row} row */
    const isFound = (row) => !pattern || pattern.test(row.title) || pattern.test(row.note);
    this.rows = [...this.opRows];
    /** @type {(heading: Row, members: Row[], headed: boolean) => void} */
    const add = (heading, members, headed) => {
      if (headed && members.length) this.rows.push(heading);
      for (const member of headed && heading.collapsed ? [] : members) {
        member.indented = headed;
        this.rows.push(member);
      }
    };
    add(this.cpus, this.cpus.members, true);
    for (const process of this.sorted(this.processes, sort)) {
      const members = isFound(process) ? process.members : process.members.filter(isFound);
      add(process, this.sorted(members, sort), process.members.length > 1);
    }
    this.places = new Map(this.rows.map((row, place) => [row, place]));
  }

  /** @param {number} thread @returns {number | undefined} the place of its row, if it is shown */
  placeOf(thread) {
    return this.places.get(this.threadRows[thread]);
  }

  /** @param {number} time on the page @param {number} decimals @returns {string} on the run's clock */
  clockText(time, decimals) {
    const { clock, start_s, start_ns, utc_offset_s } = this.data;
    const unit = 10 ** (9 - decimals);
    const ns = Math.round((start_ns + time) / unit) * unit;
    const seconds = start_s + Math.floor(Math.abs(ns) / 1e9);
    const fraction = String(Math.abs(ns) % 1e9)
      .padStart(9, "0")
      .slice(0, decimals);
    const whole =
      clock === "realtime" ? formatDate(seconds * 1e9 + 5e8, utc_offset_s).slice(11, 19) : seconds;
    return `${ns < 0 ? "−" : ""}${whole}${decimals ? "." : ""}${fraction}`;
  }
}
