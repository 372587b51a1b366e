// Draws the levels of the tree that are in sight, outermost at the top, and turns pointer and keys into branches.
"use strict";

/** In the order of FrameType in src/jfr/schema.h. */
const FRAME_TYPES = [
  ["interpreted", "Interpreted"], ["compiled", "Compiled"], ["inlined", "Inlined"], ["native", "Native"],
  ["cpp", "C++"], ["kernel", "Kernel"], ["c1", "C1"], ["label", ""],
];
const LEVEL_HEIGHT = 18;
const LEAST_PIXELS = 1;

/**
 * @typedef {{branch: Branch, x: number, width: number}} Box
 * @typedef {{tree: Tree, zoom: Branch, found: Uint8Array | null, method: number}} FlameScene
 */

/** From -1 to 1, and 0 within three deviations of sampling noise. @param {Branch} branch @param {number[]} steps */
function warmth(branch, steps) {
  const after = branch.weight - branch.before;
  const change = after - branch.before;
  const noise = Math.sqrt(Math.max(branch.before * steps[1] + after * steps[0], 0));
  return Math.abs(change) > Math.max(3 * noise, 0.05 * branch.before) ? change / Math.max(after, branch.before) : 0;
}

/** @param {FlameScene} scene @param {Branch} branch */
function isMarked({ found, method }, { name }) {
  return name >= 0 && (found ? found[name] === 1 : name === method);
}

/** @param {FlameScene} scene @param {Branch} branch */
function isFaded(scene, branch) {
  return !isMarked(scene, branch) && (scene.found !== null || branch.level < scene.zoom.level);
}

class Flame {
  /** @param {(branch: Branch) => void} onZoom @param {(branch: Branch | null) => void} onPoint */
  constructor(onZoom, onPoint) {
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("flame"));
    this.scroller = byId("scroller");
    this.onZoom = onZoom;
    this.onPoint = onPoint;
    /** @type {FlameScene | null} */ this.scene = null;
    /** @type {Branch | null} */ this.cursor = null;
    /** @type {Box[]} */ this.boxes = [];
    this.scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.scroller);
    this.canvas.addEventListener("mousemove", (event) => this.point(this.branchAt(event)));
    this.canvas.addEventListener("mouseleave", () => this.point(null));
    this.canvas.addEventListener("click", (event) => {
      const branch = this.branchAt(event);
      if (branch) {
        onZoom(branch);
      }
    });
    this.canvas.addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {FlameScene} scene */
  show(scene) {
    const moved = scene.zoom !== this.scene?.zoom;
    this.cursor = scene.tree === this.scene?.tree ? this.cursor : null;
    this.scene = scene;
    if (moved) {
      byId("depth").style.height = `${scene.tree.levelsThrough(scene.zoom) * LEVEL_HEIGHT}px`;
      this.reveal(scene.zoom);
    }
    this.draw();
  }

  /** Scrolls so that a branch and a few levels under it are in sight. @param {Branch} branch */
  reveal(branch) {
    const top = branch.level * LEVEL_HEIGHT;
    const least = top + 6 * LEVEL_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.min(Math.max(this.scroller.scrollTop, least), top);
  }

  /** @param {FlameScene} scene @param {number} firstLevel @param {number} lastLevel */
  layOut({ tree, zoom }, firstLevel, lastLevel) {
    const width = this.canvas.clientWidth;
    const least = Math.max(LEAST_PIXELS, width * tree.model.page.leastWidth);
    /** @type {Box[]} */
    const boxes = [];
    for (let branch = zoom.parent; branch; branch = branch.parent) {
      boxes.push({ branch, x: 0, width });
    }
    const pending = zoom.weight ? [{ branch: zoom, x: 0, width }] : [];
    for (let box; (box = pending.pop()); ) {
      boxes.push(box);
      let x = box.x;
      for (const branch of box.branch.level < lastLevel ? tree.childrenOf(box.branch) : []) {
        const size = (width * branch.weight) / zoom.weight;
        if (size >= least) {
          pending.push({ branch, x, width: size });
        }
        x += size;
      }
    }
    return boxes.filter(({ branch }) => branch.level >= firstLevel && branch.level <= lastLevel);
  }

  draw() {
    const { scene, scroller } = this;
    if (!scene) {
      return;
    }
    this.canvas.style.height = `${scroller.clientHeight}px`;
    const context = freshContext(this.canvas);
    const top = scroller.scrollTop;
    this.boxes = this.layOut(scene, Math.floor(top / LEVEL_HEIGHT), Math.floor((top + scroller.clientHeight) / LEVEL_HEIGHT));
    context.translate(0, -top);
    this.paintBoxes(context, scene);
    context.fillStyle = colour("frame-ink");
    for (const { branch, x, width } of this.boxes.filter((box) => box.width > 26)) {
      context.globalAlpha = isFaded(scene, branch) ? 0.65 : 1;
      context.fillText(fitted(context, scene.tree.model.names[branch.name] ?? "all", width - 8), x + 4, (branch.level + 0.5) * LEVEL_HEIGHT);
    }
    const pointed = this.boxes.find(({ branch }) => branch === this.cursor);
    if (pointed) {
      context.globalAlpha = 1;
      context.strokeStyle = colour("ink");
      context.strokeRect(pointed.x + 0.5, pointed.branch.level * LEVEL_HEIGHT + 0.5, Math.max(pointed.width - 2, 1), LEVEL_HEIGHT - 2);
    }
  }

  /** One colour at a time, on whole pixels, because that is several times faster.
   * @param {CanvasRenderingContext2D} context @param {FlameScene} scene */
  paintBoxes(context, scene) {
    /** @type {Map<string, Box[][]>} */
    const batches = new Map();
    for (const box of this.boxes) {
      const { branch } = box;
      const heat = scene.tree.model.page.difference ? warmth(branch, scene.tree.rows.steps) : NaN;
      const marked = isMarked(scene, branch);
      const fill = marked ? "match" : heat > 0 ? "slower" : heat < 0 ? "faster" : heat === 0 ? "quiet" : FRAME_TYPES[branch.type][0];
      const tenths = isFaded(scene, branch) ? 4 : heat && !marked ? Math.min(Math.round(4 + 13 * Math.abs(heat)), 10) : 10;
      const byStrength = batches.get(fill) ?? [];
      batches.set(fill, byStrength);
      (byStrength[tenths] ??= []).push(box);
    }
    for (const [fill, byStrength] of batches) {
      context.fillStyle = colour(fill);
      byStrength.forEach((boxes, tenths) => {
        context.globalAlpha = tenths / 10;
        for (const { branch, x, width } of boxes) {
          const left = Math.round(x);
          context.fillRect(left, branch.level * LEVEL_HEIGHT, Math.round(x + width) - left - (width > 3 ? 1 : 0), LEVEL_HEIGHT - 1);
        }
      });
    }
  }

  /** @param {MouseEvent} event */
  branchAt({ offsetX, offsetY }) {
    const level = Math.floor((offsetY + this.scroller.scrollTop) / LEVEL_HEIGHT);
    return this.boxes.find(({ branch, x, width }) => branch.level === level && offsetX >= x && offsetX < x + width)?.branch ?? null;
  }

  /** @param {Branch | null} branch */
  point(branch) {
    if (branch !== this.cursor) {
      this.cursor = branch;
      this.canvas.style.cursor = branch ? "pointer" : "";
      this.onPoint(branch);
      this.draw();
    }
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (!this.scene || !/^(Arrow|Enter)/.test(event.key)) {
      return;
    }
    event.preventDefault();
    const { tree, zoom } = this.scene;
    const at = this.cursor ?? zoom;
    const level = this.boxes.filter(({ branch }) => branch.level === at.level).sort((a, b) => a.x - b.x);
    const position = level.findIndex(({ branch }) => branch === at);
    const towardsZoom = at.level < zoom.level ? tree.follow(Tree.pathTo(zoom).slice(0, at.level + 1)) : null;
    /** @type {Record<string, Branch | null | undefined>} */
    const moves = {
      ArrowUp: at.parent,
      ArrowDown: towardsZoom ?? [...tree.childrenOf(at)].sort((a, b) => b.weight - a.weight)[0],
      ArrowLeft: level[position - 1]?.branch,
      ArrowRight: level[position + 1]?.branch,
    };
    if (event.key === "Enter") {
      this.onZoom(at);
    }
    this.reveal(moves[event.key] ?? at);
    this.point(moves[event.key] ?? at);
  }
}

/** A name that is too long loses its package first, then its class, and then its end.
 * @param {CanvasRenderingContext2D} context @param {string} name @param {number} room */
function fitted(context, name, room) {
  const narrowest = 4;
  if (name.length * narrowest < room && context.measureText(name).width <= room) {
    return name;
  }
  let short = name.slice(packageLength(name));
  if (short.length * narrowest > room || context.measureText(short).width > room) {
    short = /^[\w$/.]+(?:\.|::)((?!so\b)[\w$<>~]+)$/.exec(short)?.[1] ?? short;
  }
  let text = short.slice(0, room / narrowest);
  let width = context.measureText(text).width;
  if (text === short && width <= room) {
    return text;
  }
  for (const forEllipsis = 9; text && width > room - forEllipsis; width = context.measureText(text).width) {
    text = text.slice(0, Math.min(text.length - 1, (text.length * (room - forEllipsis)) / width));
  }
  return text.length < 3 ? "" : `${text.replace(/[\ud800-\udbff]$/, "")}…`;
}
