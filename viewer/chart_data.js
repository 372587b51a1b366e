// The charts that a recording has data for: CPU, heap, resident memory, pauses and latency.
"use strict";

/**
 * A line's points are in order of time. `top` and `bottom` are the values at the chart's edges, and a chart with a
 * bottom above 0 is logarithmic. `summarize` is a sentence on a range, and `describe` the tooltip's lines for it.
 * @typedef {{time: number, value: number}} ChartPoint
 * @typedef {{name: string, colour: string, style: "area" | "line" | "dots" | "bars", points: ChartPoint[],
 *   isRate?: boolean, longestGap?: number}} ChartLine
 * @typedef {{id: string, title: string, lines: ChartLine[], top: number, bottom: number, format: (value: number) => string,
 *   summarize: (range: Span | null) => string, describe: (range: Span) => HTMLElement[]}} Chart
 */

/** @param {ChartPoint[]} points */
function highestOf(points) {
  return points.reduce((highest, { value }) => Math.max(highest, value), 0);
}

/** The least round number that is no less. Sizes are round in their own unit. @param {number} value @param {number} base */
function roundUp(value, base = 1000) {
  const unit = base ** Math.floor(Math.log(value || 1) / Math.log(base));
  const decade = unit * 10 ** Math.floor(Math.log10((value || 1) / unit));
  const rounded = decade * ([1, 1.5, 2, 3, 4, 5, 6, 8].find((factor) => factor * decade >= value) ?? 10);
  return rounded === unit * 1000 ? unit * base : rounded;
}

/** @param {ChartPoint[]} points @param {number} time */
function nearestPoint(points, time) {
  return points.reduce((best, point) => (Math.abs(point.time - time) < Math.abs(best.time - time) ? point : best));
}

/** Those within a range, or if it is too short to have one, the nearest. @param {ChartPoint[]} points @param {Span | null} range */
function pointsFor(points, range) {
  const within = points.filter(({ time }) => !range || (time >= range[0] && time < range[1]));
  return within.length || !range ? within : [nearestPoint(points, (range[0] + range[1]) / 2)];
}

/** @param {ChartPoint[]} points */
function meanOf(points) {
  return points.reduce((sum, { value }) => sum + value, 0) / points.length;
}

/** @param {string} colourName @param {string} name @param {string} value */
function tooltipLine(colourName, name, value) {
  return element("p", "", colourKey(colourName, name), element("span", "", value));
}

/** Of readings. The last line is the one that is summarized.
 * @param {PackedProfile} profile @param {string} id @param {string} title @param {boolean} isSize
 * @param {(Omit<ChartLine, "points"> & {key: string})[]} wanted @returns {Chart[]} */
function gaugeChart({ gauges }, id, title, isSize, wanted) {
  const lines = wanted.map((line) => {
    const choices = gauges.filter(({ key }) => key === line.key)
      .map(({ unit, points }) => unpackAll(points, (packed) => ({ time: packed.signed(), value: packed.next() * unit })));
    return { ...line, isRate: !isSize, points: choices.sort((a, b) => b.length - a.length)[0] };
  }).filter(({ points }) => points.length > 1);
  const format = (/** @type {number} */ value) => (isSize ? formatAmount(value, "bytes") : `${Number((100 * value).toFixed(1))}%`);
  const measure = isSize ? highestOf : meanOf;
  const highest = highestOf(lines.flatMap(({ points }) => points));
  return !lines.length ? [] : [{
    id, title, lines, format, bottom: 0, top: isSize ? roundUp(highest, 1024) : Math.min(roundUp(100 * highest), 100) / 100,
    summarize: (range) => `${isSize ? "at most" : "on average"} ${format(measure(pointsFor(lines[lines.length - 1].points, range)))}`,
    describe: (range) => [...lines].reverse().map((line) =>
      tooltipLine(line.colour, wanted.length > 1 ? `${title}, ${line.name}` : title, format(measure(pointsFor(line.points, range))))),
  }];
}

/** @param {Pauses} pauses @returns {Chart[]} */
function pauseChart(pauses) {
  const points = pauses.all.map(({ start, length }) => ({ time: start, value: length * 1e6 }));
  return !points.length ? [] : [{
    id: "pauses", title: "JVM pauses", lines: [{ name: "length", colour: "state-paused", style: "bars", points }],
    top: roundUp(highestOf(points)), bottom: 0, format: formatTime,
    summarize(range) {
      const { count, sum } = pauses.summarize(range);
      return count ? `${counted(count, "pauses")}, ${formatMilliseconds(sum)}${count > 1 ? " in all" : ""}` : "none";
    },
    describe: (range) => describePausesIn(pauses, range),
  }];
}

/** Of one route, or of all. @param {RequestData} requests @param {RequestGroup | undefined} group @returns {Chart[]} */
function latencyChart(requests, group) {
  const bins = requests.latencies(group);
  const { latencyBin, end } = requests.profile;
  const noun = (group ? group.traced : requests.groups.every(({ traced }) => traced)) ? "call" : "request";
  const measures = /** @type {const} */ ([["max", "slowest", "dots"], ["p99", "p99", "line"], ["median", "median", "line"]]);
  const lines = measures.map(([key, name, style]) => ({ name, style, colour: `latency-${key}`, longestGap: Math.max(3 * latencyBin, end / 50),
    points: bins.map((bin) => ({ time: Math.min(bin.start + latencyBin / 2, end), value: bin[key] })) }));
  const within = (/** @type {Span | null} */ range) => bins.filter(({ start }) => !range || (start < range[1] && start + latencyBin > range[0]));
  const top = 10 ** Math.ceil(Math.log10(Math.max(highestOf(lines[0].points), 1e4)));
  const least = Math.max(Math.min(...bins.map(({ median }) => median)), 1000);
  return !bins.length ? [] : [{
    id: "latency", title: "Latency", lines, top, bottom: Math.min(10 ** Math.floor(Math.log10(least)), top / 10), format: formatTime,
    summarize(range) {
      const chosen = within(range);
      const count = chosen.reduce((sum, bin) => sum + bin.count, 0);
      const isExact = !range || (range[0] % latencyBin === 0 && (range[1] % latencyBin === 0 || range[1] === end));
      return count ? `${isExact ? counted(count, `${noun}s`) : `${noun}s`} of up to ${formatTime(Math.max(...chosen.map(({ max }) => max)))}` : `no ${noun}`;
    },
    describe([from, to]) {
      const [bin] = within([(from + to) / 2, (from + to) / 2 + 1e-6]);
      return !bin ? [] : [...[...measures].reverse().map(([key, name]) => tooltipLine(`latency-${key}`, `Latency, ${name}`, formatTime(bin[key]))),
        element("p", "faint", `${counted(bin.count, `${noun}s`)} began in ${formatMilliseconds(latencyBin)}`)];
    },
  }];
}

/** All but the latency, which follows the route. @param {Model} model */
function processCharts(model) {
  const profile = model.page.profiles[0];
  return [
    ...gaugeChart(profile, "cpu", "CPU", false, [{ key: "machine", name: "machine", colour: "chart-other", style: "area" },
      { key: "process", name: "this process", colour: "chart-cpu", style: "area" }]),
    ...gaugeChart(profile, "heap", "Heap", true, [{ key: "committed", name: "committed", colour: "chart-other", style: "line" },
      { key: "heap", name: "used", colour: "chart-heap", style: "area" }]),
    ...gaugeChart(profile, "resident", "Resident memory", true, [{ key: "resident", name: "resident", colour: "chart-resident", style: "area" }]),
    ...pauseChart(model.pauses),
  ];
}
