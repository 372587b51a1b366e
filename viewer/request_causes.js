// Tables of where requests' time went. Each cause leads to the stacks that show it.
"use strict";

/** For each activity, its words, its colour, and the kinds of tab that can show it, the best first.
 * @type {Record<string, {words: string, state: string, kinds: string[]} | undefined>} */
const ACTIVITIES = {
  running: { words: "On CPU", state: "running", kinds: ["cpu", "wall"] },
  "waiting for a core": { words: "Waiting for a core", state: "queued", kinds: ["wall", "cpu"] },
  lock: { words: "On a lock", state: "lock", kinds: ["lock", "wall"] },
  socket: { words: "On a socket", state: "socket", kinds: ["io", "wall", "native"] },
  file: { words: "On a file", state: "file", kinds: ["io", "wall", "native"] },
  waiting: { words: "Waiting", state: "waiting", kinds: ["wall", "lock"] },
  paused: { words: "JVM paused", state: "paused", kinds: ["wall", "cpu"] },
  queued: { words: "Queued", state: "queued", kinds: ["wall", "cpu"] },
  unseen: { words: "Not sampled", state: "idle", kinds: ["wall", "cpu"] },
  jplumb: { words: "In jplumb", state: "idle", kinds: ["cpu", "wall"] },
};

/** @param {Model} model @param {Rows} rows @param {number | undefined} name */
function rowsHaveMethod(model, rows, name) {
  return name !== undefined && rows.stack.some((stack) =>
    model.frames.subarray(model.stackStart[stack], model.stackStart[stack] + model.stackDepth[stack]).some((site) => model.siteName[site] === name));
}

/** The changes that show a route's or a request's own stacks, on the first tab where they have the method.
 * A pause is another thread's doing, so they may not have it anywhere.
 * @param {Model} model @param {{route: string, request: number}} whose @param {string} activity @param {string} method
 * @returns {Partial<State>} */
function stacksOfCause(model, whose, activity, method) {
  const { series } = model.page.profiles[0];
  const filter = { ...NO_RANGE, ...whose, thread: "" };
  const kinds = [...(ACTIVITIES[activity]?.kinds ?? []), "wall", "cpu"];
  const tabs = kinds.map((wanted) => series.findIndex(({ kind }) => kind === wanted)).filter((tab) => tab >= 0)
    .map((tab) => ({ tab, rows: selectRows(model, { ...INITIAL_FILTER, ...filter, tab }) }));
  const withMethod = tabs.find(({ rows }) => rowsHaveMethod(model, rows, model.numbers.get(method)));
  const { tab } = withMethod ?? tabs.find(({ rows }) => rows.sum) ?? tabs[0] ?? { tab: 0 };
  return { ...filter, view: "stacks", tab, focus: withMethod ? method : "", zoom: "", search: "" };
}

/** A row's key lets it keep the focus when it is drawn again.
 * @param {string} className @param {string[]} headings @param {(Choice & {key: string})[]} rows */
function choiceTable(className, headings, rows) {
  const lines = rows.map((row) => {
    const line = choiceRow(row);
    line.dataset.key = `${className} ${row.key}`;
    return line;
  });
  return withTabStop(element("table", `choices ${className}`, element("thead", "", headingRow(headings)), element("tbody", "", ...lines)));
}

/** @param {HTMLElement} container @param {...Node} content */
function replaceKeepingFocus(container, ...content) {
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement && container.contains(focused) ? focused.dataset.key : undefined;
  const scrolled = container.scrollTop;
  container.replaceChildren(...content);
  container.scrollTop = scrolled;
  [...container.querySelectorAll("tr")].find((row) => key && row.dataset.key === key)?.focus({ preventScroll: true });
}

/** As in "On a lock: Cache.get". @param {Cause} cause */
function nameCause({ activity, reason, method }) {
  const { words = activity, state = "idle" } = ACTIVITIES[activity] ?? {};
  const place = [reason, shortName(method)].filter(Boolean).join(", in ");
  return colourKey(`state-${state}`, words, place && `: ${printable(place)}`);
}

/** @param {Model} model @param {Change} change @param {{route: string, request: number}} whose
 * @param {Cause[]} causes @param {string} heading @param {string} className */
function causesTable(model, change, whose, causes, heading, className) {
  return choiceTable(`causes ${className}`, ["Share", heading, "Cause"], causes.map((cause, position) => {
    const { activity, excess_ns, share, method, callee, callers, reason } = cause;
    const around = [callee && `in ${shortName(callee)}`, callers[0] && `from ${shortName(callers[0])}`].filter(Boolean);
    const place = element("span", "cause", nameCause(cause), element("span", "faint", printable(around.join(", "))));
    place.title = printable([reason, method, callee && `in ${callee}`, ...callers.map((caller) => `from ${caller}`)].filter(Boolean).join(" "));
    return { key: String(position), cells: [percent(share, 1), formatTime(excess_ns), place],
      choose: () => change(stacksOfCause(model, whose, activity, method)) };
  }));
}

/** @param {number} samples */
function doubtOfFewSamples(samples) {
  return samples < 10 ? [element("p", "faint", samples ? `This is based on only ${counted(samples, "samples")}.` : "No sample fell within this time.")] : [];
}
