// The table of hot methods.
"use strict";

const FIRST_METHODS = 25;

/**
 * @typedef {{name: number, self: number, total: number, selfBefore: number, totalBefore: number,
 *   doubts: number[]}} HotMethod
 * @typedef {{key: string, heading: string, value: (entry: HotMethod) => number, cell: (entry: HotMethod) => HTMLElement}} Column
 * `rows` are those of the part that is zoomed to, but their `sum` is of all.
 * @typedef {{model: Model, rows: Rows, methods: HotMethod[], significant: Significance | null,
 *   amount: (weight: number) => string}} TableScene
 */

/** A recursive method counts once in each stack. Frames that rows share are visited once.
 * @param {Model} model @param {Rows} rows @returns {HotMethod[]} */
function findHotMethods(model, rows) {
  const { frames, siteName, siteDoubt, stackStart, stackDepth } = model;
  const [self, total, selfBefore, totalBefore] = [0, 0, 0, 0].map(() => new Float64Array(model.names.length));
  const deepest = rows.stack.reduce((most, stack) => Math.max(most, stackDepth[stack]), 0);
  // By depth from 1, the weight so far of the frames that are open. `open` counts each name among them.
  const [weights, befores] = [new Float64Array(deepest + 1), new Float64Array(deepest + 1)];
  const open = new Uint32Array(model.names.length);
  const shared = sharedDepths(model.stackShared, rows.stack);
  const doubts = /** @type {Map<number, number[]>} */ (new Map());
  for (let row = 0; row < rows.stack.length; row++) {
    const start = stackStart[rows.stack[row]];
    const size = stackDepth[rows.stack[row]];
    for (let depth = shared[row]; depth < size; depth++) {
      open[siteName[frames[start + depth]]]++;
    }
    self[siteName[frames[start + size - 1]]] += rows.weight[row];
    selfBefore[siteName[frames[start + size - 1]]] += rows.before[row];
    weights[size] += rows.weight[row];
    befores[size] += rows.before[row];
    for (let depth = size, kept = row + 1 < shared.length ? shared[row + 1] : 0; depth > kept; depth--) {
      const site = frames[start + depth - 1];
      const name = siteName[site];
      if (!--open[name]) {
        total[name] += weights[depth];
        totalBefore[name] += befores[depth];
      }
      if (siteDoubt[site]) {
        const byDoubt = doubts.get(name) ?? model.page.doubts.map(() => 0);
        byDoubt[siteDoubt[site]] += weights[depth];
        doubts.set(name, byDoubt);
      }
      weights[depth - 1] += weights[depth];
      befores[depth - 1] += befores[depth];
      weights[depth] = befores[depth] = 0;
    }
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

/** @param {Model} model @param {number} name */
function nameCell(model, name) {
  return element("td", "", nameLabel(model.names[name], model.nameOwner[name] === OWN_CODE));
}

/** @param {TableScene} scene @param {number} weight @param {number} most that fills the bar */
function shareCell({ rows, amount }, weight, most) {
  const cell = element("td", "bar", percent(weight, rows.sum), element("span", "faint", amount(weight)));
  cell.style.setProperty("--share", percent(weight, most));
  return cell;
}

/** @param {TableScene} scene @param {"self" | "total"} part @returns {Column[]} */
function columnsFor(scene, part) {
  const heading = part === "self" ? "Self" : "Total";
  if (!scene.significant) {
    const most = scene.methods.reduce((weight, entry) => Math.max(weight, entry[part]), 0);
    return [{ key: part, heading, value: (entry) => entry[part], cell: (entry) => shareCell(scene, entry[part], most) }];
  }
  const flagged = scene.significant[part];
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

/** In the order of a change, significant methods come first: those that changed in that column, then in the other.
 * The many frames of a framework have equal weights, so the application's own go before them.
 * @param {TableScene} scene @param {Column[]} columns @param {string} key @returns {(a: HotMethod, b: HotMethod) => number} */
function methodOrder({ model: { ranks, nameOwner }, significant }, columns, key) {
  const value = columns.find((column) => column.key === key)?.value;
  const [first, second] = !significant || !["self", "total"].includes(key) ? [] : key === "self" ? [significant.self, significant.total] : [significant.total, significant.self];
  const own = (/** @type {HotMethod} */ { name }) => Number(nameOwner[name] === OWN_CODE);
  const tier = (/** @type {HotMethod} */ entry) => (first?.has(entry.name) ? 3 : second?.has(entry.name) ? 1 + own(entry) : 0);
  return value ? (a, b) => tier(b) - tier(a) || value(b) - value(a) || own(b) - own(a) || b.total - a.total : (a, b) => ranks[a.name] - ranks[b.name];
}

class MethodTable {
  /** @param {Change} change */
  constructor(change) {
    this.change = change;
    this.table = /** @type {HTMLTableElement} */ (byId("methods"));
    this.firstMethod = -1;
  }

  /** A sort is a column's key, with "-" before it for the other way round.
   * @param {Column[]} columns @param {string} nameHeading @param {string} sort */
  showHeadings(columns, nameHeading, sort) {
    const focused = [...this.table.querySelectorAll("button")].findIndex((each) => each === document.activeElement);
    const headings = [...columns, { key: "name", heading: nameHeading }].map(({ key, heading }) => {
      const sorter = button("", () => this.change({ sort: sort === key ? `-${key}` : key }, "replace"), heading);
      const cell = element("th", columns.length === 2 && key !== "name" ? "wide" : "", sorter);
      sorter.title = key.startsWith("self") ? "In the method itself" : key.startsWith("total") ? "In the method and all that it calls" : "";
      if (sort.replace("-", "") === key) {
        cell.ariaSort = (sort === key) === (key !== "name") ? "descending" : "ascending";
      }
      return cell;
    });
    this.table.tHead?.replaceChildren(element("tr", "", ...headings));
    this.table.querySelectorAll("button")[focused]?.focus();
  }

  /** @param {TableScene} scene @param {State} state @param {Uint8Array | null} found @param {string | undefined} part what is zoomed to */
  show(scene, { sort, mine }, found, part) {
    const { model, methods } = scene;
    const columns = [...columnsFor(scene, "self"), ...columnsFor(scene, "total")];
    const order = methodOrder(scene, columns, sort.replace("-", ""));
    const isOwn = (/** @type {HotMethod} */ { name }) => model.nameOwner[name] === OWN_CODE;
    const entries = methods.filter((entry) => (!found || found[entry.name]) && (!mine || isOwn(entry)));
    entries.sort(sort.startsWith("-") ? (a, b) => order(b, a) : order);
    // The class of an allocation, a lock or an exception is its stack's innermost frame.
    const hasClasses = entries.some(({ name, self }) => self && model.nameOwner[name] === LABEL_CODE && model.names[name][0] !== "[");
    this.showHeadings(columns, `${model.page.byLine ? "Line" : "Method"}${hasClasses ? " or class" : ""}`, sort);
    this.firstMethod = entries[0]?.name ?? -1;
    byId("tables").classList.toggle("compared", scene.rows.isComparison);
    byId("methods-title").textContent = `${found ? "Matches" : "Methods"}${part ? ` in stacks through ${shortName(part)}` : ""}`;
    byId("methods-title").append(...(scene.significant ? [element("span", "faint", "* beyond sampling noise")] : []));
    byId("mine").hidden = !mine && (methods.every(isOwn) || !methods.some(isOwn));
    const body = this.table.tBodies[0];
    const addRows = (/** @type {number} */ most) => {
      body.append(...entries.slice(body.rows.length, most).map((entry) => this.rowFor(model, columns, entry)));
      byId("more").hidden = entries.length <= most;
      byId("more").onclick = () => addRows(4 * most);
    };
    body.replaceChildren();
    addRows(FIRST_METHODS);
  }

  /** @param {Model} model @param {Column[]} columns @param {HotMethod} entry */
  rowFor(model, columns, entry) {
    const [name, doubt] = [nameCell(model, entry.name), mainDoubt(model, entry)];
    name.children[0].append(...(doubt ? [element("span", "doubt", doubt.mark)] : []));
    const row = tableRow([...columns.map(({ cell }) => cell(entry)), name], () => this.change({ method: entry.name }, "replace"), true);
    row.dataset.name = String(entry.name);
    return row;
  }

  /** @param {number} method */
  select(method) {
    for (const row of this.table.tBodies[0].rows) {
      row.ariaSelected = String(row.dataset.name === String(method));
      row.tabIndex = -1;
    }
    withTabStop(this.table);
  }
}
