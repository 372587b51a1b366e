// A tab's weight as cells of time. Time runs down each column, and then on to the next.
"use strict";

const FINEST_CELL = 20;
const [HEAT_ROWS, HEAT_HEIGHT, NARROWEST_COLUMN] = [50, 200, 4];

/** Thinned samples can't fill the finest cells. @param {PackedSeries} series */
function finestCell({ thinning = 1 }) {
  return thinning < 1.5 ? FINEST_CELL : roundStep(FINEST_CELL * thinning * HEAT_ROWS) / HEAT_ROWS;
}

/** The longest time that is shown in the finest cells. @param {PackedSeries} series @param {number} width */
function longestFineSpan(series, width) {
  return Math.max(Math.floor((width - TIME_GUTTER) / NARROWEST_COLUMN), 1) * finestCell(series) * HEAT_ROWS;
}

/** A short time gets shorter columns, so that it has enough of them. @param {PackedSeries} series @param {Span} span @param {number} width */
function heatGrid(series, [from, to], width) {
  const finest = finestCell(series);
  const seconds = (to - from) / (finest * HEAT_ROWS);
  const fewestRows = seconds < 15 ? 10 : seconds < 45 ? 25 : HEAT_ROWS;
  const column = Math.max(roundStep((finest * HEAT_ROWS * (to - from)) / longestFineSpan(series, width)), finest * fewestRows);
  const cell = Math.max(column / HEAT_ROWS, finest);
  const rows = Math.round(column / cell);
  const origin = Math.floor(from / (cell * rows)) * cell * rows;
  return { cell, rows, origin, columns: Math.ceil((to - origin) / (cell * rows)) };
}

/** The weight that gets the strongest colour. A few extreme cells must not make all others pale. @param {Float64Array} weights */
function heatCeiling(weights) {
  const sorted = weights.slice().sort();
  const empty = sorted.lastIndexOf(0) + 1;
  return sorted[empty + Math.floor((sorted.length - empty) * 0.998)] ?? 0;
}

/** A pixel for each cell. Where there is no sample, a cell shows whether the JVM was paused.
 * @param {Float64Array} weights @param {number} ceiling @param {Float64Array} paused @param {number} rows */
function heatImage(weights, ceiling, paused, rows) {
  const ramp = ["heat-low", "heat-middle", "heat-high"].map(channelsOf);
  const [empty, pause] = [channelsOf("heat-empty"), channelsOf("heat-paused")];
  const image = new ImageData(Math.ceil(weights.length / rows), rows);
  for (let cell = 0; cell < weights.length; cell++) {
    const level = 2 * Math.min(weights[cell] / ceiling, 1);
    const stop = level >= 1 ? 1 : 0;
    const at = 4 * ((cell % rows) * image.width + Math.floor(cell / rows));
    for (let channel = 0; channel < 3; channel++) {
      image.data[at + channel] = weights[cell] ? ramp[stop][channel] + (level - stop) * (ramp[stop + 1][channel] - ramp[stop][channel])
        : (paused[cell] >= 0.5 ? pause : empty)[channel];
    }
    image.data[at + 3] = 255;
  }
  return image;
}

/** @param {TimeScene} scene @param {HTMLElement} legend @returns {Figure} */
function heatFigure(scene, legend) {
  const { model, series, choice, span, width } = scene;
  const { end } = model.page.profiles[0];
  const { cell, rows, origin, columns } = heatGrid(series, span, width);
  const column = cell * rows;
  const scale = new TimeScale([origin, origin + columns * column], TIME_GUTTER, width);
  const top = model.pauses.all.length ? PAUSES_HEIGHT : 2;
  const floor = top + HEAT_HEIGHT;

  /** @param {number} x @param {number} y @returns {Span} */
  function rangeAt(x, y) {
    const row = Math.min(Math.max(Math.floor(((y - top) / HEAT_HEIGHT) * rows), 0), rows - 1);
    const from = scale.binAt(x, column)[0] + row * cell;
    return [from, from + cell];
  }

  /** The rest of the first column, whole columns, and the beginning of the last. @param {Span} range */
  function outline(range) {
    const path = new Path2D();
    const [from, to] = [Math.max(range[0], scale.from), Math.min(range[1], scale.to)];
    const [first, last] = [Math.floor(from / column), Math.ceil(to / column) - 1];
    const [x0, x1, x2, x3] = [first, first + 1, last, last + 1].map((edge) => scale.xOf(edge * column));
    const [y0, y1] = [from - first * column, to - last * column].map((offset) => top + (offset / column) * HEAT_HEIGHT);
    if (from < to && first === last) {
      path.rect(x0, y0, x1 - x0, Math.max(y1 - y0, 1));
    } else if (from < to) {
      [[x0, y0], [x1, y0], [x1, top], [x3, top], [x3, y1], [x2, y1], [x2, floor], [x0, floor]].forEach(([x, y]) => path.lineTo(x, y));
      path.closePath();
    }
    return path;
  }

  /** @param {CanvasRenderingContext2D} context */
  function paint(context) {
    const cells = Math.min(columns * rows, Math.ceil((end - origin) / cell));
    const weights = weightsOverTime(choice, origin, cell, cells);
    const ceiling = heatCeiling(weights);
    const paused = model.pauses.shares(origin, cell, cells);
    const image = heatImage(weights, ceiling, paused, rows);
    const columnWidth = scale.width / columns;
    scale.drawAxis(context, floor, floor, (time) => formatMoment(time, end), 0, Math.ceil(scale.stepOf(84) / column) * column);
    drawPixels(context, image, scale.left, top, image.width * columnWidth, HEAT_HEIGHT);
    for (let edge = 1; columnWidth >= 8 && edge < columns; edge++) {
      context.clearRect(Math.round(scale.left + edge * columnWidth), top, 1, HEAT_HEIGHT);
    }
    for (let edge = 1; rows < HEAT_ROWS && edge < rows; edge++) {
      context.clearRect(scale.left, top + (edge * HEAT_HEIGHT) / rows, scale.width, 1);
    }
    drawPauseStrip(context, model.pauses, scale, 0, PAUSES_HEIGHT - 3);
    context.fillStyle = colour("faint");
    context.textAlign = "right";
    for (let fifth = 0; fifth < 5; fifth++) {
      context.fillText(`+${formatMilliseconds((fifth * column) / 5)}`, scale.left - 6, top + 5 + (fifth * HEAT_HEIGHT) / 5, scale.left - 6);
    }
    legend.replaceChildren(element("span", "cell-size", `A cell is ${formatMilliseconds(cell)}`),
      ...(ceiling ? [element("span", "heat-key", "0", element("i", ""), formatWeight(series, ceiling))] : []),
      ...(paused.some((share, at) => share >= 0.5 && !weights[at]) ? [colourKey("heat-paused", "JVM paused")] : []));
  }

  return {
    height: floor + AXIS_HEIGHT,
    scale,
    rangeAt,
    outline,
    paint,
    firstRange: () => [origin, origin + cell],
    stepFor: (key) => ({ ArrowLeft: -column, ArrowRight: column, ArrowUp: -cell, ArrowDown: cell })[key] ?? 0,
    describe: (x, y) => (x < scale.left || y >= floor ? [] : describeBin(scene, rangeAt(x, y))),
  };
}
