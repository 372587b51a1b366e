// The tabs: the overview, the requests, and each series with its weight under the filter.
"use strict";

/** @typedef {{view: string, tab?: number, title: string, hint: string}} Tab */

/** The series that the tabs are named after: in a difference, the later profile's. @param {Model} model */
function seriesOf({ page: { profiles } }) {
  return profiles[profiles.length - 1].series;
}

class Tabs {
  /** @param {Model} model @param {Change} change */
  constructor(model, change) {
    const { difference, profiles } = model.page;
    this.model = model;
    this.totals = new Deferred();
    this.memo = new Memo();
    /** @type {Tab[]} */
    this.list = [
      ...(hasOverview(model.page) ? [{ view: "overview", title: "Overview", hint: "What is wrong, and what to try" }] : []),
      ...(!difference && profiles[0].requests.length ? [{ view: "requests", title: "Requests", hint: "How long requests took, and why" }] : []),
      ...seriesOf(model).map(({ title, source }, tab) => ({ view: "stacks", tab, title, hint: `From ${source.replace("+", " and ")}` }))];
    const problems = explanationOf(model.page).findings.filter(({ severity }) => severity === "problem").length;
    this.buttons = this.list.map(({ view, tab, title, hint }, position) => {
      const size = element("span", "", view === "overview" && problems ? counted(problems, "problems") : "");
      const made = button("", () => change(tab === undefined ? { view } : { view, tab }), title, size);
      made.role = "tab";
      made.title = position < 9 ? `${hint} (${position + 1})` : hint;
      made.onkeydown = (event) => {
        const next = { ArrowLeft: position - 1, ArrowRight: position + 1, Home: 0, End: -1 }[event.key];
        if (next !== undefined) {
          event.preventDefault();
          this.buttons.at(next % this.list.length)?.focus();
          this.buttons.at(next % this.list.length)?.click();
        }
      };
      return made;
    });
    this.chosen = this.buttons[0];
    byId("tabs").append(...this.buttons);
  }

  /** @param {State} state */
  draw(state) {
    this.chosen = this.buttons[this.list.findIndex(({ view, tab = state.tab }) => view === state.view && tab === state.tab)];
    for (const each of this.buttons) {
      each.ariaSelected = String(each === this.chosen);
      each.tabIndex = each === this.chosen ? 0 : -1;
    }
    if (!this.model.page.difference) {
      this.memo.get("totals", [filterKey({ ...state, tab: 0, grouped: false })], () => this.totals.run(() => this.showTotals(state)));
    }
  }

  /** In a comparison, they are of the chosen range. @param {State} state */
  showTotals(state) {
    const totals = tabTotals(this.model, { ...state, baseFrom: 0, baseTo: 0 });
    this.list.forEach(({ tab }, position) => {
      if (tab !== undefined) {
        this.buttons[position].children[0].textContent = formatAmount(totals[tab], seriesOf(this.model)[tab].unit);
      }
    });
  }
}
