// The application that was recorded, and how far to trust the recording.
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
  const losses = ledgers.filter(({ lost }) => lost).map(({ kind, lost, whole }) => `${percent(lost, whole)} of the ${kind} weight`);
  const sampled = ledgers.filter(({ thinned }) => thinned).map(({ kind, thinned, offered }) => `${percent(offered - thinned, offered)} of the ${kind} events`);
  const text = (losses.length ? `${listed(losses)} was lost.` : `No ${listed(ledgers.map(({ kind }) => kind), "or")} sample was lost.`)
    + (sampled.length ? ` ${listed(sampled)} were sampled; totals are scaled up.` : "");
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
  const verdict = significant ? `${counted(significant, "methods")} ${significant === 1 ? "has" : "have"} changed beyond sampling noise, marked * below.`
    : "No change exceeds sampling noise.";
  const basis = unit === "share" ? "Shares are compared, because rates need both a duration and an interval."
    : `${unit.endsWith("/s") ? "Rates are compared, so length makes no difference"
      : unit.endsWith("/request") ? "Costs per request are compared, so load makes no difference" : "The last heap snapshots are compared"}. In all: ${growth(all.before, all.after)}.`;
  return element("p", significant ? "" : "good", `${verdict} ${basis}`);
}

/** @type {Record<string, string>} */
const TRUST_WORDS = { high: "This recording can be trusted", fair: "Read this recording with some care", low: "This recording can mislead" };

/** One line, which opens to the ledger and the warnings. @param {Page} page */
function showTrust(page) {
  const [profile] = page.profiles;
  const trust = hasOverview(page) ? explanationOf(page).trust : undefined;
  const ledgers = describeKindLedgers(profile);
  const cpu = profile.ledger || !ledgers.length ? [describeCompleteness(profile)] : [];
  const warned = page.profiles.flatMap(({ warnings }) => warnings);
  // The notes repeat the warnings, and what the ledger's own line says more fully.
  const { ledger } = profile;
  const coverage = ledger && 2 * ledger.recorded_ns >= ledger.process_ns && trust?.notes.find((note) => note.startsWith("The samples cover"));
  const notes = (trust?.notes ?? []).filter((note) => note !== coverage && !warned.some((warning) => note.includes(warning.slice(0, 200))));
  const lines = [...(page.difference ? [describeDifference(page.difference)] : [...cpu, ...ledgers]),
    ...page.profiles.flatMap((each) => describeMarks(page, each)),
    ...notes.map((note) => element("p", trust?.level === "high" ? "" : "warning", ...prose(note))),
    ...warned.map((warning) => element("p", "warning", printable(warning)))];
  const warnings = lines.filter((line) => line.className === "warning");
  const first = page.difference ? lines[0] : warnings[0] ?? lines[0];
  const level = trust?.level;
  const more = warnings.filter((line) => line !== first).length;
  const summary = byId("trust").children[0];
  summary.className = level === "low" ? "bad" : level === "fair" || warnings.length ? "warning" : level ? "good" : first.className;
  summary.append(...(level ? [element("b", "", TRUST_WORDS[level])] : []), element("span", "first", (!warnings.length && coverage) || (first.textContent ?? "")),
    element("span", "opener", more ? counted(more, "more warnings") : "Details"));
  byId("completeness").append(...lines);
}

/** Such as "45 s" or "1 h 5 min". @param {number} nanoseconds */
function formatLength(nanoseconds) {
  const seconds = Math.round(nanoseconds / 1e9);
  const [large, small, step] = seconds >= 3600 ? ["h", "min", 60] : ["min", "s", 1];
  const count = Math.round(seconds / step);
  return seconds < 120 ? formatAmount(nanoseconds, "nanoseconds") : `${Math.floor(count / 60)} ${large}${count % 60 ? ` ${count % 60} ${small}` : ""}`;
}

/** As the recording names them, or else those whose `main` begins a stack. @param {Model} model */
function mainClassesOf({ page, names, frames, siteName, stackStart }) {
  const { mainClasses = [] } = /** @type {{mainClasses?: string[]}} */ (page.profiles[0]);
  const outermost = [...new Set(stackStart.map((start) => siteName[frames[start]]))];
  return mainClasses.length ? mainClasses : outermost.flatMap((name) => /^([\w$.]+)\.main(?::\d+)?$/.exec(names[name])?.[1] ?? []);
}

/** The application's name leads, unless the page was given a title that is not just its file's name. @param {Model} model */
function showHeader(model) {
  const { page } = model;
  const main = page.difference ? "" : listed(mainClassesOf(model).slice(0, 3));
  const isFileName = /\.jfr(\.\w+)?$/.test(page.title);
  const title = (isFileName && main) || page.title || main || "Profile";
  document.title = byId("title").textContent = printable(title);
  const recordings = page.profiles.map(({ start, duration }) =>
    (start ? `${formatLength(duration)} from ${new Date(start).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}` : "Collapsed stacks"));
  const facts = [main, recordings.join("  →  "), ...(page.difference ? [] : page.profiles[0].jvms.slice(0, 3)), page.title];
  byId("facts").textContent = printable(facts.filter((fact) => fact && fact !== title).join("  ·  "));
  showTrust(page);
}
