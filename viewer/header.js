// What the recording is, and how far to trust it.
"use strict";

/** @type {Record<string, string>} */
const LOSS_REASONS = {
  ring_full: "to full buffers", no_timer: "for lack of timers", disk: "to a full or stalled disk", memory: "for lack of memory",
};

/** @param {PackedProfile} profile */
function describeCompleteness({ ledger, warnings, writers, start }) {
  if (!ledger) {
    const source = !start ? "Collapsed stacks have" : `This recording${writers.length ? ` (${writers.join(", ")})` : ""} has`;
    return element("p", "faint", `${source} no ledger, so it is unknown whether samples are missing.`);
  }
  const whole = ledger.process_ns;
  const losses = Object.entries(ledger.lost_ns_by_reason).filter(([, time]) => time)
    .map(([reason, time]) => `${percent(time, whole)} was lost ${LOSS_REASONS[reason]}`);
  const rest = [...(losses.length ? losses : ["none was lost"]), `${percent(ledger.unsampled_ns, whole)} went unsampled`];
  const covered = percent(Math.min(ledger.recorded_ns, whole), whole);
  return element("p", warnings.length ? "" : "good",
    `The samples cover ${covered} of the ${formatAmount(whole, "nanoseconds")} of CPU time that the process used: ${rest.join(", and ")}.`);
}

/** @param {PackedProfile} profile */
function describeKindLedgers(profile) {
  const ledgers = Object.entries(profile.ledgerKinds).map(([member, kind]) => {
    const ledger = /** @type {Record<string, KindLedger>} */ (/** @type {unknown} */ (profile))[member];
    const [recorded, lost] = [ledger.recorded_ns ?? ledger.recorded_bytes ?? ledger.recorded_events ?? 0,
      ledger.lost_ns ?? ledger.lost_bytes ?? ledger.lost_events ?? 0];
    return { ...ledger, kind, lost, whole: recorded + lost };
  });
  const list = (/** @type {string[]} */ items, /** @type {"conjunction" | "disjunction"} */ type = "conjunction") =>
    new Intl.ListFormat("en", { type }).format(items);
  const losses = ledgers.filter(({ lost }) => lost).map(({ kind, lost, whole }) => `${percent(lost, whole)} of the ${kind} weight`);
  const sampled = ledgers.filter(({ thinned }) => thinned).map(({ kind, thinned, offered }) => `${percent(offered - thinned, offered)} of the ${kind} events`);
  const text = (losses.length ? `${list(losses)} was lost.` : `No ${list(ledgers.map(({ kind }) => kind), "disjunction")} sample was lost.`)
    + (sampled.length ? ` ${list(sampled)} were sampled; totals are scaled up.` : "");
  return ledgers.length ? [element("p", losses.length ? "" : "good", text)] : [];
}

/** A doubtful basis gets a warning if it has 1% of the samples. @param {Page} page @param {PackedProfile} profile */
function describeMarks(page, { marks, bases }) {
  if (!marks || !bases) {
    return [];
  }
  const shares = Object.entries(marks).filter(([, share]) => share).map(([mark, share]) => `${percent(share, 1)} ${mark}`);
  const warnings = page.doubts.flatMap((doubt) => (doubt && bases[doubt.name] >= 0.01
    ? [element("p", "warning", `${percent(bases[doubt.name], 1)} of the samples are in code ${doubt.cause}. ${doubt.advice}`)] : []));
  return [element("p", warnings.length ? "" : "good", `How sure the innermost Java method is: ${shares.join(", ")}.`), ...warnings];
}

/** @param {Difference} difference */
function describeDifference({ significant, all, unit }) {
  const verdict = significant ? `${significant} method${significant === 1 ? " has" : "s have"} changed beyond sampling noise, marked * below.`
    : "No change exceeds sampling noise.";
  const basis = unit === "share" ? "Shares are compared, because rates need both a duration and an interval."
    : `${unit.endsWith("/s") ? "Rates are compared, so length makes no difference"
      : unit.endsWith("/request") ? "Costs per request are compared, so load makes no difference" : "The last heap snapshots are compared"}. In all: ${growth(all.before, all.after)}.`;
  return element("p", significant ? "" : "good", `${verdict} ${basis}`);
}

/** @param {Page} page */
function showHeader(page) {
  document.title = byId("title").textContent = printable(page.title || "Profile");
  const facts = page.profiles.map(({ start, duration, jvms }) =>
    start ? [new Date(start).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" }), formatAmount(duration, "nanoseconds"),
      ...(page.difference ? [] : jvms.slice(0, 3))].join("  ·  ") : "Collapsed stacks");
  byId("facts").textContent = printable(facts.join("  →  "));
  const ledgers = describeKindLedgers(page.profiles[0]);
  const cpu = page.profiles[0].ledger || !ledgers.length ? [describeCompleteness(page.profiles[0])] : [];
  byId("completeness").append(...(page.difference ? [describeDifference(page.difference)] : [...cpu, ...ledgers]),
    ...page.profiles.flatMap((profile) => describeMarks(page, profile)),
    ...page.profiles.flatMap(({ warnings }) => warnings.map((warning) => element("p", "warning", printable(warning)))));
}

/** @param {Model} model */
function showLegend(model) {
  const present = new Set(model.siteType);
  const keys = model.page.difference ? [["slower", "More"], ["quiet", "Within noise"], ["faster", "Less"]]
    : [1, 2, 6, 0, 3, 4, 5].filter((type) => present.has(type)).map((type) => FRAME_TYPES[type]);
  byId("legend").append(...keys.map(([name, words]) => {
    const swatch = element("i", "");
    swatch.style.background = `var(--${name})`;
    return element("span", "", swatch, words);
  }));
}
