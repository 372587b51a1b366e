// Tables whose rows can be chosen by pointer or by key, and their cells.
"use strict";

const ROWS_AT_FIRST = 5;

/** Arrows move between rows, and choose them too if `followsFocus`. Tab leaves the table.
 * @param {HTMLElement[]} cells @param {(() => void) | null} onChoose */
function tableRow(cells, onChoose, followsFocus = false) {
  const row = element("tr", "", ...cells);
  if (onChoose) {
    row.tabIndex = -1;
    row.onclick = onChoose;
    row.onfocus = () => row.parentElement?.querySelectorAll("tr[tabindex]").forEach((each) => each.setAttribute("tabindex", each === row ? "0" : "-1"));
    row.onkeydown = (event) => {
      const rows = /** @type {HTMLElement[]} */ ([...(row.parentElement?.querySelectorAll("tr[tabindex]") ?? [])]);
      const next = rows[rows.indexOf(row) + ({ ArrowDown: 1, ArrowUp: -1, Enter: 0, " ": 0 }[event.key] ?? NaN)];
      if (next) {
        event.preventDefault();
        next.focus();
        if (next === row || followsFocus) {
          next.click();
        }
      }
    };
  }
  return row;
}

/** Makes one of a table's rows the stop for the Tab key. @param {HTMLElement} table */
function withTabStop(table) {
  (table.querySelector("tr[tabindex][aria-selected='true']") ?? table.querySelector("tr[tabindex]"))?.setAttribute("tabindex", "0");
  return table;
}

/** The table, and if it has more than `most` rows, a button that adds the rest.
 * @param {HTMLElement} table @param {(() => HTMLElement)[]} rows @param {number} most */
function withFirstRows(table, rows, most) {
  table.append(...rows.slice(0, most).map((make) => make()));
  const more = button("link more", () => {
    const rest = rows.slice(most).map((make) => make());
    table.append(...rest);
    more.remove();
    rest[0].tabIndex = Math.max(rest[0].tabIndex, -1);
    rest[0].focus({ preventScroll: true });
  }, `and ${(rows.length - most).toLocaleString("en")} more`);
  return [withTabStop(table), ...(rows.length > most ? [more] : [])];
}

/** @typedef {{cells: (string | Node)[], choose: () => void, isChosen?: boolean}} Choice */

/** @param {Choice} choice */
function choiceRow({ cells, choose, isChosen }) {
  return Object.assign(tableRow(cells.map((cell) => element("td", "", cell)), choose), { ariaSelected: String(Boolean(isChosen)) });
}

/** @param {string[]} headings */
function headingRow(headings) {
  return element("tr", "", ...headings.map((heading) => element("th", "", heading)));
}

/** The last heading is that of the wide column. @param {string[]} headings @param {Choice[]} rows */
function findingsTable(headings, rows, most = ROWS_AT_FIRST) {
  const table = element("table", "", headingRow(headings));
  return withFirstRows(table, rows.map((row) => () => choiceRow(row)), most);
}

/** If there is too little room, the package is cut first. @param {string} name @param {boolean} isOwn */
function nameLabel(name, isOwn) {
  const split = packageLength(name);
  const label = element("span", isOwn ? "name own" : "name", element("span", "faint", name.slice(0, split)), element("span", "", name.slice(split)));
  label.title = name;
  return label;
}

/** Text that is cut short shows in full when it is pointed at. */
function listenForTooltips() {
  addEventListener("mouseover", ({ target }) => {
    const cell = target instanceof Element ? target.closest("td, th, summary, h2, h3") : null;
    if (cell instanceof HTMLElement && cell.scrollWidth > cell.clientWidth) {
      cell.title = cell.innerText;
    }
  });
}
