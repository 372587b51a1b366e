// Which frames the graph folds. Each frame of each stack gets its flags once, and tree.js steps over them.
//
// Recursion: where a sequence of methods is followed by a copy of itself, the copy is left out. No method is lost.
// Runs: two or more frames in a row that are not the application's become one. Below the application's last frame,
// only the way to the innermost library is folded, so the code that spent the time stays in sight.
"use strict";

/** The values of Model.siteOwner. */
const [OWN_CODE, LIBRARY_CODE, JDK_CODE, NATIVE_CODE, LABEL_CODE] = [0, 1, 2, 3, 4];
/** A frame's flags: an end of a folded run, part of a copy that is left out, or part of what was copied. */
const [RUN_FIRST, RUN_LAST, REPEAT, RECURSIVE] = [1, 2, 4, 8];
const LONGEST_CYCLE = 24;
const RUNS_DESCRIBED = 40;

/**
 * `shared` is how many outer frames each stack shares with the one before, flags included.
 * @typedef {{flags: Uint8Array, shared: Uint32Array, depth: Uint32Array}} Folding
 */

/** Such as "org.h2" or "org.apache.catalina"; "" if it has no package. @param {string} name */
function libraryOf(name) {
  const parts = name.slice(0, Math.max(packageLength(name) - 1, 0)).split(".");
  return parts.slice(0, ["apache", "eclipse", "github", "google"].includes(parts[1]) ? 3 : 2).join(".");
}

/** @param {Model} model @returns {Folding} */
function noFolding({ frames, stackShared, stackDepth }) {
  return { flags: new Uint8Array(frames.length), shared: stackShared, depth: stackDepth };
}

class Folder {
  /** @param {Model} model */
  constructor(model) {
    const deepest = model.stackDepth.reduce((most, depth) => Math.max(most, depth), 0);
    this.model = model;
    this.flags = new Uint8Array(model.frames.length);
    /** Of one stack's frames that are no repeats: their places in `frames`, their names, and the one before with that name. */
    this.kept = new Uint32Array(deepest);
    this.keptName = new Uint32Array(deepest);
    this.earlier = new Int32Array(deepest);
    this.latest = new Int32Array(model.names.length).fill(-1);
    const libraries = /** @type {Map<string, number>} */ (new Map());
    this.nameLibrary = Uint32Array.from(model.names, (name, number) => {
      const library = model.nameOwner[number] === LIBRARY_CODE ? libraryOf(name) : "";
      return libraries.get(library) ?? libraries.set(library, libraries.size).size - 1;
    });
  }

  /** @returns {Folding} */
  foldAll() {
    const { flags, model: { stackStart, stackDepth, stackShared } } = this;
    const [shared, depth] = [new Uint32Array(stackStart.length), new Uint32Array(stackStart.length)];
    for (let stack = 0; stack < stackStart.length; stack++) {
      const start = stackStart[stack];
      const count = this.dropRepeats(start, start + stackDepth[stack]);
      depth[stack] = count - this.foldRuns(count);
      let same = 0;
      while (same < stackShared[stack] && flags[start + same] === flags[stackStart[stack - 1] + same]) {
        same++;
      }
      shared[stack] = same;
    }
    return { flags, shared, depth };
  }

  /** Fills `kept`, and returns how many it has. @param {number} start @param {number} end */
  dropRepeats(start, end) {
    const { flags, kept, keptName, earlier, latest, model: { frames, siteName } } = this;
    let count = 0;
    for (let at = start; at < end; at++) {
      const name = siteName[frames[at]];
      // `latest` can be left over from another stack.
      const before = latest[name] >= 0 && latest[name] < count && keptName[latest[name]] === name ? latest[name] : -1;
      const cycle = count - before;
      kept[count] = at;
      keptName[count] = name;
      earlier[count] = before;
      latest[name] = count++;
      if (cycle <= LONGEST_CYCLE && 2 * cycle <= count) {
        let same = 1;
        while (same < cycle && keptName[count - 1 - same] === keptName[before - same]) {
          same++;
        }
        for (let left = same === cycle ? cycle : 0; left > 0; left--) {
          flags[kept[--count]] = REPEAT;
          flags[kept[count - cycle]] = RECURSIVE;
          latest[keptName[count]] = earlier[count];
        }
      }
    }
    return count;
  }

  /** Where the innermost library was entered, or else the end of the application's frames. @param {number} count */
  findTail(count) {
    const { kept, keptName, nameLibrary, model: { frames, siteOwner } } = this;
    let entry = -1;
    for (let at = count - 1; at >= 0; at--) {
      const owner = siteOwner[frames[kept[at]]];
      if (owner === OWN_CODE) {
        return entry < 0 ? at + 1 : entry;
      }
      if (owner === LIBRARY_CODE) {
        if (entry >= 0 && nameLibrary[keptName[at]] !== nameLibrary[keptName[entry]]) {
          break;
        }
        entry = at;
      }
    }
    return Math.max(entry, 0);
  }

  /** Returns how many levels that saves. @param {number} count of `kept` */
  foldRuns(count) {
    const { flags, kept, model: { frames, siteOwner } } = this;
    const tail = this.findTail(count);
    let saved = 0;
    for (let first = 0, at = 0; at <= tail; at++) {
      const owner = at < tail ? siteOwner[frames[kept[at]]] : OWN_CODE;
      if (owner === OWN_CODE || owner === LABEL_CODE) {
        if (at - first >= 2) {
          flags[kept[first]] |= RUN_FIRST;
          flags[kept[at - 1]] |= RUN_LAST;
          saved += at - first - 1;
        }
        first = at + 1;
      }
    }
    return saved;
  }
}

/** @param {Model} model @param {number} site */
function describeOwner({ siteName, siteOwner, names }, site) {
  const name = names[siteName[site]];
  return siteOwner[site] === JDK_CODE ? "the JDK" : siteOwner[site] === NATIVE_CODE ? "native code"
    : name.includes("$$") ? "generated code" : libraryOf(name) || "other code";
}

/** The libraries in a sample of a folded node's runs, those with most frames first. @param {Tree} tree @param {TreeNode} node */
function librariesIn(tree, node) {
  if (!node.libraries) {
    const [sites, counts] = [/** @type {Map<number, number>} */ (new Map()), /** @type {Map<string, number>} */ (new Map())];
    for (let run = 0; run < node.runs.length; run += 3 * Math.ceil(node.runs.length / (3 * RUNS_DESCRIBED))) {
      tree.someFolded(node, run, (site) => !sites.set(site, (sites.get(site) ?? 0) + 1));
    }
    sites.forEach((count, site) => {
      const owner = describeOwner(tree.model, site);
      counts.set(owner, (counts.get(owner) ?? 0) + count);
    });
    node.libraries = [...counts].sort((a, b) => b[1] - a[1]).map(([library]) => library);
  }
  return node.libraries;
}

/** @param {TreeNode} node that is folded */
function countFolded({ fewest, most }) {
  return `${fewest < most ? `${fewest} to ` : ""}${most} frames`;
}
