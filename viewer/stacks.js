// The tab of a series. rows.js filters its samples and adds them up by stack, tree.js makes the call tree that
// graphs.js shows, and methods.js and details.js list the methods in the part of it that is zoomed to.
"use strict";

class StackView {
  /** @param {Model} model @param {Change} change @param {(level: number) => void} onScroll */
  constructor(model, change, onScroll) {
    this.model = model;
    this.change = change;
    this.memo = new Memo();
    // The tables of a huge profile would hold up the graph while a time is dragged or a search is typed.
    this.tables = new Deferred(model.frames.length > 2e6 ? 150 : 0);
    this.names = new NameSearch(model.names);
    this.timeViews = new TimeViews(model, change);
    this.graphs = new Graphs(model, change, onScroll);
    this.table = new MethodTable(change);
    this.details = new MethodDetails(change);
    // While the overview is read, the graph's longest step is done ahead.
    new Deferred().run(() => this.graphs.folding(false));
  }

  /** @param {State} state */
  rowsFor(state) {
    return this.memo.get("rows", [filterKey(state)], () => selectRows(this.model, state));
  }

  /** A zoom is a path, so it must be found again when folds open or close.
   * @param {State} state @param {Partial<State>} changes @returns {Partial<State>} */
  keepingZoom(state, changes) {
    const kept = { ...changes };
    for (const graph of /** @type {const} */ (["zoom", "callersZoom"])) {
      if (state[graph] && !(graph in changes) && ("opened" in changes || "unfolded" in changes)) {
        const rows = this.rowsFor(state);
        const node = this.graphs.treeFor(state, rows, graph).follow(unpackPath(state[graph]));
        kept[graph] = packPath(Tree.pathTo(this.graphs.treeFor({ ...state, ...changes }, rows, graph).counterpart(node)));
      }
    }
    return kept;
  }

  /** On the frame that is pointed at, or else the method whose details are shown. */
  focusOnChoice() {
    const { flame, callers } = this.graphs;
    const pointed = (byId("callers").hidden ? null : callers.cursor) ?? flame.cursor;
    const name = pointed && pointed.outer >= 0 ? pointed.name : this.details.method;
    if (name >= 0) {
      this.change({ focus: this.model.names[name] });
    }
  }

  /** @param {State} state */
  draw(state) {
    const { model, memo } = this;
    const rows = this.rowsFor(state);
    const tree = this.graphs.treeFor(state, rows, "zoom");
    const zoom = tree.follow(unpackPath(state.zoom));
    const found = memo.get("found", [state.search, state.pattern], () => this.names.find(state.search, state.pattern));
    const matches = memo.get("matches", [zoom, found], () => found && new Matches(tree, zoom, found));
    const significant = memo.get("significant", [rows], () => (rows.isComparison ? findSignificance(model, rows) : null));
    const palette = significant ? changePalette(significant) : framePalette(model, state.byType);
    const isFiltered = describeFilter(model, state).length > 0;
    memo.get("reason", [state.finding], () => showReason(model, state.finding, this.change));
    memo.get("notes", [state.tab, state.hideIdle, isFiltered], () => showNotes(model, state, isFiltered, this.change));
    byId("notes").hidden = Boolean(state.focus);
    memo.get("legend", [rows.isComparison, state.byType], () => showLegend(model, rows.isComparison, state.byType));
    this.timeViews.draw(state);
    this.graphs.draw(state, zoom, { tree, palette, found, match: matches?.at(state.match) });
    this.offerSteps(state, matches);
    this.tables.run(() => {
      this.describeMatches(state, matches, rows);
      const part = memo.get("part", [zoom], () => tree.rowsThrough(zoom));
      const scene = memo.get("scene", [part], () => ({ model, rows: part, significant, amount: amountsOf(model, state, rows), methods: findHotMethods(model, part) }));
      const top = zoom.outer >= 0 && !zoom.isFolded ? zoom.name : -1;
      memo.get("table", [scene, state.sort, state.mine, found], () => this.table.show(scene, state, found, model.names[zoom.name]));
      const method = model.names[state.method] ? state.method : top >= 0 && !found ? top : this.table.firstMethod;
      this.table.select(method);
      memo.get("details", [scene, method, state.focus], () => this.details.show(scene, method, findName(model, state.focus) === method));
    });
  }

  /** @param {State} state @param {Matches | null} matches */
  offerSteps({ match }, matches) {
    byId("steps").hidden = !matches?.weight;
    for (const [id, next] of /** @type {const} */ ([["next", match + 1], ["previous", Math.max(match, 0) - 1]])) {
      byId(id).onclick = () => matches?.weight && this.change({ match: (next + matches.count()) % matches.count() }, "replace");
    }
  }

  /** @param {State} state @param {Matches | null} matches @param {Rows} rows */
  describeMatches({ search, match, zoom, focus }, matches, rows) {
    byId("matches").textContent = !matches ? (search.trim() ? "Not a valid pattern" : "")
      : matches.weight ? `${percent(matches.weight, rows.sum)} match` : `No match${zoom || focus ? " in this part" : ""}`;
    byId("match-number").textContent = matches?.weight ? matches.describe(match) : "";
  }
}
