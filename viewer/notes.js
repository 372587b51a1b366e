// What some kinds have to say beyond their stacks: idle threads, growing sites and their roots, deadlocks, and the holders of locks.
"use strict";

/** @param {Idleness} idle @param {boolean} hidden */
function describeIdleness({ samples, running_samples, pool_samples, jvm_samples }, hidden) {
  return element("p", "", `Of all the threads' time, ${percent(running_samples, samples)} was running. `
    + `Idle pool threads had ${percent(pool_samples, samples)} and those of the JVM and the JDK ${percent(jvm_samples, samples)}`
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

/** @param {PackedSeries} series @param {Change} change */
function describeGrowth({ kind, growing = [], censuses = 0, enough_samples, heap_bytes }, change) {
  const [what, state, scarce] = kind === "live" ? ["objects", "alive", "collections"] : ["blocks", "still held", "censuses"];
  const verdict = growing.length ? "" : censuses < 4 ? ` There were too few ${scarce} to tell whether any site keeps growing.`
    : enough_samples ? " No site keeps growing by more than chance." : " Too few samples to tell whether any site keeps growing.";
  const heap = heap_bytes ? ` The whole heap held ${formatAmount(heap_bytes, "bytes")}.` : "";
  const rows = growing.map((site) => ({
    cells: [`+${formatAmount(site.bytes_a_minute, "bytes")}`, formatAmount(site.bytes, "bytes"), formatAmount(site.oldest_ns, "nanoseconds"),
      sparkline(site.course), printable(`${site.class} from ${site.method}`)],
    choose: () => change({ search: site.method, pattern: false }),
  }));
  return [element("p", "", `These ${what} were allocated since the start and were ${state} at the end. The timeline shows when they were allocated.${heap}${verdict}`),
    ...(rows.length ? findingsTable(["Per minute", "Now", "Oldest", "Trend", "Sites that keep growing"], rows) : [])];
}

/** @param {PackedSeries} series @param {Change} change */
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
      choose: () => change({ search: site.method, pattern: false }),
    };
  });
  const search = !roots.budget_ns ? "The JDK found these paths."
    : `The search paused the JVM for ${formatAmount(roots.pause_ns, "nanoseconds")} of its ${formatAmount(roots.budget_ns, "nanoseconds")}, `
      + `and ${roots.finished ? "finished" : "did not finish, so paths may be missing"}.`;
  return [...findingsTable(["Now", "What holds these objects, from the GC root on"], rows, rows.length), element("p", "faint", search)];
}

/** @param {Holder[]} holders @param {number} tab of their stacks @param {Change} change */
function describeHolders(holders, tab, change) {
  const whole = holders.reduce((sum, { total }) => sum + total, 0);
  return findingsTable(["Waiting", "Share", "Who held the lock, and where it was meanwhile"], holders.map(({ name, total, methods }) => {
    const places = name ? methods.slice(0, 3).map((method) => `${percent(method.total, total)} in ${shortName(method.name)}`) : [];
    return {
      cells: [formatAmount(total, "nanoseconds"), percent(total, whole),
        element("span", "", printable(name || "unknown thread"), element("span", "faint", printable(places.map((place) => `  ·  ${place}`).join(""))))],
      choose: () => change({ ...(tab < 0 ? {} : { tab }), thread: `[${printable(name || "unknown thread")}]` }),
    };
  }));
}

/** @param {DeadlockedThread[]} cycle @param {Change} change */
function describeDeadlock(cycle, change) {
  return findingsTable(["At least", "Deadlock: each of these threads waits for a lock that another holds"],
    cycle.map(({ thread, method, lock, holder, waited_ns }) => ({
      cells: [formatAmount(waited_ns, "nanoseconds"), printable(`${thread}${method && `, in ${method}`}, waits for a ${lock} that is held by ${holder}`)],
      choose: () => change({ search: method, pattern: false }),
    })));
}

/** The command has worked these out, so they follow no filter, and say so.
 * @param {Model} model @param {State} state @param {boolean} isFiltered @param {Change} change */
function showNotes(model, { tab, hideIdle }, isFiltered, change) {
  const tabs = seriesOf(model);
  const series = tabs[tab];
  const notes = model.page.difference ? [] : [...(series.deadlocks ?? []).slice(0, ROWS_AT_FIRST).flatMap((cycle) => describeDeadlock(cycle, change)),
    ...(series.idle ? [describeIdleness(series.idle, hideIdle)]
    : series.growing ? [...describeGrowth(series, change), ...describeRoots(series, change)]
    : series.holders?.length ? describeHolders(series.holders, tabs.findIndex(({ kind }) => kind === "holders"), change) : [])];
  const scope = isFiltered && notes.length ? [element("p", "scope", "In the whole recording, whatever the filters:")] : [];
  byId("notes").replaceChildren(...scope, ...notes);
}
