// The viewer: the script of the HTML report. It has no dependencies, and makes no requests.
//
// join.cmake puts page.html, the style sheets and the scripts into one page at build time, and src/report/html.c fills
// in a profile's data. The page has a tab for each series in the data, which brings its own title and unit, so a new
// kind of sample needs no change here.
//
// Every control changes the State of state.js, and App.draw works from it. There are three views: overview.js,
// requests.js, and stacks.js for each series. data.js has unpacked the samples, and text.js has the shared helpers.
"use strict";

class App {
  /** @param {Page} page */
  constructor(page) {
    /** @type {Change} */
    const change = (changes, historyMode) => this.change(changes, historyMode);
    this.model = new Model(page);
    this.initial = initialState(page);
    this.tabs = new Tabs(this.model, change);
    this.state = readAddress(this.initial, this.tabs.list);
    this.controls = new Controls(this.model, this.initial, change, () => this.state);
    this.overview = new Overview(this.model, this.initial, change);
    this.requestViews = new RequestViews(this.model, change);
    this.stacks = new StackView(this.model, change, (scroll) => this.remember({ scroll }, "replace"));
    this.flame = this.stacks.graphs.flame;
    showHeader(this.model);
    listenToKeys(this);
    listenForTooltips();
    // The theme is no step in the history.
    addEventListener("popstate", () => this.restore({ ...readAddress(this.initial, this.tabs.list), theme: this.state.theme }));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    this.restore(this.state);
  }

  /** @param {State} state from the address */
  restore(state) {
    this.remember(state, "replace");
    this.draw();
    if (state.scroll) {
      this.flame.scrollTo(state.scroll);
    }
  }

  /** @param {Partial<State>} changes @param {"push" | "replace" | "none"} historyMode */
  remember(changes, historyMode) {
    this.state = changedState(this.state, changes);
    const address = addressOf(this.state, this.initial);
    if (historyMode !== "none" && address !== (location.hash || "#")) {
      history[`${historyMode}State`](null, "", address);
    }
  }

  /** @param {Partial<State>} changes @param {"push" | "replace" | "none"} historyMode */
  change(changes, historyMode = "push") {
    const { view, focus } = this.state;
    this.remember(this.stacks.keepingZoom(this.state, changes), historyMode);
    const isElsewhere = view !== this.state.view || focus !== this.state.focus;
    if (isElsewhere) {
      scrollTo(0, 0);
    }
    this.draw();
    // What was pressed can be gone, and the keyboard would start again from the top.
    if (isElsewhere && (!document.activeElement?.checkVisibility() || document.activeElement === document.body)) {
      (this.flame.canvas.checkVisibility() ? this.flame.canvas : this.tabs.chosen).focus({ preventScroll: true });
    }
  }

  draw() {
    const { state } = this;
    const isDark = state.theme ? state.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    byId("overview").hidden = state.view !== "overview";
    byId("routes").hidden = state.view !== "requests";
    byId("stacks").hidden = state.view !== "stacks";
    this.tabs.draw(state);
    this.controls.draw(state);
    this.overview.draw(state);
    this.requestViews.draw(state);
    if (state.view === "stacks") {
      this.stacks.draw(state);
      this.controls.describeRows(state, this.stacks.rowsFor(state));
    }
  }
}

// Scripts that drive the page, such as the benchmark, reach it by this name.
const app = new App(JSON.parse(byId("data").textContent ?? ""));
