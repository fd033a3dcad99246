// What the timeline says: in its tips, its list of stalls and its caveats.

/** @typedef {(Node | string)[][]} Lines */

/** @param {string} text */
function faint(text) {
  return element("span", "faint", text);
}

/** @param {Trace} trace @param {number} thread @param {number} time */
function threadText(trace, thread, time) {
  return `${trace.nameAt(thread, time)} ${idText(trace.data.threads[thread].tid)}`.trim();
}

/** @param {Trace} trace @param {number} start @param {number} end */
function rangeLine(trace, start, end) {
  return [faint(`${trace.clockText(start, 6)} to ${trace.clockText(end, 6)}`)];
}

/** @param {Trace} trace @param {Row} row @param {number} span @returns {number} -1 for none */
function wakeOfSpan(trace, { lane, thread }, span) {
  const isAsleep = () => lane.classes[span] === SLEEP || lane.classes[span] === BLOCKED;
  if (lane.classes[span] === RUN) span--;
  while (lane.classes[span] === WAIT || lane.classes[span] === THROTTLED) span--;
  if (!isAsleep()) return -1;
  let next = span + 1;
  while (lane.classes[next] === WAIT || lane.classes[next] === THROTTLED) next++;
  const wake = trace.wakes.find(thread, lane.starts[span], lane.starts[span + 1]);
  return wake >= 0 ? wake : trace.wakes.find(thread, lane.starts[span], lane.starts[next]);
}

/** @param {Trace} trace @param {number} wake */
function wakerText(trace, wake) {
  const waker = trace.wakes.waker(wake);
  if (waker >= 0) return threadText(trace, waker, trace.wakes.times[wake]);
  return ["an interrupt", "a soft interrupt", "an unknown thread"][-1 - waker];
}

/** @type {(trace: Trace, row: Row, span: number) => Lines} who had the CPU that ended a wait */
function meanwhileLines(trace, { lane }, span) {
  const cpu = Math.floor(lane.values[span + 1] / CLASSES);
  const theirs = trace.cpus.members.find((row) => row.title === `CPU ${cpu}`)?.lane;
  if (lane.classes[span] !== WAIT || lane.classes[span + 1] !== RUN || !theirs) return [];
  const [start, end] = lane.starts.subarray(span, span + 2);
  /** @type {Map<number, number>} */
  const held = new Map();
  for (let at = theirs.spanAt(start); theirs.starts[at] < end; at++) {
    const ns = Math.min(theirs.starts[at + 1], end) - Math.max(theirs.starts[at], start);
    const thread = theirs.values[at] - FIRST_ITEM;
    if (thread >= 0) held.set(thread, (held.get(thread) ?? 0) + ns);
  }
  const longest = [...held].sort((a, b) => b[1] - a[1]).slice(0, 3);
  const texts = longest.map(
    ([thread, ns]) => `${trace.nameAt(thread, end)} (${formatDuration(ns)})`,
  );
  return texts.length ? [[`meanwhile on CPU ${cpu}: ${texts.join(", ")}`]] : [];
}

/** @param {Mark} op @returns {Lines} */
function opLines({ name, type, dur_ns, cause, reason, concurrent }) {
  const lines = [
    [name],
    [`${concurrent ? "concurrent " : ""}${type} of ${formatDuration(dur_ns)}`],
  ];
  if (cause) lines.push([`cause: ${cause}`]);
  if (reason) lines.push([`ended by: ${reason}`]);
  return lines;
}

/** @param {Trace} trace @param {Row} row @param {number} span @returns {Lines} */
function spanLines(trace, row, span) {
  const { starts, values, classes } = row.lane;
  const [start, end, kind] = [starts[span], starts[span + 1], classes[span]];
  const length = formatDuration(end - start);
  const range = rangeLine(trace, start, end);
  if (kind === UNKNOWN) return [[row.title], [`not known for ${length}`], range];
  if (kind === ABSENT)
    return row.type === "cpu" && isFinite(end - start)
      ? [[row.title], [`idle ${length}`], range]
      : [];
  if (row.type === "op") {
    const op = trace.ops[values[span] - FIRST_ITEM];
    return [...opLines(op), rangeLine(trace, op.ts - op.dur_ns, op.ts)];
  }
  if (row.type === "cpu") {
    const who = threadText(trace, values[span] - FIRST_ITEM, end);
    return [[who], [`on ${row.title} for ${length}`], range];
  }
  const where = kind <= STOLEN ? ` on CPU ${Math.floor(values[span] / CLASSES)}` : "";
  const wake = wakeOfSpan(trace, row, span);
  return [
    [threadText(trace, row.thread, end)],
    [swatch(themeColour(STATES[kind])), `${STATES[kind]} ${length}${where}`],
    ...(wake < 0 ? [] : [[`woken by ${wakerText(trace, wake)}`]]),
    ...meanwhileLines(trace, row, span),
    range,
  ];
}

/** @type {(trace: Trace, row: Row, start: number, end: number) => Lines} for many spans at once */
function sumLines(trace, row, start, end) {
  const ns = new Float64Array(CLASSES);
  const first = row.lane.spanAt(start);
  const count = row.lane.sum(ns, first, start, end) - first + 1;
  const title = row.type === "thread" ? threadText(trace, row.thread, end) : row.title;
  const busy = `busy ${formatDuration(ns[RUN])} (${formatShare(ns[RUN], end - start)})`;
  return [
    [title],
    [`${formatCount(count)} ${count === 1 ? "span" : "spans"} in ${formatDuration(end - start)}`],
    ...(row.type === "thread" ? stateLines(ns) : [[busy]]),
    ...(ns[UNKNOWN] > 0 ? [[`not known ${formatDuration(ns[UNKNOWN])}`]] : []),
    rangeLine(trace, start, end),
  ];
}

/** @param {Trace} trace @param {Row} row @returns {Lines} for the whole trace */
function rowLines(trace, row) {
  if (row.type === "heading") return [[row.title], [faint("Click to fold or unfold")]];
  if (row.type !== "thread") return sumLines(trace, row, 0, trace.data.dur_ns);
  const { names, process, pid, ns } = trace.data.threads[row.thread];
  const earlier = names.slice(-6, -1).map(([, name]) => name);
  return [
    [threadText(trace, row.thread, Infinity)],
    [
      faint(
        `in ${process} ${idText(pid)}${earlier.length ? `, earlier ${earlier.join(", ")}` : ""}`,
      ),
    ],
    ...stateLines(ns),
  ];
}

/** @param {string} what @param {number | null | undefined} count */
function lossText(what, count) {
  return `lost ${typeof count === "number" ? formatCount(count) : "an unknown number of"} ${what}`;
}

/** @type {(trace: Trace, start: number, end: number) => Lines} for what is marked on the axis */
function axisLines(trace, start, end) {
  /** @param {Mark} mark */
  const isHit = ({ ts, dur_ns }) => ts >= start && ts - (dur_ns ?? 0) <= end;
  return [
    [trace.clockText(end, 6)],
    ...trace.triggers.filter(isHit).map(({ name }) => [`trigger: ${name}`]),
    ...trace.losses.filter(isHit).map(({ name, count }) => [lossText(name, count)]),
  ].slice(0, 10);
}

/** @param {Trace} trace */
function caveatsOf({ losses, data }) {
  /** @type {Map<string, ?number>} */
  const counts = new Map();
  for (const { name, count } of losses) {
    const sum = counts.has(name) ? counts.get(name) : 0;
    counts.set(name, typeof sum === "number" && typeof count === "number" ? sum + count : null);
  }
  return [data.caveat ?? "", ...[...counts].map(([what, count]) => lossText(what, count))];
}

/** @param {Trace} trace @param {Stall} stall */
function stallButton(trace, { thread, ts, dur_ns, state, cut, causes }) {
  const reasons = (causes ?? []).slice(1).map(([relation, name, ns], index, all) => {
    const repeated = index > 0 && all[index - 1][0] === relation;
    return `${repeated ? "" : `${relation} `}${name}${ns ? ` (${formatDuration(ns)})` : ""}`;
  });
  const length = element("b", "", `${cut ? "≥ " : ""}${formatDuration(dur_ns)}`);
  const who = ` ${trace.nameAt(thread, ts)}`;
  return element(
    "button",
    "",
    element("div", "", swatch(themeColour(STATES[state])), length, who),
    element("div", "faint", [STATES[state], reasons.join(", ")].filter(Boolean).join(" · ")),
  );
}
