// The call tree. A branch is split into its children only when it is first drawn, so the work follows what is on
// the screen, and not the size of the profile.
"use strict";

/**
 * @typedef {{name: number, type: number, level: number, weight: number, before: number, self: number,
 *   heaviest: number, rows: number[], parent: Branch | null, children: Branch[] | null}} Branch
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
    this.root = Tree.branch(-1, null);
    this.root.rows = rows.stack.map((_, row) => row);
    this.root.weight = rows.sum;
    this.root.before = rows.before.reduce((sum, weight) => sum + weight, 0);
  }

  /** @param {number} name @param {Branch | null} parent @returns {Branch} */
  static branch(name, parent) {
    const level = parent ? parent.level + 1 : 0;
    return { name, type: LABEL_TYPE, level, weight: 0, before: 0, self: 0, heaviest: 0, rows: [], parent, children: null };
  }

  /** In the order of their names. Each has the frame type of its heaviest stack. @param {Branch} branch */
  childrenOf(branch) {
    if (branch.children) {
      return branch.children;
    }
    const { model, rows, positionOfName } = this;
    const depth = branch.level - this.threadLevels;
    /** @type {Branch[]} */
    const children = [];
    for (const row of branch.rows) {
      const stack = rows.stack[row];
      const weight = rows.weight[row];
      if (depth >= model.stackDepth[stack]) {
        branch.self += weight;
        continue;
      }
      const site = model.frames[model.stackStart[stack] + (this.inverted ? model.stackDepth[stack] - 1 - depth : depth)];
      const name = depth < 0 ? rows.thread[row] : model.siteName[site];
      if (positionOfName[name] < 0) {
        positionOfName[name] = children.push(Tree.branch(name, branch)) - 1;
      }
      const child = children[positionOfName[name]];
      child.rows.push(row);
      child.weight += weight;
      child.before += rows.before[row];
      if (weight > child.heaviest && depth >= 0) {
        child.heaviest = weight;
        child.type = model.siteType[site];
      }
    }
    for (const child of children) {
      positionOfName[child.name] = -1;
    }
    branch.children = children.sort((a, b) => (model.names[a.name] < model.names[b.name] ? -1 : 1));
    return children;
  }

  /** How many levels the stacks through a branch have, the root's included. @param {Branch} branch */
  levelsThrough(branch) {
    let deepest = 0;
    for (const row of branch.rows) {
      deepest = Math.max(deepest, this.model.stackDepth[this.rows.stack[row]]);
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
