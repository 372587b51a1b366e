// What each thread was doing over time, from whichever samples and waits the recording has.
"use strict";

/**
 * A layer is how a source measures: by wall-clock samples, by CPU samples, or by exact waits.
 * `each` is the milliseconds in a unit of its weight.
 * @typedef {{samples: Samples, mask: KeyMask, layer: number, each: number}} LaneSource
 * @typedef {{name: string, busy: number, blocks: {source: LaneSource, block: Block}[]}} Lane
 */

const [WALL_LAYER, CPU_LAYER, EXACT_LAYER] = [0, 1, 2];
const LANE_STATES = STATE.idle + 1;
const USUAL_SAMPLE_LENGTH = 20;

/** @type {Record<string, number | undefined>} */
const LAYER_OF_KIND = { wall: WALL_LAYER, native: WALL_LAYER, cpu: CPU_LAYER, lock: EXACT_LAYER, nativelock: EXACT_LAYER, io: EXACT_LAYER };

/** Without their masks. @param {Model} model */
function laneSamples(model) {
  const ofTabs = model.page.profiles[0].series.flatMap(({ kind, unit }, tab) => {
    const [samples, layer] = [model.buckets[0][tab].timed, LAYER_OF_KIND[kind]];
    return samples && layer !== undefined ? { samples, layer, each: unit === "nanoseconds" ? 1e-6 : USUAL_SAMPLE_LENGTH } : [];
  });
  return model.otherWaits ? [...ofTabs, { samples: model.otherWaits, layer: EXACT_LAYER, each: 1e-6 }] : ofTabs;
}

/** Pools come in the order of their busiest threads, each with its threads by name. Threads that did next to nothing
 * beside the others of their pool come last. @param {Lane[]} lanes */
function orderLanes(lanes) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  /** @type {Map<string, number>} */
  const busiest = new Map();
  const pooled = lanes.map((lane) => ({ lane, pool: poolOf(lane.name) }));
  pooled.forEach(({ lane, pool }) => busiest.set(pool, Math.max(busiest.get(pool) ?? 0, lane.busy)));
  return pooled.map(({ lane, pool }) => ({ lane, most: busiest.get(pool) ?? 0 }))
    .map(({ lane, most }) => ({ lane, rank: lane.busy < most / 20 ? -1 / most : most }))
    .sort((a, b) => b.rank - a.rank || compare(a.lane.name, b.lane.name)).map(({ lane }) => lane);
}

/** The lanes that have something under the filter. @param {Model} model @param {Filter} filter */
function findLanes(model, filter) {
  const chosen = model.requests.chosen(filter);
  const sources = laneSamples(model).map((source) => ({ ...source, mask: source.samples.maskFor(model, false, chosen) }));
  /** @type {Map<number, Lane>} */
  const lanes = new Map();
  const isChosen = threadTest(model, filter.thread);
  const showsJvm = filter.jvm || !sources.some(({ mask }) => mask.own.some(Boolean));
  for (const source of sources) {
    const { samples, mask, each } = source;
    // Mere waiting counts for little, and idleness for nothing.
    const worth = Float32Array.from(samples.state, (state, key) =>
      (mask.keys[key] === KEY_LEFT_OUT || state === STATE.idle ? 0 : state === STATE.waiting ? 0.001 : 1));
    for (const block of samples.blocks) {
      if (mask.own[block.index] || (mask.jvm[block.index] && (showsJvm || (filter.thread && isChosen(block.thread))))) {
        const lane = lanes.get(block.lane) ?? { name: model.names[block.thread], busy: 0, blocks: [] };
        lanes.set(block.lane, lane);
        lane.blocks.push({ source, block });
        let busy = 0;
        for (let i = block.firstSum; i < block.endSum; i++) {
          busy += worth[samples.sums.key[i]] * samples.sums.weight[i];
        }
        lane.busy += busy * each;
      }
    }
  }
  return orderLanes([...lanes.values()]);
}

/** The layers measure the same time. CPU samples and waits are the more exact, so they count first, and wall-clock
 * samples fill the rest, idleness last. A lane can hold many virtual threads, so all is scaled down to fit.
 * @param {Float64Array[][]} layers of times by state and bin @param {number} binLength */
function combineLayers([wall, cpu, exact], binLength) {
  const shares = wall.map((times) => new Float32Array(times.length));
  const [known, more] = [new Float64Array(LANE_STATES), new Float64Array(LANE_STATES)];
  for (let bin = 0; bin < shares[0].length; bin++) {
    let knownSum = 0;
    let moreSum = 0;
    let explained = 0;
    for (let state = 0; state < STATE.idle; state++) {
      // A wall-clock sample can't always tell what a thread waits for, where a recorded wait can.
      const sampled = wall[state][bin] - (state === STATE.waiting ? explained : 0);
      knownSum += known[state] = Math.max(cpu[state][bin], exact[state][bin]);
      moreSum += more[state] = Math.max(sampled - known[state], 0);
      explained += state === STATE.running ? 0 : Math.max(known[state] - sampled, 0);
    }
    const room = Math.max(binLength - knownSum, 0);
    for (let state = 0; state < STATE.idle; state++) {
      shares[state][bin] = known[state] / Math.max(knownSum, binLength) + (moreSum ? (more[state] * Math.min(room / moreSum, 1)) / binLength : 0);
    }
    shares[STATE.idle][bin] = Math.min(Math.max(wall[STATE.idle][bin], exact[STATE.idle][bin]), Math.max(room - moreSum, 0)) / binLength;
  }
  return shares;
}

/** Gives each bin wholly to its main state, for bins that are shorter than the time between samples. Samples come at
 * uneven times, so a short gap between two is closed. @param {Float32Array[]} shares @param {number} longestGap in bins */
function keepMainStates(shares, longestGap) {
  for (let bin = 0, last = { bin: -Infinity, state: 0 }; bin < shares[0].length; bin++) {
    let main = 0;
    for (let state = 1; state < LANE_STATES; state++) {
      main = shares[state][bin] > shares[main][bin] * (state === STATE.idle ? 3 : 1) ? state : main;
    }
    if (shares[main][bin]) {
      for (let state = 0; state < LANE_STATES; state++) {
        shares[state][bin] = state === main ? 1 : 0;
      }
      if (bin - last.bin <= longestGap) {
        shares[Math.max(last.state, main)].fill(1, last.bin + 1, bin);
      }
      last = { bin, state: main };
    }
  }
}

/** @param {LaneSource} source @param {Block} block @param {TimeBins[]} bins for each state */
function addBlockToLane({ samples, mask: { keys }, layer, each }, { first, end }, bins) {
  const { key, start, length, count, weight, state } = samples;
  const { from, length: binLength, sums: { length: binCount } } = bins[0];
  const negligible = binLength * NEGLIGIBLE_SHARE;
  for (let i = first; i < end; i++) {
    const time = keys[key[i]] === KEY_LEFT_OUT ? 0 : weight[i] * each;
    if (time < negligible && length[i] < negligible) {
      const bin = (start[i] - from) / binLength;
      if (bin >= 0 && bin < binCount) {
        bins[state[key[i]]].sums[bin | 0] += time;
      }
    } else if (time) {
      // A CPU sample stands for the time before it, and a wall-clock sample for the time around it.
      const own = layer === EXACT_LAYER ? Number(!length[i]) : length[i] ? time / (count[i] || 1) : time;
      const before = layer === CPU_LAYER ? own : own / 2;
      bins[state[key[i]]].add(start[i] - before, start[i] + length[i] + own - before, time);
    }
  }
}

/** The share of each state in each bin. @param {Lane} lane @param {number} from @param {number} binLength @param {number} binCount */
function laneShares(lane, from, binLength, binCount) {
  const layers = [WALL_LAYER, CPU_LAYER, EXACT_LAYER].map(() => Array.from({ length: LANE_STATES }, () => new TimeBins(from, binLength, binCount)));
  /** A sample reaches beyond its own time. @type {Span} */
  const near = [from - 1000, from + binLength * binCount + 1000];
  lane.blocks.filter(({ block }) => overlaps(block, near)).forEach(({ source, block }) => addBlockToLane(source, block, layers[source.layer]));
  return combineLayers(layers.map((layer) => layer.map((bins) => bins.finish())), binLength);
}
