// Comparisons, of two files or of two ranges: which changes are significant, and how amounts are written.
"use strict";

/** As in src/analysis/difference.c: a change must be these parts of the method's lower rate, and of the higher whole rate. */
const [LEAST_OWN_CHANGE, LEAST_WHOLE_CHANGE] = [0.05, 0.01];
/** About what the command's correction for many methods comes to. */
const LEAST_DEVIATIONS = 4;

/** The names whose self or total rate has changed. @typedef {{self: Set<number>, total: Set<number>}} Significance */

/** @param {Rows} rows */
function weightBefore({ before, stack }) {
  return runningSums(before, stack.length)[stack.length];
}

/** The command has judged a difference of files. Two ranges are judged here, by sampling noise.
 * @param {Model} model @param {Rows} rows @returns {Significance} */
function findSignificance(model, rows) {
  const { difference } = model.page;
  if (difference) {
    const marked = (/** @type {"self" | "total"} */ part) =>
      new Set(difference.methods.filter((method) => method[part].significant).map(({ name }) => model.numbers.get(name) ?? -1));
    return { self: marked("self"), total: marked("total") };
  }
  const wholeBefore = weightBefore(rows);
  const least = LEAST_WHOLE_CHANGE * Math.max(wholeBefore, rows.sum - wholeBefore);
  const isSignificant = (/** @type {number} */ weight, /** @type {number} */ before) => {
    const after = weight - before;
    const noise = Math.sqrt(Math.max(before * rows.steps[1] + after * rows.steps[0], 0));
    return Math.abs(after - before) > Math.max(LEAST_DEVIATIONS * noise, LEAST_OWN_CHANGE * Math.min(before, after), least);
  };
  const methods = findHotMethods(model, rows);
  const marked = (/** @type {"self" | "total"} */ part) =>
    new Set(methods.filter((method) => isSignificant(method[part], method[`${part}Before`])).map(({ name }) => name));
  return { self: marked("self"), total: marked("total") };
}

/** Writes the rows' weights, which in a comparison are rates or shares.
 * @param {Model} model @param {State} state @param {Rows} rows @returns {(weight: number) => string} */
function amountsOf(model, { tab }, { isComparison }) {
  const { unit } = seriesOf(model)[tab];
  const compared = model.page.difference?.unit ?? (isComparison ? "/s" : "");
  const per = compared.endsWith("/s") ? "/s" : "";
  return (weight) => {
    if (compared === "share") {
      return percent(weight < 1e-12 ? 0 : weight, 1);
    }
    const isSmallRate = compared && isCount(unit) && weight > 1e-6 && weight < 10;
    return isSmallRate ? `${Number(weight.toPrecision(2))}${per}` : weight < 0.5 ? "0" : formatAmount(Math.round(weight), unit) + per;
  };
}
