// The search: which names it finds, and where they are in the graph.
"use strict";

const MOST_MATCHES = 99;

class NameSearch {
  /** @param {string[]} names */
  constructor(names) {
    this.names = names;
    /** @type {string[] | null} */ this.searchable = null;
  }

  /** For each name, whether it is found. Null if there is no search, or if a pattern is not valid.
   * @param {string} query @param {boolean} isPattern */
  find(query, isPattern) {
    const plain = (/** @type {string} */ text) => text.toLowerCase().replaceAll("/", ".");
    if (!query.trim()) {
      return null;
    }
    if (!isPattern) {
      const text = plain(query.trim());
      this.searchable ??= this.names.map(plain);
      return new Uint8Array(this.searchable.map((name) => Number(name.includes(text))));
    }
    try {
      const pattern = new RegExp(query.trim(), "i");
      return new Uint8Array(this.names.map((name) => Number(pattern.test(name))));
    } catch {
      return null;
    }
  }
}

/** The outermost nodes from `top` on that hold a name that was found, heaviest first. They are found as they are needed. */
class Matches {
  /** @param {Tree} tree @param {TreeNode} top @param {Uint8Array} found */
  constructor(tree, top, found) {
    this.tree = tree;
    this.found = found;
    this.matchedUpTo = tree.holds(top, found) ? tree.weightUpTo : runningSums(this.weightsBeyond(top), tree.rows.stack.length);
    this.weight = sumOver(this.matchedUpTo, top);
    /** @type {TreeNode[]} */ this.nodes = [];
    /** Lightest first. */
    this.pending = this.weight ? [{ node: top, weight: this.weight }] : [];
  }

  /** For each row, its weight if it has a match beyond a node. @param {TreeNode} top */
  weightsBeyond({ runs, level }) {
    const { found, tree: { model: { frames, siteName, stackStart, stackDepth }, rows, shared, shape, step } } = this;
    const weights = new Float64Array(rows.stack.length);
    for (let run = 0; run < runs.length; run += 3) {
      // The depth of the match in the row before, or the end of its stack.
      for (let row = runs[run], depth = 0, isFound = false; row < runs[run + 1]; row++) {
        const agreed = row > runs[run] && step > 0 ? shared[row] : 0;
        if (!isFound || depth >= agreed) {
          const start = stackStart[rows.stack[row]];
          const stop = step > 0 ? stackDepth[rows.stack[row]] : -1;
          for (depth = step > 0 ? Math.max(agreed, runs[run + 2]) : runs[run + 2]; depth !== stop && !found[siteName[frames[start + depth]]]; ) {
            depth += step;
          }
          isFound = depth !== stop;
        }
        weights[row] = isFound || (shape.grouped && !level && found[rows.thread[row]]) ? rows.weight[row] : 0;
      }
    }
    return weights;
  }

  /** @param {number} index @returns {TreeNode | undefined} */
  at(index) {
    const { tree, pending, nodes } = this;
    for (let next; nodes.length <= Math.min(index, MOST_MATCHES) && (next = pending.pop()); ) {
      if (tree.holds(next.node, this.found)) {
        nodes.push(next.node);
        continue;
      }
      for (const node of tree.childrenOf(next.node)) {
        const weight = sumOver(this.matchedUpTo, node);
        if (weight > 0) {
          pending.push({ node, weight });
        }
      }
      // Each node that waits has a match, so the light ones beyond the limit are never reached.
      pending.sort((a, b) => a.weight - b.weight).splice(0, pending.length - 100 * MOST_MATCHES);
    }
    return nodes[index];
  }

  /** How many there are to step through. */
  count() {
    this.at(MOST_MATCHES);
    return Math.min(this.nodes.length, MOST_MATCHES);
  }

  /** @param {number} index */
  describe(index) {
    const count = `${this.nodes.length > this.count() || this.pending.length ? "over " : ""}${counted(this.count(), "places")}`;
    return this.nodes[index] ? `${index + 1} of ${count}` : `in ${count}`;
  }
}
