// Placing the blocks of a merged graph, loop by loop.
//
// Each loop is laid out by itself, the innermost first, and is then one item of the loop around it. An edge that enters
// or leaves a loop passes through a gate at its top or its foot. A backedge leaves through a gate of its own, climbs the
// loop's left side, and comes in again through the gate of the header.

/** @typedef {{x: number, y: number, width: number, height: number}} Rect */
/** @typedef {{isOpen: (block: number) => boolean, isFolded: (loop: MergedLoop) => boolean}} Folding */

/**
 * @typedef {object} Leg The part of an edge that lies in one loop.
 * @property {Level} level
 * @property {Link} link
 * @property {Item} [fromGate] The gate of the inner loop that it comes out of.
 * @property {Item} [toGate]
 */

/**
 * @typedef {object} Course An edge, as it is drawn.
 * @property {Point[]} points From its source downwards, to its target or to the foot of its loop.
 * @property {{frame: Rect, points: Point[]}} [ascent] For a backedge, the loop that it climbs, and the way on from the top.
 */

/** @type {Spacing} */
const BLOCK_SPACING = { across: 24, down: 24 };
const CLOSED_BLOCK = { width: 176, height: 38 };
const OPEN_BLOCK = { header: 22, padding: 8, leastWidth: 120 };
const LOOP_PADDING = { left: 24, top: 22, right: 12, bottom: 16 };
/** Edges keep so far from the corners of a block, and leave it so far apart if they can. */
const CORNER = 20;
const EXIT_GAP = 40;

/** What lies directly in one loop, or outside all. */
class Level {
  /** @param {Level | null} parent */
  constructor(parent) {
    this.parent = parent;
    /** @type {Item[]} */
    this.items = [];
    /** @type {Map<string, Item>} */
    this.gates = new Map();
    /** @type {Map<Item, Map<Item, Leg>>} By the gate or item at either end. */
    this.legs = new Map();
    /** @type {Item} Its frame, among the items of its parent. */
    this.frame = { width: 0, height: 0, x: 0, y: 0 };
    /** Where the origin of its items is in the whole picture. */
    this.origin = { x: 0, y: 0 };
    parent?.items.push(this.frame);
  }

  /**
   * @param {"entry" | "exit" | "backedge"} kind
   * @param {string} target
   * @returns {Item}
   */
  gate(kind, target) {
    return entry(this.gates, `${kind} ${target}`, () => {
      /** @type {Item} */
      const gate = { width: 0, height: 0, x: 0, y: 0, pin: kind === "entry" ? "first" : "last" };
      this.items.push(gate);
      return gate;
    });
  }

  /**
   * @param {{item: Item, gate?: Item}} from
   * @param {{item: Item, gate?: Item}} to
   * @returns {Leg}
   */
  leg(from, to) {
    const end = to.gate ?? to.item;
    return entry(entry(this.legs, from.gate ?? from.item, () => new Map()), end, () => {
      return { level: this, link: { from: from.item, to: to.item, bundle: end }, fromGate: from.gate, toGate: to.gate };
    });
  }

  /** The loops within it must have been laid out. */
  layOut() {
    const fans = [...this.legs.values()].map((fan) => [...fan.values()]);
    for (const fan of fans) {
      for (const { link, fromGate, toGate } of fan) {
        link.fromOffset = fromGate && LOOP_PADDING.left + fromGate.x;
        link.toOffset = toGate && LOOP_PADDING.left + toGate.x;
        if (fan.length > WIDEST_FAN) link.bundle = fan;
      }
    }
    const { width, height } = layOut(this.items, fans.flat().map((leg) => leg.link), BLOCK_SPACING);
    for (const fan of fans) attach(fan.map((leg) => leg.link));
    this.frame.width = 2 * Math.ceil((LOOP_PADDING.left + width + LOOP_PADDING.right) / 2);
    this.frame.height = LOOP_PADDING.top + height + LOOP_PADDING.bottom;
  }

  /**
   * @param {Item} item
   * @returns {Rect} Where it is in the whole picture.
   */
  rectOf({ x, y, width, height }) {
    return { x: this.origin.x + x, y: this.origin.y + y, width, height };
  }
}

/**
 * Chooses where the links of one source leave it and enter their targets, so that they run as straight as they can.
 * @param {Link[]} fan
 */
function attach(fan) {
  const within = (/** @type {Item} */ item, /** @type {number} */ x) => {
    const corner = Math.min(CORNER, item.width / 2);
    return clamp(x - item.x, corner, item.width - corner);
  };
  const { from } = fan[0];
  if (fan[0].fromOffset === undefined) {
    const heading = (/** @type {Link} */ { route, to, toOffset }) => route?.lane[0]?.[0] ?? to.x + (toOffset ?? to.width / 2);
    const sorted = [...fan].sort((first, second) => heading(first) - heading(second));
    const gap = Math.min(EXIT_GAP, from.width / (fan.length + 1));
    const offsets = spread(sorted.map((it) => ({ x: within(from, heading(it)), weight: 1, gap })));
    sorted.forEach((it, position) => {
      it.fromOffset = fan.length > WIDEST_FAN ? from.width / 2 : clamp(offsets[position], 0, from.width);
    });
  }
  for (const it of fan) it.toOffset ??= within(it.to, it.route?.lane.at(-1)?.[0] ?? from.x + (it.fromOffset ?? 0));
}

/**
 * The points that a link passes through.
 * @param {Link} routed
 * @param {{x: number, y: number}} origin
 * @returns {Point[]}
 */
function linkPoints({ from, to, fromOffset = 0, toOffset = 0, route }, origin) {
  const start = from.x + fromOffset;
  /** @type {Point[]} */
  const between = route ? [[start, route.leaves], ...route.lane] : [];
  /** @type {Point[]} */
  const points = [[start, from.y + from.height], ...between, [to.x + toOffset, to.y]];
  return points.map(([x, y]) => [Math.round(origin.x + x), Math.round(origin.y + y)]);
}

/** @typedef {{level: Level, item: Item, id: string}} Spot Where a block is: in an item of its own, or in that of a fold. */

class BlockLayout {
  /**
   * @param {MergedGraph} graph
   * @param {Folding} folding
   */
  constructor(graph, folding) {
    this.graph = graph;
    this.root = new Level(null);
    /** @type {Map<MergedLoop, Level>} Each comes after the one around it. */
    this.levels = new Map();
    /** @type {Map<MergedLoop, Spot>} */
    this.folds = new Map();
    /** @type {Map<number, Spot>} */
    this.spots = new Map();
    /** @type {Map<number, MergedLoop>} The fold that hides each block, if one does. */
    this.hidden = new Map();
    /** @type {Set<number>} */
    this.open = new Set();
    for (const block of graph.blocks.keys()) this.addBlock(block, folding);
    /** @type {Map<string, {down: Leg[], climbed?: Level, onward: Leg[]}>} */
    this.ways = new Map();
    for (const [key, edge] of graph.edges) this.addEdge(key, edge);
    /** @type {Map<string, Course | undefined>} */
    this.courses = new Map();

    const levels = [this.root, ...this.levels.values()];
    for (const level of [...levels].reverse()) level.layOut();
    for (const level of levels) {
      const { x, y } = this.frameOf(level);
      level.origin = { x: x + LOOP_PADDING.left, y: y + LOOP_PADDING.top };
    }
    this.bounds = this.frameOf(this.root);
  }

  /**
   * @param {number} block
   * @param {Folding} folding
   */
  addBlock(block, folding) {
    let level = this.root;
    const place = (/** @type {{width: number, height: number}} */ size) => {
      const item = { ...size, x: 0, y: 0 };
      level.items.push(item);
      return { level, item, id: String(block) };
    };
    for (const around of this.graph.loopsAround(block)) {
      if (folding.isFolded(around)) {
        this.spots.set(block, entry(this.folds, around, () => place(CLOSED_BLOCK)));
        this.hidden.set(block, around);
        return;
      }
      level = entry(this.levels, around, () => new Level(level));
    }
    if (folding.isOpen(block)) this.open.add(block);
    this.spots.set(block, place(this.open.has(block) ? this.openSize(block) : CLOSED_BLOCK));
  }

  /**
   * @param {number} block
   * @returns {{width: number, height: number}}
   */
  openSize(block) {
    const { width, height } = this.graph.interior(block);
    const headings = this.graph.states.flatMap((state) => state.byNumber.get(block) ?? []).map(blockHeading);
    const headingWidth = Math.max(...headings.map((heading) => heading.length + 3)) * TYPE.large;
    const widest = Math.max(OPEN_BLOCK.leastWidth, headingWidth, width + 2 * OPEN_BLOCK.padding);
    return { width: 2 * Math.ceil(widest / 2), height: OPEN_BLOCK.header + height + 2 * OPEN_BLOCK.padding };
  }

  /**
   * @param {string} key
   * @param {MergedEdge} edge
   */
  addEdge(key, { from, to, isBackedge }) {
    const [source, target] = [this.spots.get(from), this.spots.get(to)];
    if (!source || !target || (source === target && this.hidden.has(to))) return;
    const nest = (/** @type {Level} */ innermost) => {
      const levels = [];
      for (let /** @type {Level | null} */ level = innermost; level; level = level.parent) levels.push(level);
      return levels;
    };
    const [left, entered] = [nest(source.level), nest(target.level)];
    const common = left.find((level) => entered.includes(level)) ?? this.root;
    /** @type {{item: Item, gate?: Item}[]} */
    let [start, end] = [{ item: source.item }, { item: target.item }];
    /** @type {Leg[][]} */
    const [leaving, entering] = [[], []];
    for (const level of left.slice(0, left.indexOf(common))) {
      const gate = level.gate("exit", `${target.id} ${isBackedge}`);
      leaving.push(level.leg(start, { item: gate }));
      start = { item: level.frame, gate };
    }
    for (const level of entered.slice(0, entered.indexOf(common))) {
      const gate = level.gate("entry", target.id);
      entering.unshift(level.leg({ item: gate }, end));
      end = { item: level.frame, gate };
    }
    if (isBackedge && common !== this.root) {
      const down = [...leaving, common.leg(start, { item: common.gate("backedge", target.id) })];
      const onward = [common.leg({ item: common.gate("entry", target.id) }, end), ...entering];
      this.ways.set(key, { down, climbed: common, onward });
    } else {
      this.ways.set(key, { down: [...leaving, common.leg(start, end), ...entering], onward: [] });
    }
  }

  /**
   * @param {Level} level
   * @returns {Rect}
   */
  frameOf(level) {
    return level.parent ? level.parent.rectOf(level.frame) : level.frame;
  }

  /**
   * @param {MergedEdge} edge
   * @returns {Course | undefined} There is none within a fold.
   */
  course(edge) {
    const key = edgeKey(edge);
    return entry(this.courses, key, () => {
      const way = this.ways.get(key);
      if (!way) return undefined;
      const points = (/** @type {Leg[]} */ legs) => legs.flatMap(({ link, level }) => linkPoints(link, level.origin));
      return { points: points(way.down), ascent: way.climbed && { frame: this.frameOf(way.climbed), points: points(way.onward) } };
    });
  }

  /**
   * @param {number} block
   * @returns {Rect | undefined} Where it is, or the fold that hides it.
   */
  blockRect(block) {
    const spot = this.spots.get(block);
    return spot?.level.rectOf(spot.item);
  }

  /**
   * @param {number} block An open one.
   * @returns {{x: number, y: number}} Where the origin of its interior is.
   */
  interiorOrigin(block) {
    const { x, y, width } = this.blockRect(block) ?? this.bounds;
    return { x: Math.round(x + (width - this.graph.interior(block).width) / 2), y: y + OPEN_BLOCK.header + OPEN_BLOCK.padding };
  }

  /**
   * @param {Version | undefined} node One that has a line.
   * @returns {Rect | undefined} Where its box is, or else the closed block or the fold that hides it.
   */
  nodeRect(node) {
    if (node?.home === undefined || isConstant(node)) return undefined;
    const item = this.open.has(node.home) && this.graph.interior(node.home).items.get(node.number);
    if (!item) return this.blockRect(node.home);
    const origin = this.interiorOrigin(node.home);
    return { x: origin.x + item.x, y: origin.y + item.y, width: item.width, height: item.height };
  }
}

/**
 * @param {Version} block
 * @returns {string}
 */
function blockHeading(block) {
  return cut(block.name === undefined ? `Block ${block.number}` : `${block.number} ${block.name}`, 21);
}
