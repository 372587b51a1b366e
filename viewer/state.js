// What the page shows is one State. It is kept in the address, so that Back works and a link shows the same view.
"use strict";

/**
 * `zoom` and `callersZoom` are paths in the two graphs, and `opened` has the runs that were opened: all are numbers in
 * base 36 with dots between. `match` counts the search's matches from 0, and `scroll` the graph's levels.
 * `finding` is the one that led here. `match`, `method` and `finding` are -1 for none.
 * @typedef {Filter & {view: string, focus: string, inverted: boolean, unfolded: boolean, opened: string, byType: boolean,
 *   zoom: string, callersZoom: string, scroll: number, search: string, pattern: boolean, match: number, method: number,
 *   sort: string, mine: boolean, finding: number, theme: string}} State
 * @typedef {{text: string, clear: Partial<State>}} Chip
 */

/** @param {number[]} numbers */
function packPath(numbers) {
  return numbers.map((number) => number.toString(36)).join(".");
}

/** @param {string} path */
function unpackPath(path) {
  return path ? path.split(".").map((number) => parseInt(number, 36)) : [];
}

/** @param {Page} page @returns {State} */
function initialState(page) {
  const { askedForKind } = /** @type {{askedForKind?: boolean}} */ (page);
  const wantsGraph = askedForKind || page.inverted || page.byThread || page.byLine || page.hideIdle || page.leastWidth > 0;
  return { ...INITIAL_FILTER, grouped: page.byThread, hideIdle: page.hideIdle, view: hasOverview(page) && !wantsGraph ? "overview" : "stacks",
    focus: "", inverted: page.inverted, unfolded: false, opened: "", byType: false, zoom: "", callersZoom: "", scroll: 0,
    search: "", pattern: false, match: 0, method: -1, sort: "self", mine: false, finding: -1, theme: "" };
}

/** What is missing or makes no sense has its first value. @param {State} initial @param {Tab[]} tabs @returns {State} */
function readAddress(initial, tabs) {
  const given = new URLSearchParams(location.hash.slice(1));
  const state = Object.fromEntries(Object.entries(initial).map(([key, first]) => {
    const text = given.get(key);
    const value = typeof first === "string" ? text : typeof first === "boolean" ? text === "true" : parseFloat(text ?? "");
    return [key, text === null || Number.isNaN(value) ? first : value];
  }));
  return /** @type {State} */ ({ ...state, view: tabs.some(({ view }) => view === state.view) ? state.view : initial.view,
    tab: tabs.some(({ tab }) => tab === state.tab) ? state.tab : initial.tab });
}

/** @param {State} state @param {State} initial */
function addressOf(state, initial) {
  const differing = Object.entries(state).filter(([key, value]) => value !== initial[/** @type {keyof State} */ (key)]);
  return `#${new URLSearchParams(differing.map(([key, value]) => [key, String(value)]))}`;
}

/** Also drops what the changes leave without meaning, such as a zoom into another graph.
 * @param {State} state @param {Partial<State>} changes @returns {State} */
function changedState(state, changes) {
  const alters = (/** @type {(keyof State)[]} */ ...keys) => keys.some((key) => key in changes && changes[key] !== state[key]);
  return { ...state,
    ...(alters("tab", "focus", "inverted", "grouped") ? { zoom: "", callersZoom: "", scroll: 0, match: 0 } : {}),
    ...(alters("tab", "focus") ? { method: -1 } : {}),
    ...(alters("tab", "view") ? { finding: -1 } : {}),
    ...(alters("search", "pattern") ? { match: 0, method: -1 } : {}),
    ...changes };
}

/** Undoes all that narrows the view. The tab, the theme and how the graph is drawn stay. @param {State} initial @returns {Partial<State>} */
function resetChanges(initial) {
  const kept = ["view", "tab", "theme", "timeView", "grouped", "inverted", "unfolded", "byType", "pattern", "sort", "scroll", "match"];
  return Object.fromEntries(Object.entries(initial).filter(([key]) => !kept.includes(key)));
}

/** All that narrows the view, the widest first. @param {Model} model @param {State} state @returns {Chip[]} */
function chipsOf(model, state) {
  const isGraph = state.view === "stacks";
  const opened = state.unfolded ? 0 : unpackPath(state.opened).length;
  return [...describeFilter(model, state),
    ...(isGraph && state.focus ? [{ text: `focus on ${shortName(printable(state.focus))}`, clear: { focus: "" } }] : []),
    ...(isGraph && opened ? [{ text: counted(opened, "opened runs"), clear: { opened: "" } }] : []),
    ...(isGraph && (state.zoom || state.callersZoom) ? [{ text: "zoomed", clear: { zoom: "", callersZoom: "" } }] : [])];
}

/** Remembers each step's latest result. */
class Memo {
  constructor() {
    /** @type {Map<string, {inputs: unknown[], value: any}>} */
    this.results = new Map();
  }

  /** Runs `work` again only if its inputs have changed.
   * @template T @param {string} step @param {unknown[]} inputs @param {() => T} work @returns {T} */
  get(step, inputs, work) {
    if (!this.results.get(step)?.inputs.every((input, at) => Object.is(input, inputs[at]))) {
      this.results.set(step, { inputs, value: work() });
    }
    return this.results.get(step)?.value;
  }
}
