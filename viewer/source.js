// A method's source beside the weight of each line. The page has source only if it was made with --sources.
"use strict";

/**
 * @typedef {{first: number, lines: string[]}} SourcePart
 * @typedef {{name: string, path: string, differs: boolean, parts: SourcePart[]}} MethodSource
 *   `differs`: the file is too short for some of the recorded lines
 */

/** The method that a frame's name is of, without the line that --lines adds.
 * @param {Model} model @param {string} name */
function methodNamed(model, name) {
  return model.page.byLine ? name.replace(/:\d+$/, "") : name;
}

/** A row of a listing, which starts with its share as a number and as a bar.
 * @param {number} weight @param {number} whole @param {...HTMLElement} cells */
function listingRow(weight, whole, ...cells) {
  const share = element("td", "share", weight ? percent(weight, whole) : "");
  share.style.setProperty("--share", percent(weight, whole));
  return element("tr", weight ? "sampled" : "", share, ...cells);
}

/** A table that scrolls, by keyboard too, and opens at its heaviest row.
 * @param {string} label @param {HTMLElement[]} rows @param {HTMLElement | undefined} heaviest */
function listingBox(label, rows, heaviest) {
  const box = element("div", "listing", element("table", "", ...rows));
  Object.assign(box, { tabIndex: 0, role: "group", ariaLabel: label });
  const observer = new ResizeObserver(() => {
    if (box.clientHeight) {
      box.scrollTop = (heaviest?.offsetTop ?? 0) - box.clientHeight / 2;
      observer.disconnect();
    }
  });
  observer.observe(box);
  return box;
}

/** The lines, with tabs as spaces and without the indentation that all share. @param {SourcePart[]} parts */
function sourceLines(parts) {
  const lines = parts.flatMap(({ first, lines: texts }) =>
    texts.map((text, index) => ({ number: first + index, text: printable(text.replaceAll("\t", "    ")) })));
  const indent = Math.min(...lines.map(({ text }) => text.search(/\S/)).filter((at) => at >= 0));
  return new Map(lines.map(({ number, text }) => [number, text.slice(indent)]));
}

/** Empty if the page has no source for the method.
 * @param {Model} model @param {string} name @param {Map<number, number>} lineWeights */
function sourceListing(model, name, lineWeights) {
  const method = methodNamed(model, name);
  const { sources = [] } = /** @type {{sources?: MethodSource[]}} */ (model.page);
  const source = sources.find((each) => printable(each.name) === method);
  if (!source) {
    return [];
  }
  const texts = sourceLines(source.parts);
  const whole = [...lineWeights.values()].reduce((sum, weight) => sum + weight, 0);
  const most = Math.max(...lineWeights.values());
  const numbers = [...new Set([...texts.keys(), ...lineWeights.keys()])].filter(Boolean).sort((a, b) => a - b);
  const lines = numbers.map((number) => {
    const text = texts.get(number);
    const code = text === undefined ? element("td", "faint", "not in this page") : element("td", "", text);
    code.style.setProperty("--hang", `${Math.min(Math.max(text?.search(/\S/) ?? 0, 0), 16) + 2}ch`);
    return listingRow(lineWeights.get(number) ?? 0, whole, element("td", "number", String(number)), code);
  });
  const gap = () => listingRow(0, 1, element("td", "number", "⋮"), element("td", ""));
  const rows = lines.flatMap((line, index) => (index && numbers[index] > numbers[index - 1] + 1 ? [gap(), line] : [line]));
  const warning = "This file is shorter than the one that was compiled, so it is probably another version.";
  return [element("div", "source",
    element("h3", "", "Source, with each line's share of this method"),
    element("p", "faint", printable(source.path)),
    ...(source.differs ? [element("p", "doubt", warning)] : []),
    listingBox(`Source of ${method}`, rows, lines[numbers.findIndex((number) => lineWeights.get(number) === most)]))];
}
