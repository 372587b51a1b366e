// The call tree. A node is split into its children only when it is first drawn, so the work follows what is on
// the screen, and not the size of the profile.
"use strict";

/**
 * A node's rows are runs: pairs of a first row and an end. Rows follow the order of their stacks, so a run is long.
 * @typedef {{name: number, type: number, level: number, weight: number, before: number, self: number,
 *   heaviest: number, runs: number[], parent: TreeNode | null, children: TreeNode[] | null}} TreeNode
 */

const LABEL_TYPE = 7;

/** How many outer sites each row shares with the one before. @param {Model} model @param {Rows} rows */
function sharedDepths({ stackShared }, { stack }) {
  const shared = new Uint32Array(stack.length);
  for (let row = 1; row < stack.length; row++) {
    shared[row] = stackShared[stack[row]];
    for (let between = stack[row - 1] + 1; between < stack[row]; between++) {
      shared[row] = Math.min(shared[row], stackShared[between]);
    }
  }
  return shared;
}

/** @param {Float64Array} values @param {number} count */
function runningSums(values, count) {
  const sums = new Float64Array(count + 1);
  for (let i = 0; i < count; i++) {
    sums[i + 1] = sums[i] + values[i];
  }
  return sums;
}

class Tree {
  /** @param {Model} model @param {Rows} rows @param {boolean} inverted @param {boolean} grouped */
  constructor(model, rows, inverted, grouped) {
    this.model = model;
    this.rows = rows;
    this.inverted = inverted;
    this.threadLevels = Number(grouped);
    this.positionOfName = new Int32Array(model.names.length).fill(-1);
    this.shared = inverted || grouped ? new Uint32Array(rows.stack.length) : sharedDepths(model, rows);
    this.weightUpTo = runningSums(rows.weight, rows.stack.length);
    this.beforeUpTo = runningSums(rows.before, rows.stack.length);
    this.root = Tree.node(-1, null);
    this.root.runs = [0, rows.stack.length];
    this.root.weight = rows.sum;
    this.root.before = this.beforeUpTo[rows.stack.length];
  }

  /** @param {number} name @param {TreeNode | null} parent @returns {TreeNode} */
  static node(name, parent) {
    const level = parent ? parent.level + 1 : 0;
    return { name, type: LABEL_TYPE, level, weight: 0, before: 0, self: 0, heaviest: 0, runs: [], parent, children: null };
  }

  /** Gives the rows from `first` to `end`, which agree at this level, to a child.
   * @param {TreeNode} node @param {TreeNode[]} children @param {number} first @param {number} end */
  assign(node, children, first, end) {
    const { model, rows, positionOfName } = this;
    const depth = node.level - this.threadLevels;
    const stack = rows.stack[first];
    const weight = this.weightUpTo[end] - this.weightUpTo[first];
    if (depth >= model.stackDepth[stack]) {
      node.self += weight;
      return;
    }
    const at = model.stackStart[stack] + (this.inverted ? model.stackDepth[stack] - 1 - depth : depth);
    const name = depth < 0 ? rows.thread[first] : model.siteName[model.frames[at]];
    if (positionOfName[name] < 0) {
      positionOfName[name] = children.push(Tree.node(name, node)) - 1;
    }
    const child = children[positionOfName[name]];
    child.runs.push(first, end);
    child.weight += weight;
    child.before += this.beforeUpTo[end] - this.beforeUpTo[first];
    if (weight > child.heaviest && depth >= 0) {
      child.heaviest = weight;
      child.type = model.siteType[model.frames[at]];
    }
  }

  /** In the order of their names. Each has the frame type of its heaviest run. @param {TreeNode} node */
  childrenOf(node) {
    if (node.children) {
      return node.children;
    }
    const { shared, positionOfName, model } = this;
    const { runs, level } = node;
    /** @type {TreeNode[]} */
    const children = [];
    for (let run = 0; run < runs.length; run += 2) {
      const last = runs[run + 1];
      for (let first = runs[run], end = first + 1; first < last; first = end++) {
        while (end < last && shared[end] > level) {
          end++;
        }
        this.assign(node, children, first, end);
      }
    }
    node.children = children;
    if (children.length > 1) {
      const ranks = new Uint32Array(children.map((child) => model.ranks[child.name])).sort();
      node.children = children.map((_, place) => children[positionOfName[model.namesByRank[ranks[place]]]]);
    }
    for (const child of children) {
      positionOfName[child.name] = -1;
    }
    return node.children;
  }

  /** How many levels the stacks through a node have, the root's included. @param {TreeNode} node */
  levelsThrough(node) {
    let deepest = 0;
    for (let run = 0; run < node.runs.length; run += 2) {
      for (let row = node.runs[run]; row < node.runs[run + 1]; row++) {
        deepest = Math.max(deepest, this.model.stackDepth[this.rows.stack[row]]);
      }
    }
    return 1 + this.threadLevels + deepest;
  }

  /** As far along the names as the tree goes. @param {number[]} path */
  follow(path) {
    let node = this.root;
    for (const name of path) {
      const child = this.childrenOf(node).find((each) => each.name === name);
      if (!child) {
        break;
      }
      node = child;
    }
    return node;
  }

  /** @param {TreeNode} node */
  static pathTo(node) {
    const path = [];
    for (let at = node; at.parent; at = at.parent) {
      path.push(at.name);
    }
    return path.reverse();
  }
}
