// One request: what it did when, on which thread, and where its time went.
"use strict";

const STEP_HEIGHT = 22;
const MOST_REQUEST_LANES = 12;

/** @typedef {ReturnType<RequestData["timeline"]>["steps"][number] & {row: number}} RequestStep */

/** A row for each thread, after one for what held up the whole request, if anything did.
 * @param {Model} model @param {RequestExample} example */
function requestRows(model, example) {
  const { parts, steps } = model.requests.timeline(example);
  const threads = [...new Set(parts.map(({ lane }) => lane))];
  const offset = Number(steps.some(({ part }) => part < 0));
  const rowOf = (/** @type {number} */ part) => (part < 0 ? 0 : offset + Math.min(threads.indexOf(parts[part].lane), MOST_REQUEST_LANES - 1));
  const names = threads.map((lane) => model.names[model.threadNames[lane]].slice(1, -1));
  const shown = names.length > MOST_REQUEST_LANES
    ? [...names.slice(0, MOST_REQUEST_LANES - 1), `${names.length - MOST_REQUEST_LANES + 1} more threads`] : names;
  return {
    names: offset ? ["Paused, or on no thread", ...shown] : shown,
    parts: parts.map((part, position) => ({ ...part, row: rowOf(position) })),
    steps: joinSteps(steps.map((step) => ({ ...step, row: rowOf(step.part) }))),
  };
}

/** Joins neighbours that are alike. The more exact sources come later, and so are drawn on top. @param {RequestStep[]} steps */
function joinSteps(steps) {
  /** @type {RequestStep[]} */
  const joined = [];
  for (const step of steps.sort((a, b) => a.source - b.source || a.row - b.row || a.from - b.from)) {
    const last = joined.at(-1);
    const isAlike = last && /** @type {const} */ (["source", "row", "state", "method", "reason"]).every((key) => last[key] === step[key]);
    if (isAlike && step.from - last.to <= (step.source === STEP_SOURCES.exact ? 0.01 : (step.to - step.from) / 2)) {
      Object.assign(last, { to: Math.max(last.to, step.to), callee: last.callee === step.callee ? step.callee : "" });
    } else {
      joined.push(step);
    }
  }
  return joined;
}

/** @param {RequestStep} step @param {number} start of the request */
function describeStep({ from, to, state, source, method, callee, reason }, start) {
  const { key, name } = THREAD_STATES[state];
  return [element("p", "", colourKey(`state-${key}`, name),
    element("span", "", `${source === STEP_SOURCES.exact ? "" : "about "}${formatMilliseconds(to - from)}, from +${formatMilliseconds(Math.max(from - start, 0))}`)),
  ...[reason, method].filter(Boolean).map((text) => element("p", "", printable(text))),
  ...(callee ? [element("p", "faint", `in ${printable(callee)}`)] : [])];
}

/** @param {Model} model @param {RequestExample} example @param {number} width @param {(step: RequestStep) => void} open
 * @param {HTMLElement} status says which step the keys are at @returns {Figure} */
function requestFigure(model, example, width, open, status) {
  const { names, parts, steps } = requestRows(model, example);
  const start = example.offset_ns / 1e6;
  const scale = new TimeScale([start, start + Math.max(example.duration_ns / 1e6, 0.001)], Math.min(LANE_GUTTER, Math.round(width / 3)), width);
  const floor = names.length * STEP_HEIGHT;
  const inOrder = [...steps].sort((a, b) => a.from - b.from);
  let cursor = -1;
  const stepAt = (/** @type {number} */ x, /** @type {number} */ y) =>
    steps.filter(({ row, from, to }) => row === Math.floor(y / STEP_HEIGHT) && x >= scale.xOf(from) - 1 && x <= scale.xOf(to) + 1).at(-1);

  /** Returns its width. @param {CanvasRenderingContext2D} context @param {{from: number, to: number, row: number}} bar @param {string} name */
  function fill(context, { from, to, row }, name) {
    const length = Math.max(scale.xOf(to) - scale.xOf(from), 1.5);
    context.fillStyle = colour(name);
    context.fillRect(Math.min(scale.xOf(from), width - length), row * STEP_HEIGHT + 2, length, STEP_HEIGHT - 4);
    return length;
  }

  /** @param {CanvasRenderingContext2D} context */
  function paint(context) {
    const tick = roundStep((scale.length * 84e3) / scale.width) / 1000;
    scale.drawAxis(context, 0, floor, (time) => `+${formatMilliseconds(time)}`, start, scale.length < 20 ? roundUp(tick) : scale.stepOf(84));
    context.font = FONT;
    context.fillStyle = colour("ink");
    names.forEach((name, row) => context.fillText(shortenedToFit(context, name, scale.left - 12), 0, (row + 0.5) * STEP_HEIGHT));
    parts.forEach((part) => fill(context, part, "state-idle"));
    for (const step of steps) {
      const length = fill(context, step, `state-${THREAD_STATES[step.state].key}`);
      const text = printable(step.reason || shortName(step.method)) || THREAD_STATES[step.state].name;
      const isCovered = steps.some((other) => other.source > step.source && other.row === step.row && other.from < step.to && other.to > step.from);
      if (length > 60 && !isCovered) {
        context.fillStyle = colour("state-ink");
        context.fillText(shortenedToFit(context, text, length - 10), scale.xOf(step.from) + 5, (step.row + 0.5) * STEP_HEIGHT);
      }
    }
    const present = new Set(steps.map(({ state }) => state));
    status.replaceChildren(...stateKeys((state) => present.has(state)), colourKey("state-idle", "No sample"));
  }

  return {
    height: floor + AXIS_HEIGHT,
    scale,
    paint,
    rangeAt: (x) => scale.binAt(x, scale.stepOf(1)),
    outline: (range) => scale.band(range, 1, floor),
    stepFor: () => 0,
    describe(x, y) {
      const step = x < scale.left ? undefined : stepAt(x, y);
      return step ? describeStep(step, start) : [];
    },
    click(x, y) {
      const step = stepAt(x, y);
      if (step) {
        open(step);
      }
      return Boolean(step);
    },
    press(key) {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (move && inOrder.length) {
        cursor = Math.min(Math.max(cursor + move, 0), inOrder.length - 1);
        status.replaceChildren(element("p", "faint", `Step ${cursor + 1} of ${inOrder.length}`), ...describeStep(inOrder[cursor], start));
      } else if (key === "Enter" && inOrder[cursor]) {
        open(inOrder[cursor]);
      }
      return Boolean(move) || key === "Enter";
    },
  };
}

class RequestTimeline {
  /** @param {Model} model @param {Change} change @param {HTMLElement} root @param {string} id of its canvas */
  constructor(model, change, root, id) {
    this.model = model;
    this.change = change;
    this.root = root;
    this.heading = element("div", "request-heading");
    this.status = Object.assign(element("div", "time-legend"), { ariaLive: "polite" });
    this.causes = element("div", "");
    this.plot = new RangePlot(id, model.page.profiles[0].end, (range, _, historyMode) => rangeChooser(change)(range, false, historyMode));
    this.plot.overlay.ariaLabel = "The request's timeline. Left and right go through its steps, and Enter shows a step's stacks.";
    /** @type {RequestExample | undefined} */ this.example = undefined;
    root.classList.add("one-request");
    root.append(this.heading, this.plot.root, this.status, this.causes);
  }

  /** @param {State} state */
  draw(state) {
    const { model, change } = this;
    const { example } = model.requests.chosen(state);
    this.root.hidden = !example;
    if (!example) {
      return;
    }
    const whose = { route: example.group.name, request: example.index };
    if (example !== this.example) {
      this.example = example;
      this.describe(example);
      this.causes.replaceChildren(...(example.causes.length ? [causesTable(model, change, whose, example.causes, "Time", "of-request")] : []),
        ...doubtOfFewSamples(example.samples));
    }
    const open = (/** @type {RequestStep} */ step) => change(stacksOfCause(model, whose, THREAD_STATES[step.state].key, step.method));
    this.plot.show([example.index], (width) => requestFigure(model, example, width, open, this.status), { range: rangesOf(model, state).range, baseline: null });
  }

  /** @param {RequestExample} example */
  describe({ group, typical, duration_ns, offset_ns, trace_id, labels, queries, partsLeftOut }) {
    const { start, end } = this.model.page.profiles[0];
    const clock = new Date(start + offset_ns / 1e6).toLocaleTimeString(undefined, { hourCycle: "h23" });
    const facts = [`began at ${formatMoment(offset_ns / 1e6, end)} (${clock})`, trace_id && `trace ${trace_id}`, ...labels.split("\n"),
      queries && counted(queries, "queries"),
      partsLeftOut && `${counted(partsLeftOut, "later hand-overs")} to threads not shown`];
    const median = typical || group.count < 2 ? "" : `; the median is ${formatTime(group.median_ns)}`;
    this.heading.replaceChildren(
      element("b", "", `This ${typical ? "typical " : ""}${group.traced ? "call of" : "request for"} ${printable(group.name)} took ${formatTime(duration_ns)}${median}.`),
      element("span", "faint", printable(facts.filter(Boolean).join("  ·  "))));
  }
}
