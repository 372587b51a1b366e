// One method: its lines, callers and callees, and its source and machine code if the page has them.
"use strict";

const RELATIONS_AT_FIRST = 8;

/** By name or line: a weight, the part of it that is from before in a comparison, and the last row. @typedef {Map<number, number[]>} Sums */

/** The callee -1 is the method itself. @param {Model} model @param {Rows} rows @param {number} method */
function findRelations(model, rows, method) {
  const [callers, callees, lines] = [0, 0, 0].map(() => /** @type {Sums} */ (new Map()));
  const { frames, siteName } = model;
  const add = (/** @type {Sums} */ sums, /** @type {number} */ key, /** @type {number} */ row) => {
    const [weight, before, lastRow] = sums.get(key) ?? [0, 0, -1];
    if (lastRow !== row) {
      sums.set(key, [weight + rows.weight[row], before + rows.before[row], row]);
    }
  };
  for (let row = 0; row < rows.stack.length; row++) {
    const start = model.stackStart[rows.stack[row]];
    const end = start + model.stackDepth[rows.stack[row]];
    for (let at = start; at < end; at++) {
      if (siteName[frames[at]] === method) {
        add(callers, at > start ? siteName[frames[at - 1]] : -1, row);
        add(callees, at + 1 < end ? siteName[frames[at + 1]] : -1, row);
        add(lines, model.siteLine[frames[at]], row);
      }
    }
  }
  callers.delete(-1);
  lines.delete(0);
  return { callers, callees, lines };
}

class MethodDetails {
  /** @param {Change} change */
  constructor(change) {
    this.change = change;
    this.method = -1;
  }

  /** @param {TableScene} scene @param {"Lines" | "Callers" | "Callees"} heading @param {Sums} sums */
  list({ model, rows, amount }, heading, sums) {
    const lines = [...sums].sort((a, b) => b[1][0] - a[1][0]).map(([key, [weight, before]]) => () => {
      const amounts = rows.isComparison ? [amount(before), `→ ${amount(weight - before)}`] : [percent(weight, rows.sum), amount(weight)];
      const isMethod = heading !== "Lines" && key >= 0;
      const name = isMethod ? nameCell(model, key) : element("td", key < 0 ? "faint" : "", key < 0 ? "itself" : `line ${key}`);
      return tableRow([element("td", "", amounts[0]), element("td", rows.isComparison ? "" : "faint", amounts[1]), name],
        isMethod ? () => this.change({ method: key }) : null);
    });
    return lines.length ? [element("h3", "", heading), ...withFirstRows(element("table", heading.toLowerCase()), lines, RELATIONS_AT_FIRST)] : [];
  }

  /** @param {TableScene} scene @param {number} method or -1 @param {boolean} hasFocus */
  show(scene, method, hasFocus) {
    const { model, rows } = scene;
    const panel = byId("details");
    const hadKeyboard = panel.contains(document.activeElement);
    this.method = method;
    if (method < 0) {
      panel.replaceChildren(element("p", "faint", "No method to show."));
      return;
    }
    const name = model.names[method];
    const { callers, callees, lines } = findRelations(model, rows, method);
    const doubt = mainDoubt(model, scene.methods.find((entry) => entry.name === method));
    const focus = button("", () => this.change({ focus: hasFocus ? "" : name }), "Focus");
    focus.id = "focus";
    focus.title = "Show its callers and callees as graphs (f)";
    focus.ariaPressed = String(hasFocus);
    panel.replaceChildren(element("div", "toolbar", element("h2", "gap", nameLabel(name, false)), focus),
      ...(doubt ? [element("p", "doubt", `${percent(doubt.weight, rows.sum)} of the samples are here in code ${doubt.cause}. ${doubt.advice}`)] : []),
      ...sourceListing(model, name, new Map([...lines].map(([line, [weight]]) => [line, weight]))),
      ...this.list(scene, "Lines", lines), ...this.list(scene, "Callers", callers), ...this.list(scene, "Callees", callees),
      ...machineCodeListings(model, name));
    if (hadKeyboard) {
      focus.focus({ preventScroll: true });
    }
  }
}
