// The samples that the tab, the time and the thread filter leave, added up by stack.
"use strict";

/**
 * In a difference, weights are rates: `weight` is those before and after together, so that code which has gone
 * keeps a width, and `before` is the first part of it.
 * @typedef {{stack: Uint32Array, thread: Uint32Array, weight: Float64Array, before: Float64Array, sum: number,
 *   samples: number, slots: Float64Array, steps: number[], jvmWeight: number, isComparison: boolean}} Rows
 * @typedef {{tab: number, from: number, to: number, baseFrom: number, baseTo: number, thread: string, grouped: boolean,
 *   hideIdle: boolean, jvm: boolean, route: string, request: number, timeView: string}} Filter
 * @typedef {(changes: Partial<State>, historyMode?: "push" | "replace" | "none") => void} Change
 */

/** Times are whole milliseconds from the start. @type {Filter} */
const INITIAL_FILTER = { tab: 0, from: 0, to: Infinity, baseFrom: 0, baseTo: 0, thread: "", grouped: false, hideIdle: false,
  jvm: false, route: "", request: -1, timeView: "chart" };

/** Differs if selectRows would. @param {Filter} filter */
function filterKey({ tab, from, to, baseFrom, baseTo, thread, grouped, hideIdle, jvm, route, request }) {
  return JSON.stringify([tab, from, to, baseFrom, baseTo, thread, grouped, hideIdle, jvm, route, request]);
}

/** Each series' weight under the filter. @param {Model} model @param {Filter} filter */
function tabTotals(model, filter) {
  return model.buckets[0].map((_, tab) => selectRows(model, { ...filter, tab, grouped: false }).sum);
}

/** A chip for each filter that is on. @param {Model} model @param {Filter} filter @returns {{text: string, clear: Partial<State>}[]} */
function describeFilter(model, { from, to, thread, route }) {
  return [...(to < Infinity ? [{ text: `${from / 1000} s to ${to / 1000} s`, clear: { from: 0, to: Infinity } }] : []),
    ...(thread ? [{ text: `Thread ${thread.slice(1, -1)}`, clear: { thread: "" } }] : []),
    ...(route ? [{ text: printable(route), clear: { route: "", request: -1 } }] : [])];
}

/** "pool-3" belongs to "pool-*". @param {string} name */
function poolOf(name) {
  return name.replace(/\d+/g, "*");
}

/** @param {Model} model @param {Filter} filter @returns {Rows} */
function selectRows(model, { tab, from, to, thread, grouped, hideIdle, jvm }) {
  const { difference, profiles } = model.page;
  const slotAt = (/** @type {number} */ time) => Math.floor((time * 1e6 - profiles[0].firstSlot) / profiles[0].slotLength);
  const [firstSlot, lastSlot] = [slotAt(from), slotAt(to - 1)];
  const hidesJvm = !jvm && model.buckets.some((tabs) => tabs[tab].stack.some((stack) => !model.stackJvm[stack]));
  let jvmWeight = 0;
  const most = grouped ? model.buckets.reduce((sum, tabs) => sum + tabs[tab].stack.length, 0) : model.stackDepth.length;
  const [stacks, threads] = [new Uint32Array(most), new Uint32Array(most)];
  const [weights, before, slots] = [most, most, profiles[0].slotCount].map((size) => new Float64Array(size));
  const wanted = thread ? model.names.map((name) => name[0] === "[" && [name, poolOf(name)].includes(thread)) : null;
  /** @type {Map<number, number>} */
  const rowOfPair = new Map();
  const hides = hideIdle && canHideIdle(profiles[0].series[tab]);
  const steps = [];
  let sum = 0;
  let samples = 0;
  for (const [side, tabs] of model.buckets.entries()) {
    const buckets = tabs[tab];
    const scale = difference ? (side ? difference.all.after : difference.all.before) / buckets.sum : 1;
    steps.push((scale * buckets.sum) / buckets.samples);
    for (let i = 0; i < buckets.stack.length; i++) {
      if ((wanted && !wanted[buckets.thread[i]]) || (hides && model.stackIdle[buckets.stack[i]])) {
        continue;
      }
      const stack = buckets.stack[i];
      const slot = buckets.slot[i];
      const weight = buckets.weight[i] * scale;
      if (slot < slots.length) {
        slots[slot] += weight;
      }
      if (slot < firstSlot || slot > lastSlot) {
        continue;
      }
      jvmWeight += model.stackJvm[stack] * weight;
      if (hidesJvm && model.stackJvm[stack]) {
        continue;
      }
      let row = stack;
      if (grouped) {
        const pair = stack * model.names.length + buckets.thread[i];
        rowOfPair.set(pair, (row = rowOfPair.get(pair) ?? rowOfPair.size));
        threads[row] = buckets.thread[i];
      }
      stacks[row] = stack;
      weights[row] += weight;
      before[row] += difference && side === 0 ? weight : 0;
      sum += weight;
      samples += buckets.count[i];
    }
  }
  let count = 0;
  for (let row = 0; row < most; row++) {
    if (weights[row] > 0) {
      stacks[count] = stacks[row];
      threads[count] = threads[row];
      before[count] = before[row];
      weights[count++] = weights[row];
    }
  }
  return { stack: stacks.subarray(0, count), thread: threads, weight: weights, before, sum, samples, slots, steps, jvmWeight,
    isComparison: Boolean(difference) };
}

/** For waits for locks, the button shows only if over 1% of the waiting is idle. @param {PackedSeries} series */
function canHideIdle({ idle, idle_ns = 0, total }) {
  return Boolean(idle) || idle_ns > total / 100;
}

/** Pools and threads, heaviest first. @param {Model} model @param {Filter} filter */
function rankThreads(model, filter) {
  const buckets = model.buckets[0][filter.tab];
  const weights = new Float64Array(model.names.length);
  for (let i = 0; i < buckets.thread.length; i++) {
    weights[buckets.thread[i]] += buckets.weight[i];
  }
  /** @type {Map<string, {weight: number, members: number}>} */
  const choices = new Map();
  weights.forEach((weight, number) => {
    for (const name of weight ? new Set([poolOf(model.names[number]), model.names[number]]) : []) {
      const choice = choices.get(name) ?? { weight: 0, members: 0 };
      choices.set(name, { weight: choice.weight + weight, members: choice.members + 1 });
    }
  });
  return [...choices]
    .filter(([name, { members }]) => members > 1 || !name.includes("*"))
    .sort((a, b) => b[1].weight - a[1].weight);
}

/** For each name, whether the search finds it, as text or as a pattern. @param {Model} model @param {string} query */
function findNames(model, query) {
  const text = query.toLowerCase().replaceAll("/", ".");
  let pattern = /$^/;
  try {
    pattern = new RegExp(query, "i");
  } catch {
    // An invalid pattern is still searched for as text.
  }
  model.searchable ??= model.names.map((name) => name.toLowerCase().replaceAll("/", "."));
  return Uint8Array.from(model.searchable, (name, number) => Number(name.includes(text) || pattern.test(model.names[number])));
}

/** The weight of the stacks that hold a name that was found. @param {Model} model @param {Rows} rows @param {Uint8Array} found */
function weightFound(model, rows, found) {
  let sum = 0;
  rows.stack.forEach((stack, row) => {
    let at = model.stackStart[stack];
    const end = at + model.stackDepth[stack];
    while (at < end && !found[model.siteName[model.frames[at]]]) {
      at++;
    }
    sum += at < end ? rows.weight[row] : 0;
  });
  return sum;
}
