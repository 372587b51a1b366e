// Charts on one time axis: those of the overview, and a route's latency.
"use strict";

/** The height includes the room for a heading, and is also in time.css. */
const [CHART_HEIGHT, CHART_HEADING] = [84, 32];

/** @param {CanvasRenderingContext2D} context @param {ChartLine} line @param {TimeScale} scale
 * @param {(value: number) => number} yOf @param {number} floor */
function drawChartLine(context, { points, style, colour: name, longestGap = Infinity }, scale, yOf, floor) {
  context.fillStyle = context.strokeStyle = colour(name);
  const path = new Path2D();
  points.forEach(({ time, value }, at) => {
    const [x, y] = [Math.max(scale.xOf(time), scale.left), yOf(value)];
    const isJoined = (/** @type {ChartPoint | undefined} */ other) => other && Math.abs(other.time - time) <= longestGap;
    if (style === "bars") {
      context.fillRect(Math.floor(x), Math.min(y, floor - 1), Math.max((value / 1e6 / scale.length) * scale.width, 1.5), Math.max(floor - y, 1));
    } else if (style === "dots" || !(isJoined(points[at - 1]) || isJoined(points[at + 1]))) {
      context.fillRect(x - 1.25, y - 1.25, 2.5, 2.5);
    } else {
      path[isJoined(points[at - 1]) ? "lineTo" : "moveTo"](x, y);
    }
  });
  context.lineWidth = points.length > scale.width / 3 ? 1 : 1.5;
  context.lineJoin = "round";
  context.stroke(path);
  if (style === "area") {
    path.lineTo(scale.xOf(points[points.length - 1].time), floor);
    path.lineTo(Math.max(scale.xOf(points[0].time), scale.left), floor);
    context.globalAlpha = 0.2;
    context.fill(path);
    context.globalAlpha = 1;
  }
}

/** Joins points that would be too close to tell apart. @param {ChartLine} line @param {TimeScale} scale @returns {ChartLine} */
function joinedLine(line, scale) {
  if (line.points.length < scale.width) {
    return line;
  }
  /** @type {Map<number, ChartPoint[]>} */
  const columns = new Map();
  for (const point of line.points) {
    const x = Math.floor(scale.xOf(point.time) / (line.isRate ? 2 : 1));
    (columns.get(x) ?? columns.set(x, []).get(x))?.push(point);
  }
  return { ...line, points: [...columns.values()].map((points) => ({ time: points[0].time, value: (line.isRate ? meanOf : highestOf)(points) })) };
}

/** @param {CanvasRenderingContext2D} context @param {Chart} chart @param {TimeScale} scale @param {number} ceiling @param {number} floor */
function drawChart(context, { lines, top, bottom, format }, scale, ceiling, floor) {
  const share = (/** @type {number} */ value) => (bottom ? Math.log(Math.max(value, bottom) / bottom) / Math.log(top / bottom) : value / top);
  const yOf = (/** @type {number} */ value) => floor - Math.min(share(value), 1) * (floor - ceiling);
  const decades = bottom ? Math.round(Math.log10(top / bottom)) : 0;
  const stride = Math.ceil((decades * 14) / (floor - ceiling));
  const marks = bottom ? Array.from({ length: Math.floor(decades / stride) + 1 }, (_, mark) => top / 10 ** (mark * stride)) : [top, top / 2];
  context.textAlign = "right";
  for (const value of marks) {
    context.fillStyle = colour("grid");
    context.fillRect(scale.left, Math.round(yOf(value)), scale.width, 1);
    context.fillStyle = colour("faint");
    context.fillText(format(value), scale.left - 6, Math.min(yOf(value), floor - 3));
  }
  context.fillStyle = colour("line");
  context.fillRect(scale.left, floor, scale.width, 1);
  lines.forEach((line) => drawChartLine(context, joinedLine(line, scale), scale, yOf, floor));
}

/** @param {PackedProfile} profile @param {Chart[]} charts @param {number} width @param {number} height of each
 * @returns {Figure} */
function chartsFigure(profile, charts, width, height = CHART_HEIGHT) {
  const scale = new TimeScale([0, profile.end], TIME_GUTTER, width);
  const floor = charts.length * height;
  const step = scale.stepOf(2);
  return {
    height: floor + AXIS_HEIGHT,
    scale,
    rangeAt: (x) => scale.binAt(x, step),
    outline(range) {
      const path = new Path2D();
      charts.forEach((_, row) => path.addPath(scale.band(range, row * height + CHART_HEADING - 4, (row + 1) * height)));
      return path;
    },
    stepFor: (key, range) => stepAlong(scale, key, range),
    describe(x) {
      const [from, to] = scale.binAt(x, step);
      return x < scale.left ? [] : [describeWhen(profile, [from, Math.min(to, profile.end)]), ...charts.flatMap((chart) => chart.describe([from, to]))];
    },
    paint(context) {
      scale.drawAxis(context, floor, floor, (time) => formatMoment(time, profile.end));
      charts.forEach((chart, row) => drawChart(context, chart, scale, row * height + CHART_HEADING, (row + 1) * height));
    },
  };
}

/** Its title, what it says of the range, and its keys. @param {Chart} chart @param {string} title @param {Span | null} range */
function chartHeading({ lines, summarize }, title, range) {
  const keys = lines.length > 1 ? [...lines].reverse().map((line) => colourKey(line.colour, line.name)) : [];
  return element("div", "", element("p", "", element("b", "", title), element("span", "summary", summarize(range)), element("span", "time-legend", ...keys)));
}

class OverviewCharts {
  /** @param {Model} model @param {Change} change */
  constructor(model, change) {
    this.model = model;
    this.charts = processCharts(model);
    this.plot = new RangePlot("overview-plot", model.page.profiles[0].end, rangeChooser(change));
    this.plot.overlay.ariaLabel = "Charts over time. Left and right choose a time, and Shift widens it.";
    this.headings = element("div", "chart-headings");
    this.hint = element("span", "faint");
    this.stacks = timeButton("range-stacks", "Show its stacks", "", () => change({ view: "stacks" }));
    this.clear = timeButton("range-clear", "Clear", "Choose the whole recording again", () => {
      this.plot.overlay.focus();
      change(NO_RANGE);
    });
    byId("charts").append(element("section", "", element("div", "toolbar chart-caption", element("h2", "gap", "Over time"), this.hint, this.stacks, this.clear),
      element("div", "charts", this.plot.root, this.headings)));
  }

  /** @param {State} state */
  draw(state) {
    const { model } = this;
    if (state.view !== "overview") {
      return;
    }
    const profile = model.page.profiles[0];
    const { group } = model.requests.chosen(state);
    const charts = [...this.charts, ...latencyChart(model.requests, group)];
    const ranges = rangesOf(model, state);
    const { range } = ranges;
    byId("charts").hidden = !charts.length;
    const marked = this.headings.querySelector(".chosen")?.getAttribute("data-chart"); // by the overview, for a finding
    this.headings.replaceChildren(...charts.map((chart) => {
      const heading = chartHeading(chart, chart.id === "latency" && group ? printable(group.name) : chart.title, range);
      heading.dataset.chart = chart.id;
      heading.classList.toggle("chosen", chart.id === marked);
      return heading;
    }));
    this.hint.textContent = range ? formatRange(range, profile.end) : "Drag to choose a time.";
    this.stacks.hidden = this.clear.hidden = !range;
    this.plot.show([group?.name], (width) => chartsFigure(profile, charts, width), ranges);
  }
}
