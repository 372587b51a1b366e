// Shows a figure over time, with a tooltip, and lets the mouse or the keys choose a range in it.
"use strict";

/**
 * `rangeAt` is the least range at a point, and `outline` a range's shape. `stepFor` is how far a key moves a range, or 0.
 * A figure whose `click` or `press` returns true has dealt with that itself.
 * @typedef {{height: number, scale: TimeScale, paint: (context: CanvasRenderingContext2D) => void,
 *   rangeAt: (x: number, y: number) => Span, outline: (range: Span) => Path2D,
 *   stepFor: (key: string, range: Span | null) => number, describe: (x: number, y: number) => Node[],
 *   firstRange?: () => Span, click?: (x: number, y: number) => boolean, press?: (key: string) => boolean}} Figure
 * @typedef {(range: Span | null, isBaseline: boolean, historyMode: "push" | "replace" | "none") => void} ChooseRange
 */

/** Left and right move a range by its own length, or at first by a twentieth of the figure.
 * @param {TimeScale} scale @param {string} key @param {Span | null} range */
function stepAlong(scale, key, range) {
  const step = Math.min(range ? range[1] - range[0] : Infinity, roundStep(scale.length / 20));
  return key === "ArrowRight" ? step : key === "ArrowLeft" ? -step : 0;
}

/** Chooses in the state. @param {Change} change @returns {ChooseRange} */
function rangeChooser(change) {
  return (range, isBaseline, historyMode) => change(isBaseline ? { baseFrom: range?.[0] ?? 0, baseTo: range?.[1] ?? 0 }
    : range ? { from: range[0], to: range[1] } : NO_RANGE, historyMode);
}

class RangePlot {
  /** @param {string} id @param {number} end of the recording @param {ChooseRange} choose */
  constructor(id, end, choose) {
    this.end = end;
    this.choose = choose;
    this.picture = /** @type {HTMLCanvasElement} */ (element("canvas", ""));
    this.overlay = /** @type {HTMLCanvasElement} */ (element("canvas", "overlay"));
    this.tooltip = element("div", "time-tip");
    this.root = element("div", "plot", this.picture, this.overlay, this.tooltip);
    Object.assign(this.overlay, { id, tabIndex: 0, role: "application" });
    this.tooltip.hidden = true;
    /** @type {Figure | null} */ this.figure = null;
    /** @type {((width: number) => Figure) | null} */ this.make = null;
    this.key = this.painted = this.outlined = "";
    /** @type {{range: Span | null, baseline: Span | null}} */ this.ranges = { range: null, baseline: null };
    /** Whether dragging and keys move the baseline. */
    this.editsBaseline = false;
    /** @type {Span | null} */ this.hovered = null;
    /** Kept, as asking for it makes the browser lay the page out. */
    this.width = 0;
    new ResizeObserver(() => {
      this.width = this.root.clientWidth;
      requestAnimationFrame(() => this.draw());
    }).observe(this.root);
    this.overlay.addEventListener("pointerdown", (event) => this.drag(event));
    this.overlay.addEventListener("pointermove", (event) => this.hover(event));
    this.overlay.addEventListener("pointerleave", () => this.hover(null));
    this.overlay.addEventListener("keydown", (event) => this.press(event));
  }

  /** The figure is made and painted again only if the key, the width or the theme has changed.
   * @param {unknown[]} key @param {(width: number) => Figure} make @param {{range: Span | null, baseline: Span | null}} ranges */
  show(key, make, ranges) {
    Object.assign(this, { key: JSON.stringify(key), make, ranges });
    this.draw();
  }

  draw() {
    const width = (this.width ||= this.root.clientWidth);
    const wanted = [this.key, width, devicePixelRatio, document.documentElement.dataset.theme].join();
    if (!width || !this.make || !this.root.checkVisibility()) {
      return;
    }
    if (wanted !== this.painted) {
      this.painted = wanted;
      this.figure = this.make(width);
      this.root.style.height = `${this.figure.height}px`;
      this.figure.paint(clearedContext(this.picture));
      this.hovered = null;
      this.tooltip.hidden = true;
    }
    this.drawRanges();
  }

  drawRanges() {
    const { figure, hovered, ranges: { range, baseline } } = this;
    const wanted = JSON.stringify([this.painted, hovered, range, baseline]);
    if (!figure || wanted === this.outlined) {
      return;
    }
    this.outlined = wanted;
    const context = clearedContext(this.overlay);
    const chosen = [{ span: baseline, name: "baseline" }, { span: range, name: "accent" }]
      .flatMap(({ span, name }) => (span ? { path: figure.outline(span), name } : []));
    if (chosen.length) {
      context.fillStyle = colour("veil");
      context.fill(figure.outline([figure.scale.from, figure.scale.to]));
      context.globalCompositeOperation = "destination-out";
      context.fillStyle = "#000";
      chosen.forEach(({ path }) => context.fill(path));
      context.globalCompositeOperation = "source-over";
    }
    context.lineWidth = 1.5;
    for (const { path, name } of chosen) {
      context.strokeStyle = colour(name);
      context.stroke(path);
    }
    if (hovered) {
      context.fillStyle = colour("pointed");
      context.fill(figure.outline(hovered));
    }
  }

  /** @param {MouseEvent} event @returns {[number, number]} */
  pointOf(event) {
    const box = this.overlay.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  /** @param {PointerEvent | null} event */
  hover(event) {
    const { figure, tooltip } = this;
    const [x, y] = event ? this.pointOf(event) : [0, 0];
    const lines = event && figure && !event.buttons ? figure.describe(x, y) : [];
    this.hovered = figure && lines.length && x >= figure.scale.left ? figure.rangeAt(x, y) : null;
    this.overlay.style.cursor = figure && x < figure.scale.left ? (lines.length ? "pointer" : "default") : "";
    tooltip.hidden = !lines.length;
    tooltip.replaceChildren(...lines);
    if (event && lines.length) {
      const beside = (/** @type {number} */ at, /** @type {number} */ size, /** @type {number} */ room) =>
        `${Math.max(at + 14 + size < room ? at + 14 : at - 14 - size, 0)}px`;
      tooltip.style.left = beside(event.clientX, tooltip.offsetWidth, document.documentElement.clientWidth);
      tooltip.style.top = beside(event.clientY, tooltip.offsetHeight, innerHeight);
    }
    this.drawRanges();
  }

  /** @param {Span} range @returns {Span} */
  within([from, to]) {
    const start = Math.min(Math.max(from, 0), this.end - 1);
    return [start, Math.max(Math.min(to, this.end), start + 1)];
  }

  /** With Shift, it chooses the baseline. A click that the figure does not take chooses all the time again.
   * @param {PointerEvent} start */
  drag(start) {
    const { overlay, figure } = this;
    if (!figure || start.button) {
      return;
    }
    const first = figure.rangeAt(...this.pointOf(start));
    const isBaseline = Boolean(this.ranges.range) && (start.shiftKey || this.editsBaseline);
    let hasMoved = false;
    const follow = (/** @type {PointerEvent} */ event) => {
      const [last, isDone] = [figure.rangeAt(...this.pointOf(event)), event.type === "pointerup"];
      hasMoved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > 3;
      if (hasMoved || (isDone && figure.firstRange && this.pointOf(event)[0] >= figure.scale.left)) {
        this.choose(this.within([Math.min(first[0], last[0]), Math.max(first[1], last[1])]), isBaseline, isDone ? "push" : "none");
      } else if (isDone && !figure.click?.(...this.pointOf(event))) {
        this.choose(null, isBaseline, "push");
      }
    };
    overlay.setPointerCapture(start.pointerId);
    overlay.onpointermove = overlay.onpointerup = follow;
    overlay.onlostpointercapture = () => (overlay.onpointermove = overlay.onpointerup = null);
  }

  /** Arrows move the range, or with Shift its end. @param {KeyboardEvent} event */
  press(event) {
    const { figure, ranges } = this;
    if (!figure || event.ctrlKey || event.metaKey || event.altKey) {
      return;
    }
    const isBaseline = this.editsBaseline && Boolean(ranges.baseline);
    const range = isBaseline ? ranges.baseline : ranges.range;
    const step = figure.stepFor(event.key, range);
    if (step && !range) {
      const from = Math.floor(figure.scale.from);
      this.choose(this.within(figure.firstRange?.() ?? [from, from + Math.abs(step)]), false, "push");
    } else if (step && range) {
      const [from, to] = range;
      const moved = event.shiftKey ? (to + step > from ? step : 0) : Math.min(Math.max(step, -from), Math.max(this.end - to, 0));
      this.choose(this.within([event.shiftKey ? from : from + moved, to + moved]), isBaseline, "replace");
    }
    if (step || figure.press?.(event.key)) {
      event.preventDefault();
      event.stopPropagation();
    }
  }
}
