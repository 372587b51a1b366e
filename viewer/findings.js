// What some kinds have to say beyond their stacks: idle threads, growing sites and their roots, deadlocks, and the holders of locks.
"use strict";

const FINDINGS_SHOWN = 5;

/** @param {Idleness} idle @param {boolean} hidden */
function describeIdleness({ samples, running_samples, pool_samples, jvm_samples }, hidden) {
  return element("p", "", `Of all the threads' time, ${percent(running_samples, samples)} was running. `
    + `Idle pool threads had ${percent(pool_samples, samples)} and the JVM's own ${percent(jvm_samples, samples)}`
    + `${hidden ? ", and are hidden" : ""}.`);
}

/** @param {number[]} points */
function sparkline(points) {
  const highest = Math.max(...points);
  return element("span", "spark", ...points.map((bytes) => {
    const bar = element("i", "");
    bar.style.height = `${(100 * bytes) / highest}%`;
    return bar;
  }));
}

/** The last heading is that of the wide column. @param {string[]} headings
 * @param {{cells: (string | Node)[], choose: () => void, isChosen?: boolean}[]} rows */
function findingsTable(headings, rows, most = FINDINGS_SHOWN) {
  const lines = rows.slice(0, most).map(({ cells, choose, isChosen }) => {
    const line = element("tr", "", ...cells.map((cell) => element("td", "", cell)));
    line.tabIndex = 0;
    line.ariaSelected = String(Boolean(isChosen));
    line.onclick = choose;
    line.onkeydown = (event) => event.key === "Enter" && choose();
    return line;
  });
  const more = rows.length > lines.length ? [element("p", "faint", `and ${rows.length - lines.length} more`)] : [];
  return [element("table", "", element("tr", "", ...headings.map((heading) => element("th", "", heading))), ...lines), ...more];
}

/** @param {PackedSeries} series @param {(changes: Partial<State>) => void} change */
function describeGrowth({ kind, growing = [], censuses = 0, enough_samples, heap_bytes }, change) {
  const [what, state, scarce] = kind === "live" ? ["objects", "alive", "collections"] : ["blocks", "still held", "censuses"];
  const verdict = growing.length ? "" : censuses < 4 ? ` There were too few ${scarce} to tell whether any site keeps growing.`
    : enough_samples ? " No site keeps growing." : " Too few samples to tell whether any site keeps growing.";
  const heap = heap_bytes ? ` The whole heap held ${formatAmount(heap_bytes, "bytes")}.` : "";
  const rows = growing.map((site) => ({
    cells: [`+${formatAmount(site.bytes_a_minute, "bytes")}`, formatAmount(site.bytes, "bytes"), formatAmount(site.oldest_ns, "nanoseconds"),
      sparkline(site.course), printable(`${site.class} from ${site.method}`)],
    choose: () => change({ search: site.method }),
  }));
  return [element("p", "", `These ${what} were allocated since the start and were ${state} at the end. The timeline shows when they were allocated.${heap}${verdict}`),
    ...(rows.length ? findingsTable(["Per minute", "Now", "Oldest", "Trend", "Sites that keep growing"], rows) : [])];
}

/** @param {PackedSeries} series @param {(changes: Partial<State>) => void} change */
function describeRoots({ roots, unit }, change) {
  if (!roots) {
    return [];
  }
  const rows = roots.sites.map((site) => {
    const paths = site.paths.map(({ share, root, references }) =>
      element("p", "chain", printable(`${percent(share, 1)}  ${[root, ...references.map(({ text }) => text)].join("  →  ")}`)));
    return {
      cells: [formatAmount(site.total, unit), element("div", "", printable(`${site.class} from ${site.method}`),
        ...(paths.length ? paths : [element("p", "chain", "No path was found.")]))],
      choose: () => change({ search: site.method }),
    };
  });
  const search = !roots.budget_ns ? "The JDK found these paths."
    : `The search paused the JVM for ${formatAmount(roots.pause_ns, "nanoseconds")} of its ${formatAmount(roots.budget_ns, "nanoseconds")}, `
      + `and ${roots.finished ? "finished" : "did not finish, so paths may be missing"}.`;
  return [...findingsTable(["Now", "What holds these objects, from the GC root on"], rows, rows.length), element("p", "faint", search)];
}

/** @param {Holder[]} holders @param {number} tab of their stacks @param {(changes: Partial<State>) => void} change */
function describeHolders(holders, tab, change) {
  const whole = holders.reduce((sum, { total }) => sum + total, 0);
  return findingsTable(["Waiting", "Share", "Who held the lock, and where it was meanwhile"], holders.map(({ name, total, methods }) => {
    const places = name ? methods.slice(0, 3).map((method) => `${percent(method.total, total)} in ${method.name}`) : [];
    return {
      cells: [formatAmount(total, "nanoseconds"), percent(total, whole),
        element("span", "", printable(name || "unknown thread"), element("span", "faint", printable(places.map((place) => `  ·  ${place}`).join(""))))],
      choose: () => change({ tab, zoom: "", method: -1, thread: `[${printable(name || "unknown thread")}]` }),
    };
  }));
}

/** @param {DeadlockedThread[]} cycle @param {(changes: Partial<State>) => void} change */
function describeDeadlock(cycle, change) {
  return findingsTable(["At least", "Deadlock: each of these threads waits for a lock that another holds"],
    cycle.map(({ thread, method, lock, holder, waited_ns }) => ({
      cells: [formatAmount(waited_ns, "nanoseconds"), printable(`${thread}${method && `, in ${method}`}, waits for a ${lock} that is held by ${holder}`)],
      choose: () => change({ search: method }),
    })));
}

/** @param {PackedSeries[]} tabs @param {State} state @param {(changes: Partial<State>) => void} change */
function showFindings(tabs, { tab, hideIdle }, change) {
  const series = tabs[tab];
  byId("findings").replaceChildren(...(series.deadlocks ?? []).slice(0, FINDINGS_SHOWN).flatMap((cycle) => describeDeadlock(cycle, change)),
    ...(series.idle ? [describeIdleness(series.idle, hideIdle)]
    : series.growing ? [...describeGrowth(series, change), ...describeRoots(series, change)]
    : series.holders ? describeHolders(series.holders, tabs.findIndex(({ kind }) => kind === "holders"), change) : []));
}
