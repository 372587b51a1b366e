// The table of hot methods, and the callers, callees and lines of the one that is chosen.
"use strict";

/**
 * @typedef {{name: number, self: number, total: number, selfBefore: number, totalBefore: number,
 *   doubts: number[]}} HotMethod
 * @typedef {{key: string, heading: string, value: (entry: HotMethod) => number, cell: (entry: HotMethod) => HTMLElement}} Column
 * @typedef {{model: Model, rows: Rows, amount: (weight: number) => string}} TableScene
 */

/** A recursive method counts once in each stack. @param {Model} model @param {Rows} rows @returns {HotMethod[]} */
function findHotMethods(model, rows) {
  const [self, total, selfBefore, totalBefore] = [0, 0, 0, 0].map(() => new Float64Array(model.names.length));
  const lastRow = new Int32Array(model.names.length).fill(-1);
  const doubts = /** @type {Map<number, number[]>} */ (new Map());
  const { frames, siteName, siteDoubt } = model;
  for (let row = 0; row < rows.stack.length; row++) {
    const start = model.stackStart[rows.stack[row]];
    const end = start + model.stackDepth[rows.stack[row]];
    const weight = rows.weight[row];
    const before = rows.before[row];
    for (let at = start; at < end; at++) {
      const name = siteName[frames[at]];
      if (lastRow[name] !== row) {
        lastRow[name] = row;
        total[name] += weight;
        totalBefore[name] += before;
      }
      if (siteDoubt[frames[at]]) {
        const weights = doubts.get(name) ?? model.page.doubts.map(() => 0);
        weights[siteDoubt[frames[at]]] += weight;
        doubts.set(name, weights);
      }
    }
    self[siteName[frames[end - 1]]] += weight;
    selfBefore[siteName[frames[end - 1]]] += before;
  }
  return model.names.flatMap((_, name) =>
    total[name] ? { name, self: self[name], total: total[name], selfBefore: selfBefore[name], totalBefore: totalBefore[name],
      doubts: doubts.get(name) ?? [] } : []);
}

/** The basis with the most doubtful weight, if all such weight is at least a tenth of the method's own.
 * @param {Model} model @param {HotMethod | undefined} entry */
function mainDoubt(model, entry) {
  const weight = entry?.doubts.reduce((sum, each) => sum + each, 0);
  const doubt = entry && weight && weight >= entry.self / 10 && model.page.doubts[entry.doubts.indexOf(Math.max(...entry.doubts))];
  return doubt ? { ...doubt, weight } : null;
}

/** Weights by caller, callee and line, each with the part that is from the first profile of a difference.
 * @param {Model} model @param {Rows} rows @param {number} method */
function findRelations(model, rows, method) {
  const [callers, callees, lines] = [0, 0, 0].map(() => /** @type {Map<number, number[]>} */ (new Map()));
  const { frames, siteName } = model;
  rows.stack.forEach((stack, row) => {
    const start = model.stackStart[stack];
    const end = start + model.stackDepth[stack];
    const add = (/** @type {Map<number, number[]>} */ sums, /** @type {number} */ key) => {
      const [weight, before, lastRow] = sums.get(key) ?? [0, 0, -1];
      if (lastRow !== row) {
        sums.set(key, [weight + rows.weight[row], before + rows.before[row], row]);
      }
    };
    for (let at = start; at < end; at++) {
      if (siteName[frames[at]] === method) {
        add(callers, at > start ? siteName[frames[at - 1]] : -1);
        add(callees, at + 1 < end ? siteName[frames[at + 1]] : -1);
        add(lines, model.siteLine[frames[at]]);
      }
    }
  });
  callers.delete(-1);
  lines.delete(0);
  return { callers, callees, lines };
}

/** If the cell is too narrow, the package is cut first. @param {string} name */
function nameCell(name) {
  const split = packageLength(name);
  const cell = element("td", "name", element("span", "faint", name.slice(0, split)), element("span", "", name.slice(split)));
  cell.title = name;
  return cell;
}

/** @param {TableScene} scene @param {number} weight */
function shareCell({ rows, amount }, weight) {
  const cell = element("td", "bar", percent(weight, rows.sum), element("span", "faint", amount(weight)));
  cell.style.setProperty("--share", percent(weight, rows.sum));
  return cell;
}

/** @param {TableScene} scene @param {"self" | "total"} part @returns {Column[]} */
function columnsFor(scene, part) {
  const { difference } = scene.model.page;
  const heading = part === "self" ? "Self" : "Total";
  if (!difference) {
    return [{ key: part, heading, value: (entry) => entry[part], cell: (entry) => shareCell(scene, entry[part]) }];
  }
  const flagged = new Set(difference.methods.filter((method) => method[part].significant).map(({ name }) => scene.model.numbers.get(name)));
  const before = (/** @type {HotMethod} */ entry) => entry[`${part}Before`];
  const after = (/** @type {HotMethod} */ entry) => Math.max(entry[part] - before(entry), 0);
  const tone = (/** @type {HotMethod} */ entry) => (!flagged.has(entry.name) ? "faint" : after(entry) > before(entry) ? "slower" : "faster");
  return [
    { key: `${part}Before`, heading: `${heading} was`, value: before, cell: (entry) => element("td", "", scene.amount(before(entry))) },
    { key: `${part}After`, heading: "is", value: after, cell: (entry) => element("td", "", scene.amount(after(entry))) },
    { key: part, heading: "change", value: (entry) => Math.abs(after(entry) - before(entry)),
      cell: (entry) => element("td", tone(entry), growth(before(entry), after(entry)) + (flagged.has(entry.name) ? " *" : "")) },
  ];
}

/** @param {HTMLElement[]} cells @param {(() => void) | null} onChoose */
function tableRow(cells, onChoose) {
  const row = element("tr", "", ...cells);
  if (onChoose) {
    row.tabIndex = 0;
    row.onclick = onChoose;
    row.onkeydown = (event) => {
      const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling, Enter: row }[event.key];
      if (next instanceof HTMLElement) {
        event.preventDefault();
        next.focus();
        next.click();
      }
    };
  }
  return row;
}

class MethodTable {
  /** @param {(sort: string) => void} onSort @param {(method: number) => void} onChoose */
  constructor(onSort, onChoose) {
    this.onSort = onSort;
    this.onChoose = onChoose;
    this.table = /** @type {HTMLTableElement} */ (byId("methods"));
    /** @type {HotMethod[]} */ this.entries = [];
  }

  /** A sort is a column's key, with "-" before it for the other way round.
   * @param {TableScene} scene @param {Column[]} columns @param {string} sort */
  showHeadings(scene, columns, sort) {
    const focused = [...this.table.querySelectorAll("button")].findIndex((button) => button === document.activeElement);
    const headings = [...columns, { key: "name", heading: scene.model.page.byLine ? "Line" : "Method" }].map(({ key, heading }) => {
      const button = element("button", "", heading);
      const cell = element("th", columns.length === 2 && key !== "name" ? "wide" : "", button);
      button.onclick = () => this.onSort(sort === key ? `-${key}` : key);
      if (sort.replace("-", "") === key) {
        cell.ariaSort = (sort === key) === (key !== "name") ? "descending" : "ascending";
      }
      return cell;
    });
    this.table.tHead?.replaceChildren(element("tr", "", ...headings));
    this.table.querySelectorAll("button")[focused]?.focus();
  }

  /** @param {TableScene} scene @param {string} sort @param {Uint8Array | null} found @param {number} most */
  show(scene, sort, found, most) {
    const { names } = scene.model;
    const columns = [...columnsFor(scene, "self"), ...columnsFor(scene, "total")];
    const value = columns.find(({ key }) => key === sort.replace("-", ""))?.value;
    const direction = sort.startsWith("-") ? -1 : 1;
    const entries = this.entries.filter((entry) => !found || found[entry.name]);
    entries.sort((a, b) => direction * (value ? value(b) - value(a) || b.total - a.total : names[a.name] < names[b.name] ? -1 : 1));
    this.showHeadings(scene, columns, sort);
    this.table.tBodies[0].replaceChildren(...entries.slice(0, most).map((entry) => {
      const [name, doubt] = [nameCell(names[entry.name]), mainDoubt(scene.model, entry)];
      name.append(...(doubt ? [element("span", "doubt", doubt.mark)] : []));
      const row = tableRow([...columns.map(({ cell }) => cell(entry)), name], () => this.onChoose(entry.name));
      row.dataset.name = String(entry.name);
      return row;
    }));
    byId("more").hidden = entries.length <= most;
  }

  /** Without a choice, describes the first row. @param {TableScene} scene @param {number} chosen */
  showDetails(scene, chosen) {
    const { model, rows, amount } = scene;
    const method = chosen >= 0 ? chosen : Number(this.table.tBodies[0].rows[0]?.dataset.name ?? -1);
    for (const row of this.table.tBodies[0].rows) {
      row.ariaSelected = String(row.dataset.name === String(method));
    }
    const relations = findRelations(model, rows, method);
    const list = (/** @type {string} */ heading, /** @type {Map<number, number[]>} */ sums) => {
      const entries = [...sums].sort((a, b) => b[1][0] - a[1][0]);
      const shown = entries.slice(0, 8).map(([key, [weight, before]]) => {
        const amounts = model.page.difference ? [amount(before), amount(weight - before)] : [percent(weight, rows.sum), amount(weight)];
        const isMethod = sums !== relations.lines && key >= 0;
        const name = isMethod ? nameCell(model.names[key]) : element("td", key < 0 ? "faint" : "", key < 0 ? "itself" : `line ${key}`);
        return tableRow([element("td", "", amounts[0]), element("td", "faint", amounts[1]), name], isMethod ? () => this.onChoose(key) : null);
      });
      const title = entries.length > shown.length ? `${heading}, ${shown.length} of ${entries.length}` : heading;
      return shown.length ? [element("h3", "", title), element("table", heading.toLowerCase(), ...shown)] : [];
    };
    const doubt = mainDoubt(model, this.entries.find((entry) => entry.name === method));
    const warning = doubt && `${percent(doubt.weight, rows.sum)} of the samples are here in code ${doubt.cause}. ${doubt.advice}`;
    byId("details").replaceChildren(element("h2", "", model.names[method] ?? "No method matches"),
      ...(warning ? [element("p", "doubt", warning)] : []),
      ...list("Callers", relations.callers), ...list("Callees", relations.callees), ...list("Lines", relations.lines));
  }
}
