// A tab's weight over time, as bars under a strip of the JVM's pauses.
"use strict";

/** @typedef {{model: Model, series: PackedSeries, choice: SampleChoice, span: Span, width: number}} TimeScene */

const TIME_GUTTER = 58;

/** @param {PackedSeries} series @param {number} weight */
function formatWeight({ unit }, weight) {
  return isCount(unit) ? counted(weight, unit) : formatAmount(Math.round(weight), unit);
}

/** The tooltip of a bar or a cell, with the weight that choosing it gives. @param {TimeScene} scene @param {Span} range */
function describeBin({ model, series, choice }, range) {
  const profile = model.page.profiles[0];
  const weight = totalShown(choice, range);
  return range[0] >= profile.end ? [] : [describeWhen(profile, [range[0], Math.min(range[1], profile.end)]),
    element("p", "", `${series.title}: ${weight ? formatWeight(series, weight) : "none"}`), ...describePausesIn(model.pauses, range)];
}

/** @param {TimeScene} scene @returns {Figure} */
function chartFigure(scene) {
  const { model, series, choice, span, width } = scene;
  const scale = new TimeScale(span, TIME_GUTTER, width);
  const [top, floor] = [model.pauses.all.length ? PAUSES_HEIGHT : 2, 58];
  // Bars that are nearly as short as the sampling interval would alias with it.
  const step = Math.max(scale.stepOf(4), scale.length > 1000 ? 20 : 1);
  const origin = Math.floor(span[0] / step) * step;
  return {
    height: floor + AXIS_HEIGHT,
    scale,
    rangeAt: (x) => scale.binAt(x, step),
    outline: (range) => scale.band(range, 1, floor),
    stepFor: (key, range) => stepAlong(scale, key, range),
    describe: (x) => (x < scale.left ? [] : describeBin(scene, scale.binAt(x, step))),
    paint(context) {
      const weights = weightsOverTime(choice, origin, step, Math.ceil((span[1] - origin) / step));
      const highest = Math.max(...weights);
      scale.drawAxis(context, top, floor, (time) => formatMoment(time, model.page.profiles[0].end));
      context.fillStyle = colour("bars");
      weights.forEach((weight, bar) => {
        const [left, right] = [bar, bar + 1].map((edge) => Math.round(Math.max(scale.xOf(origin + edge * step), scale.left)));
        const height = weight ? Math.max(((floor - top) * weight) / highest, 1) : 0;
        context.fillRect(left, floor - height, Math.max(right - left - 1, 1), height);
      });
      drawPauseStrip(context, model.pauses, scale, 0, PAUSES_HEIGHT - 3);
      context.fillStyle = colour("faint");
      context.textAlign = "right";
      if (highest) {
        context.fillText(formatAmount(Math.round(highest), series.unit), scale.left - 6, top + 5, scale.left - 6);
        context.fillText(`in ${formatMilliseconds(step)}`, scale.left - 6, top + 18, scale.left - 6);
      }
    },
  };
}
