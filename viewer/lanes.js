// A lane for each thread. Each column of pixels is divided among the states that the thread was in.
"use strict";

const [LANE_HEIGHT, LANES_IN_VIEW, LANE_GUTTER] = [18, 12, 210];
const LONGEST_WALL_GAP = 50;

/** @param {number} count of lanes @param {number} pauses 1 if they have a lane, else 0 */
function lanesHeight(count, pauses) {
  return (Math.max(count, 1) + pauses) * LANE_HEIGHT + AXIS_HEIGHT;
}

/** @param {Float32Array[]} shares by state and column @param {number[][]} colours @param {number} height */
function laneImage(shares, colours, height) {
  const image = new ImageData(shares[0].length, height);
  const pixels = new Uint32Array(image.data.buffer);
  const values = new Uint32Array(Uint8Array.from(colours.flatMap((channels) => [...channels, 255])).buffer);
  for (let x = 0; x < image.width; x++) {
    for (let state = 0, sum = 0, filled = 0; state < shares.length; state++) {
      sum += shares[state][x];
      // Anything that the thread did at all gets a pixel.
      const upTo = Math.min(Math.max(Math.round(sum * height), filled + Number(shares[state][x] > 0.01 && state < STATE.idle)), height);
      for (; filled < upTo; filled++) {
        pixels[(height - 1 - filled) * image.width + x] = values[state];
      }
    }
  }
  const canvas = new OffscreenCanvas(image.width, height);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** @param {Model} model @param {Lane} lane @param {Span} range */
function describeLane(model, lane, range) {
  const profile = model.page.profiles[0];
  const shares = laneShares(lane, range[0], range[1] - range[0], 1).flatMap(([share], state) => (share >= 0.0005
    ? element("p", "", colourKey(`state-${THREAD_STATES[state].key}`, THREAD_STATES[state].name), element("span", "", percent(share, 1))) : []));
  return [element("p", "", element("b", "", lane.name.slice(1, -1))), describeWhen(profile, [range[0], Math.min(range[1], profile.end)]),
    ...(shares.length ? shares : [element("p", "faint", "No sample")])];
}

/**
 * @param {{model: Model, span: Span, width: number, lanes: Lane[], first: number, thread: string, route: string}} scene
 * @param {(position: number) => void} chooseLane @param {HTMLElement} legend @returns {Figure}
 */
function lanesFigure({ model, span, width, lanes, first, thread, route }, chooseLane, legend) {
  const scale = new TimeScale(span, Math.min(LANE_GUTTER, Math.round(width / 3)), width);
  const shown = lanes.slice(first, first + LANES_IN_VIEW);
  const top = model.pauses.all.length ? LANE_HEIGHT : 0;
  const floor = top + Math.max(shown.length, 1) * LANE_HEIGHT;
  const step = scale.stepOf(3);
  const rowAt = (/** @type {number} */ y) => Math.floor((y - top) / LANE_HEIGHT);
  const isChosen = (/** @type {Lane} */ { name }) => name === thread || poolOf(name) === thread;

  /** @param {CanvasRenderingContext2D} context @param {string} text @param {number} y @param {string} ink */
  function label(context, text, y, ink) {
    context.fillStyle = colour(ink);
    context.fillText(shortenedToFit(context, text, scale.left - 14), 4, y + LANE_HEIGHT / 2);
  }

  /** @param {CanvasRenderingContext2D} context */
  function paint(context) {
    const columns = Math.ceil(scale.width);
    const colours = THREAD_STATES.slice(0, LANE_STATES).map(({ key }) => channelsOf(`state-${key}`));
    const present = new Set(top ? [STATE.paused] : []);
    scale.drawAxis(context, 0, floor, (time) => formatMoment(time, model.page.profiles[0].end));
    context.font = "12px system-ui, sans-serif";
    context.imageSmoothingEnabled = false;
    shown.forEach((lane, row) => {
      const y = top + row * LANE_HEIGHT;
      const shares = laneShares(lane, scale.from, scale.length / columns, columns);
      if (scale.length / columns < USUAL_SAMPLE_LENGTH) {
        const hasWall = lane.blocks.some(({ source }) => source.layer === WALL_LAYER) && !route;
        keepMainStates(shares, hasWall ? (LONGEST_WALL_GAP * columns) / scale.length + 1 : 0);
      }
      shares.forEach((ofState, state) => ofState.some(Boolean) && present.add(state));
      context.fillStyle = colour(isChosen(lane) ? "wash" : "grid");
      context.fillRect(isChosen(lane) ? 0 : scale.left, y + 1, width, LANE_HEIGHT - 2);
      label(context, lane.name.slice(1, -1), y, isChosen(lane) ? "accent" : thread ? "faint" : "ink");
      context.globalAlpha = thread && !isChosen(lane) ? 0.4 : 1;
      context.drawImage(laneImage(shares, colours, LANE_HEIGHT - 2), scale.left, y + 1);
      context.globalAlpha = 1;
    });
    if (!shown.length) {
      label(context, "No thread has samples here", top, "faint");
    }
    if (top) {
      label(context, "JVM pauses", 0, "faint");
      drawPauseStrip(context, model.pauses, scale, 3, LANE_HEIGHT - 6);
      context.fillStyle = colour("state-paused");
      model.pauses.shares(scale.from, scale.length / columns, columns).forEach((share, x) => {
        context.globalAlpha = Math.min(share, 1) * 0.4;
        context.fillRect(scale.left + x, top, Number(share > 0.1), floor - top);
      });
      context.globalAlpha = 1;
    }
    if (lanes.length > shown.length) {
      context.font = SMALL_FONT;
      label(context, `Threads ${first + 1} to ${first + shown.length} of ${formatAmount(lanes.length, "samples")}`, floor + 2, "faint");
    }
    legend.replaceChildren(...THREAD_STATES.flatMap(({ key, name }, state) => (present.has(state) ? colourKey(`state-${key}`, name) : [])));
  }

  return {
    height: lanesHeight(shown.length, Number(top > 0)),
    scale,
    paint,
    rangeAt: (x) => scale.binAt(x, step),
    outline: (range) => scale.band(range, 1, floor),
    stepFor: (key, range) => stepAlong(scale, key, range),
    describe(x, y) {
      const [lane, range] = [shown[rowAt(y)], scale.binAt(x, step)];
      const pauses = x < scale.left || y >= floor ? [] : describePausesIn(model.pauses, range);
      return lane ? [...describeLane(model, lane, x < scale.left ? span : range), ...pauses]
        : pauses.length ? [describeWhen(model.page.profiles[0], range), ...pauses] : [];
    },
    click(x, y) {
      if (x < scale.left && shown[rowAt(y)]) {
        chooseLane(shown[rowAt(y)].name === thread ? -1 : first + rowAt(y));
      }
      return x < scale.left;
    },
    press(key) {
      // Several threads can have one name, and the filter takes them together.
      const names = lanes.map(({ name }) => name);
      const next = { ArrowUp: Math.max(names.indexOf(thread) - 1, -1), ArrowDown: Math.min(names.lastIndexOf(thread) + 1, names.length - 1) }[key];
      if (next !== undefined) {
        chooseLane(next);
      }
      return next !== undefined;
    },
  };
}
