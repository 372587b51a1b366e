// The samples that the tab, the time and the thread filter leave, added up by stack.
"use strict";

/**
 * In a difference, weights are rates: `weight` is those before and after together, so that code which has gone
 * keeps a width, and `before` is the first part of it.
 * @typedef {{stack: number[], thread: number[], weight: number[], before: number[], sum: number, samples: number,
 *   slots: Float64Array, steps: number[]}} Rows
 * @typedef {{tab: number, from: number, to: number, thread: string, grouped: boolean}} Filter
 */

/** "pool-3" belongs to "pool-*". @param {string} name */
function poolOf(name) {
  return name.replace(/\d+/g, "*");
}

/** @param {Model} model @param {Filter} filter @returns {Rows} */
function selectRows(model, filter) {
  const { page } = model;
  const slots = new Float64Array(page.profiles[0].slotCount);
  /** @type {Rows} */
  const rows = { stack: [], thread: [], weight: [], before: [], sum: 0, samples: 0, slots, steps: [] };
  const wanted = filter.thread ? model.names.map((name) => name[0] === "[" && [name, poolOf(name)].includes(filter.thread)) : null;
  const rowOfStack = new Int32Array(model.stackDepth.length).fill(-1);
  /** @type {Map<number, number>} */
  const rowOfPair = new Map();
  model.cells.forEach((tabs, side) => {
    const cells = tabs[filter.tab];
    const scale = page.difference ? (side ? page.difference.all.after : page.difference.all.before) / cells.sum : 1;
    rows.steps.push((scale * cells.sum) / cells.samples);
    for (let i = 0; i < cells.stack.length; i++) {
      if (wanted && !wanted[cells.thread[i]]) {
        continue;
      }
      const [stack, slot, weight] = [cells.stack[i], cells.slot[i], cells.weight[i] * scale];
      slots[slot] += weight;
      if (slot < filter.from || slot > filter.to) {
        continue;
      }
      const pair = stack * model.names.length + cells.thread[i];
      let row = filter.grouped ? (rowOfPair.get(pair) ?? -1) : rowOfStack[stack];
      if (row < 0) {
        row = rowOfStack[stack] = rows.stack.push(stack) - 1;
        rows.thread.push(cells.thread[i]);
        rows.weight.push(0);
        rows.before.push(0);
        if (filter.grouped) {
          rowOfPair.set(pair, row);
        }
      }
      rows.weight[row] += weight;
      rows.before[row] += page.difference && side === 0 ? weight : 0;
      rows.sum += weight;
      rows.samples += cells.count[i];
    }
  });
  return rows;
}

/** Pools and threads, heaviest first. @param {Model} model @param {Cells} cells */
function rankThreads(model, cells) {
  const weights = new Float64Array(model.names.length);
  for (let i = 0; i < cells.thread.length; i++) {
    weights[cells.thread[i]] += cells.weight[i];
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
    // What is no pattern is still text.
  }
  return Uint8Array.from(model.names, (name) => Number(name.toLowerCase().replaceAll("/", ".").includes(text) || pattern.test(name)));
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
