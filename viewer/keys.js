// The keys that work anywhere on the page, and the dialog that lists them.
"use strict";

/** Keys that press a button, if it is in sight. @type {Record<string, string>} */
const BUTTON_KEYS = { "?": "help", d: "theme", u: "unfolded", i: "inverted", t: "grouped", c: "byType", j: "jvm", h: "idle", n: "next", N: "previous" };

const KEY_HELP = [
  ["1 to 9", "Choose a tab"],
  ["/", "Search"],
  ["n, N", "Next and previous match; in the search box, Enter and Shift+Enter"],
  ["Arrows", "Move in the tabs, a graph, a table or the timeline"],
  ["Enter", "Zoom to a frame, or open a folded run"],
  ["Backspace", "Zoom out a step"],
  ["f", "Focus on a method: its callers and callees"],
  ["u, i, t, c", "Unfold all, inverted, by thread, frame types"],
  ["j, h", "Show the JVM's threads, hide idle threads"],
  ["d", "Dark or light"],
  ["Esc", "Undo the search, then the zoom, the focus and each filter"],
];

/** The changes that undo the narrowest thing in sight. @param {Model} model @param {State} state @returns {Partial<State>} */
function escapeChanges(model, state) {
  if (state.view === "stacks" && (state.search || state.method >= 0)) {
    return state.search ? { search: "" } : { method: -1 };
  }
  return chipsOf(model, state).at(-1)?.clear ?? {};
}

/** @param {App} app */
function listenToKeys(app) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("keys"));
  dialog.querySelector("dl")?.append(...KEY_HELP.flatMap(([keys, use]) => [element("dt", "", keys), element("dd", "", use)]));
  byId("help").onclick = () => dialog.showModal();
  const inGraph = (/** @type {() => void} */ action) => () => app.state.view === "stacks" && action();
  /** @type {Record<string, () => void>} */
  const actions = {
    ...Object.fromEntries(Object.entries(BUTTON_KEYS).map(([key, id]) => [key, () => byId(id).checkVisibility() && byId(id).click()])),
    ...Object.fromEntries(app.tabs.buttons.map((tab, position) => [position + 1, () => tab.click()])),
    "/": () => {
      app.change({ view: "stacks" });
      app.controls.search.focus();
      app.controls.search.select();
    },
    f: inGraph(() => app.stacks.focusOnChoice()),
    Backspace: inGraph(() => app.change({ zoom: packPath(unpackPath(app.state.zoom).slice(0, -1)) })),
    Escape: () => {
      if (document.activeElement === app.controls.search) {
        app.flame.canvas.focus({ preventScroll: true });
      }
      app.change(escapeChanges(app.model, app.state));
    },
  };
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || dialog.open;
    if (!isTaken && (!isTyping || event.key === "Escape") && Object.hasOwn(actions, event.key)) {
      event.preventDefault();
      actions[event.key]();
    }
  });
  app.controls.search.onkeydown = (event) => {
    if (event.key === "Enter") {
      byId(event.shiftKey ? "previous" : "next").click();
    }
  };
}
