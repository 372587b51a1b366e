// The call tree. A branch is split into its children only when it is first drawn, so the work follows what is on
// the screen, and not the size of the profile.
"use strict";

/**
 * A branch's rows lie in the tree's `order`, from `start` to `end`. Splitting it sorts them by child.
 * @typedef {{name: number, type: number, level: number, weight: number, before: number, self: number,
 *   heaviest: number, start: number, end: number, parent: Branch | null, children: Branch[] | null}} Branch
 */

const LABEL_TYPE = 7;

class Tree {
  /** @param {Model} model @param {Rows} rows @param {boolean} inverted @param {boolean} grouped */
  constructor(model, rows, inverted, grouped) {
    this.model = model;
    this.rows = rows;
    this.inverted = inverted;
    this.threadLevels = Number(grouped);
    this.positionOfName = new Int32Array(model.names.length).fill(-1);
    this.order = rows.stack.map((_, row) => row);
    this.unsorted = new Uint32Array(this.order.length);
    this.childOfRow = new Int32Array(this.order.length);
    this.root = Tree.branch(-1, null);
    this.root.end = this.order.length;
    this.root.weight = rows.sum;
    this.root.before = rows.before.reduce((sum, weight) => sum + weight, 0);
  }

  /** @param {number} name @param {Branch | null} parent @returns {Branch} */
  static branch(name, parent) {
    const level = parent ? parent.level + 1 : 0;
    return { name, type: LABEL_TYPE, level, weight: 0, before: 0, self: 0, heaviest: 0, start: 0, end: 0, parent, children: null };
  }

  /** Finds the children and their sizes. Each has the frame type of its heaviest stack. @param {Branch} branch */
  split(branch) {
    const { order, unsorted, childOfRow, positionOfName, inverted } = this;
    const { frames, stackStart, stackDepth, siteName, siteType } = this.model;
    const { stack: stacks, thread, weight: weights, before } = this.rows;
    const depth = branch.level - this.threadLevels;
    /** @type {Branch[]} */
    const children = [];
    for (let at = branch.start; at < branch.end; at++) {
      const row = (unsorted[at] = order[at]);
      const stack = stacks[row];
      if (depth >= stackDepth[stack]) {
        branch.self += weights[row];
        childOfRow[at] = -1;
        continue;
      }
      const site = depth < 0 ? -1 : frames[stackStart[stack] + (inverted ? stackDepth[stack] - 1 - depth : depth)];
      const name = depth < 0 ? thread[row] : siteName[site];
      if (positionOfName[name] < 0) {
        positionOfName[name] = children.push(Tree.branch(name, branch)) - 1;
      }
      const child = children[(childOfRow[at] = positionOfName[name])];
      child.end++;
      child.weight += weights[row];
      child.before += before[row];
      if (weights[row] > child.heaviest && depth >= 0) {
        child.heaviest = weights[row];
        child.type = siteType[site];
      }
    }
    return children;
  }

  /** In the order of their names. @param {Branch} branch */
  childrenOf(branch) {
    if (branch.children) {
      return branch.children;
    }
    const { order, unsorted, childOfRow, positionOfName, model } = this;
    const children = this.split(branch);
    let next = branch.start;
    for (const child of children) {
      child.start = next;
      next += child.end;
      child.end = child.start;
    }
    for (let at = branch.start; at < branch.end; at++) {
      order[childOfRow[at] < 0 ? next++ : children[childOfRow[at]].end++] = unsorted[at];
    }
    branch.children = children;
    if (children.length > 1) {
      const ranks = new Uint32Array(children.map((child) => model.ranks[child.name])).sort();
      branch.children = children.map((_, place) => children[positionOfName[model.namesByRank[ranks[place]]]]);
    }
    for (const child of children) {
      positionOfName[child.name] = -1;
    }
    return branch.children;
  }

  /** How many levels the stacks through a branch have, the root's included. @param {Branch} branch */
  levelsThrough(branch) {
    let deepest = 0;
    for (let at = branch.start; at < branch.end; at++) {
      deepest = Math.max(deepest, this.model.stackDepth[this.rows.stack[this.order[at]]]);
    }
    return 1 + this.threadLevels + deepest;
  }

  /** As far along the names as the tree goes. @param {number[]} path */
  follow(path) {
    let branch = this.root;
    for (const name of path) {
      const child = this.childrenOf(branch).find((each) => each.name === name);
      if (!child) {
        break;
      }
      branch = child;
    }
    return branch;
  }

  /** @param {Branch} branch */
  static pathTo(branch) {
    const path = [];
    for (let at = branch; at.parent; at = at.parent) {
      path.push(at.name);
    }
    return path.reverse();
  }
}
