// The ledger of memory: resident memory over time, by its use.
"use strict";

/** @type {Record<string, string>} */
const MEMORY_COLOURS = {
  heap: "compiled", metaspace: "c1", code: "inlined", stacks: "cpp", native: "slower", allocator_free: "kernel", files: "faster",
  profiler: "match", unexplained: "label",
};

/** @param {number} bytes */
function signedSize(bytes, plus = "") {
  return `${bytes < 0 ? "−" : bytes ? plus : ""}${formatAmount(Math.abs(bytes), "bytes")}`;
}

/** @param {string} tag @param {Record<string, string>} attributes */
function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  return made;
}

/** One band for each part, stacked. @param {MemoryReading[]} readings @param {string[]} parts */
function memoryChart(readings, parts) {
  const tops = readings.map(() => 0);
  const first = readings[0].offset_ns;
  const length = readings[readings.length - 1].offset_ns - first || 1;
  const highest = Math.max(1, ...readings.map((reading) => parts.reduce((sum, part) => sum + Math.max(reading[part], 0), 0)));
  const edge = () => readings.map(({ offset_ns }, at) => `${(100 * (offset_ns - first)) / length},${100 - (100 * tops[at]) / highest}`);
  const chart = shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": "Resident memory over time" });
  for (const part of parts) {
    const below = edge().reverse();
    readings.forEach((reading, at) => { tops[at] += Math.max(reading[part], 0); });
    const band = shape("polygon", { points: [...edge(), ...below].join(" ") });
    band.style.fill = `var(--${MEMORY_COLOURS[part]})`;
    chart.append(band);
  }
  const time = (/** @type {number} */ offset) => element("span", "", formatAmount(Math.max(offset, 0), "nanoseconds"));
  return element("div", "", element("p", "faint", formatAmount(highest, "bytes")), chart,
    element("div", "caption", time(first), time(first + length)));
}

/** @param {MemoryLedger} memory */
function showMemory({ tracks_native, growth_bytes, titles, readings }) {
  /** @type {Record<string, string>} */
  const names = { ...titles, unexplained: "Unexplained" };
  const parts = Object.keys(names).filter((part) => tracks_native || !["native", "allocator_free"].includes(part));
  const last = readings[readings.length - 1];
  const rows = [...parts].reverse().map((part) => {
    const cells = [signedSize(last[part]), signedSize(growth_bytes[part], "+"), element("span", "", swatch(MEMORY_COLOURS[part]), names[part])];
    return element("tr", "", ...cells.map((cell) => element("td", "", cell)));
  });
  const most = parts.reduce((best, part) => (growth_bytes[part] > growth_bytes[best] ? part : best));
  const growth = growth_bytes.resident > 0
    ? `, after growing by ${signedSize(growth_bytes.resident)}. ${names[most]}: ${signedSize(growth_bytes[most], "+")}` : "";
  const hint = most === "unexplained" && growth && !tracks_native ? "; record with --nativemem to see what grows" : "";
  const table = element("table", "", headingRow(["At the end", "Growth", "Use"]), ...rows);
  const ledger = /** @type {HTMLDetailsElement} */ (byId("memory"));
  ledger.append(element("summary", "", `Resident memory was ${signedSize(last.resident)}${growth}${hint}.`),
    element("div", "panels", memoryChart(readings, parts), table));
  ledger.hidden = false;
  ledger.open = tracks_native;
}
