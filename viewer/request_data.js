// The routes, their examples, and which samples belong to which.
//
// A context is the requests that some sample is inside: their number, and for each its route and its example, both
// from 1. A latency is a bin of time, a count, and the median, the 99th percentile and the maximum in microseconds.
// An example's part is a thread, a start and a length, in microseconds from the request's start. A step is a part
// (from 1, or 0 for the whole request), a start, a length, a source, a state, and a method, its callee and a reason.
"use strict";

/**
 * @typedef {{activity: string, excess_ns: number, share: number, method: string, callee: string, callers: string[],
 *   reason: string}} Cause
 * @typedef {{name: string, slow: number, typical: number}} CallCount
 * @typedef {{typical: boolean, offset_ns: number, duration_ns: number, thread: string, trace_id: string, labels: string,
 *   queries: number, samples: number, causes: Cause[], parts: string, partsLeftOut: number, steps: string}} PackedExample
 * @typedef {{name: string, traced: boolean, count: number, median_ns: number, p99_ns: number, max_ns: number,
 *   total_ns: number, histogram: {below_ns: number, count: number}[], slow_count: number, slow_ns: number,
 *   typical_ns: number, uniform: boolean, samples: number, causes: Cause[], typical_causes: Cause[], counts: CallCount[],
 *   latencies: string, examples: PackedExample[]}} RequestGroup
 * @typedef {PackedExample & {index: number, group: RequestGroup}} RequestExample
 * @typedef {{group: RequestGroup | undefined, example: RequestExample | undefined}} RequestChoice
 */

const STEP_SOURCES = { wall: 0, cpu: 1, exact: 2 };

class RequestData {
  /** @param {PackedProfile} profile */
  constructor(profile) {
    this.profile = profile;
    this.groups = profile.requests;
    /** @type {RequestExample[]} */
    this.examples = this.groups.flatMap((group) => group.examples.map((example) => ({ ...example, group })))
      .map((example, index) => ({ ...example, index }));
    this.contexts = [[], ...unpackAll(profile.contexts, (packed) =>
      Array.from({ length: packed.next() }, () => ({ group: this.groups[packed.next() - 1], example: packed.next() - 1 })))];
  }

  /** An example implies its route. @param {Filter} filter @returns {RequestChoice} */
  chosen({ route, request }) {
    const example = this.examples[request];
    return { example, group: example?.group ?? this.groups.find(({ name }) => route && name === route) };
  }

  /** Whether each context is inside the choice; null if nothing is chosen. @param {RequestChoice} choice */
  contextsIn({ group, example }) {
    return group ? this.contexts.map((tags) => tags.some((tag) => (example ? tag.example === example.index : tag.group.name === group.name))) : null;
  }

  /** Of one route, or of all. Lengths are in nanoseconds. @param {RequestGroup | undefined} group */
  latencies(group) {
    const { latencies, latencyBin } = this.profile;
    return unpackAll(group?.latencies ?? latencies, (packed) => ({ start: packed.next() * latencyBin, count: packed.next(),
      median: packed.next() * 1000, p99: packed.next() * 1000, max: packed.next() * 1000 }));
  }

  /** Times are milliseconds from the recording's start. @param {RequestExample} example */
  timeline({ offset_ns, parts, steps }) {
    const { strings } = this.profile;
    const readTimes = (/** @type {Unpacker} */ packed) => {
      const from = offset_ns / 1e6 + packed.next() / 1000;
      return { from, to: from + packed.next() / 1000 };
    };
    return {
      parts: unpackAll(parts, (packed) => ({ lane: packed.next(), ...readTimes(packed) })),
      steps: unpackAll(steps, (packed) => ({ part: packed.next() - 1, ...readTimes(packed), source: packed.next(), state: packed.next(),
        method: strings[packed.next()], callee: strings[packed.next()], reason: strings[packed.next()] })),
    };
  }
}
