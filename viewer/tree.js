// The call tree. A node is split into its children only when it is first drawn, so the work follows what is on
// the screen, and not the size of the profile.
"use strict";

/**
 * A node's rows are runs: triples of a first row, an end, and the depth of the rows' next frame. Rows follow the order
 * of their stacks, so a run is long. A node is one frame or, if `isFolded`, from `fewest` to `most` frames that begin
 * with `name`. `row` is in its heaviest run, and has its frames from `outer` to `inner` in Model.frames.
 * `recursive` is the weight in which repeats of it are left out.
 * @typedef {{name: number, isFolded: boolean, recursive: number, level: number, weight: number, before: number,
 *   self: number, heaviest: number, row: number, outer: number, inner: number, fewest: number, most: number,
 *   runs: number[], parent: TreeNode | null, children: TreeNode[] | null, libraries: string[] | null}} TreeNode
 *
 * The root is the method `focus`, or all stacks if that is -1. `opened` has the first names of runs that are not folded.
 * @typedef {{inverted: boolean, grouped: boolean, focus: number, folding: Folding, opened: Set<number>}} TreeShape
 */

class Tree {
  /** @param {Model} model @param {Rows} rows @param {TreeShape} shape */
  constructor(model, rows, shape) {
    const count = rows.stack.length;
    this.model = model;
    this.rows = rows;
    this.shape = shape;
    this.step = shape.inverted ? -1 : 1;
    this.positionOfKey = new Int32Array(2 * model.names.length).fill(-1);
    this.shared = sharedDepths(shape.folding.shared, rows.stack);
    this.weightUpTo = runningSums(rows.weight, count);
    this.beforeUpTo = rows.isComparison ? runningSums(rows.before, count) : new Float64Array(count + 1);
    this.root = Tree.node(shape.focus, false, null);
    if (shape.focus >= 0) {
      this.rootAtFocus();
    } else if (shape.inverted) {
      const runs = (this.root.runs = new Array(3 * count));
      for (let row = 0; row < count; row++) {
        runs[3 * row] = row;
        runs[3 * row + 1] = row + 1;
        runs[3 * row + 2] = model.stackDepth[rows.stack[row]] - 1;
      }
    } else {
      this.root.runs = [0, count, 0];
    }
    this.root.weight = sumOver(this.weightUpTo, this.root);
    this.root.before = sumOver(this.beforeUpTo, this.root);
  }

  /** @param {number} name @param {boolean} isFolded @param {TreeNode | null} parent @returns {TreeNode} */
  static node(name, isFolded, parent) {
    return { name, isFolded, recursive: 0, level: parent ? parent.level + 1 : 0, weight: 0, before: 0, self: 0, heaviest: 0,
      row: -1, outer: -1, inner: -1, fewest: 1 << 30, most: 0, runs: [], parent, children: null, libraries: null };
  }

  /** Tells a node from its siblings. @param {TreeNode} node */
  static keyOf({ name, isFolded }) {
    return 2 * name + Number(isFolded);
  }

  /** A recursive method counts once in each stack, where it is outermost. */
  rootAtFocus() {
    const { model, rows, shared, root } = this;
    const wanted = new Uint8Array(model.names.length);
    wanted[root.name] = 1;
    outermostDepths(model, rows.stack, shared, wanted).forEach((depth, row) => {
      if (depth >= 0 && depth < shared[row]) {
        root.runs[root.runs.length - 2]++;
      } else if (depth >= 0) {
        root.runs.push(row, row + 1, depth + this.step);
        root.outer = root.inner = model.stackStart[rows.stack[row]] + depth;
      }
    });
  }

  /** The child with this name, which is made if it is new. It gets the rows from `first` to `end`.
   * @param {TreeNode} node @param {number} key @param {number} first @param {number} end @param {number} next depth */
  assign(node, key, first, end, next) {
    const children = /** @type {TreeNode[]} */ (node.children);
    if (this.positionOfKey[key] < 0) {
      this.positionOfKey[key] = children.push(Tree.node(key >> 1, Boolean(key & 1), node)) - 1;
    }
    const child = children[this.positionOfKey[key]];
    child.runs.push(first, end, next);
    child.weight += this.weightUpTo[end] - this.weightUpTo[first];
    child.before += this.beforeUpTo[end] - this.beforeUpTo[first];
    return child;
  }

  /** Gives a child the rows from `first` that are of one thread, and returns their end.
   * @param {TreeNode} node @param {number} first @param {number} last @param {number} depth */
  takeThread(node, first, last, depth) {
    const { thread } = this.rows;
    let end = first + 1;
    while (end < last && thread[end] === thread[first]) {
      end++;
    }
    this.assign(node, 2 * thread[first], first, end, depth).row = first;
    return end;
  }

  /** Gives a child the rows from `first` that agree on the next frame or folded run, and returns their end.
   * @param {TreeNode} node @param {number} first @param {number} last @param {number} depth */
  takeFrame(node, first, last, depth) {
    const { model: { frames, siteName, stackStart, stackDepth }, shape: { folding: { flags }, inverted, opened }, step, shared } = this;
    const start = stackStart[this.rows.stack[first]];
    const stop = inverted ? start - 1 : start + stackDepth[this.rows.stack[first]];
    let end = inverted ? last : first + 1; // going outwards, a run's rows agree to the end
    let near = start + depth;
    while (near !== stop && flags[near] & REPEAT) {
      near += step;
    }
    if (near === stop) {
      node.self += this.weightUpTo[end] - this.weightUpTo[first];
      return end;
    }
    let far = near;
    if (flags[near] & (inverted ? RUN_LAST : RUN_FIRST)) {
      while (!(flags[far] & (inverted ? RUN_FIRST : RUN_LAST))) {
        far += step;
      }
      far = opened.has(siteName[frames[Math.min(near, far)]]) ? near : far;
    }
    while (end < last && shared[end] > far - start) {
      end++;
    }
    const outer = Math.min(near, far);
    const inner = Math.max(near, far);
    const weight = this.weightUpTo[end] - this.weightUpTo[first];
    const child = this.assign(node, 2 * siteName[frames[outer]] + Number(far !== near), first, end, far + step - start);
    child.recursive += flags[near] & RECURSIVE ? weight : 0;
    child.fewest = Math.min(child.fewest, inner - outer + 1);
    child.most = Math.max(child.most, inner - outer + 1);
    if (weight >= child.heaviest) {
      child.heaviest = weight;
      child.row = first;
      child.outer = outer;
      child.inner = inner;
    }
    return end;
  }

  /** In the order of their names. @param {TreeNode} node */
  childrenOf(node) {
    if (node.children) {
      return node.children;
    }
    const { positionOfKey, model } = this;
    const { runs } = node;
    const isThreads = this.shape.grouped && !node.parent;
    /** @type {TreeNode[]} */
    const children = (node.children = []);
    for (let run = 0; run < runs.length; run += 3) {
      for (let first = runs[run], last = runs[run + 1]; first < last; ) {
        first = isThreads ? this.takeThread(node, first, last, runs[run + 2]) : this.takeFrame(node, first, last, runs[run + 2]);
      }
    }
    if (children.length > 1) {
      const ranks = new Uint32Array(children.map((child) => 2 * model.ranks[child.name] + Number(child.isFolded))).sort();
      node.children = children.map((_, place) => children[positionOfKey[2 * model.namesByRank[ranks[place] >> 1] + (ranks[place] & 1)]]);
    }
    for (const child of children) {
      positionOfKey[Tree.keyOf(child)] = -1;
    }
    return node.children;
  }

  /** Whether `test` holds for any site that is folded in one of a node's runs.
   * @param {TreeNode} node @param {number} run @param {(site: number) => boolean} test */
  someFolded({ runs }, run, test) {
    const { model: { frames, stackStart }, shape: { folding: { flags }, inverted }, step } = this;
    let at = stackStart[this.rows.stack[runs[run]]] + runs[run + 2];
    do {
      at -= step;
      if (!(flags[at] & REPEAT) && test(frames[at])) {
        return true;
      }
    } while (!(flags[at] & (inverted ? RUN_LAST : RUN_FIRST)));
    return false;
  }

  /** Whether a node is, or has folded in it, a frame with a wanted name. @param {TreeNode} node @param {Uint8Array} wanted */
  holds(node, wanted) {
    const isWanted = (/** @type {number} */ site) => wanted[this.model.siteName[site]] === 1;
    for (let run = 0; node.isFolded && run < node.runs.length; run += 3) {
      if (this.someFolded(node, run, isWanted)) {
        return true;
      }
    }
    return wanted[node.name] === 1;
  }

  /** How many levels a row has from a depth on. @param {number} row @param {number} depth */
  levelsFrom(row, depth) {
    const { model: { frames, siteName, stackStart, stackDepth }, shape: { folding: { flags }, inverted, opened }, rows: { stack } } = this;
    const start = stackStart[stack[row]];
    const [first, end] = inverted ? [start, start + depth + 1] : [start + depth, start + stackDepth[stack[row]]];
    let levels = 0;
    for (let at = first, levelsBeforeRun = -1; at < end; at++) {
      levelsBeforeRun = flags[at] & RUN_FIRST && !opened.has(siteName[frames[at]]) ? levels : levelsBeforeRun;
      levels += flags[at] & REPEAT ? 0 : 1;
      if (flags[at] & RUN_LAST && levelsBeforeRun >= 0) {
        levels = levelsBeforeRun + 1;
        levelsBeforeRun = -1;
      }
    }
    return levels;
  }

  /** How many levels the stacks through a node have, the root's included. Among very many rows it can be too high.
   * @param {TreeNode} node */
  levelsThrough({ runs, level }) {
    const { shape: { folding, grouped, opened, focus }, rows: { stack }, model } = this;
    const mostDepth = opened.size || focus >= 0 ? model.stackDepth : folding.depth;
    const above = Math.max(level, Number(grouped));
    let [deepest, exactCounts] = [above, 5000];
    for (let run = 0; run < runs.length; run += 3) {
      for (let row = runs[run]; row < runs[run + 1]; row++) {
        const most = Number(grouped) + mostDepth[stack[row]];
        if (most > deepest) {
          deepest = Math.max(deepest, exactCounts-- > 0 ? above + this.levelsFrom(row, runs[run + 2]) : most);
        }
      }
    }
    return 1 + deepest;
  }

  /** The rows of the stacks through a node. @param {TreeNode} node @returns {Rows} */
  rowsThrough(node) {
    const { rows } = this;
    if (node === this.root && node.name < 0) {
      return rows;
    }
    const picked = [];
    for (let run = 0; run < node.runs.length; run += 3) {
      for (let row = node.runs[run]; row < node.runs[run + 1]; row++) {
        picked.push(row);
      }
    }
    return pickRows(rows, picked);
  }

  /** The node for the same frame as one of a tree that has the same rows, but other folds. @param {TreeNode} other */
  counterpart({ row, inner, level }) {
    const runOf = (/** @type {TreeNode} */ { runs }) => runs.findIndex((first, at) => at % 3 === 0 && first <= row && row < runs[at + 1]);
    let node = this.root;
    for (let child; level && (child = this.childrenOf(node).find((each) => runOf(each) >= 0)); ) {
      node = child;
      const next = this.model.stackStart[this.rows.stack[row]] + node.runs[runOf(node) + 2];
      if (inner < 0 || (next - inner) * this.step > 0) {
        break;
      }
    }
    return node;
  }

  /** As far along the keys as the tree goes. @param {number[]} path */
  follow(path) {
    let node = this.root;
    for (const key of path) {
      const child = this.childrenOf(node).find((each) => Tree.keyOf(each) === key);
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
      path.push(Tree.keyOf(at));
    }
    return path.reverse();
  }
}
