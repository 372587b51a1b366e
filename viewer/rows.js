// The samples that the filters leave, added up by stack, by tab and by thread.
"use strict";

/**
 * In a comparison, of two files or of two ranges, weights are rates: `weight` is those before and after together, so
 * that code which has gone keeps a width, and `before` is the first part of it. `steps` is what a sample weighs on each side.
 * @typedef {{stack: Uint32Array, thread: Uint32Array, weight: Float64Array, before: Float64Array, sum: number,
 *   samples: number, steps: number[], jvmWeight: number, isComparison: boolean}} Rows
 * @typedef {{tab: number, from: number, to: number, baseFrom: number, baseTo: number, thread: string, grouped: boolean,
 *   hideIdle: boolean, jvm: boolean, route: string, request: number, timeView: string, viewFrom: number, viewTo: number}} Filter
 * @typedef {(changes: Partial<State>, historyMode?: "push" | "replace" | "none") => void} Change
 * @typedef {{samples: Samples, mask: KeyMask, blocks: Block[], showsJvm: boolean}} SampleChoice
 */

/** Times are whole milliseconds from the start, and a range does not include its end. @type {Filter} */
const INITIAL_FILTER = { tab: 0, from: 0, to: Infinity, baseFrom: 0, baseTo: 0, thread: "", grouped: false, hideIdle: false,
  jvm: false, route: "", request: -1, timeView: "chart", viewFrom: 0, viewTo: Infinity };

const NO_RANGE = { from: 0, to: Infinity, baseFrom: 0, baseTo: 0 };

/** Differs if selectRows would. @param {Filter} filter */
function filterKey({ tab, from, to, baseFrom, baseTo, thread, grouped, hideIdle, jvm, route, request }) {
  return JSON.stringify([tab, from, to, baseFrom, baseTo, thread, grouped, hideIdle, jvm, route, request]);
}

/** Null if none is chosen, or if the address gives an impossible one.
 * @param {Model} model @param {number} from @param {number} to @returns {Span | null} */
function validRange(model, from, to) {
  const { start, end } = model.page.profiles[0];
  const isValid = start && !model.page.difference && from >= 0 && from < Math.min(to, end) && (from > 0 || to < Infinity);
  return isValid ? [from, Math.min(to, end)] : null;
}

/** A baseline counts only beside a range. @param {Model} model @param {Filter} filter */
function rangesOf(model, { from, to, baseFrom, baseTo }) {
  const range = validRange(model, from, to);
  return { range, baseline: range && validRange(model, baseFrom, baseTo) };
}

/** "pool-3" belongs to "pool-*". @param {string} name */
function poolOf(name) {
  return name.replace(/\d+/g, "*");
}

/** For waits for locks, the button shows only if over 1% of the waiting is idle. @param {PackedSeries} series */
function canHideIdle({ idle, idle_ns = 0, total }) {
  return Boolean(idle) || idle_ns > total / 100;
}

/** @param {Model} model @param {string} thread a name, or a pool's @returns {(name: number) => boolean} */
function threadTest(model, thread) {
  const names = new Set(thread ? model.threadNames.filter((name) => [model.names[name], poolOf(model.names[name])].includes(thread)) : []);
  return (name) => !thread || names.has(name);
}

/** Applies all filters but the time. @param {Model} model @param {Samples} samples @param {Filter} filter
 * @returns {SampleChoice} */
function chooseSamples(model, samples, filter) {
  const hidesIdle = filter.hideIdle && canHideIdle(model.page.profiles[0].series[filter.tab]);
  const mask = samples.maskFor(model, hidesIdle, model.requests.chosen(filter));
  const isWanted = threadTest(model, filter.thread);
  const blocks = samples.blocks.filter((block) => isWanted(block.thread) && (mask.own[block.index] || mask.jvm[block.index]));
  return { samples, mask, blocks, showsJvm: filter.jvm || !blocks.some((block) => mask.own[block.index] > 0) };
}

/** The samples with times may have been thinned, so they are used only when the filter needs them.
 * @param {Model} model @param {Filter} filter */
function chooseForTab(model, filter, side = 0) {
  const all = model.buckets[side][filter.tab];
  const { range } = rangesOf(model, filter);
  const timed = range || model.requests.chosen(filter).group ? all.timed : null;
  return { ...chooseSamples(model, timed ?? all, filter), range: timed && range };
}

/** @param {SampleChoice} choice @param {Block} block @param {Span | null} range */
function weightShown({ samples, mask, showsJvm }, block, range) {
  const { own, jvm } = samples.weigh(block, mask, range);
  return showsJvm ? own + jvm : own;
}

/** @param {SampleChoice} choice @param {Span | null} range */
function totalShown(choice, range) {
  return choice.blocks.reduce((sum, block) => sum + weightShown(choice, block, range), 0);
}

/** Each series' weight under the filter. @param {Model} model @param {Filter} filter */
function tabTotals(model, filter) {
  return model.buckets[0].map((_, tab) => {
    const choice = chooseForTab(model, { ...filter, tab });
    return totalShown(choice, choice.range);
  });
}

/** Pools and threads under the other filters, heaviest first. The JVM's own are listed though they are hidden, as
 * choosing one shows it. @param {Model} model @param {Filter} filter */
function rankThreads(model, filter) {
  const choice = chooseForTab(model, { ...filter, thread: "", jvm: true });
  /** @type {Map<number, number>} */
  const weights = new Map();
  for (const block of choice.blocks) {
    weights.set(block.thread, (weights.get(block.thread) ?? 0) + weightShown(choice, block, choice.range));
  }
  /** @type {Map<string, {weight: number, members: number}>} */
  const choices = new Map();
  weights.forEach((weight, number) => {
    for (const name of weight ? new Set([poolOf(model.names[number]), model.names[number]]) : []) {
      const known = choices.get(name) ?? { weight: 0, members: 0 };
      choices.set(name, { weight: known.weight + weight, members: known.members + 1 });
    }
  });
  return [...choices]
    .filter(([name, { members }]) => members > 1 || !name.includes("*") || model.numbers.has(name))
    .sort((a, b) => b[1].weight - a[1].weight);
}

/** One side, or those before and after, each with what its weights are multiplied by.
 * @param {Model} model @param {Filter} filter */
function sidesOf(model, filter) {
  const { difference } = model.page;
  if (difference) {
    return [difference.all.before, difference.all.after].map((rate, side) =>
      ({ ...chooseForTab(model, filter, side), scale: rate / model.buckets[side][filter.tab].sum }));
  }
  const choice = chooseForTab(model, filter);
  const { baseline } = rangesOf(model, filter);
  return baseline && choice.range ? [baseline, choice.range].map((range) => ({ ...choice, range, scale: 1000 / (range[1] - range[0]) }))
    : [{ ...choice, scale: 1 }];
}

/** @param {Model} model @param {Filter} filter @returns {Rows} */
function selectRows(model, filter) {
  const sides = sidesOf(model, filter);
  const stackCount = model.stackDepth.length;
  const [weights, before] = [new Float64Array(stackCount), new Float64Array(stackCount)];
  /** @type {{stack: number[], thread: number[], weight: number[], before: number[]}} */
  const rows = { stack: [], thread: [], weight: [], before: [] };
  const totals = { sum: 0, samples: 0, jvmWeight: 0 };
  const groups = groupBlocks(sides, filter.grouped);
  const tallies = sides.map(({ samples }) => new KeyTally(samples));
  for (const [thread, blocksOfSides] of groups) {
    /** @type {number[]} */
    const touched = [];
    sides.forEach(({ samples, mask, showsJvm, range, scale }, side) => {
      blocksOfSides[side].forEach((block) => tallies[side].add(block, range));
      tallies[side].drain((key, unscaled, count) => {
        const [stack, weight] = [samples.stack[key], unscaled * scale];
        totals.jvmWeight += mask.keys[key] === KEY_JVM ? weight : 0;
        if (mask.keys[key] === KEY_OWN || (mask.keys[key] === KEY_JVM && showsJvm)) {
          if (weight && !weights[stack]) {
            touched.push(stack);
          }
          weights[stack] += weight;
          before[stack] += side + 1 < sides.length ? weight : 0;
          totals.sum += weight;
          totals.samples += count;
        }
      });
    });
    for (const stack of Uint32Array.from(touched).sort()) {
      rows.stack.push(stack);
      rows.thread.push(thread);
      rows.weight.push(weights[stack]);
      rows.before.push(before[stack]);
      weights[stack] = before[stack] = 0;
    }
  }
  return { stack: new Uint32Array(rows.stack), thread: new Uint32Array(rows.thread), weight: new Float64Array(rows.weight),
    before: new Float64Array(rows.before), ...totals, isComparison: sides.length > 1,
    steps: sides.map(({ samples, scale }) => (scale * samples.sum) / (samples.samples || 1)) };
}

/** For each thread's name, or for 0 if they are not kept apart, the blocks of each side.
 * @param {SampleChoice[]} sides @param {boolean} byThread */
function groupBlocks(sides, byThread) {
  /** @type {Map<number, Block[][]>} */
  const groups = new Map();
  sides.forEach(({ blocks }, side) => blocks.forEach((block) => {
    const thread = byThread ? block.thread : 0;
    const group = groups.get(thread) ?? sides.map(() => /** @type {Block[]} */ ([]));
    groups.set(thread, group);
    group[side].push(block);
  }));
  return groups;
}

/** A chip for each filter that is on. @param {Model} model @param {Filter} filter
 * @returns {{text: string, clear: Partial<State>}[]} */
function describeFilter(model, filter) {
  const { range, baseline } = rangesOf(model, filter);
  const { group, example } = model.requests.chosen(filter);
  const { end } = model.page.profiles[0];
  return [
    group && { text: printable(group.name), clear: { route: "", request: -1 } },
    example && { text: `one request of ${formatTime(example.duration_ns)}`, clear: { request: -1 } },
    range && { text: `from ${formatRange(range, end)}`, clear: NO_RANGE },
    baseline && { text: `compared with ${formatRange(baseline, end)}`, clear: { baseFrom: 0, baseTo: 0 } },
    filter.thread ? { text: `thread ${printable(filter.thread.slice(1, -1))}`, clear: { thread: "" } } : null,
  ].flatMap((chip) => chip ?? []);
}
