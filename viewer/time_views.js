// What is above the graph on each tab: a chart, a heat map or the threads' lanes, and the controls that choose a
// range in them, a baseline to compare it with, and how much of the recording is in view.
"use strict";

const TIME_VIEWS = [
  { key: "chart", name: "Chart", label: "Samples over time. Left and right choose a time, Shift widens it, and plus and minus zoom." },
  { key: "heat", name: "Heat map", label: "Heat map. The arrows choose a cell, Shift adds more, and plus and minus zoom." },
  { key: "lanes", name: "Threads", label: "Threads' states. Left and right choose a time, up and down a thread, and plus and minus zoom." },
];
const [SHORTEST_VIEW, ZOOM_FACTOR] = [100, 4];

/** @param {string} id @param {string} text @param {string} title @param {() => void} onClick */
function timeButton(id, text, title, onClick) {
  return Object.assign(button("", onClick, text), { id, title });
}

/** Unlike `disabled`, this leaves the focus where it is. @param {HTMLElement} control @param {boolean} isAvailable */
function setAvailable(control, isAvailable) {
  control.ariaDisabled = String(!isAvailable);
}

class TimeViews {
  /** @param {Model} model @param {Change} change */
  constructor(model, change) {
    this.model = model;
    this.change = change;
    this.end = model.page.profiles[0].end;
    /** @type {Filter} */ this.filter = INITIAL_FILTER;
    /** @type {{key: string, all: Lane[]}} */ this.lanes = { key: "", all: [] };
    this.firstLane = 0;
    this.views = TIME_VIEWS.filter(({ key }) => key !== "lanes" || laneSamples(model).length);
    this.plot = new RangePlot("timeline", this.end, (range, isBaseline, historyMode) => this.choose(range, isBaseline, historyMode));
    this.legend = element("span", "time-legend");
    this.pauses = Object.assign(element("span", ""), { id: "pauses" });
    this.note = Object.assign(element("p", "faint"), { id: "time-note" });
    this.extent = element("div", "", this.plot.root);
    this.scroller = Object.assign(element("div", "lane-scroller", this.extent), { tabIndex: -1 });
    this.position = Object.assign(/** @type {HTMLInputElement} */ (element("input", "")),
      { id: "time-position", type: "range", min: "0", ariaLabel: "Which part of the recording is in view" });
    this.controls = this.makeControls();
    byId("time").append(this.makeBar(), this.scroller, this.position, element("div", "time-caption", this.pauses, this.legend), this.note);
    this.listen();
    new Deferred().run(() => this.findLanes()); // ahead, while the first view is read
  }

  makeControls() {
    const input = (/** @type {string} */ id, /** @type {string} */ ariaLabel) =>
      Object.assign(/** @type {HTMLInputElement} */ (element("input", "")), { id, ariaLabel, spellcheck: false,
        onchange: () => this.readInputs(), onkeyup: (/** @type {KeyboardEvent} */ { key }) => key === "Enter" && this.readInputs() });
    const edit = (/** @type {boolean} */ editsBaseline) => () => {
      this.plot.editsBaseline = editsBaseline;
      this.drawControls();
    };
    return {
      views: this.views.map(({ key, name }) => timeButton(`time-${key}`, name, "", () => this.change({ timeView: key }))),
      from: input("time-from", "Start of the range"),
      to: input("time-to", "End of the range"),
      range: timeButton("edit-range", "Range", "Dragging and the keys move the range", edit(false)),
      baseline: timeButton("edit-baseline", "Baseline", "Dragging and the keys move the baseline, as dragging with Shift always does", edit(true)),
      compare: timeButton("compare", "Compare", "Compare the chosen range with another", () => this.toggleComparison()),
      swap: timeButton("swap", "Swap", "Exchange the range and the baseline", () => {
        const { from, to, baseFrom, baseTo } = this.filter;
        this.change({ from: baseFrom, to: baseTo, baseFrom: from, baseTo: to });
      }),
      finest: timeButton("zoom-finest", "", "Zoom in to the shortest cells", () => this.zoomTo(longestFineSpan(this.series, this.plot.width))),
      out: Object.assign(timeButton("zoom-out", "−", "Zoom out (−)", () => this.zoom(ZOOM_FACTOR)), { ariaLabel: "Zoom out" }),
      in: Object.assign(timeButton("zoom-in", "+", "Zoom in, around the chosen range (+)", () => this.zoom(1 / ZOOM_FACTOR)), { ariaLabel: "Zoom in" }),
      whole: timeButton("zoom-whole", "All", "Show the whole recording", () => this.zoomTo(Infinity)),
    };
  }

  makeBar() {
    const { views, from, to, range, baseline, compare, swap, finest, out, whole } = this.controls;
    const group = (/** @type {string} */ ariaLabel, /** @type {HTMLElement[]} */ buttons) =>
      Object.assign(element("span", "joined", ...buttons), { role: "group", ariaLabel });
    return element("div", "time-bar", group("View of time", views), element("span", "gap"), group("What to move", [range, baseline]),
      from, element("span", "faint", "to"), to, compare, swap, element("span", "gap"), finest, group("Zoom", [out, this.controls.in, whole]));
  }

  listen() {
    const { overlay } = this.plot;
    this.position.oninput = () => this.showSpan(Number(this.position.value), this.span[1] - this.span[0]);
    this.scroller.onscroll = () => {
      this.firstLane = Math.round(this.scroller.scrollTop / LANE_HEIGHT);
      this.drawFigure();
    };
    overlay.addEventListener("keydown", (event) => {
      const factor = { "+": 1 / ZOOM_FACTOR, "=": 1 / ZOOM_FACTOR, "-": ZOOM_FACTOR }[event.key];
      if (factor && !event.ctrlKey && !event.metaKey) {
        event.stopPropagation();
        this.zoom(factor);
      }
    });
    overlay.addEventListener("wheel", (event) => {
      const [from, to] = this.span;
      const time = this.plot.figure?.scale.timeAt(this.plot.pointOf(event)[0]) ?? from;
      const length = Math.max((to - from) * (event.deltaY > 0 ? 1.25 : 0.8), SHORTEST_VIEW);
      if (event.ctrlKey || event.metaKey) {
        event.preventDefault();
        this.showSpan(time - ((time - from) * length) / (to - from), length);
      }
    }, { passive: false });
  }

  get series() {
    return this.model.page.profiles[0].series[this.filter.tab];
  }

  /** What is in view. @returns {Span} */
  get span() {
    return validRange(this.model, this.filter.viewFrom, this.filter.viewTo) ?? [0, this.end];
  }

  get view() {
    return this.views.find(({ key }) => key === this.filter.timeView) ?? this.views[0];
  }

  /** The range that the inputs, dragging and the keys move. */
  get edited() {
    const { range, baseline } = rangesOf(this.model, this.filter);
    return (this.plot.editsBaseline && baseline) || range;
  }

  /** Nearly all is all, as lengths were rounded on the way in. @param {number} from @param {number} length */
  spanChanges(from, length) {
    const viewFrom = Math.round(Math.min(Math.max(from, 0), this.end - length));
    return length >= 0.98 * this.end ? { viewFrom: 0, viewTo: Infinity } : { viewFrom, viewTo: viewFrom + Math.round(length) };
  }

  /** @param {number} from @param {number} length */
  showSpan(from, length) {
    this.change(this.spanChanges(from, length), "replace");
  }

  /** Around the chosen range, or else the middle. @param {number} length */
  zoomTo(length) {
    const [from, to] = this.edited ?? this.span;
    this.showSpan((from + to - length) / 2, length);
  }

  /** @param {number} factor */
  zoom(factor) {
    this.zoomTo(Math.max((this.span[1] - this.span[0]) * factor, SHORTEST_VIEW));
  }

  /** The view follows a range that has left it. @type {ChooseRange} */
  choose(range, isBaseline, historyMode) {
    const [from, to] = this.span;
    const shown = this.plot.figure?.scale ?? { from, to };
    const isOutside = range && (range[0] >= shown.to || range[1] <= shown.from);
    const follow = isOutside ? this.spanChanges((range[0] + range[1] - (to - from)) / 2, to - from) : {};
    rangeChooser((changes) => this.change({ ...changes, ...follow }, historyMode))(range, isBaseline, historyMode);
  }

  readInputs() {
    const { from, to } = this.controls;
    const start = from.value.trim() ? parseMoment(from.value) : 0;
    const given = to.value.trim() ? parseMoment(to.value) : this.end;
    const [oldFrom, oldTo] = this.edited ?? [0, this.end];
    // A start that is typed beyond the end moves the whole range.
    const range = validRange(this.model, start, given === oldTo && start >= given ? start + oldTo - oldFrom : given);
    const isEmpty = !from.value.trim() && !to.value.trim();
    if (range || isEmpty) {
      this.choose(isEmpty ? null : range, this.plot.editsBaseline, "push");
    } else {
      from.ariaInvalid = to.ariaInvalid = "true";
    }
  }

  /** The baseline begins as the time just before the range, or else just after it. With no range, the halves are compared. */
  toggleComparison() {
    const { range, baseline } = rangesOf(this.model, this.filter);
    const [from, to] = range && range[1] - range[0] < this.end ? range : [Math.floor(this.end / 2), this.end];
    const isBefore = from >= Math.min(to - from, this.end - to);
    this.plot.editsBaseline = Boolean(range) && !baseline;
    this.change(baseline ? { baseFrom: 0, baseTo: 0 } : isBefore ? { from, to, baseFrom: Math.max(2 * from - to, 0), baseTo: from }
      : { from, to, baseFrom: to, baseTo: Math.min(2 * to - from, this.end) });
  }

  /** @param {State} state */
  draw(state) {
    const { model } = this;
    const threadWas = this.filter.thread;
    this.filter = state;
    const { thinning = 1 } = this.series;
    byId("time").hidden = !model.buckets[0][state.tab].timed || Boolean(model.requests.chosen(state).example);
    this.note.textContent = thinning > 1 ? `The page has the times of only 1 in ${Number(thinning.toPrecision(2))} of these ${this.series.noun}, `
      + "so with a range or a route the figures are estimates. A page of a shorter time, made with --from and --to, has all." : "";
    if (!byId("time").hidden) {
      this.drawFigure();
      this.drawControls();
      if (state.thread !== threadWas) {
        this.revealLane();
      }
    }
  }

  drawControls() {
    const { controls, plot, end, edited, view, span: [from, to] } = this;
    const { range, baseline } = rangesOf(this.model, this.filter);
    plot.editsBaseline &&= Boolean(baseline);
    plot.overlay.ariaLabel = view.label;
    controls.views.forEach((each, position) => (each.ariaPressed = String(this.views[position] === view)));
    [controls.from, controls.to].forEach((input, side) => Object.assign(input,
      { value: edited ? formatMoment(edited[side], end) : "", placeholder: formatMoment(side * end, end), ariaInvalid: null }));
    /** @type {HTMLElement} */ (controls.range.parentElement).hidden = controls.swap.hidden = !baseline;
    controls.range.ariaPressed = String(!plot.editsBaseline);
    controls.baseline.ariaPressed = String(plot.editsBaseline);
    controls.compare.ariaPressed = String(Boolean(baseline));
    controls.finest.textContent = `${formatMilliseconds(finestCell(this.series))} cells`;
    controls.finest.hidden = view.key !== "heat" || end <= longestFineSpan(this.series, plot.width);
    setAvailable(controls.in, to - from > SHORTEST_VIEW);
    [controls.out, controls.whole].forEach((each) => setAvailable(each, to - from < end));
    const step = Math.max(Math.round((to - from) / 20), 1);
    Object.assign(this.position, { hidden: to - from >= end, max: Math.ceil((end - (to - from)) / step) * step, step, value: from });
    this.position.style.setProperty("--in-view", percent(to - from, end));
    this.position.ariaValueText = formatRange([from, to], end);
    this.describePauses(range);
  }

  /** @param {Span | null} range */
  describePauses(range) {
    const { pauses } = this.model;
    const { count, sum, longest } = pauses.summarize(range);
    const rest = count > 1 ? `, ${formatMilliseconds(sum)} in all, the longest ${formatMilliseconds(longest.length)}` : count ? ` of ${formatMilliseconds(longest.length)}` : "";
    this.pauses.hidden = !pauses.all.length;
    this.pauses.replaceChildren(colourKey("state-paused", (count ? counted(count, "JVM pauses") : "No JVM pause") + rest
      + (pauses.least ? `, without those under ${formatTime(pauses.least)}` : "")));
  }

  drawFigure() {
    const { model, filter, series, span, legend, view: { key } } = this;
    const { tab, thread, hideIdle, jvm, route } = filter;
    const ranges = rangesOf(model, filter);
    const samples = model.buckets[0][tab].timed;
    if (key !== "heat" && key !== "lanes") {
      legend.replaceChildren();
    }
    const hiddenLanes = key === "lanes" ? Math.max(this.findLanes().length - LANES_IN_VIEW, 0) : 0;
    const height = lanesHeight(LANES_IN_VIEW, Number(model.pauses.all.length > 0));
    this.scroller.style.height = hiddenLanes ? `${height}px` : "";
    this.extent.style.height = hiddenLanes ? `${height + hiddenLanes * LANE_HEIGHT}px` : "";
    if (key === "lanes") {
      const [lanes, first] = [this.lanes.all, Math.min(this.firstLane, hiddenLanes)];
      const chooseLane = (/** @type {number} */ position) => this.change({ thread: lanes[position]?.name ?? "" });
      this.plot.show([key, this.lanes.key, thread, span, first], (width) => lanesFigure({ model, span, width, lanes, first, thread, route }, chooseLane, legend), ranges);
    } else if (samples) {
      const scene = (/** @type {number} */ width) => ({ model, series, span, width, choice: chooseSamples(model, samples, filter) });
      this.plot.show([key, tab, thread, hideIdle, jvm, route, span], (width) => (key === "heat" ? heatFigure(scene(width), legend) : chartFigure(scene(width))), ranges);
    }
  }

  findLanes() {
    const { jvm, route, thread } = this.filter;
    const isListed = !thread || this.lanes.all.some(({ name }) => name === thread || poolOf(name) === thread);
    const key = JSON.stringify([jvm, route]);
    if (!this.lanes.key.startsWith(key) || (!isListed && this.lanes.key !== key + thread)) {
      this.lanes = { key: key + thread, all: findLanes(this.model, this.filter) };
    }
    return this.lanes.all;
  }

  revealLane() {
    const position = this.view.key === "lanes" ? this.lanes.all.findIndex(({ name }) => name === this.filter.thread) : -1;
    if (position >= 0) {
      this.scroller.scrollTop = Math.min(Math.max(this.firstLane, position - LANES_IN_VIEW + 1), position) * LANE_HEIGHT;
    }
  }
}
