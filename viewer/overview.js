// The first view: the findings, the application's hot methods, the charts, and what was checked.
"use strict";

/** Of more findings than FEW_FINDINGS, only the first are open, or they would push the rest out of sight. */
const [FEW_FINDINGS, OPEN_FINDINGS] = [4, 2];
const HOT_METHODS_AT_FIRST = 6;

/** Collapsed stacks and differences have only a graph. @param {Page} page */
function hasOverview(page) {
  return page.profiles[0].start > 0 && Boolean(explanationOf(page).trust);
}

/** @param {Finding[]} findings @param {number} unjudged */
function describeVerdict(findings, unjudged) {
  const [problems, hints, fine] = ["problem", "hint", "fine"].map((wanted) => findings.filter(({ severity }) => severity === wanted).length);
  const headline = `${problems ? counted(problems, "problems") : "No problem found"}${hints ? `${problems ? " and" : ", only"} ${counted(hints, "hints")}` : ""}`;
  const rest = [problems + hints > 1 ? "The costliest come first." : "", fine ? `${counted(fine, "checks")} found nothing wrong.` : "",
    unjudged ? `${counted(unjudged, "topics")} could not be judged.` : ""];
  return [element("h2", problems ? "" : "good", headline), element("span", "faint", rest.filter(Boolean).join(" "))];
}

/** @param {string} id @param {string} heading @param {HTMLElement[]} items @param {boolean} isOpen */
function checkList(id, heading, items, isOpen) {
  const list = /** @type {HTMLDetailsElement} */ (element("details", "", element("summary", "", heading, element("span", "faint", String(items.length))), element("ul", "", ...items)));
  list.id = id;
  list.open = isOpen;
  return items.length ? [list] : [];
}

class Overview {
  /** @param {Model} model @param {State} initial @param {Change} change */
  constructor(model, initial, change) {
    const { findings, not_judged } = explanationOf(model.page);
    const { memory } = model.page.profiles[0];
    const found = findings.flatMap(({ severity }, index) => (severity === "fine" ? [] : index));
    const isFew = found.length <= FEW_FINDINGS;
    this.model = model;
    this.memo = new Memo();
    this.charts = new OverviewCharts(model, change);
    this.cards = new Map(found.map((index, rank) => [index, findingCard(model, initial, index, isFew || rank < OPEN_FINDINGS, change)]));
    byId("verdict").append(...describeVerdict(findings, not_judged.length));
    byId("findings").append(...this.cards.values());
    byId("checked").append(
      ...checkList("fine", "Checked, and fine", findings.filter(({ severity }) => severity === "fine").map(({ title }) => element("li", "", printable(title))), true),
      ...checkList("unjudged", "Could not be judged", not_judged.map(({ topic, reason }) =>
        element("li", "", element("b", "", printable(topic)), element("span", "faint", ...prose(reason)))), isFew));
    this.showHotMethods(initial, change);
    if (memory && !model.page.difference) {
      showMemory(memory);
    }
  }

  /** @param {State} initial @param {Change} change */
  showHotMethods(initial, change) {
    const { model } = this;
    const methods = explanationOf(model.page).hot_methods;
    const tab = seriesOf(model).findIndex(({ kind }) => kind === "cpu");
    const rows = methods.map(({ name, share, total_ns, callee }) => () => {
      const bar = element("td", "bar", percent(share, 1), element("span", "faint", total_ns ? formatAmount(total_ns, "nanoseconds") : ""));
      const label = element("td", "", element("b", "", shortName(printable(name))), element("span", "faint", callee ? ` in ${shortName(printable(callee))}` : ""));
      bar.style.setProperty("--share", percent(share, methods[0].share));
      return tableRow([bar, label], tab < 0 ? null : () => change(changesToMethod(model, initial, tab, name)));
    });
    byId("hot").hidden = !rows.length;
    byId("hot").append(element("h2", "", "Where your code uses the CPU", element("span", "faint", "of all CPU samples")), ...withFirstRows(element("table", ""), rows, HOT_METHODS_AT_FIRST));
  }

  /** @param {State} state */
  draw(state) {
    const { kind } = seriesOf(this.model)[state.tab];
    const isNative = state.view === "stacks" && (kind === "leak" || kind === "nativemem");
    this.memo.get("memory", [isNative], () => (isNative ? byId("tables").before(byId("memory")) : byId("overview").append(byId("memory"))));
    this.charts.draw(state);
    const chosen = state.view === "overview" ? state.finding : -1;
    this.memo.get("chosen", [chosen], () => this.choose(chosen));
  }

  /** Shows a finding's own stack, and its chart. @param {number} chosen */
  choose(chosen) {
    const card = this.cards.get(chosen);
    const chart = card && explanationOf(this.model.page).findings[chosen].view.chart;
    this.cards.forEach((each) => each.classList.toggle("chosen", each === card));
    for (const each of byId("charts").querySelectorAll("[data-chart]")) {
      each.classList.toggle("chosen", each.getAttribute("data-chart") === chart);
    }
    if (card) {
      card.open = true;
      (card.querySelector(".stack li") ? card : byId("charts").querySelector(".chosen") ?? byId("charts")).scrollIntoView({ block: "nearest" });
    }
  }
}
