// A series' samples with their times, and the JVM's pauses.
//
// In a list of samples, the code 0 is followed by a thread and a time, from which the next ones count. Any other code
// begins a sample and names its key: 1 is a new key, which follows as a stack, a context (the requests that it is
// inside) and a state, and from 2 on they are the keys so far. Then comes twice the time since the sample before, plus
// 1 if a count and a length follow. Unless `each` gives it, the last is the weight plus 1, or 0 for the same again.
// In a series that `lasts`, a sample is a wait or a call. In any other, its count is spread evenly over its length.
"use strict";

/**
 * @typedef {[number, number]} Span milliseconds from the start, without the second
 * @typedef {{each: number, count: number, packed: string}} PackedSamples
 * A block is some consecutive samples of one thread. Most are wholly inside a range or outside it, and for those
 * it is enough to know their sums by key, which are from `firstSum` up to `endSum` in Samples.sums.
 * @typedef {{index: number, lane: number, thread: number, first: number, end: number, from: number, to: number,
 *   firstSum: number, endSum: number}} Block
 * What a filter makes of each key, and the weight that it leaves in each block.
 * @typedef {{name: string, keys: Uint8Array, own: Float64Array, jvm: Float64Array}} KeyMask
 */

const BLOCK_SIZE = 1024;
/** A sample that is shorter than this share of a bin is put into one bin, which is faster than spreading it. */
const NEGLIGIBLE_SHARE = 1 / 8;
const [KEY_LEFT_OUT, KEY_OWN, KEY_JVM] = [0, 1, 2];

class Samples {
  /** @param {PackedSamples} list @param {boolean} lasts @param {Uint32Array} stacks @param {number[]} threads */
  constructor(list, lasts, stacks, threads) {
    this.lasts = lasts;
    this.key = new Uint32Array(list.count);
    this.start = new Float64Array(list.count);
    this.length = new Float32Array(list.count);
    this.count = new Float64Array(list.count);
    this.weight = new Float64Array(list.count);
    /** @type {Block[]} */ this.blocks = [];
    this.sum = this.samples = 0;
    const keys = this.unpack(list, threads);
    /** These three are by key. */
    this.stack = Uint32Array.from(keys.stacks, (stack) => stacks[stack]);
    this.context = new Uint32Array(keys.contexts);
    this.state = new Uint8Array(keys.states);
    this.sums = this.sumBlocks();
    /** The names of its threads. */
    this.thread = [...new Set(this.blocks.map(({ thread }) => thread))];
    /** The same series with times, which may be this; null if it has none. @type {Samples | null} */
    this.timed = null;
    /** The latest two, as the lanes and the graph can need different ones. @type {KeyMask[]} */
    this.masks = [];
  }

  /** @param {PackedSamples} list @param {number[]} threads */
  unpack({ packed: text, each, count: size }, threads) {
    const { key, start, length, count, weight, blocks } = this;
    const [stacks, contexts, states] = /** @type {number[][]} */ ([[], [], []]);
    const packed = new Unpacker(text);
    let [lane, time, total, sum, samples] = [0, 0, 0, 0, 0];
    for (let i = 0, block = blocks[0]; i < size; i++) {
      let code = packed.next();
      const isNewThread = code === 0;
      if (isNewThread) {
        [lane, time, code] = [packed.next(), packed.signed(), packed.next()];
      }
      if (code === 1) {
        code = stacks.push(packed.next()) + 1;
        contexts.push(packed.next());
        states.push(packed.next());
      }
      const step = packed.next();
      const isPlain = step % 2 === 0;
      key[i] = code - 2;
      start[i] = time += Math.floor(step / 2);
      samples += count[i] = isPlain ? 1 : packed.next();
      length[i] = isPlain ? 0 : packed.next();
      total = each ? each * count[i] : (packed.next() || total + 1) - 1;
      sum += weight[i] = total;
      if (isNewThread || i - block.first === BLOCK_SIZE) {
        blocks.push((block = { index: blocks.length, lane, thread: threads[lane], first: i, end: i, from: time, to: time, firstSum: 0, endSum: 0 }));
      }
      block.end = i + 1;
      block.to = Math.max(block.to, time + length[i] + 1);
    }
    [this.sum, this.samples] = [sum, samples];
    return { stacks, contexts, states };
  }

  sumBlocks() {
    const { key, weight, count } = this;
    const sums = { key: new Uint32Array(key.length), weight: new Float64Array(key.length), count: new Float64Array(key.length) };
    const positions = new Int32Array(this.stack.length).fill(-1);
    let size = 0;
    for (const block of this.blocks) {
      block.firstSum = size;
      for (let i = block.first; i < block.end; i++) {
        const at = positions[key[i]] >= block.firstSum ? positions[key[i]] : (positions[key[i]] = size++);
        sums.key[at] = key[i];
        sums.weight[at] += weight[i];
        sums.count[at] += count[i];
      }
      block.endSum = size;
    }
    return { key: sums.key.slice(0, size), weight: sums.weight.slice(0, size), count: sums.count.slice(0, size) };
  }

  /** @param {Model} model @param {boolean} hidesIdle @param {RequestChoice} chosen @returns {KeyMask} */
  maskFor(model, hidesIdle, chosen) {
    const name = `${hidesIdle} ${chosen.example?.index} ${chosen.group?.name}`;
    const known = this.masks.find((mask) => mask.name === name);
    if (known) {
      return known;
    }
    const { sums: { key, weight }, stack, context, blocks } = this;
    const contexts = model.requests.contextsIn(chosen);
    const mask = { name, keys: new Uint8Array(stack.length), own: new Float64Array(blocks.length), jvm: new Float64Array(blocks.length) };
    const { keys } = mask;
    for (let i = 0; i < keys.length; i++) {
      const isLeftOut = (hidesIdle && model.stackIdle[stack[i]]) || (contexts && !contexts[context[i]]);
      keys[i] = isLeftOut ? KEY_LEFT_OUT : model.stackJvm[stack[i]] ? KEY_JVM : KEY_OWN;
    }
    const sums = new Float64Array(3);
    for (const { index, firstSum, endSum } of blocks) {
      sums[KEY_OWN] = sums[KEY_JVM] = 0;
      for (let i = firstSum; i < endSum; i++) {
        sums[keys[key[i]]] += weight[i];
      }
      mask.own[index] = sums[KEY_OWN];
      mask.jvm[index] = sums[KEY_JVM];
    }
    this.masks = [mask, ...this.masks.slice(0, 1)];
    return mask;
  }

  /** The part of a sample's weight that is within a range. @param {number} i @param {number} from @param {number} to */
  shareWithin(i, from, to) {
    const start = this.start[i];
    const length = this.length[i];
    const count = this.count[i];
    if (start >= to || start + length < from) {
      return 0;
    }
    if (!length || (!this.lasts && count < 2)) {
      return start >= from ? 1 : 0;
    }
    if (this.lasts) {
      return (Math.min(start + length, to) - Math.max(start, from)) / length;
    }
    const step = length / (count - 1);
    return (Math.min(Math.ceil((to - start - 0.5) / step), count) - Math.max(Math.ceil((from - start - 0.5) / step), 0)) / count;
  }

  /** The application's weight and the JVM's. @param {Block} block @param {KeyMask} mask @param {Span | null} range */
  weigh(block, mask, range) {
    if (!range || (block.from >= range[0] && block.to <= range[1])) {
      return { own: mask.own[block.index], jvm: mask.jvm[block.index] };
    }
    const sums = [0, 0, 0];
    for (let i = block.first, end = overlaps(block, range) ? block.end : 0; i < end; i++) {
      sums[mask.keys[this.key[i]]] += this.weight[i] * this.shareWithin(i, range[0], range[1]);
    }
    return { own: sums[KEY_OWN], jvm: sums[KEY_JVM] };
  }
}

/** @param {Block} block @param {Span} range */
function overlaps(block, range) {
  return block.from < range[1] && block.to > range[0];
}

/** @param {PackedSeries} series @param {Uint32Array} stacks @param {number[]} threads */
function unpackSeries({ timed, sums, lasts = false }, stacks, threads) {
  const withTimes = timed ? new Samples(timed, lasts, stacks, threads) : null;
  const all = sums ? new Samples(sums, false, stacks, threads) : /** @type {Samples} */ (withTimes);
  all.timed = withTimes;
  return all;
}

/** Adds up samples by key. */
class KeyTally {
  /** @param {Samples} samples */
  constructor(samples) {
    this.samples = samples;
    this.weights = new Float64Array(samples.stack.length);
    this.counts = new Float64Array(samples.stack.length);
    this.isTouched = new Uint8Array(samples.stack.length);
    /** @type {number[]} */ this.touched = [];
  }

  /** @param {Block} block @param {Span | null} range */
  add(block, range) {
    const { samples } = this;
    const { key, weight, count, start, lasts, sums } = samples;
    if (!range || (block.from > range[0] && block.to <= range[1])) {
      for (let i = block.firstSum; i < block.endSum; i++) {
        this.addToKey(sums.key[i], sums.weight[i], sums.count[i]);
      }
    } else if (overlaps(block, range)) {
      for (let i = block.first; i < block.end; i++) {
        const share = samples.shareWithin(i, range[0], range[1]);
        if (share > 0) {
          // The later parts of a long wait have no count, so the part in which a range begins is given one.
          this.addToKey(key[i], weight[i] * share, lasts ? count[i] || Number(start[i] <= range[0]) : Math.round(count[i] * share));
        }
      }
    }
  }

  /** @param {number} key @param {number} weight @param {number} count */
  addToKey(key, weight, count) {
    if (!this.isTouched[key]) {
      this.isTouched[key] = 1;
      this.touched.push(key);
    }
    this.weights[key] += weight;
    this.counts[key] += count;
  }

  /** Hands over the sums, and begins again. @param {(key: number, weight: number, count: number) => void} take */
  drain(take) {
    for (const key of this.touched) {
      take(key, this.weights[key], this.counts[key]);
      this.weights[key] = this.counts[key] = this.isTouched[key] = 0;
    }
    this.touched = [];
  }
}

/** Amounts in bins of equal length. Adding one takes the same time however many bins it spans. */
class TimeBins {
  /** @param {number} from @param {number} length of each @param {number} count */
  constructor(from, length, count) {
    this.from = from;
    this.length = length;
    this.sums = new Float64Array(count);
    this.slopes = new Float64Array(count + 1);
  }

  /** Spreads it evenly. @param {number} start @param {number} end later than the start @param {number} amount */
  add(start, end, amount) {
    const { sums, slopes, length } = this;
    const low = Math.max((start - this.from) / length, 0);
    const high = Math.min((end - this.from) / length, sums.length);
    if (low >= high) {
      return;
    }
    const density = (amount * length) / (end - start);
    const first = Math.floor(low);
    const last = Math.ceil(high) - 1;
    if (first === last) {
      sums[first] += density * (high - low);
      return;
    }
    sums[first] += density * (first + 1 - low);
    sums[last] += density * (high - last);
    slopes[first + 1] += density;
    slopes[last] -= density;
  }

  finish() {
    const { sums, slopes } = this;
    let density = 0;
    let highest = 0;
    for (let bin = 0; bin < sums.length; bin++) {
      density += slopes[bin];
      highest = Math.max(highest, density);
      sums[bin] += density > highest * 1e-9 ? density : 0; // anything less is left over from rounding
    }
    return sums;
  }
}

/** The weight in each bin. @param {SampleChoice} choice @param {number} from @param {number} binLength @param {number} binCount */
function weightsOverTime({ samples, mask, blocks, showsJvm }, from, binLength, binCount) {
  const { key, start, length, count, weight, lasts } = samples;
  const bins = new TimeBins(from, binLength, binCount);
  const { sums } = bins;
  const { keys } = mask;
  const mostShown = showsJvm ? KEY_JVM : KEY_OWN;
  const [to, negligible] = [from + binLength * binCount, binLength * NEGLIGIBLE_SHARE];
  for (const { first, end } of blocks.filter((block) => overlaps(block, [from, to]))) {
    for (let i = first; i < end; i++) {
      const kind = keys[key[i]];
      if (kind === KEY_LEFT_OUT || kind > mostShown) {
        continue;
      }
      if (length[i] > negligible) {
        const margin = lasts || count[i] < 2 ? 0 : length[i] / (count[i] - 1) / 2;
        bins.add(start[i] - margin, start[i] + length[i] + margin, weight[i]);
      } else if (start[i] >= from && start[i] < to) {
        sums[((start[i] - from) / binLength) | 0] += weight[i];
      }
    }
  }
  return bins.finish();
}

class Pauses {
  /** @param {PackedProfile} profile */
  constructor({ pauses, strings, leastPause }) {
    let time = 0;
    /** In milliseconds. */
    this.all = unpackAll(pauses, (packed) =>
      ({ start: (time += packed.signed()) / 1000, length: packed.next() / 1000, reason: strings[packed.next()], count: packed.next() }));
    this.least = leastPause;
  }

  /** Those that overlap a range. @param {Span | null} range */
  within(range) {
    return range ? this.all.filter(({ start, length }) => start < range[1] && start + length >= range[0]) : this.all;
  }

  /** @param {Span | null} range */
  summarize(range) {
    const pauses = this.within(range);
    const [from, to] = range ?? [-Infinity, Infinity];
    return {
      count: pauses.reduce((sum, { count }) => sum + count, 0) || pauses.length,
      sum: pauses.reduce((sum, { start, length }) => sum + Math.min(start + length, to) - Math.max(start, from), 0),
      longest: pauses.reduce((best, pause) => (pause.length > best.length ? pause : best), pauses[0]),
    };
  }

  /** The share of each bin in which the JVM was paused. @param {number} from @param {number} binLength @param {number} binCount */
  shares(from, binLength, binCount) {
    const bins = new TimeBins(from, binLength, binCount);
    this.all.forEach(({ start, length }) => bins.add(start, start + length, length / binLength));
    return bins.finish();
  }
}
