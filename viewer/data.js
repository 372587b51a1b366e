// Unpacks what src/report/html*.c have put in the page: one profile, or the two of a difference.
//
// Long lists of numbers come as text, five bits in a character. A site is a name, a line, a frame type, a doubt and
// an owner. A stack is its number, its flags, how many outer sites it shares with the one before, how many it adds,
// and those. samples.js and request_data.js describe the other lists.
"use strict";

/**
 * @typedef {{kind: string, title: string, noun: string, source: string, unit: Unit, total: number, lasts?: boolean,
 *   thinning?: number, timed?: PackedSamples, sums?: PackedSamples, idle?: Idleness, censuses?: number, growing?: GrowingSite[],
 *   idle_ns?: number, heap_bytes?: number, enough_samples?: boolean, holders?: Holder[],
 *   deadlocks?: DeadlockedThread[][], roots?: Roots}} PackedSeries
 * @typedef {{share: number, root: string, references: {text: string}[]}} RootPath
 * @typedef {{finished: boolean, pause_ns: number, budget_ns: number,
 *   sites: {class: string, method: string, total: number, paths: RootPath[]}[]}} Roots
 * @typedef {Record<string, number>} MemoryReading
 * @typedef {{tracks_native: boolean, growth_bytes: MemoryReading, titles: Record<string, string>,
 *   readings: MemoryReading[]}} MemoryLedger
 * @typedef {{thread: string, method: string, lock: string, holder: string, waited_ns: number}} DeadlockedThread
 * @typedef {{samples: number, running_samples: number, pool_samples: number, jvm_samples: number}} Idleness
 * @typedef {{class: string, method: string, bytes: number, bytes_a_minute: number, oldest_ns: number,
 *   course: number[]}} GrowingSite
 * @typedef {{name: string, tid: number, total: number, methods: {name: string, total: number}[]}} Holder
 * @typedef {{offered: number, thinned: number, recorded_ns?: number, lost_ns?: number, recorded_bytes?: number,
 *   lost_bytes?: number, recorded_events?: number, lost_events?: number}} KindLedger
 * @typedef {{process_ns: number, recorded_ns: number, lost_ns: number, unsampled_ns: number,
 *   lost_ns_by_reason: Record<string, number>}} Ledger
 * @typedef {{start: number, duration: number, end: number, lastStack: number,
 *   writers: string[], jvms: string[], warnings: string[], ledger?: Ledger, strings: string[], threads: string,
 *   marks?: Record<string, number>, bases?: Record<string, number>,
 *   ledgerKinds: Record<string, string>, memory?: MemoryLedger,
 *   requests: RequestGroup[], routeCount: number, latencies: string, latencyBin: number, contexts: string,
 *   pauses: string, leastPause: number, gauges: {key: string, unit: number, points: string}[],
 *   otherWaits: {timed?: PackedSamples},
 *   sites: string, stackCount: number, frameCount: number, stacks: string, series: PackedSeries[]}} PackedProfile
 * @typedef {{before: number, after: number, significant: boolean}} RateChange
 * @typedef {{unit: string, significant: number, all: RateChange,
 *   methods: {name: string, self: RateChange, total: RateChange}[]}} Difference
 * @typedef {{name: string, mark: string, cause: string, advice: string}} Doubt
 * @typedef {{title: string, inverted: boolean, byThread: boolean, byLine: boolean, hideIdle: boolean, leastWidth: number,
 *   doubts: (Doubt | null)[], profiles: PackedProfile[], difference?: Difference}} Page
 */

/** In the order of SampledState in src/analysis/thread_state.h. Each has a colour in time.css. */
const THREAD_STATES = [["running", "Running"], ["lock", "Lock"], ["socket", "Socket"], ["file", "File"],
  ["waiting", "Sleeping or waiting"], ["idle", "Idle"], ["paused", "JVM paused"], ["queued", "Queued"]]
  .map(([key, name]) => ({ key, name }));
const STATE = { running: 0, lock: 1, socket: 2, file: 3, waiting: 4, idle: 5, paused: 6, queued: 7 };

const DIGITS = new Uint8Array(128);
[..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"].forEach((character, value) => {
  DIGITS[character.charCodeAt(0)] = value;
});

class Unpacker {
  /** @param {string} text */
  constructor(text) {
    this.bytes = new TextEncoder().encode(text);
    this.at = 0;
  }

  get done() {
    return this.at >= this.bytes.length;
  }

  next() {
    let value = 0;
    for (let scale = 1; ; scale *= 32) {
      const digit = DIGITS[this.bytes[this.at++]] ?? 0;
      value += (digit & 31) * scale;
      if (digit < 32) {
        return value;
      }
    }
  }

  signed() {
    const value = this.next();
    return value % 2 ? -(value + 1) / 2 : value / 2;
  }
}

/** Reads items until the list ends. @template T @param {string} text @param {(packed: Unpacker) => T} read */
function unpackAll(text, read) {
  const items = [];
  for (const packed = new Unpacker(text); !packed.done; ) {
    items.push(read(packed));
  }
  return items;
}

/** The profiles' tables, joined, so that one name has one number. */
class Model {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {string[]} */ this.names = [];
    /** @type {Map<string, number>} */ this.numbers = new Map();
    /** @type {number[]} */ this.siteName = [];
    /** @type {number[]} */ this.siteLine = [];
    /** @type {number[]} */ this.siteType = [];
    /** @type {number[]} */ this.siteDoubt = [];
    /** 0 is the application's own code, 1 a library's, 2 the JDK's, 3 native, JVM or kernel code, and 4 a label.
     * @type {number[]} */
    this.siteOwner = [];
    const stackCount = page.profiles.reduce((sum, profile) => sum + profile.stackCount, 0);
    this.stackStart = new Uint32Array(stackCount);
    this.stackDepth = new Uint32Array(stackCount);
    /** How many outer sites each stack shares with the one before. */
    this.stackShared = new Uint32Array(stackCount);
    this.stackIdle = new Uint8Array(stackCount);
    /** Whether each is of one of the JVM's own threads. */
    this.stackJvm = new Uint8Array(stackCount);
    /** Each stack's sites, outermost first. */
    this.frames = new Uint32Array(page.profiles.reduce((sum, profile) => sum + profile.frameCount, 0));
    let [firstStack, firstFrame] = [0, 0];
    /** The name of each of the profile's threads, which is not distinct. @type {number[]} */
    this.threadNames = [];
    /** Waits that the JDK has recorded, and that no tab shows. @type {Samples | null} */
    this.otherWaits = null;
    /** For each profile, all the samples of each of its series. */
    this.buckets = page.profiles.map((profile) => {
      const stacks = this.addStacks(profile, firstStack, firstFrame);
      const threads = unpackAll(profile.threads, (packed) => this.numberOf(`[${profile.strings[packed.next()] || "unknown thread"}]`));
      const buckets = profile.series.map((series) => unpackSeries(series, stacks, threads));
      this.threadNames = threads;
      this.otherWaits = profile.otherWaits.timed ? new Samples(profile.otherWaits.timed, true, stacks, threads) : null;
      firstStack += profile.stackCount;
      firstFrame += profile.frameCount;
      return buckets;
    });
    this.requests = new RequestData(page.profiles[0]);
    this.pauses = new Pauses(page.profiles[0]);
    this.nameOwner = new Uint8Array(this.names.length).fill(4);
    this.siteName.forEach((name, site) => (this.nameOwner[name] = Math.min(this.nameOwner[name], this.siteOwner[site])));
    /** Each name's rank in alphabetical order. */
    this.ranks = new Uint32Array(this.names.length);
    const sorted = this.names.map((_, number) => number).sort((a, b) => (this.names[a] < this.names[b] ? -1 : 1));
    sorted.forEach((number, rank) => (this.ranks[number] = rank));
    this.namesByRank = sorted;
  }

  /** @param {string} name */
  numberOf(name) {
    let number = this.numbers.get(name);
    if (number === undefined) {
      number = this.names.push(printable(name)) - 1;
      this.numbers.set(name, number);
    }
    return number;
  }

  /** Renumbers the stacks in the order of their frames, for the CPU cache's sake. Returns each one's new number.
   * @param {PackedProfile} profile @param {number} stack @param {number} at */
  addStacks(profile, stack, at) {
    const numbers = new Uint32Array(profile.lastStack + 1);
    const firstSite = this.siteName.length;
    for (const packed = new Unpacker(profile.sites); !packed.done; ) {
      const [name, line] = [profile.strings[packed.next()], packed.next()];
      this.siteName.push(this.numberOf(this.page.byLine && line ? `${name}:${line}` : name));
      this.siteLine.push(line);
      this.siteType.push(packed.next());
      this.siteDoubt.push(packed.next());
      this.siteOwner.push(packed.next());
    }
    let previous = at;
    for (const packed = new Unpacker(profile.stacks); !packed.done; stack++) {
      numbers[packed.next()] = stack;
      const flags = packed.next();
      [this.stackIdle[stack], this.stackJvm[stack]] = [flags & 1, flags >> 1];
      const shared = (this.stackShared[stack] = packed.next());
      const end = at + shared + packed.next();
      this.frames.copyWithin(at, previous, previous + shared);
      this.stackStart[stack] = previous = at;
      this.stackDepth[stack] = end - at;
      for (at += shared; at < end; at++) {
        this.frames[at] = firstSite + packed.next();
      }
    }
    return numbers;
  }
}
