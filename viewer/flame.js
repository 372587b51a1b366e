// Draws the visible levels of the call tree, outermost at the top, and finds the node that the pointer or keys choose.
"use strict";

/** In the order of FrameType in src/jfr/schema.h. */
const FRAME_TYPES = [
  ["interpreted", "Interpreted"], ["compiled", "Compiled"], ["inlined", "Inlined"], ["native", "Native"],
  ["cpp", "C++"], ["kernel", "Kernel"], ["c1", "C1"], ["label", ""],
];
const LEVEL_HEIGHT = 18;
const LEAST_PIXELS = 1;

/**
 * @typedef {{node: TreeNode, x: number, width: number}} Box
 * @typedef {{tree: Tree, zoom: TreeNode, found: Uint8Array | null, method: number}} FlameScene
 */

/** From -1 to 1, and 0 within three standard deviations of sampling noise. `steps` is one sample's rate on each side.
 * @param {TreeNode} node @param {number[]} steps */
function relativeChange(node, steps) {
  const after = node.weight - node.before;
  const change = after - node.before;
  const noise = Math.sqrt(Math.max(node.before * steps[1] + after * steps[0], 0));
  return Math.abs(change) > Math.max(3 * noise, 0.05 * node.before) ? change / Math.max(after, node.before) : 0;
}

/** @param {FlameScene} scene @param {TreeNode} node */
function isMarked({ found, method }, { name }) {
  return name >= 0 && (found ? found[name] === 1 : name === method);
}

/** @param {FlameScene} scene @param {TreeNode} node */
function isFaded(scene, node) {
  return !isMarked(scene, node) && (scene.found !== null || node.level < scene.zoom.level);
}

class Flame {
  /** @param {(node: TreeNode) => void} onZoom @param {(node: TreeNode | null) => void} onPoint */
  constructor(onZoom, onPoint) {
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("flame"));
    this.scroller = byId("scroller");
    this.onZoom = onZoom;
    this.onPoint = onPoint;
    /** @type {FlameScene | null} */ this.scene = null;
    /** @type {TreeNode | null} */ this.cursor = null;
    /** @type {Box[]} */ this.boxes = [];
    this.scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.scroller);
    this.canvas.addEventListener("mousemove", (event) => this.point(this.nodeAt(event)));
    this.canvas.addEventListener("mouseleave", () => this.point(null));
    this.canvas.addEventListener("click", (event) => {
      const node = this.nodeAt(event);
      if (node) {
        onZoom(node);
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

  /** Scrolls so that a node and a few levels under it are in sight. @param {TreeNode} node */
  reveal(node) {
    const top = node.level * LEVEL_HEIGHT;
    const least = top + 6 * LEVEL_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.min(Math.max(this.scroller.scrollTop, least), top);
  }

  /** @param {FlameScene} scene @param {number} firstLevel @param {number} lastLevel */
  layOut({ tree, zoom }, firstLevel, lastLevel) {
    const width = this.canvas.clientWidth;
    const least = Math.max(LEAST_PIXELS, width * tree.model.page.leastWidth);
    /** @type {Box[]} */
    const boxes = [];
    for (let node = zoom.parent; node; node = node.parent) {
      boxes.push({ node, x: 0, width });
    }
    const pending = zoom.weight ? [{ node: zoom, x: 0, width }] : [];
    for (let box; (box = pending.pop()); ) {
      boxes.push(box);
      let x = box.x;
      for (const node of box.node.level < lastLevel ? tree.childrenOf(box.node) : []) {
        const size = (width * node.weight) / zoom.weight;
        if (size >= least) {
          pending.push({ node, x, width: size });
        }
        x += size;
      }
    }
    return boxes.filter(({ node }) => node.level >= firstLevel && node.level <= lastLevel);
  }

  draw() {
    const { scene, scroller } = this;
    if (!scene) {
      return;
    }
    this.canvas.style.height = `${scroller.clientHeight}px`;
    const context = clearedContext(this.canvas);
    const top = scroller.scrollTop;
    this.boxes = this.layOut(scene, Math.floor(top / LEVEL_HEIGHT), Math.floor((top + scroller.clientHeight) / LEVEL_HEIGHT));
    context.translate(0, -top);
    this.paintBoxes(context, scene);
    context.fillStyle = colour("frame-ink");
    for (const { node, x, width } of this.boxes.filter((box) => box.width > 26)) {
      context.globalAlpha = isFaded(scene, node) ? 0.65 : 1;
      context.fillText(fitted(context, scene.tree.model.names[node.name] ?? "all", width - 8), x + 4, (node.level + 0.5) * LEVEL_HEIGHT);
    }
    const pointed = this.boxes.find(({ node }) => node === this.cursor);
    if (pointed) {
      context.globalAlpha = 1;
      context.strokeStyle = colour("ink");
      context.strokeRect(pointed.x + 0.5, pointed.node.level * LEVEL_HEIGHT + 0.5, Math.max(pointed.width - 2, 1), LEVEL_HEIGHT - 2);
    }
  }

  /** One colour at a time, on whole pixels, because that is several times faster.
   * @param {CanvasRenderingContext2D} context @param {FlameScene} scene */
  paintBoxes(context, scene) {
    /** @type {Map<string, Box[][]>} */
    const batches = new Map();
    for (const box of this.boxes) {
      const { node } = box;
      const change = scene.tree.model.page.difference ? relativeChange(node, scene.tree.rows.steps) : NaN;
      const marked = isMarked(scene, node);
      const fill = marked ? "match" : change > 0 ? "slower" : change < 0 ? "faster" : change === 0 ? "quiet" : FRAME_TYPES[node.type][0];
      const tenths = isFaded(scene, node) ? 4 : change && !marked ? Math.min(Math.round(4 + 13 * Math.abs(change)), 10) : 10;
      const byStrength = batches.get(fill) ?? [];
      batches.set(fill, byStrength);
      (byStrength[tenths] ??= []).push(box);
    }
    for (const [fill, byStrength] of batches) {
      context.fillStyle = colour(fill);
      byStrength.forEach((boxes, tenths) => {
        context.globalAlpha = tenths / 10;
        for (const { node, x, width } of boxes) {
          const left = Math.round(x);
          context.fillRect(left, node.level * LEVEL_HEIGHT, Math.round(x + width) - left - (width > 3 ? 1 : 0), LEVEL_HEIGHT - 1);
        }
      });
    }
  }

  /** @param {MouseEvent} event */
  nodeAt({ offsetX, offsetY }) {
    const level = Math.floor((offsetY + this.scroller.scrollTop) / LEVEL_HEIGHT);
    return this.boxes.find(({ node, x, width }) => node.level === level && offsetX >= x && offsetX < x + width)?.node ?? null;
  }

  /** @param {TreeNode | null} node */
  point(node) {
    if (node !== this.cursor) {
      this.cursor = node;
      this.canvas.style.cursor = node ? "pointer" : "";
      this.onPoint(node);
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
    const level = this.boxes.filter(({ node }) => node.level === at.level).sort((a, b) => a.x - b.x);
    const position = level.findIndex(({ node }) => node === at);
    const towardsZoom = at.level < zoom.level ? tree.follow(Tree.pathTo(zoom).slice(0, at.level + 1)) : null;
    /** @type {Record<string, TreeNode | null | undefined>} */
    const moves = {
      ArrowUp: at.parent,
      ArrowDown: towardsZoom ?? [...tree.childrenOf(at)].sort((a, b) => b.weight - a.weight)[0],
      ArrowLeft: level[position - 1]?.node,
      ArrowRight: level[position + 1]?.node,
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
