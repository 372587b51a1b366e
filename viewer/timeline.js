// The weight in each slot of time, the GC pauses, and the selection of slots by dragging or by keys.
"use strict";

const AXIS_HEIGHT = 16;
const PAUSES_HEIGHT = 7;

class Timeline {
  /** @param {PackedProfile} profile @param {(from: number, to: number, settled: boolean) => void} onChoose */
  constructor(profile, onChoose) {
    this.profile = profile;
    this.onChoose = onChoose;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    /** @type {Float64Array} */ this.slots = new Float64Array();
    this.from = 0;
    this.to = Infinity;
    /** In nanoseconds. @type {{start: number, length: number}[]} */ this.pauses = [];
    for (const packed = new Unpacker(profile.pauses); !packed.done; ) {
      this.pauses.push({ start: packed.next() * 1000, length: packed.next() * 1000 });
    }
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.canvas.addEventListener("pointerdown", (event) => this.drag(event));
    this.canvas.addEventListener("keydown", (event) => this.press(event));
  }

  /** Nanoseconds from the recording's start to a slot's. @param {number} slot */
  timeOf(slot) {
    return Math.max(this.profile.firstSlot + slot * this.profile.slotLength, 0);
  }

  /** @param {Float64Array} slots @param {number} from @param {number} to */
  show(slots, from, to) {
    Object.assign(this, { slots, from, to });
    this.draw();
  }

  draw() {
    const { canvas, slots, from, to } = this;
    const context = clearedContext(canvas);
    const floor = canvas.clientHeight - AXIS_HEIGHT;
    const step = canvas.clientWidth / slots.length;
    const [accent, quiet] = [colour("accent"), colour("label")];
    if (to < Infinity) {
      context.fillStyle = colour("wash");
      context.fillRect(from * step, 0, (to + 1 - from) * step, floor);
    }
    // Slots that are nearly as short as the sampling interval would alias with it, so a few are drawn as one.
    const group = Math.ceil(6 / step);
    const bars = Array.from({ length: Math.ceil(slots.length / group) }, (_, bar) => slots.subarray(bar * group, (bar + 1) * group));
    const sums = bars.map((bar) => bar.reduce((sum, weight) => sum + weight, 0));
    const highest = Math.max(...sums);
    const room = floor - 2 - (this.pauses.length ? PAUSES_HEIGHT : 0);
    sums.forEach((sum, bar) => {
      const height = sum ? Math.max((room * sum) / highest, 1) : 0;
      context.fillStyle = (bar + 1) * group > from && bar * group <= to ? accent : quiet;
      context.fillRect(bar * group * step, floor - height, bars[bar].length * step - 1, height);
    });
    this.drawPauses(context, step);
    this.drawAxis(context, floor, step);
  }

  /** A strip along the top, and a line of text below. @param {CanvasRenderingContext2D} context @param {number} step */
  drawPauses(context, step) {
    const { firstSlot, slotLength } = this.profile;
    const scale = step / slotLength;
    let [count, sum, longest] = [0, 0, 0];
    // With no selection, pauses before the first sample count too.
    const since = this.to < Infinity ? this.timeOf(this.from) : 0;
    context.fillStyle = colour("bad");
    for (const { start, length } of this.pauses) {
      context.fillRect((start - firstSlot) * scale, 0, Math.max(length * scale, 1), PAUSES_HEIGHT - 2);
      if (start + length >= since && start < this.timeOf(this.to + 1)) {
        [count, sum, longest] = [count + 1, sum + length, Math.max(longest, length)];
      }
    }
    byId("pauses").hidden = !this.pauses.length || this.canvas.hidden;
    byId("pauses").textContent = `GC pauses: ${count.toLocaleString("en")}` +
      (count ? `, ${formatAmount(sum, "nanoseconds")} in all, the longest ${formatAmount(longest, "nanoseconds")}` : "");
  }

  /** @param {CanvasRenderingContext2D} context @param {number} floor @param {number} step */
  drawAxis(context, floor, step) {
    const { firstSlot, slotLength } = this.profile;
    const width = this.canvas.clientWidth;
    const least = (90 / step) * slotLength;
    const decade = 10 ** Math.floor(Math.log10(least));
    const period = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
    context.fillStyle = colour("line");
    context.fillRect(0, floor, width, 1);
    context.fillStyle = colour("faint");
    context.font = "11px system-ui, sans-serif";
    for (let tick = Math.ceil(this.timeOf(0) / period); width && tick * period < this.timeOf(this.slots.length); tick++) {
      const x = Math.round(((tick * period - firstSlot) / slotLength) * step);
      context.fillRect(x, floor, 1, 4);
      context.fillText(x < width - 50 ? `${Number(((tick * period) / 1e9).toPrecision(9))} s` : "", x + 4, floor + 10);
    }
  }

  /** @param {number} slot */
  within(slot) {
    return Math.min(Math.max(Math.floor(slot), 0), this.slots.length - 1);
  }

  /** A click without a drag chooses all the time again. @param {PointerEvent} start */
  drag(start) {
    const { canvas } = this;
    const slotAt = (/** @type {PointerEvent} */ event) => this.within((event.offsetX / canvas.clientWidth) * this.slots.length);
    const [first, firstX] = [slotAt(start), start.clientX];
    const follow = (/** @type {PointerEvent} */ event) => {
      const [settled, moved] = [event.type === "pointerup", Math.abs(event.clientX - firstX) > 3];
      if (moved) {
        this.onChoose(Math.min(first, slotAt(event)), Math.max(first, slotAt(event)), settled);
      } else if (settled) {
        this.onChoose(0, Infinity, true);
      }
    };
    canvas.setPointerCapture(start.pointerId);
    canvas.onpointermove = canvas.onpointerup = follow;
    canvas.onlostpointercapture = () => (canvas.onpointermove = canvas.onpointerup = null);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const stride = Math.ceil(this.slots.length / 20);
    const shift = { ArrowLeft: -stride, ArrowRight: stride }[event.key];
    if (shift && this.to === Infinity) {
      this.onChoose(0, stride - 1, true);
    } else if (shift) {
      const from = event.shiftKey ? this.from : this.within(this.from + shift);
      this.onChoose(from, Math.max(this.within(this.to + shift), from), true);
    }
  }
}
