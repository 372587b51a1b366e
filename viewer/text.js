// Numbers for people, and elements that hold text. Nothing in the viewer makes markup from a string.
"use strict";

/** @typedef {string} Unit "nanoseconds", "bytes", "samples", or the plural of whatever else a kind counts */

const [FONT, SMALL_FONT] = ["12px system-ui, sans-serif", "11px system-ui, sans-serif"];

/** @param {Unit} unit */
function isCount(unit) {
  return unit !== "nanoseconds" && unit !== "bytes";
}

/** @param {number} amount @param {Unit} unit */
function formatAmount(amount, unit) {
  if (isCount(unit) || amount === 0) {
    return Math.round(amount).toLocaleString("en");
  }
  const [names, step] = unit === "bytes" ? [["B", "KB", "MB", "GB", "TB"], 1024] : [["ns", "µs", "ms", "s"], 1000];
  let power = 0;
  for (; amount >= step - 0.5 && power < names.length - 1; power++) {
    amount /= step;
  }
  return `${amount >= 100 ? Math.round(amount).toLocaleString("en") : Number(amount.toPrecision(3))} ${names[power]}`;
}

/** Such as "1 sample" and "2 samples". @param {number} count @param {string} plural */
function counted(count, plural) {
  const singular = plural.replace(/ies$/, "y").replace(/(?<=ss|ch|sh|x)es$|(?<!s)s$/, "");
  return `${formatAmount(count, "samples")} ${Math.round(count) === 1 ? singular : plural}`;
}

/** Such as "a, b and c". @param {string[]} items */
function listed(items, conjunction = "and") {
  return items.length > 1 ? `${items.slice(0, -1).join(", ")} ${conjunction} ${items[items.length - 1]}` : items.join("");
}

/** @param {number} part @param {number} whole */
function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  return `${share.toFixed(share > 0 && share < 0.095 ? 2 : 1)}%`;
}

/** @param {number} before @param {number} after */
function growth(before, after) {
  if (!before) {
    return after ? "new" : "";
  }
  return `${after >= before ? "+" : "−"}${Math.abs(100 * (after / before - 1)).toFixed(0)}%`;
}

/** Spells out characters that would break a line or reorder it. @param {string} text */
function printable(text) {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
  });
}

/** The length of the package that a Java name starts with. @param {string} name */
function packageLength(name) {
  return /^(?:[a-z_][a-z\d_]*\.)+(?=[A-Z$])/.exec(name)?.[0].length ?? 0;
}

/** Without its package. @param {string} name */
function shortName(name) {
  return name.slice(packageLength(name));
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} tag @param {string} className @param {...(string | Node)} content */
function element(tag, className, ...content) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...content);
  return made;
}

/** @param {string} className @param {() => void} onClick @param {...(string | Node)} content */
function button(className, onClick, ...content) {
  const made = element("button", className, ...content);
  made.onclick = onClick;
  return made;
}

/** @param {string} name of a variable in the style sheet */
function swatch(name) {
  const made = element("i", "swatch");
  made.style.background = `var(--${name})`;
  return made;
}

/** @param {string} name of a variable in the style sheet */
function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** Clears a canvas and sizes it for the screen's pixels. @param {HTMLCanvasElement} canvas */
function clearedContext(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = FONT;
  context.textBaseline = "middle";
  return context;
}

/** Slower work that waits until the page has been painted. Newer work takes the place of what still waits. */
class Deferred {
  constructor(delay = 0) {
    this.delay = delay;
    /** @type {(() => void) | null} */ this.work = null;
  }

  /** @param {() => void} work */
  run(work) {
    this.work = work;
    requestAnimationFrame(() => setTimeout(() => this.work === work && work(), this.delay));
  }
}
