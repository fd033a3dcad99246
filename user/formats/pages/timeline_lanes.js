// Lanes of spans, and the bins through which they are seen. No cost here follows a lane's length,
// once it is unpacked.

/** What a thread's span can be besides a state. A span's value is its class plus CLASSES × CPU. */
const [RUN, STOLEN, WAIT, THROTTLED, SLEEP, BLOCKED, ABSENT, UNKNOWN] = [0, 1, 2, 3, 4, 5, 6, 7];
const CLASSES = 8;
/** On the lanes of CPUs and operations: unknown, nothing, or FIRST_ITEM plus an index. */
const [NO_DATA, NOTHING, FIRST_ITEM] = [0, 1, 2];
/** A lane keeps its running totals at every this many spans. */
const STRIDE = 32;

/** @param {string} text see `packed_numbers` in views/lanes.h */
function unpack(text) {
  const numbers = new Float64Array(text.length);
  let count = 0;
  for (let at = 0, number = 0, scale = 1; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const digit = (code === 0x23 ? 0x5c : code) - 0x3f;
    number += (digit & 31) * scale;
    scale *= 32;
    if (digit >= 32) continue;
    numbers[count++] = number;
    number = 0;
    scale = 1;
  }
  return numbers.subarray(0, count);
}

/**
 * @param {Float64Array} sorted
 * @param {number} value
 * @returns {number} the last index from `low` on whose item is at most `value`; or `low` - 1
 */
function lastUpTo(sorted, value, low = 0) {
  let high = low;
  for (let step = 1; high < sorted.length && sorted[high] <= value; step *= 2) {
    low = high + 1;
    high += step;
  }
  high = Math.min(high, sorted.length);
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** Spans that follow each other without a break, from before all time to after it. */
class Lane {
  /**
   * @param {ArrayLike<number>} numbers a length and a value for each span, from time 0
   * @param {boolean} ofThread
   */
  constructor(numbers, ofThread) {
    const count = numbers.length / 2 + 2;
    this.starts = new Float64Array(count + 1);
    this.values = new Uint32Array(count).fill(ofThread ? ABSENT : NOTHING);
    this.classes = new Uint8Array(count).fill(ABSENT);
    this.totals = new Float64Array(CLASSES * Math.ceil(count / STRIDE));
    const sums = new Float64Array(CLASSES);
    for (let span = 1; span < count - 1; span++) {
      const length = numbers[2 * span - 2];
      const value = numbers[2 * span - 1];
      const itemClass = value === NO_DATA ? UNKNOWN : value === NOTHING ? ABSENT : RUN;
      this.values[span] = value;
      this.classes[span] = ofThread ? value % CLASSES : itemClass;
      this.starts[span + 1] = this.starts[span] + length;
      sums[this.classes[span]] += length;
      if ((span + 1) % STRIDE === 0) this.totals.set(sums, (CLASSES * (span + 1)) / STRIDE);
    }
    this.starts[0] = -Infinity;
    this.starts[count] = Infinity;
  }

  /** @param {number} time @param {number} from a span that starts no later */
  spanAt(time, from = 0) {
    return lastUpTo(this.starts, time, from);
  }

  /**
   * Fills `ns` with the time of each class from `start`, which is in `span`, to `end`.
   * @type {(ns: Float64Array, span: number, start: number, end: number) => number} the span at `end`
   */
  sum(ns, span, start, end) {
    const { starts, classes, totals } = this;
    const last = this.spanAt(end, span);
    for (let each = 0; each < CLASSES; each++) ns[each] = 0;
    while (span < last) {
      if (span % STRIDE === 0 && span + STRIDE <= last && start === starts[span]) {
        const to = last - (last % STRIDE);
        for (let each = 0; each < CLASSES; each++)
          ns[each] +=
            totals[(CLASSES * to) / STRIDE + each] - totals[(CLASSES * span) / STRIDE + each];
        span = to;
      } else {
        ns[classes[span]] += starts[span + 1] - start;
        span++;
      }
      start = starts[span];
    }
    ns[classes[last]] += end - start;
    return last;
  }
}

/** The part of the time that is on screen, a bin for each pixel. Times are signed. */
class Bins {
  /** @param {number} length of the trace */
  constructor(length) {
    this.length = Math.max(length, 1);
    this.count = 1;
    this.min = 0;
    this.max = this.length;
  }

  get size() {
    return (this.max - this.min) / this.count;
  }

  /** Edges stay at multiples of the size, so that a bin holds the same spans after a pan. */
  timeAt(/** @type {number} */ bin) {
    return (Math.round(this.min / this.size) + bin) * this.size;
  }

  /** @param {number} time @returns {number} all that is off one end falls in one bin there */
  binOf(time) {
    return Math.max(-1, Math.min(this.exactBinOf(time), this.count + 1));
  }

  /** @param {number} time */
  exactBinOf(time) {
    return time / this.size - Math.round(this.min / this.size);
  }

  /** @param {number} range @returns {number} the nearest that can be shown */
  allowed(range) {
    return Math.min(Math.max(range, this.count), this.length);
  }

  /** @param {number} min @param {number} max */
  show(min, max) {
    const range = this.allowed(max - min);
    this.min = Math.max(0, Math.min((min + max - range) / 2, this.length - range));
    this.max = this.min + range;
  }

  /** @param {number} bins */
  pan(bins) {
    this.show(this.min + bins * this.size, this.max + bins * this.size);
  }

  /** @param {number} factor above 1 to show more @param {number} bin that stays in place */
  zoom(factor, bin) {
    const range = this.allowed((this.max - this.min) * factor);
    const min = this.min + bin * this.size - (range * bin) / this.count;
    this.show(min, min + range);
  }
}

/** All wake-ups, in order of time. */
class Wakes {
  /** @param {string} packed */
  constructor(packed) {
    this.numbers = unpack(packed);
    this.times = new Float64Array(this.numbers.length / 3);
    for (let wake = 0, time = 0; wake < this.times.length; wake++)
      this.times[wake] = time += this.numbers[3 * wake];
  }

  /** @param {number} wake */
  woken(wake) {
    return this.numbers[3 * wake + 1];
  }

  /** @param {number} wake @returns {number} a thread; -1 for an interrupt, -2 for a soft one */
  waker(wake) {
    return this.numbers[3 * wake + 2] - 3;
  }

  /**
   * @type {(thread: number, start: number, end: number) => number} the last wake-up of a thread in
   * that time, if it is among the last thousand of all; else -1
   */
  find(thread, start, end) {
    const last = lastUpTo(this.times, end);
    for (let wake = last; wake > last - 1000 && this.times[wake] >= start; wake--)
      if (this.woken(wake) === thread) return wake;
    return -1;
  }
}
