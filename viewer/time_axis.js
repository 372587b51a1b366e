// Times for people, and the axis that every view of time has.
"use strict";

const AXIS_HEIGHT = 20;

/** Lengths in milliseconds that make round times, up to a day. */
const ROUND_STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...[1, 2, 5, 10, 20, 30].flatMap((step) => [step * 1e3, step * 6e4]),
  ...[1, 2, 3, 6, 12, 24].map((hours) => hours * 36e5)].sort((a, b) => a - b);

/** The first round length that is no less. @param {number} least */
function roundStep(least) {
  return ROUND_STEPS.find((step) => step >= least) ?? 864e5 * Math.ceil(least / 864e5);
}

/** @param {number} nanoseconds */
function formatTime(nanoseconds) {
  return formatAmount(Math.round(nanoseconds), "nanoseconds");
}

/** As in "20 ms" or "5 min". @param {number} milliseconds */
function formatMilliseconds(milliseconds) {
  const [size, name] = milliseconds >= 72e5 ? [36e5, "h"] : [6e4, "min"];
  return milliseconds < 12e4 ? formatTime(milliseconds * 1e6) : `${Number((milliseconds / size).toPrecision(3))} ${name}`;
}

/** A time from the start: "12.5 s", or if the recording is long, "3:12.5". @param {number} time @param {number} end */
function formatMoment(time, end) {
  const whole = Math.max(Math.round(time), 0);
  if (end <= 12e4) {
    return `${whole / 1000} s`;
  }
  const [hours, minutes, seconds] = [Math.floor(whole / 36e5), Math.floor(whole / 6e4) % 60, (whole % 6e4) / 1000];
  const padded = (/** @type {number} */ value) => `${value < 10 ? "0" : ""}${value}`;
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(seconds)}`;
}

/** The reverse, or NaN. @param {string} text */
function parseMoment(text) {
  const match = /^\s*(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*|\.\d+)\s*s?\s*$/.exec(text);
  return match ? Math.round(((Number(match[1] ?? 0) * 60 + Number(match[2] ?? 0)) * 60 + Number(match[3])) * 1000) : NaN;
}

/** @param {Span} range @param {number} end */
function formatRange([from, to], end) {
  return `${formatMoment(from, end)} to ${formatMoment(to, end)}`;
}

/** The heading of a tooltip, with the time of day that logs have. @param {PackedProfile} profile @param {Span} range */
function describeWhen({ start, end }, range) {
  return element("p", "when", element("b", "", formatRange(range, end)),
    element("span", "faint", new Date(start + range[0]).toLocaleTimeString(undefined, { hourCycle: "h23" })));
}

/** A key to a colour. @param {string} name of a variable in the style sheets @param {...(string | Node)} content */
function colourKey(name, ...content) {
  return element("span", "", swatch(name), ...content);
}

/** A key for each of the threads' states that is present. @param {(state: number) => unknown} isPresent */
function stateKeys(isPresent) {
  return THREAD_STATES.flatMap(({ key, name }, state) => (isPresent(state) ? colourKey(`state-${key}`, name) : []));
}

/** Cuts out the middle if the text is too wide, as the end often tells threads apart.
 * @param {CanvasRenderingContext2D} context @param {string} text @param {number} width */
function shortenedToFit(context, text, width) {
  const whole = context.measureText(text).width;
  let shown = text;
  for (let kept = Math.floor((text.length * width) / whole); whole > width && kept > 1; kept--) {
    shown = `${text.slice(0, kept >> 1)}…${text.slice(-Math.ceil(kept / 2))}`;
    if (context.measureText(shown).width <= width) {
      break;
    }
  }
  return shown;
}

/** @param {string} name of a variable whose value has six hexadecimal digits */
function channelsOf(name) {
  const value = parseInt(colour(name).trim().slice(1), 16);
  return [value >> 16, (value >> 8) & 255, value & 255];
}

/** Stretches an image without blurring it. @param {CanvasRenderingContext2D} context @param {ImageData} image
 * @param {number} x @param {number} y @param {number} width @param {number} height */
function drawPixels(context, image, x, y, width, height) {
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(canvas, x, y, width, height);
}

/** Places a span of time between two columns of pixels. */
class TimeScale {
  /** @param {Span} span @param {number} left @param {number} right */
  constructor([from, to], left, right) {
    this.from = from;
    this.to = to;
    this.left = left;
    this.width = Math.max(right - left, 1);
  }

  get length() {
    return this.to - this.from;
  }

  /** @param {number} time */
  xOf(time) {
    return this.left + ((time - this.from) / this.length) * this.width;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + Math.min(Math.max((x - this.left) / this.width, 0), 1 - 1e-9) * this.length;
  }

  /** A round length that is at least so many pixels wide. @param {number} pixels */
  stepOf(pixels) {
    return roundStep((this.length * pixels) / this.width);
  }

  /** The multiple of a step that is at a pixel. @param {number} x @param {number} step @returns {Span} */
  binAt(x, step) {
    const from = Math.floor(this.timeAt(x) / step) * step;
    return [from, from + step];
  }

  /** A band for a range, at least two pixels wide. @param {Span} range @param {number} top @param {number} bottom */
  band([from, to], top, bottom) {
    const path = new Path2D();
    const [left, right] = [Math.max(from, this.from), Math.min(to, this.to)].map((time) => this.xOf(time));
    if (left < right) {
      path.rect(left, top, Math.max(right - left, 2), bottom - top);
    }
    return path;
  }

  /** Draws the axis under `floor`, and lines up to `top`.
   * @param {CanvasRenderingContext2D} context @param {number} top @param {number} floor @param {(time: number) => string} name */
  drawAxis(context, top, floor, name, origin = 0, step = this.stepOf(84)) {
    const [line, grid, faint] = [colour("line"), colour("grid"), colour("faint")];
    context.font = SMALL_FONT;
    context.textAlign = "left";
    context.fillStyle = line;
    context.fillRect(this.left, floor, this.width, 1);
    for (let tick = Math.ceil((this.from - origin) / step); origin + tick * step < this.to; tick++) {
      const [x, text] = [Math.round(this.xOf(origin + tick * step)), name(Math.abs(tick * step))];
      context.fillStyle = grid;
      context.fillRect(x, top, 1, floor - top);
      context.fillStyle = faint;
      context.fillRect(x, floor, 1, 4);
      if (x + 4 + context.measureText(text).width < this.left + this.width) {
        context.fillText(text, x + 4, floor + 11);
      }
    }
  }
}

const PAUSES_HEIGHT = 8;

/** A strip that is the stronger the more of its time the JVM was paused.
 * @param {CanvasRenderingContext2D} context @param {Pauses} pauses @param {TimeScale} scale @param {number} top @param {number} height */
function drawPauseStrip(context, pauses, scale, top, height) {
  const width = Math.ceil(scale.width);
  context.fillStyle = colour("state-paused");
  pauses.shares(scale.from, scale.length / width, width).forEach((share, x) => {
    if (share) {
      context.globalAlpha = Math.min(0.15 + Math.sqrt(share) * 1.5, 1);
      context.fillRect(scale.left + x, top, 1, height);
    }
  });
  context.globalAlpha = 1;
}

/** A line for a tooltip, or none. @param {Pauses} pauses @param {Span} range */
function describePausesIn(pauses, range) {
  const { count, sum, longest } = pauses.summarize(range);
  const cause = count && longest.reason ? `${count > 1 ? "the longest was " : ""}${printable(longest.reason)}` : "";
  return count ? [element("p", "", colourKey("state-paused", `JVM paused for ${formatMilliseconds(sum)}`), element("span", "faint", cause))] : [];
}
