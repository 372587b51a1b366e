// The routes and traced methods: how long they took, why the slowest took longer, and examples to choose from.
"use strict";

/** Heights are by square root, or the few slow ones would vanish. @param {RequestGroup} group */
function drawHistogram({ histogram }) {
  const highest = Math.max(...histogram.map(({ count }) => count));
  return element("div", "lengths", ...histogram.map(({ below_ns, count }) => {
    const bar = element("i", "");
    bar.style.height = `${count ? 2 + 44 * Math.sqrt(count / highest) : 0}px`;
    const bin = element("div", "", count ? new Intl.NumberFormat("en", { notation: "compact" }).format(count) : "", bar,
      element("span", "faint", `<${formatTime(below_ns).replace(" ", "")}`));
    return Object.assign(bin, { title: `${formatAmount(count, "samples")} under ${formatTime(below_ns)}` });
  }));
}

/** @param {RequestGroup} group */
function summarizeSlowest({ count, slow_count, slow_ns, typical_ns, uniform, counts }) {
  const isOne = count === 1 || (slow_count === 1 && !uniform);
  const calls = counts.map(({ name, slow, typical }) => {
    const what = name === "queries" ? counted(slow, name) : `${counted(slow, "calls")} of ${printable(name)}`;
    return ` ${isOne ? "It makes" : "They make"} ${what}${count === 1 ? "" : uniform ? " each" : `, where typical ones make ${formatAmount(typical, "samples")}`}.`;
  });
  const slowest = slow_count === 1 ? `The slowest took ${formatTime(slow_ns)}`
    : `The slowest ${formatAmount(slow_count, "samples")} took ${formatTime(slow_ns)} on average`;
  return (count === 1 ? `The only one took ${formatTime(slow_ns)}.` : `${slowest}, and typical ones ${formatTime(typical_ns)}.`) + calls.join("");
}

class RequestViews {
  /** @param {Model} model @param {Change} change */
  constructor(model, change) {
    this.model = model;
    this.change = change;
    this.key = "";
    this.aboveGraph = new RequestTimeline(model, change, byId("request"), "request-plot");
    this.inList = new RequestTimeline(model, change, element("section", ""), "example-plot");
    this.routes = element("div", "route-list");
    this.examples = element("div", "");
    this.heading = element("div", "route-heading");
    this.chartHeading = element("div", "chart-headings");
    this.details = element("div", "");
    this.plot = new RangePlot("latency-plot", model.page.profiles[0].end, rangeChooser(change));
    this.plot.overlay.ariaLabel = "Latency over time. Left and right choose a time, and Shift widens it.";
    byId("requests").append(element("div", "request-grid", element("section", "", this.routes, this.examples),
      element("section", "", this.heading, element("div", "charts", this.plot.root, this.chartHeading), this.details)), this.inList.root);
  }

  /** @param {State} state */
  draw(state) {
    const { model } = this;
    const chosen = model.requests.chosen(state);
    const group = chosen.group ?? model.requests.groups[0];
    this.aboveGraph.draw(state);
    if (!group || state.view !== "requests") {
      return;
    }
    const ranges = rangesOf(model, state);
    const [latency] = latencyChart(model.requests, group);
    const key = JSON.stringify([chosen.group?.name, chosen.example?.index, Boolean(ranges.range)]);
    const isNewExample = this.key && chosen.example && chosen.example !== this.inList.example;
    if (key !== this.key) {
      this.key = key;
      this.listRoutes(chosen.group);
      this.listExamples(group, chosen.example);
      this.describeRoute(group, Boolean(ranges.range));
    }
    this.chartHeading.replaceChildren(chartHeading(latency, latency.title, ranges.range));
    this.plot.show([group.name], (width) => chartsFigure(model.page.profiles[0], [latency], width, 120), ranges);
    this.inList.draw(state);
    if (isNewExample) {
      this.inList.root.scrollIntoView({ block: "nearest" });
    }
  }

  /** @param {RequestGroup | undefined} chosen */
  listRoutes(chosen) {
    const { groups, profile: { routeCount } } = this.model.requests;
    const traced = groups.filter((group) => group.traced).length;
    const heading = !traced ? "Route" : traced < groups.length ? "Route or method" : "Traced method";
    const table = choiceTable("routes", [heading, "Count", "Median", "p99", "Max"], groups.map((group, position) => {
      const name = element("span", "share-of-time", printable(group.name));
      name.style.setProperty("--share", percent(group.total_ns, groups[0].total_ns));
      return {
        key: String(position),
        cells: [name, formatAmount(group.count, "samples"), ...[group.median_ns, group.p99_ns, group.max_ns].map(formatTime)],
        choose: () => this.change({ route: group === chosen ? "" : group.name, request: -1 }),
        isChosen: group === chosen,
      };
    }));
    const rest = `${formatAmount(routeCount - groups.length, "samples")} more took less time in all; jplumb slow -n 0 lists them.`;
    replaceKeepingFocus(this.routes, table, ...(routeCount > groups.length ? [element("p", "faint", rest)] : []));
  }

  /** @param {RequestGroup} group @param {RequestExample | undefined} chosen */
  listExamples(group, chosen) {
    const { examples, profile: { end } } = this.model.requests;
    const rows = examples.filter((example) => example.group === group).map((example) => {
      const { index, typical, duration_ns, offset_ns, thread, trace_id, labels, causes: [cause] } = example;
      const facts = [...labels.split("\n"), trace_id, !cause && thread].filter(Boolean).map((fact) => ` · ${fact}`).join("");
      return {
        key: String(index),
        cells: [formatTime(duration_ns), formatMoment(offset_ns / 1e6, end),
          element("span", "", element("b", "", typical ? "Typical " : ""), cause ? nameCause(cause) : "", element("span", "faint", printable(facts)))],
        choose: () => this.change(example === chosen ? { request: -1 } : { ...NO_RANGE, thread: "", route: group.name, request: index }),
        isChosen: example === chosen,
      };
    });
    const title = group.count > 2 ? "The slowest, and a typical one" : group.count > 1 ? "Both of them" : "The only one";
    replaceKeepingFocus(this.examples, element("h3", "", `${title}: ${printable(group.name)}`), choiceTable("examples", ["Length", "Began", "Mostly"], rows));
  }

  /** @param {RequestGroup} group @param {boolean} hasRange */
  describeRoute(group, hasRange) {
    const { model, change } = this;
    const whose = { route: group.name, request: -1 };
    const isWhole = group.uniform || group.count === 1;
    const table = (/** @type {string} */ title, /** @type {Cause[]} */ causes, /** @type {string} */ heading, /** @type {string} */ className) =>
      (causes.length ? [element("h3", "", title), causesTable(model, change, whose, causes, heading, className)] : []);
    this.heading.replaceChildren(element("h2", "", printable(group.name)),
      timeButton("route-stacks", "Show its stacks", "Filter every tab by it", () => change({ ...whose, view: "stacks" })));
    replaceKeepingFocus(this.details, drawHistogram(group), element("p", "", summarizeSlowest(group)),
      ...table(isWhole ? "Where the time went" : "What the slowest spent more on", group.causes, isWhole ? "Time" : "Excess", "of-slowest"),
      ...doubtOfFewSamples(group.samples), ...table("Where a typical one's time went", isWhole ? [] : group.typical_causes.slice(0, 3), "Time", "of-typical"),
      ...(hasRange ? [element("p", "faint", "These tables are for the whole recording. The chosen time applies to the stacks.")] : []));
  }
}
