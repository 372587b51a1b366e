// The buttons, menus and chips. Each shows a part of the State, and changes it.
"use strict";

const MOST_THREAD_CHOICES = 300;
/** Each switch's element, and what it switches. @type {Record<string, keyof State>} */
const SWITCHES = { jvm: "jvm", idle: "hideIdle", pattern: "pattern", unfolded: "unfolded", inverted: "inverted", grouped: "grouped",
  byType: "byType", mine: "mine" };

class Controls {
  /** @param {Model} model @param {State} initial @param {Change} change @param {() => State} current */
  constructor(model, initial, change, current) {
    this.model = model;
    this.initial = initial;
    this.change = change;
    this.memo = new Memo();
    this.threadList = new Deferred();
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    this.thread = /** @type {HTMLSelectElement} */ (byId("thread"));
    const unknown = model.numbers.get("[unknown thread]");
    this.hasThreads = model.buckets.flat().some(({ thread }) => thread.some((name) => name !== unknown));
    for (const [id, key] of Object.entries(SWITCHES)) {
      byId(id).onclick = () => change({ [key]: !current()[key] });
    }
    // One search is one step in the history, however many keys it takes.
    let isTyping = false;
    this.search.onblur = () => (isTyping = false);
    this.search.oninput = () => {
      change({ search: this.search.value }, isTyping && current().search ? "replace" : "push");
      isTyping = true;
    };
    this.thread.onchange = () => change({ thread: this.thread.value });
    byId("reset").onclick = () => change(resetChanges(initial));
    byId("theme").onclick = () => change({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }, "replace");
  }

  /** @param {State} state */
  draw(state) {
    const isGraph = state.view === "stacks";
    const chips = chipsOf(this.model, state);
    for (const [id, key] of Object.entries(SWITCHES)) {
      byId(id).ariaPressed = String(state[key]);
    }
    if (this.search.value !== state.search) {
      this.search.value = state.search;
    }
    this.memo.get("chips", [JSON.stringify(chips)], () => this.showChips(chips));
    byId("filters").hidden = !isGraph && !chips.length;
    byId("selection").hidden = byId("thread-filters").hidden = !isGraph;
    byId("idle").hidden = !canHideIdle(seriesOf(this.model)[state.tab]);
    byId("inverted").hidden = Boolean(state.focus);
    byId("grouped").hidden = Boolean(state.focus) || !this.hasThreads;
    byId("thread").hidden = !this.hasThreads;
    const isNarrowed = Object.entries(resetChanges(this.initial)).some(([key, first]) => state[/** @type {keyof State} */ (key)] !== first);
    byId("reset").toggleAttribute("disabled", !isNarrowed);
    if (isGraph && this.hasThreads) {
      this.memo.get("threads", [filterKey(state)], () => this.threadList.run(() => this.listThreads(state)));
    }
  }

  /** @param {Chip[]} chips */
  showChips(chips) {
    const hadFocus = byId("chips").contains(document.activeElement);
    byId("chips").replaceChildren(...chips.map(({ text, clear }) => {
      const chip = button("chip", () => this.change(clear), element("span", "", text));
      chip.title = `${text}. Click to undo.`;
      return chip;
    }));
    if (hadFocus) {
      /** @type {HTMLElement | null} */ (byId("chips").lastElementChild ?? document.querySelector("#tabs [tabindex='0']"))?.focus();
    }
  }

  /** The chosen thread stays in the menu even if it has nothing here. @param {State} state */
  listThreads(state) {
    const choices = rankThreads(this.model, state);
    const whole = choices.reduce((sum, [, { weight, members }]) => sum + (members > 1 ? 0 : weight), 0);
    const options = choices.filter(([name], rank) => rank < MOST_THREAD_CHOICES || name === state.thread).map(([name, { weight, members }]) =>
      new Option(`${name.slice(1, -1)}${members > 1 ? ` (${members} threads)` : ""}, ${percent(weight, whole)}`, name));
    const isMissing = state.thread && !options.some(({ value }) => value === state.thread);
    this.thread.replaceChildren(new Option("All threads", ""), ...options,
      ...(isMissing ? [new Option(`${printable(state.thread.slice(1, -1))}, nothing here`, state.thread)] : []));
    this.thread.value = state.thread;
  }

  /** @param {State} state @param {Rows} rows */
  describeRows(state, rows) {
    const { noun, unit } = seriesOf(this.model)[state.tab];
    const amount = amountsOf(this.model, state, rows);
    const weight = isCount(unit) ? counted(rows.sum, unit) : amount(rows.sum);
    const before = rows.isComparison ? weightBefore(rows) : 0;
    byId("selection").textContent = rows.isComparison ? `${amount(before)} → ${amount(rows.sum - before)}`
      : `${unit === "samples" ? "" : `${weight} in `}${counted(rows.samples, noun)}`;
    const isAll = !state.jvm && rows.stack.length > 0 && this.model.stackJvm[rows.stack[0]] && rows.jvmWeight >= 0.999 * rows.sum;
    byId("jvm").hidden = !state.jvm && (!rows.jvmWeight || Boolean(isAll));
    byId("jvm").replaceChildren("JVM's threads ", element("span", "faint", percent(rows.jvmWeight, rows.sum + (state.jvm ? 0 : rows.jvmWeight))));
    byId("byType").hidden = rows.isComparison;
  }
}
