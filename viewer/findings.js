// The findings of `jplumb explain`: what is wrong, what it costs, where it is and what to try.
"use strict";

/**
 * @typedef {{kind: string, method: string, route: string, from_ms: number, to_ms: number, chart: string}} FindingView
 * @typedef {{rule: string, severity: "problem" | "hint" | "fine", title: string, cost: string, share: number, method: string,
 *   evidence: string[], advice: string, stack: string[], view: FindingView}} Finding
 * @typedef {{findings: Finding[], trust?: {level: "high" | "fair" | "low", notes: string[]},
 *   not_judged: {topic: string, reason: string}[],
 *   hot_methods: {name: string, share: number, total_ns: number, callee: string}[]}} Explanation
 */

/** A difference has none, and so no `trust`. @param {Page} page @returns {Explanation} */
function explanationOf(page) {
  return { findings: [], not_judged: [], hot_methods: [], ...page.profiles[0] };
}

/** @type {Record<string, string>} */
const CHART_NAMES = { cpu: "CPU", heap: "heap", resident: "resident memory", pauses: "pauses", latency: "latency" };

/** What opens a method in a series. Where frames are lines, it is searched for.
 * @param {Model} model @param {State} initial @param {number} tab @param {string} method @returns {Partial<State>} */
function changesToMethod(model, initial, tab, method) {
  return { ...resetChanges(initial), view: "stacks", tab, pattern: false, ...(findName(model, method) >= 0 ? { focus: method } : { search: method }) };
}

/** Where a finding leads: to its stacks, to its route, or to a chart of the overview. Null if the page has none of them.
 * @param {Model} model @param {State} initial @param {number} index @returns {{text: string, changes: Partial<State>} | null} */
function findingLink(model, initial, index) {
  const { view, stack } = explanationOf(model.page).findings[index];
  const tab = seriesOf(model).findIndex(({ kind }) => kind === view.kind);
  const filters = { route: view.route, ...(view.to_ms ? { from: view.from_ms, to: view.to_ms } : {}), finding: index };
  if (tab >= 0) {
    return { text: "Show the stacks", changes: { ...changesToMethod(model, initial, tab, view.method), ...filters } };
  }
  if (view.route && model.page.profiles[0].requests.length) {
    return { text: "Show the requests", changes: { ...resetChanges(initial), view: "requests", ...filters } };
  }
  const text = stack.length ? "Show the stack" : `Show the chart of ${CHART_NAMES[view.chart]}`;
  const hasChart = () => [...processCharts(model), ...latencyChart(model.requests, undefined)].some(({ id }) => id === view.chart);
  return stack.length || (view.chart && hasChart()) ? { text, changes: { view: "overview", finding: index } } : null;
}

/** A link, so that it can also be copied or opened in another tab.
 * @param {string} className @param {State} initial @param {Partial<State>} changes @param {Change} change @param {...(string | Node)} content */
function stateLink(className, initial, changes, change, ...content) {
  const link = element("a", className, ...content);
  link.setAttribute("href", addressOf({ ...initial, ...changes }, initial));
  link.onclick = (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.shiftKey) {
      event.preventDefault();
      change(changes);
    }
  };
  return link;
}

/** Options and Java names stand out as code, the names without their packages. @param {string} text */
function prose(text) {
  const code = /((?<![^\s(])(?:--[a-z]|-[XD])[\w:+=-]*(?:\.[\w:+=-]+)*|(?<![\w.$/])(?:[a-z_][a-z\d_]*\.)+[A-Z][\w$]*(?:\.[\w$<>]+)?)/;
  return printable(text).split(code).map((part, at) => (at % 2 ? Object.assign(element("code", "", shortName(part)), { title: part }) : part));
}

/** @param {Finding} finding */
function severityBadge({ severity }) {
  return element("span", "badge", severity === "problem" ? "Problem" : "Hint");
}

/** @param {Finding} finding */
function adviceOf({ advice }) {
  return advice ? [element("p", "advice", element("b", "", "Try"), element("span", "", ...prose(advice)))] : [];
}

/** @param {Model} model @param {State} initial @param {number} index @param {boolean} isOpen @param {Change} change */
function findingCard(model, initial, index, isOpen, change) {
  const finding = explanationOf(model.page).findings[index];
  const link = findingLink(model, initial, index);
  const frames = finding.stack.map((name) => element("li", "", nameLabel(printable(name), name === finding.method || model.nameOwner[findName(model, name)] === OWN_CODE)));
  const card = /** @type {HTMLDetailsElement} */ (element("details", `finding ${finding.severity}`,
    element("summary", "", severityBadge(finding), element("h3", "", printable(finding.title)), element("span", "cost", printable(finding.cost))),
    element("p", "evidence", ...prose(finding.evidence.join(" "))),
    ...adviceOf(finding),
    element("div", "where", ...(link ? [stateLink("go", initial, link.changes, change, link.text)] : []),
      ...(finding.method ? [element("code", "", nameLabel(printable(finding.method), false))] : [])),
    element("ol", "stack", ...frames)));
  card.open = isOpen;
  card.dataset.rule = finding.rule;
  return card;
}

/** Above a graph, the finding that led to it. @param {Model} model @param {number} index @param {Change} change */
function showReason(model, index, change) {
  const finding = explanationOf(model.page).findings[index];
  const isShown = finding && finding.severity !== "fine";
  byId("reason").className = isShown ? `finding ${finding.severity}` : "";
  byId("reason").replaceChildren(...(isShown ? [
    element("div", "toolbar", severityBadge(finding), element("h3", "", printable(finding.title)), element("span", "cost gap", printable(finding.cost)),
      button("link", () => change({ view: "overview", finding: index }), "All findings")), ...adviceOf(finding)] : []));
}
