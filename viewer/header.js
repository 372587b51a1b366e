// What the recording is, and how far to trust it.
"use strict";

/** @type {Record<string, string>} */
const LOSS_REASONS = { ring_full: "to full rings", no_timer: "for want of timers", disk: "to the disk", memory: "for want of memory" };

/** @param {PackedProfile} profile */
function describeCompleteness({ ledger, warnings, writers, start }) {
  if (!ledger) {
    const source = !start ? "Collapsed stacks have" : `This recording${writers.length ? ` (${writers.join(", ")})` : ""} has`;
    return element("p", "faint", `${source} no ledger, so there is no telling whether samples are missing.`);
  }
  const whole = ledger.process_ns;
  const losses = Object.entries(ledger.lost_ns_by_reason).filter(([, time]) => time)
    .map(([reason, time]) => `${percent(time, whole)} was lost ${LOSS_REASONS[reason]}`);
  const rest = [...(losses.length ? losses : ["none was lost"]), `${percent(ledger.unsampled_ns, whole)} went unsampled`];
  const covered = percent(Math.min(ledger.recorded_ns, whole), whole);
  return element("p", warnings.length ? "" : "good",
    `The samples cover ${covered} of the ${spell(whole, "nanoseconds")} of CPU time that the process used: ${rest.join(", and ")}.`);
}

/** @param {PackedProfile} profile */
function describeAccounts(profile) {
  const accounts = Object.entries(profile.ledgerKinds).map(([member, kind]) => {
    const account = /** @type {Record<string, Account>} */ (/** @type {unknown} */ (profile))[member];
    const [recorded, lost] = [account.recorded_ns ?? account.recorded_bytes ?? account.recorded_events ?? 0,
      account.lost_ns ?? account.lost_bytes ?? account.lost_events ?? 0];
    return { ...account, kind, lost, whole: recorded + lost };
  });
  const list = (/** @type {string[]} */ items, /** @type {"conjunction" | "disjunction"} */ type = "conjunction") =>
    new Intl.ListFormat("en", { type }).format(items);
  const losses = accounts.filter(({ lost }) => lost).map(({ kind, lost, whole }) => `${percent(lost, whole)} of the ${kind} weight`);
  const thinnings = accounts.filter(({ thinned }) => thinned).map(({ kind, thinned, offered }) => `${percent(thinned, offered)} of the ${kind} events`);
  const text = (losses.length ? `${list(losses)} was lost.` : `No ${list(accounts.map(({ kind }) => kind), "disjunction")} sample was lost.`)
    + (thinnings.length ? ` ${list(thinnings)} were thinned out, and the rest weighted for them.` : "");
  return accounts.length ? [element("p", losses.length ? "" : "good", text)] : [];
}

/** A doubt gets a line of its own from 1% of the samples. @param {Page} page @param {PackedProfile} profile */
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
    : `${unit.endsWith("/s") ? "Rates are compared, so length makes no difference" : "The last censuses are compared"}. In all: ${growth(all.before, all.after)}.`;
  return element("p", significant ? "" : "good", `${verdict} ${basis}`);
}

/** @param {Page} page */
function showHeader(page) {
  document.title = byId("title").textContent = printable(page.title || "Profile");
  const facts = page.profiles.map(({ start, duration, jvms }) =>
    start ? [new Date(start).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" }), spell(duration, "nanoseconds"),
      ...(page.difference ? [] : jvms.slice(0, 3))].join("  ·  ") : "Collapsed stacks");
  byId("facts").textContent = printable(facts.join("  →  "));
  const accounts = describeAccounts(page.profiles[0]);
  const cpu = page.profiles[0].ledger || !accounts.length ? [describeCompleteness(page.profiles[0])] : [];
  byId("completeness").append(...(page.difference ? [describeDifference(page.difference)] : [...cpu, ...accounts]),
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
