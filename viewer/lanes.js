// A lane for each thread. Each column of pixels is divided among the states that the thread was in.
"use strict";

const [LANE_HEIGHT, LANE_COLUMN, LANES_IN_VIEW, LANE_GUTTER] = [18, 2, 12, 210];
const LONGEST_WALL_GAP = 50;

/** @param {number} count of lanes @param {number} pauses 1 if they have a lane, else 0 */
function lanesHeight(count, pauses) {
  return (Math.max(count, 1) + pauses) * LANE_HEIGHT + AXIS_HEIGHT;
}

/** A long name loses its middle. So if it differs from its neighbours only there, its end is left out first.
 * @param {Lane[]} lanes @param {number} position */
function laneLabel(lanes, position) {
  const name = lanes[position].name.slice(1, -1);
  const twin = [lanes[position + 1], lanes[position - 1]].find((other) => other && poolOf(other.name) === poolOf(lanes[position].name));
  const others = twin?.name.match(/\d+/g) ?? [];
  const differing = [...name.matchAll(/\d+/g)].find(([number], at) => twin && number !== others[at]);
  const end = differing ? differing.index + differing[0].length + 1 : name.length;
  return name.length > 30 && end < name.length - 8 ? `${name.slice(0, end)}…` : name;
}

/** Stacks the states from the lane's floor up. Returns a bit for each state that it drew.
 * @param {ImageData} image @param {number} row @param {Float32Array[]} shares by state and column @param {Uint32Array} colours */
function paintLane({ width, data }, row, shares, colours) {
  const pixels = new Uint32Array(data.buffer);
  const [floor, height] = [(row + 1) * LANE_HEIGHT - 2, LANE_HEIGHT - 2];
  let drawn = 0;
  for (let x = 0; x < width; x++) {
    for (let state = 0, sum = 0, filled = 0; state < LANE_STATES; state++) {
      const share = shares[state][x];
      sum += share;
      // Nearly anything that the thread did gets a pixel.
      const upTo = share && Math.min(Math.max(Math.round(sum * height), share > 0.01 && state < STATE.idle ? filled + 1 : 0), height);
      for (; filled < upTo; filled++) {
        pixels[(floor - filled) * width + x] = colours[state];
        drawn |= 1 << state;
      }
    }
  }
  return drawn;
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
  const step = scale.stepOf(LANE_COLUMN);
  const rowAt = (/** @type {number} */ y) => Math.floor((y - top) / LANE_HEIGHT);
  const isChosen = (/** @type {Lane} */ { name }) => name === thread || poolOf(name) === thread;

  /** @param {CanvasRenderingContext2D} context @param {string} text @param {number} y @param {string} ink */
  function label(context, text, y, ink) {
    context.fillStyle = colour(ink);
    context.fillText(shortenedToFit(context, text, scale.left - 14), 4, y + LANE_HEIGHT / 2);
  }

  /** @param {CanvasRenderingContext2D} context */
  function paint(context) {
    const columns = Math.ceil(scale.width / LANE_COLUMN);
    const binLength = scale.length / columns;
    const image = new ImageData(columns, floor - top);
    const colours = THREAD_STATES.slice(0, LANE_STATES).map(({ key }) => channelsOf(`state-${key}`));
    let present = top ? 1 << STATE.paused : 0;
    scale.drawAxis(context, 0, floor, (time) => formatMoment(time, model.page.profiles[0].end));
    context.font = FONT;
    shown.forEach((lane, row) => {
      const y = top + row * LANE_HEIGHT;
      const shares = laneShares(lane, scale.from, binLength, columns);
      const opacity = thread && !isChosen(lane) ? 100 : 255;
      if (binLength < USUAL_SAMPLE_LENGTH) {
        const hasWall = lane.blocks.some(({ source }) => source.layer === WALL_LAYER) && !route;
        keepMainStates(shares, hasWall ? LONGEST_WALL_GAP / binLength + 1 : 0);
      }
      present |= paintLane(image, row, shares, new Uint32Array(Uint8Array.from(colours.flatMap((channels) => [...channels, opacity])).buffer));
      context.fillStyle = colour(isChosen(lane) ? "wash" : "grid");
      context.fillRect(isChosen(lane) ? 0 : scale.left, y + 1, width, LANE_HEIGHT - 2);
      label(context, laneLabel(lanes, first + row), y, isChosen(lane) ? "accent" : thread ? "faint" : "ink");
    });
    drawPixels(context, image, scale.left, top, scale.width, floor - top);
    if (!shown.length) {
      label(context, "No thread has samples here", top, "faint");
    }
    if (top) {
      label(context, "JVM pauses", 0, "faint");
      drawPauseStrip(context, model.pauses, scale, 3, LANE_HEIGHT - 6);
      context.fillStyle = colour("state-paused");
      model.pauses.shares(scale.from, binLength, columns).forEach((share, column) => {
        if (share > 0.1) {
          context.globalAlpha = Math.min(share, 1) * 0.4;
          context.fillRect(scale.left + column * LANE_COLUMN, top, LANE_COLUMN, floor - top);
        }
      });
      context.globalAlpha = 1;
    }
    if (lanes.length > shown.length) {
      context.font = SMALL_FONT;
      label(context, `Threads ${first + 1} to ${first + shown.length} of ${formatAmount(lanes.length, "samples")}`, floor + 2, "faint");
    }
    legend.replaceChildren(...stateKeys((state) => present & (1 << state)));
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
      // Several threads can have one name, and the filter takes them together. Their lanes need not be adjacent.
      const names = [...new Set(lanes.map(({ name }) => name))];
      const next = { ArrowUp: names.indexOf(thread) - 1, ArrowDown: Math.min(names.indexOf(thread) + 1, names.length - 1) }[key];
      if (next !== undefined) {
        chooseLane(lanes.findIndex(({ name }) => name === names[next]));
      }
      return next !== undefined;
    },
  };
}
