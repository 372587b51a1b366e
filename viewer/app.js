// The viewer: the script of the HTML report. It has no dependencies, and makes no requests.
//
// join.cmake puts page.html, style.css and the scripts into one page at build time, and src/report/html.c fills in a
// profile's data. The page has a tab for each series in the data, which brings its own title and unit, so a new kind
// of sample needs no change here.
//
// What is shown is one State, which is kept in the URL. Every control changes the State, and App.draw works from it:
// data.js has unpacked the samples; rows.js filters them and adds them up by stack; tree.js makes the call tree that
// flame.js draws; timeline.js and methods.js draw the same rows by time and by method. header.js, findings.js and
// requests.js show what the command has already worked out, and text.js has the shared helpers.
"use strict";

/**
 * @typedef {Filter & {inverted: boolean, zoom: string, search: string, method: number, sort: string, theme: string,
 *   view: string, focus: string}} State
 */

const FIRST_ROWS = 25;

class App {
  /** @param {Page} page */
  constructor(page) {
    this.model = new Model(page);
    this.series = page.profiles[page.profiles.length - 1].series;
    /** @type {State} */
    this.initial = { ...INITIAL_FILTER, grouped: page.byThread, inverted: page.inverted,
      hideIdle: page.hideIdle, zoom: "", search: "", method: -1, sort: "self", theme: "", view: "stacks", focus: "" };
    this.state = this.readAddress();
    /** @type {Map<string, {key: string, value: any}>} */
    this.cache = new Map();
    this.shownRows = FIRST_ROWS;
    this.flame = new Flame((node) => this.zoomTo(node), (node) => this.describe(node));
    /** @type {Change} */
    const change = (changes, historyMode) => this.change(changes, historyMode);
    this.timeViews = new TimeViews(this.model, change);
    this.charts = new OverviewCharts(this.model, change);
    this.requestViews = new RequestViews(this.model, change);
    this.table = new MethodTable((sort) => this.change({ sort }, "replace"), (method) => this.change({ method }, "replace"));
    showHeader(page);
    if (page.profiles[0].memory && !page.difference) {
      showMemory(page.profiles[0].memory);
    }
    showLegend(this.model);
    this.addTabs();
    this.listen();
    this.draw();
  }

  /** @returns {State} */
  readAddress() {
    const given = new URLSearchParams(location.hash.slice(1));
    const entries = Object.entries(this.initial).map(([key, initial]) => {
      const text = given.get(key);
      const value = typeof initial === "string" ? text : typeof initial === "boolean" ? text === "true" : parseInt(text ?? "");
      return [key, text === null || Number.isNaN(value) ? initial : value];
    });
    const state = Object.fromEntries(entries);
    return { ...state, tab: this.series[state.tab] ? state.tab : 0 };
  }

  /** @param {Partial<State>} changes @param {"push" | "replace" | "none"} historyMode */
  change(changes, historyMode = "push") {
    this.state = { ...this.state, ...changes };
    const differing = Object.entries(this.state).filter(([key, value]) => value !== this.initial[/** @type {keyof State} */ (key)]);
    const address = `#${new URLSearchParams(differing.map(([key, value]) => [key, String(value)]))}`;
    if (historyMode !== "none" && address !== (location.hash || "#")) {
      history[`${historyMode}State`](null, "", address);
    }
    this.draw();
  }

  /** @param {TreeNode} node */
  zoomTo(node) {
    this.change({ zoom: Tree.pathTo(node).map((name) => name.toString(36)).join(".") });
  }

  /** Runs `work` again only if its inputs have changed.
   * @template T @param {string} step @param {unknown[]} inputs @param {() => T} work @returns {T} */
  memoized(step, inputs, work) {
    const key = inputs.join("\n");
    if (this.cache.get(step)?.key !== key) {
      this.cache.set(step, { key, value: work() });
    }
    return this.cache.get(step)?.value;
  }

  /** @param {number} weight */
  amount(weight) {
    const { difference } = this.model.page;
    if (difference?.unit === "share") {
      return percent(weight < 1e-12 ? 0 : weight, 1);
    }
    return formatAmount(Math.max(Math.round(weight), 0), this.series[this.state.tab].unit) + (difference?.unit.endsWith("/s") && weight >= 0.5 ? "/s" : "");
  }

  draw() {
    const { model, state } = this;
    const filter = filterKey(state);
    this.drawControls();
    const rows = this.memoized("rows", [filter], () => selectRows(model, state));
    const tree = this.memoized("tree", [filter, state.inverted], () => new Tree(model, rows, state.inverted, state.grouped));
    const found = this.memoized("found", [state.search], () => (state.search ? findNames(model, state.search) : null));
    const zoom = tree.follow(state.zoom.split(".").map((name) => parseInt(name, 36)));
    this.flame.show({ tree, zoom, found, method: state.method });
    this.timeViews.draw(state, rows);
    this.charts.draw(state);
    this.requestViews.draw(state);
    this.describe(this.flame.cursor);
    this.describeSelection(rows);
    // The flame graph is painted first, and the slower tables after it.
    clearTimeout(this.pendingTables);
    requestAnimationFrame(() => {
      clearTimeout(this.pendingTables);
      this.pendingTables = setTimeout(() => this.drawTables(rows, found, filter));
    });
  }

  /** @param {Rows} rows @param {Uint8Array | null} found @param {string} filter */
  drawTables(rows, found, filter) {
    const { model, state, table } = this;
    if (rows !== this.cache.get("rows")?.value || found !== this.cache.get("found")?.value) {
      return; // a newer draw will do the tables
    }
    const scene = { model, rows, amount: (/** @type {number} */ weight) => this.amount(weight) };
    const listing = [filter, state.sort, state.search, this.shownRows];
    table.entries = this.memoized("methods", [filter], () => findHotMethods(model, rows));
    this.memoized("table", listing, () => table.show(scene, state.sort, found, this.shownRows));
    this.memoized("details", [listing, state.method], () => table.showDetails(scene, state.method));
    byId("matches").textContent = this.memoized("matches", [filter, state.search], () => {
      const weight = found ? weightFound(model, rows, found) : 0;
      return !found ? "" : weight ? `${percent(weight, rows.sum)} match` : "No match";
    });
  }

  drawControls() {
    const { state, initial } = this;
    const dark = state.theme ? state.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    [...byId("tabs").children].forEach((tab, position) => (tab.ariaSelected = String(position === state.tab)));
    this.memoized("threads", [state.tab], () => this.listThreads());
    /** @type {HTMLSelectElement} */ (byId("thread")).value = state.thread;
    /** @type {HTMLInputElement} */ (byId("search")).value = state.search;
    byId("inverted").ariaPressed = String(state.inverted);
    byId("grouped").ariaPressed = String(state.grouped);
    byId("idle").ariaPressed = String(state.hideIdle);
    byId("idle").hidden = !canHideIdle(this.series[state.tab]);
    if (!this.model.page.difference) {
      this.memoized("findings", [state.tab, state.hideIdle], () => showFindings(this.series, state, (changes) => this.change(changes)));
    }
    const narrowed = state.zoom || state.search || state.thread || state.to !== initial.to || state.method !== initial.method;
    byId("reset").toggleAttribute("disabled", !narrowed);
  }

  listThreads() {
    const buckets = this.model.buckets[0][this.state.tab];
    const choices = rankThreads(this.model, this.state);
    const options = choices.slice(0, 300).map(([name, { weight, members }]) =>
      new Option(`${name.slice(1, -1)}${members > 1 ? ` (${members} threads)` : ""}, ${percent(weight, buckets.sum)}`, name));
    byId("thread").replaceChildren(new Option("All threads", ""), ...options);
    byId("thread").hidden = byId("grouped").hidden = choices[0]?.[0] === "[unknown thread]" && choices.length === 1;
  }

  /** @param {Rows} rows */
  describeSelection(rows) {
    const { tab } = this.state;
    const { noun, unit } = this.series[tab];
    const when = describeFilter(this.model, this.state).map(({ text }) => `, ${text}`).join("");
    byId("selection").textContent = this.model.page.difference ? "A frame's width is the sum of its rates before and after."
      : `${unit === "samples" ? "" : `${this.amount(rows.sum)}${isCount(unit) ? ` ${unit}` : ""} in `}${formatAmount(rows.samples, "samples")} ${noun}${when}`;
  }

  /** @param {TreeNode | null} node */
  describe(node) {
    const tree = this.flame.scene?.tree;
    if (!node || !tree) {
      byId("status").replaceChildren(element("span", "faint", "Point at a frame for its share, and click to zoom."));
      return;
    }
    tree.childrenOf(node);
    const after = node.weight - node.before;
    const self = node.self && !tree.inverted ? `self ${percent(node.self, tree.root.weight)}` : "";
    const facts = this.model.page.difference ? [`${this.amount(node.before)} → ${this.amount(after)}`, growth(node.before, after)]
      : [percent(node.weight, tree.root.weight), this.amount(node.weight), self, FRAME_TYPES[node.type][1]];
    byId("status").replaceChildren(element("b", "", this.model.names[node.name] ?? "all"),
      element("span", "", facts.filter(Boolean).join("  ·  ")));
  }

  addTabs() {
    byId("tabs").append(...this.series.map(({ title, source, unit }, tab) => {
      const size = this.model.page.difference ? "" : formatAmount(this.model.buckets[0][tab].sum, unit);
      const button = element("button", "", title, element("span", "", size));
      button.role = "tab";
      button.title = `From ${source.replace("+", " and ")} (${tab + 1})`;
      button.onclick = () => this.change({ tab, zoom: "", thread: "", method: -1 });
      return button;
    }));
  }

  listen() {
    const [search, thread] = /** @type {HTMLInputElement[]} */ ([byId("search"), byId("thread")]);
    search.oninput = () => this.change({ search: search.value, method: -1 }, "replace");
    thread.onchange = () => this.change({ thread: thread.value });
    byId("inverted").onclick = () => this.change({ inverted: !this.state.inverted, zoom: "" });
    byId("grouped").onclick = () => this.change({ grouped: !this.state.grouped, zoom: "" });
    byId("idle").onclick = () => this.change({ hideIdle: !this.state.hideIdle, zoom: "" });
    byId("reset").onclick = () => this.change({ zoom: "", search: "", thread: "", from: 0, to: Infinity, method: -1, request: -1 });
    byId("theme").onclick = () => this.change({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }, "replace");
    byId("help").onclick = () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
    byId("more").onclick = () => {
      this.shownRows *= 4;
      this.draw();
    };
    addEventListener("popstate", () => this.change(this.readAddress(), "none"));
    addEventListener("keydown", (event) => this.press(event));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { state } = this;
    const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if (event.ctrlKey || event.metaKey || event.altKey || byId("keys").hasAttribute("open") || (typing && event.key !== "Escape")) {
      return;
    }
    /** @type {Record<string, () => void>} */
    const actions = {
      "/": () => byId("search").focus(),
      "?": () => byId("help").click(),
      i: () => byId("inverted").click(),
      t: () => byId("grouped").click(),
      h: () => byId("idle").click(),
      d: () => byId("theme").click(),
      Backspace: () => this.change({ zoom: state.zoom.replace(/\.?\w+$/, "") }),
      Escape: () => {
        byId("flame").focus({ preventScroll: true });
        this.change(state.search || state.method >= 0 ? { search: "", method: -1 } : state.zoom ? { zoom: "" } : { from: 0, to: Infinity });
      },
      ...Object.fromEntries([...byId("tabs").querySelectorAll("button")].map((tab, position) => [position + 1, () => tab.click()])),
    };
    if (Object.hasOwn(actions, event.key)) {
      event.preventDefault();
      actions[event.key]();
    }
  }
}

// Scripts that drive the page, such as the benchmark, reach it by this name.
const app = new App(JSON.parse(byId("data").textContent ?? ""));
