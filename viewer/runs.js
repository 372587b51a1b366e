// Sums and searches over rows. Rows follow the order of their stacks, so neighbours share their outer frames.
"use strict";

/** How many outer frames each row is known to share with the one before.
 * @param {Uint32Array} stackShared @param {Uint32Array} stacks of the rows */
function sharedDepths(stackShared, stacks) {
  const shared = new Uint32Array(stacks.length);
  const farthest = 64; // or each thread would cost a pass over all stacks
  for (let row = 1; row < stacks.length; row++) {
    if (stacks[row] > stacks[row - 1] && stacks[row] - stacks[row - 1] <= farthest) {
      shared[row] = stackShared[stacks[row]];
      for (let between = stacks[row - 1] + 1; between < stacks[row]; between++) {
        shared[row] = Math.min(shared[row], stackShared[between]);
      }
    }
  }
  return shared;
}

/** For each row, the depth of its outermost frame with a wanted name, or -1.
 * @param {Model} model @param {Uint32Array} stacks @param {Uint32Array} shared @param {Uint8Array} wanted */
function outermostDepths({ frames, siteName, stackStart, stackDepth }, stacks, shared, wanted) {
  const depths = new Int32Array(stacks.length);
  for (let row = 0, depth = -1; row < stacks.length; row++) {
    if (depth < 0 || depth >= shared[row]) {
      const start = stackStart[stacks[row]];
      const end = stackDepth[stacks[row]];
      for (depth = shared[row]; depth < end && !wanted[siteName[frames[start + depth]]]; ) {
        depth++;
      }
      depth = depth < end ? depth : -1;
    }
    depths[row] = depth;
  }
  return depths;
}

/** @param {Float64Array} values @param {number} count */
function runningSums(values, count) {
  const sums = new Float64Array(count + 1);
  for (let i = 0; i < count; i++) {
    sums[i + 1] = sums[i] + values[i];
  }
  return sums;
}

/** @param {Float64Array} upTo running sums by row @param {TreeNode} node */
function sumOver(upTo, { runs }) {
  let sum = 0;
  for (let run = 0; run < runs.length; run += 3) {
    sum += upTo[runs[run + 1]] - upTo[runs[run]];
  }
  return sum;
}

/** Some of the rows, with the sums of all. @param {Rows} rows @param {number[] | Uint32Array} picked @returns {Rows} */
function pickRows(rows, picked) {
  const [stack, thread] = [new Uint32Array(picked.length), new Uint32Array(picked.length)];
  const [weight, before] = [new Float64Array(picked.length), new Float64Array(picked.length)];
  for (let at = 0; at < picked.length; at++) {
    stack[at] = rows.stack[picked[at]];
    thread[at] = rows.thread[picked[at]];
    weight[at] = rows.weight[picked[at]];
    before[at] = rows.before[picked[at]];
  }
  return { ...rows, stack, thread, weight, before };
}
