// Spans and traced calls: how long they took, why the slowest took longer, and the slowest one by one.
"use strict";

/** @type {Record<string, string>} */
const ACTIVITIES = { running: "on CPU", lock: "on a lock" }; // the others are shown by their names

/** @param {number} nanoseconds */
function formatTime(nanoseconds) {
  return formatAmount(nanoseconds, "nanoseconds");
}

/** Heights are by square root, or the few slow ones would vanish. @param {RequestGroup} group */
function drawHistogram({ histogram }) {
  const highest = Math.max(...histogram.map(({ count }) => count));
  return element("div", "histogram", ...histogram.map(({ below_ns, count }) => {
    const bar = element("i", "");
    bar.style.height = `${count ? 2 + 58 * Math.sqrt(count / highest) : 0}px`;
    return element("div", "", count ? formatAmount(count, "samples") : "", bar, element("span", "faint", `< ${formatTime(below_ns)}`));
  }));
}

/** @param {{causes: Cause[], samples: number}} explained @param {string} heading
 * @param {(changes: Partial<State>) => void} change */
function describeCauses({ causes, samples }, heading, change) {
  const rows = causes.map(({ activity, excess_ns, share, method, callee, callers, reason }) => {
    const place = [reason, method].filter(Boolean).join(": ");
    const around = [callee && `in ${callee}`, callers[0] && `from ${callers[0]}`].filter(Boolean).map((text) => `  ·  ${text}`).join("");
    return {
      cells: [percent(share, 1), formatTime(excess_ns), ACTIVITIES[activity] ?? activity,
        element("span", "", printable(place), element("span", "faint", printable(around)))],
      choose: () => change({ search: method }),
    };
  });
  const doubt = samples < 10 ? [element("p", "faint", `This is based on only ${samples} samples.`)] : [];
  return [...findingsTable(["Share", heading, "Activity", "Where"], rows), ...doubt];
}

/** @param {CallCount} count @param {boolean} isUniform */
function describeCount({ name, slow, typical }, isUniform) {
  const calls = `${formatAmount(slow, "samples")} ${name === "queries" ? name : `calls of ${printable(name)}`}`;
  return isUniform ? ` They make ${calls} each.` : ` They make ${calls}, where typical requests make ${formatAmount(typical, "samples")}.`;
}

/** @param {PackedProfile} profile @param {State} state @param {(changes: Partial<State>) => void} change */
function showRequests(profile, state, change) {
  const group = profile.requests.find(({ name }) => name === state.route) ?? profile.requests[0];
  byId("requests").hidden = !group;
  if (!group) {
    return;
  }
  const single = group.slowest[state.request];
  const names = profile.requests.map((each) => ({
    cells: [formatAmount(each.count, "samples"), ...[each.median_ns, each.p99_ns, each.max_ns].map(formatTime), printable(each.name)],
    choose: () => change({ route: each.name, request: -1 }),
    isChosen: each === group,
  }));
  const singles = group.slowest.map((each, request) => ({
    cells: [formatTime(each.duration_ns), `${(each.offset_ns / 1e9).toFixed(2)} s`,
      printable([each.thread, each.trace_id, ...each.labels.split("\n")].filter(Boolean).join("  ·  "))],
    choose: () => change(each === single ? { request: -1, from: 0, to: Infinity } : { route: group.name, request }),
    isChosen: each === single,
  }));
  const summary = single ? `This one took ${formatTime(single.duration_ns)}. The timeline below shows when.`
    : `The slowest ${group.slow_count} took ${formatTime(group.slow_ns)} on average, and typical ones ${formatTime(group.typical_ns)}.`
      + group.counts.map((count) => describeCount(count, group.uniform)).join("");
  byId("requests").replaceChildren(
    element("section", "", element("div", "names", ...findingsTable(["Count", "Median", "p99", "Maximum", "Span or traced method"], names, Infinity)),
      drawHistogram(group)),
    element("section", "", element("p", "", summary), ...describeCauses(single ?? group, single || group.uniform ? "Time" : "Excess", change),
      element("div", "names", ...findingsTable(["Length", "Began", "The slowest, one by one"], singles, Infinity))));
}

class RequestViews {
  /** @param {Model} model @param {Change} change */
  constructor(model, change) {
    this.model = model;
    this.change = change;
    this.key = "";
  }

  /** @param {State} state */
  draw(state) {
    const key = `${state.request} ${state.route}`;
    if (key !== this.key && !this.model.page.difference) {
      this.key = key;
      showRequests(this.model.page.profiles[0], state, this.change);
    }
  }
}
