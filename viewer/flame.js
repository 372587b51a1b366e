// Draws the visible levels of a call tree, and finds the node that the pointer or the keys choose.
"use strict";

const LEVEL_HEIGHT = 18;
const LEAST_PIXELS = 1;

/**
 * @typedef {{node: TreeNode, x: number, width: number, isMatch: boolean}} Box
 * `method` is a name to outline, and `match` the search's match that is shown.
 * @typedef {{tree: Tree, zoom: TreeNode, palette: Palette, found: Uint8Array | null, method: number, match?: TreeNode}} FlameScene
 */

class Flame {
  /** The root is at the top, or if `isUpward` at the bottom. The canvas is in a spacer, which is in what scrolls.
   * @param {string} id of the canvas @param {boolean} isUpward
   * @param {(node: TreeNode) => void} onChoose @param {(node: TreeNode | null) => void} onPoint */
  constructor(id, isUpward, onChoose, onPoint) {
    this.canvas = /** @type {HTMLCanvasElement} */ (byId(id));
    this.spacer = /** @type {HTMLElement} */ (this.canvas.parentElement);
    this.scroller = /** @type {HTMLElement} */ (this.spacer.parentElement);
    this.isUpward = isUpward;
    this.onChoose = onChoose;
    this.onPoint = onPoint;
    this.levels = 0;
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
        onChoose(node);
      }
    });
    this.canvas.addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {FlameScene} scene */
  show(scene) {
    const last = this.scene;
    this.scene = scene;
    if (scene.tree !== last?.tree) {
      this.cursor = this.cursor && scene.tree.rows === last?.tree.rows && scene.tree.root.name === last.tree.root.name
        && scene.tree.step === last.tree.step ? scene.tree.counterpart(this.cursor) : null;
      this.scroller.style.setProperty("--needed", `${scene.tree.levelsThrough(scene.tree.root) * LEVEL_HEIGHT}px`);
    }
    if (scene.zoom !== last?.zoom) {
      this.levels = scene.tree.levelsThrough(scene.zoom);
      this.spacer.style.height = `${this.levels * LEVEL_HEIGHT}px`;
      // A run that opens, or a time that is dragged, leaves the graph where it is.
      if (!last || this.isUpward || packPath(Tree.pathTo(scene.zoom)) !== packPath(Tree.pathTo(last.zoom)) || scene.tree.root.name !== last.tree.root.name
        || scene.tree.step !== last.tree.step || scene.tree.shape.folding !== last.tree.shape.folding) {
        this.scrollTo(scene.zoom.level < this.levelsInSight / 3 ? 0 : scene.zoom.level - 2);
      }
    }
    if (scene.match && scene.match !== last?.match) {
      this.cursor = scene.match;
      this.reveal(scene.match);
    }
    this.draw();
  }

  get levelsInSight() {
    return Math.floor(this.scroller.clientHeight / LEVEL_HEIGHT);
  }

  /** How far the graph is scrolled from its root, in pixels. */
  get offset() {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    return this.isUpward ? scrollHeight - clientHeight - scrollTop : scrollTop;
  }

  /** @param {number} level to have at the root's edge */
  scrollTo(level) {
    const { scroller } = this;
    scroller.scrollTop = this.isUpward ? scroller.scrollHeight - scroller.clientHeight - level * LEVEL_HEIGHT : level * LEVEL_HEIGHT;
  }

  /** Scrolls so that a node and a few levels beyond it are in sight. @param {TreeNode} node */
  reveal({ level }) {
    const beyond = Math.min(6, Math.ceil(this.levelsInSight / 3));
    this.scrollTo(Math.min(Math.max(this.offset / LEVEL_HEIGHT, level + beyond - this.levelsInSight), level));
  }

  /** @param {FlameScene} scene @param {number} firstLevel @param {number} lastLevel */
  layOut({ tree, zoom, found }, firstLevel, lastLevel) {
    const width = this.canvas.clientWidth;
    const least = Math.max(LEAST_PIXELS, width * tree.model.page.leastWidth);
    /** @type {Box[]} */
    const boxes = [];
    for (let node = zoom.parent; node; node = node.parent) {
      boxes.push({ node, x: 0, width, isMatch: false });
    }
    const pending = zoom.weight ? [{ node: zoom, x: 0, width, isMatch: false }] : [];
    for (let box; (box = pending.pop()); ) {
      boxes.push(box);
      let x = box.x;
      for (const node of box.node.level < lastLevel ? tree.childrenOf(box.node) : []) {
        const size = (width * node.weight) / zoom.weight;
        if (size >= least) {
          pending.push({ node, x, width: size, isMatch: false });
        }
        x += size;
      }
    }
    const shown = boxes.filter(({ node }) => node.level >= firstLevel && node.level <= lastLevel);
    for (const box of shown) {
      box.isMatch = found !== null && tree.holds(box.node, found);
    }
    return shown;
  }

  draw() {
    const { scene, offset, scroller: { clientHeight } } = this;
    if (!scene || !clientHeight) {
      return;
    }
    this.canvas.style.height = `${clientHeight}px`;
    const context = clearedContext(this.canvas);
    this.boxes = this.layOut(scene, Math.floor(offset / LEVEL_HEIGHT), Math.floor((offset + clientHeight) / LEVEL_HEIGHT));
    const pitch = this.isUpward ? -LEVEL_HEIGHT : LEVEL_HEIGHT;
    context.translate(0, Math.round(this.isUpward ? clientHeight + offset - LEVEL_HEIGHT : -offset));
    this.paintBoxes(context, scene, pitch);
    this.paintNames(context, scene, pitch);
    context.globalAlpha = 1;
    const [pointed, chosen] = [colour("ink"), colour("accent")];
    for (const { node, x, width } of this.boxes) {
      if (node === this.cursor || node === scene.match || (node.name === scene.method && node.name >= 0 && !node.isFolded)) {
        context.strokeStyle = node === this.cursor || node === scene.match ? pointed : chosen;
        context.lineWidth = 2;
        context.strokeRect(Math.round(x) + 1, node.level * pitch + 1, Math.max(Math.round(width) - 3, 1), LEVEL_HEIGHT - 3);
      }
    }
  }

  /** @param {FlameScene} scene @param {Box} box */
  static isFaded({ found, zoom }, { node, isMatch }) {
    return !isMatch && (found !== null || node.level < zoom.level);
  }

  /** One colour at a time, on whole pixels, because that is several times faster.
   * @param {CanvasRenderingContext2D} context @param {FlameScene} scene @param {number} pitch */
  paintBoxes(context, scene, pitch) {
    /** @type {Map<string, Box[][]>} */
    const batches = new Map();
    for (const box of this.boxes) {
      const [fill, tenths] = box.isMatch ? ["match", box.node.isFolded ? 5 : 10] : scene.palette(box.node);
      const byStrength = batches.get(fill) ?? [];
      batches.set(fill, byStrength);
      (byStrength[Flame.isFaded(scene, box) ? 4 : tenths] ??= []).push(box);
    }
    for (const [fill, byStrength] of batches) {
      context.fillStyle = colour(fill);
      byStrength.forEach((boxes, tenths) => {
        context.globalAlpha = tenths / 10;
        for (const { node, x, width } of boxes) {
          const left = Math.round(x);
          context.fillRect(left, node.level * pitch, Math.round(x + width) - left - (width > 3 ? 1 : 0), LEVEL_HEIGHT - 1);
        }
      });
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {FlameScene} scene @param {number} pitch */
  paintNames(context, scene, pitch) {
    for (const isFolded of [false, true]) {
      context.fillStyle = colour(isFolded ? "faint" : "frame-ink");
      context.font = isFolded ? `italic ${FONT}` : FONT;
      for (const box of this.boxes.filter(({ node, width }) => width > 26 && node.isFolded === isFolded)) {
        context.globalAlpha = Flame.isFaded(scene, box) ? 0.65 : 1;
        context.fillText(fitted(context, frameLabels(scene.tree, box.node), box.width - 8), box.x + 4, box.node.level * pitch + LEVEL_HEIGHT / 2);
      }
    }
  }

  /** @param {MouseEvent} event */
  nodeAt({ offsetX, offsetY }) {
    const level = Math.floor(((this.isUpward ? this.scroller.clientHeight - offsetY : offsetY) + this.offset) / LEVEL_HEIGHT);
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
    if (!this.scene || event.altKey || !/^(Arrow|Enter)/.test(event.key)) {
      return;
    }
    event.preventDefault();
    const { tree, zoom } = this.scene;
    const at = this.cursor ?? zoom;
    if (event.key === "Enter") {
      this.onChoose(at);
      return;
    }
    const level = this.boxes.filter(({ node }) => node.level === at.level).sort((a, b) => a.x - b.x);
    const position = level.findIndex(({ node }) => node === at);
    const towardsZoom = at.level < zoom.level ? tree.follow(Tree.pathTo(zoom).slice(0, at.level + 1)) : null;
    /** @type {Record<string, TreeNode | null | undefined>} */
    const moves = {
      [this.isUpward ? "ArrowDown" : "ArrowUp"]: at.parent,
      [this.isUpward ? "ArrowUp" : "ArrowDown"]: towardsZoom ?? [...tree.childrenOf(at)].sort((a, b) => b.weight - a.weight)[0],
      ArrowLeft: level[position - 1]?.node,
      ArrowRight: level[position + 1]?.node,
    };
    this.reveal(moves[event.key] ?? at);
    this.point(moves[event.key] ?? at);
  }
}

/** Ways to write a node, the longest first. A name loses its package, and then its class.
 * @param {Tree} tree @param {TreeNode} node */
function frameLabels(tree, node) {
  const name = tree.model.names[node.name] ?? "all";
  const short = shortName(name);
  if (node.isFolded) {
    const [count, libraries] = [`▸ ${countFolded(node)}`, librariesIn(tree, node)];
    const holding = (/** @type {number} */ most) => `${count} of ${listed(libraries.length > most ? [...libraries.slice(0, most), "more"] : libraries)}`;
    return [`${holding(3)}, from ${short}`, holding(3), holding(2), holding(1), count, `▸ ${node.most}`];
  }
  const bare = /^[\w$/.]+(?:\.|::)((?!so\b)[\w$<>~]+)$/.exec(short)?.[1] ?? short;
  return [name, short, bare].map((label) => (node.recursive > node.weight / 2 ? `↻ ${label}` : label));
}

/** The first label that fits, or else the start of the last.
 * @param {CanvasRenderingContext2D} context @param {string[]} labels @param {number} room */
function fitted(context, labels, room) {
  const narrowest = 4;
  const whole = labels.find((label) => label.length * narrowest < room && context.measureText(label).width <= room);
  if (whole !== undefined) {
    return whole;
  }
  let text = labels[labels.length - 1].slice(0, room / narrowest);
  const forEllipsis = 9;
  for (let width; text && (width = context.measureText(text).width) > room - forEllipsis; ) {
    text = text.slice(0, Math.min(text.length - 1, (text.length * (room - forEllipsis)) / width));
  }
  return text.length < 3 ? "" : `${text.replace(/[\ud800-\udbff]$/, "")}…`;
}
