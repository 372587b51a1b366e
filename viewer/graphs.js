// The flame graph of a tab or, with a focus on a method, the graphs of its callers and its callees.
"use strict";

/** A match that is narrower than this part of the graph is zoomed to. */
const LEAST_MATCH_SHARE = 0.02;
const SCROLL_SETTLES_MS = 150;

/** The number of a name as the data has it or as it is shown, or -1. @param {Model} model @param {string} name */
function findName(model, name) {
  return name ? model.numbers.get(name) ?? model.names.indexOf(name) : -1;
}

/** The outermost node from `top` on in which a match is wide enough to see. @param {TreeNode} top @param {TreeNode} match */
function zoomForMatch(top, match) {
  let zoom = match;
  while (zoom !== top && zoom.parent && match.weight >= LEAST_MATCH_SHARE * zoom.parent.weight) {
    zoom = zoom.parent;
  }
  return zoom;
}

class Graphs {
  /** @param {Model} model @param {Change} change @param {(level: number) => void} onScroll */
  constructor(model, change, onScroll) {
    this.model = model;
    this.change = change;
    this.memo = new Memo();
    /** @type {State | null} */ this.state = null;
    this.flame = new Flame("flame", false, (node) => this.choose(node, "zoom"), (node) => this.describe(this.flame, node));
    this.callers = new Flame("callers-flame", true, (node) => this.choose(node, "callersZoom"), (node) => this.describe(this.callers, node));
    let settling = 0;
    this.flame.scroller.addEventListener("scroll", () => {
      clearTimeout(settling);
      settling = setTimeout(() => onScroll(Math.round(this.flame.offset / LEVEL_HEIGHT)), SCROLL_SETTLES_MS);
    });
  }

  /** @param {boolean} unfolded */
  folding(unfolded) {
    return unfolded ? this.memo.get("flat", [], () => noFolding(this.model)) : this.memo.get("folded", [], () => new Folder(this.model).foldAll());
  }

  /** @param {State} state @param {Rows} rows @param {"zoom" | "callersZoom"} graph */
  treeFor({ focus, inverted, grouped, unfolded, opened }, rows, graph) {
    const method = findName(this.model, focus);
    const shape = { focus: method, inverted: method < 0 ? inverted : graph === "callersZoom", grouped: grouped && method < 0, folding: this.folding(unfolded) };
    // The whole graph is kept during a focus, so the way back is quick.
    return this.memo.get(method < 0 ? "whole" : graph, [rows, ...Object.values(shape), opened], () => new Tree(this.model, rows, { ...shape, opened: new Set(unpackPath(opened)) }));
  }

  /** @param {TreeNode} node @param {"zoom" | "callersZoom"} graph */
  choose(node, graph) {
    this.change(node.isFolded ? { opened: packPath([...unpackPath(this.state?.opened ?? ""), node.name]), match: -1 }
      : { [graph]: packPath(Tree.pathTo(node)), match: -1, method: -1 });
  }

  /** @param {State} state @param {TreeNode} zoom @param {Omit<FlameScene, "zoom" | "method">} scene */
  draw(state, zoom, scene) {
    const { tree, match } = scene;
    const isMissing = Boolean(state.focus) && (tree.root.name < 0 || !tree.root.weight);
    const isEmpty = isMissing || !tree.root.weight;
    this.state = state;
    byId("empty").hidden = !isEmpty;
    byId("empty").textContent = isMissing ? `${printable(state.focus)} is in none of these stacks.` : describeEmptiness(this.model, state);
    byId("scroller").hidden = isEmpty;
    byId("callers").hidden = isEmpty || !state.focus;
    this.flame.show({ ...scene, zoom: match ? zoomForMatch(zoom, match) : zoom, method: state.method });
    if (state.focus && !isEmpty) {
      const callers = this.treeFor(state, tree.rows, "callersZoom");
      const [above, below] = byId("callers").querySelectorAll("h3");
      const name = shortName(this.model.names[tree.root.name]);
      above.textContent = `What calls ${name}`;
      below.textContent = `What happens in ${name}`;
      below.append(element("span", "faint", this.factsOf(tree, tree.root).join("  ·  ")));
      this.callers.show({ ...scene, tree: callers, zoom: callers.follow(unpackPath(state.callersZoom)), method: state.method, match: undefined });
    }
    const pointed = state.focus && this.callers.cursor ? this.callers : this.flame;
    this.describe(pointed, pointed.cursor);
  }

  /** Shares are of all the rows, in a focus too. @param {Tree} tree @param {TreeNode} node */
  factsOf(tree, node) {
    const { rows } = tree;
    const amount = amountsOf(this.model, /** @type {State} */ (this.state), rows);
    const after = node.weight - node.before;
    tree.childrenOf(node);
    return (rows.isComparison ? [`${amount(node.before)} → ${amount(after)}`, growth(node.before, after)]
      : [percent(node.weight, rows.sum), amount(node.weight), node.self && !tree.shape.inverted ? `self ${percent(node.self, rows.sum)}` : ""]).filter(Boolean);
  }

  /** @param {Flame} flame @param {TreeNode | null} node */
  describe({ scene }, node) {
    const { model } = this;
    byId("legend").hidden = Boolean(node);
    if (!node || !scene) {
      byId("status").replaceChildren(element("span", "faint",
        scene?.tree.rows.isComparison ? "A frame's width is the sum of its rates before and after." : "Wider is more. Click a frame to zoom."));
      return;
    }
    const type = node.outer >= 0 && !node.isFolded ? FRAME_TYPES[model.siteType[model.frames[node.outer]]][1] : "";
    const name = node.isFolded ? `${countFolded(node)} of ${listed(librariesIn(scene.tree, node))}, from ${shortName(model.names[node.name])}` : model.names[node.name] ?? "all";
    const facts = [...this.factsOf(scene.tree, node), type, node.recursive && !node.isFolded ? "recursion is folded" : "", node.isFolded ? "click to open" : ""];
    byId("status").replaceChildren(element("b", "", name), element("span", "", facts.filter(Boolean).join("  ·  ")));
  }
}

/** Why a graph has nothing. @param {Model} model @param {State} state */
function describeEmptiness(model, state) {
  const { kind, noun } = seriesOf(model)[state.tab];
  if (model.buckets.some((tabs) => tabs[state.tab].stack.length)) {
    return `No ${noun} pass these filters.`;
  }
  return kind === "live" ? "No sampled object survived a garbage collection." : `The recording has no ${noun} of this kind.`;
}
