// Layered graph drawing, after Sugiyama. It places both the nodes of a block and the blocks of a loop.
//
// 1. Each item gets a rank, below those of the items that link to it. That is in ranks.js.
// 2. A link that skips ranks gets a lane: an empty cell in each. So no link ever runs through an item. Links of one
//    bundle, such as all those to one block, share their lane.
// 3. The cells of each rank are ordered, first as a depth-first walk meets them and then by their neighbours' mean.
// 4. Each cell is moved as near to its neighbours as that order allows.
//
// Nothing is random, and the work is about linear in the number of cells.

/** @typedef {[number, number]} Point */

/**
 * @typedef {object} Item What is placed. The layout sets `x` and `y`, which are of its upper left corner.
 * @property {number} width
 * @property {number} height
 * @property {number} x
 * @property {number} y
 * @property {"first" | "last"} [pin] Whether it must be in the first rank, or alone with its like in the last.
 */

/**
 * @typedef {object} Link
 * @property {Item} from
 * @property {Item} to
 * @property {unknown} bundle Links with the same one share a lane. They must have the same source, or the same target.
 * @property {number} [fromOffset] How far from the item's left side it leaves. The default is the middle.
 * @property {number} [toOffset]
 * @property {Route} [route] Set by the layout, unless the link closes a cycle.
 */

/** @typedef {{leaves: number, lane: Point[]}} Route Where the source's rank ends, and the way on from there. */

/**
 * @typedef {object} Spacing
 * @property {number} across The gap between two items of a rank.
 * @property {number} down The least gap between two ranks.
 * @property {number} [widest] An item that would make its rank wider than this goes into a later one.
 */

/**
 * @typedef {object} LayerCell An item, or a piece of a lane.
 * @property {Item | null} item
 * @property {number} width
 * @property {number} rank
 * @property {number} x Its middle.
 * @property {boolean} [isBanded] Whether it is a target of a wide fan.
 * @property {Tie[]} above
 * @property {Tie[]} below
 */

/** @typedef {{cell: LayerCell, shift: number, weight: number}} Tie The link is straight if its own x is `cell.x + shift`. */

const LANE_GAP = 9;
/** How much more it matters to keep a link straight where both its ends are lanes, or one is, and a band in place. */
const STRAIGHTNESS = { band: 32, lanes: 8, laneAndItem: 2, items: 1 };
const ORDERING_SWEEPS = 1;
const PLACING_SWEEPS = 4;
/** The gap below a rank grows by this share of the distance that links have to cross in it, up to a limit. */
const SLOPE = 0.06;
const DEEPEST_GAP = 90;

/**
 * The positions that are nearest to the wanted ones, by least squares, among those that keep their order and gaps.
 * This is isotonic regression: neighbours that collide are pooled, and move as one.
 * @param {{x: number, weight: number, gap: number}[]} wishes `gap` is the least distance from the one before.
 * @returns {number[]}
 */
function spread(wishes) {
  /** @type {{sum: number, weight: number, count: number}[]} */
  const pools = [];
  let offset = 0;
  const offsets = wishes.map(({ x, weight, gap }) => {
    offset += gap;
    const pool = { sum: (x - offset) * weight, weight, count: 1 };
    for (let last = pools.at(-1); last && last.sum / last.weight > pool.sum / pool.weight; last = pools.at(-1)) {
      pool.sum += last.sum;
      pool.weight += last.weight;
      pool.count += last.count;
      pools.pop();
    }
    pools.push(pool);
    return offset;
  });
  let next = 0;
  for (const { sum, weight, count } of pools) for (let left = count; left > 0; left--) offsets[next++] += sum / weight;
  return offsets;
}

/**
 * Where a cell's links on one side would like it to be. One without any likes it where it is. The bands of a fan are
 * all drawn to one axis, or else each would step aside from the lanes of the one before, like a stair.
 * @param {LayerCell} cell
 * @param {Tie[]} ties
 * @returns {{x: number, weight: number}}
 */
function pull(cell, ties) {
  if (cell.isBanded) return { x: 0, weight: STRAIGHTNESS.band };
  let [sum, weight] = [0, 0];
  for (const tie of ties) {
    sum += (tie.cell.x + tie.shift) * tie.weight;
    weight += tie.weight;
  }
  return weight > 0 ? { x: sum / weight, weight } : { x: cell.x, weight: STRAIGHTNESS.items / 10 };
}

/** The cells of a drawing, rank by rank. */
class Layers {
  /**
   * @param {Map<Item, number>} ranks
   * @param {Spacing} spacing
   */
  constructor(ranks, spacing) {
    this.spacing = spacing;
    const used = [...new Set(ranks.values())].sort((first, second) => first - second);
    const dense = new Map(used.map((rank, position) => [rank, position]));
    /** @type {LayerCell[][]} */
    this.ranks = used.map(() => []);
    /** @type {Map<Item, LayerCell>} */
    this.cells = new Map();
    for (const [item, rank] of ranks) {
      this.cells.set(item, { item, width: item.width, rank: dense.get(rank) ?? 0, x: 0, above: [], below: [] });
    }
    /** @type {Map<unknown, LayerCell[]>} The cells of each bundle's lane, by rank. */
    this.lanes = new Map();
    /** @type {{top: number, bottom: number}[]} */
    this.heights = [];
  }

  /**
   * @param {Item} item
   * @returns {LayerCell}
   */
  cellOf(item) {
    return /** @type {LayerCell} */ (this.cells.get(item));
  }

  /** @param {Link} added */
  addLink({ from, to, bundle, fromOffset = from.width / 2, toOffset = to.width / 2 }) {
    const lane = entry(this.lanes, bundle, () => []);
    const target = this.cellOf(to);
    let [upper, upperOffset] = [this.cellOf(from), fromOffset - from.width / 2];
    for (let rank = upper.rank + 1; rank <= target.rank; rank++) {
      const isLast = rank === target.rank;
      const lower = isLast ? target : (lane[rank] ??= { item: null, width: 0, rank, x: 0, above: [], below: [] });
      const isShared = !upper.item && !lower.item && upper.below.some((tie) => tie.cell === lower);
      if (!isShared) {
        const shift = upperOffset - (isLast ? toOffset - to.width / 2 : 0);
        const weight = upper.item && lower.item ? STRAIGHTNESS.items : upper.item || lower.item ? STRAIGHTNESS.laneAndItem : STRAIGHTNESS.lanes;
        upper.below.push({ cell: lower, shift: -shift, weight });
        lower.above.push({ cell: upper, shift, weight });
      }
      [upper, upperOffset] = [lower, 0];
    }
  }

  /** @param {Item[]} order */
  orderByWalk(order) {
    const seen = new Set();
    for (const item of order) {
      const pending = [this.cellOf(item)];
      for (let cell = pending.pop(); cell; cell = pending.pop()) {
        if (seen.has(cell)) continue;
        seen.add(cell);
        this.ranks[cell.rank].push(cell);
        for (const tie of [...cell.below].reverse()) pending.push(tie.cell);
      }
    }
  }

  /**
   * @param {LayerCell | undefined} left
   * @param {LayerCell} right
   * @returns {number} The least distance between their middles.
   */
  distance(left, right) {
    if (!left) return 0;
    return (left.width + right.width) / 2 + (left.width > 0 && right.width > 0 ? this.spacing.across : LANE_GAP);
  }

  /**
   * Moves the cells of each rank towards their neighbours on one side, going away from that side.
   * @param {"above" | "below"} side
   * @param {boolean} mayReorder
   */
  sweep(side, mayReorder) {
    for (const cells of side === "above" ? this.ranks : [...this.ranks].reverse()) {
      const wishes = cells.map((cell) => {
        const { x, weight } = pull(cell, cell[side]);
        return { cell, x, weight, gap: 0 };
      });
      if (mayReorder) wishes.sort((first, second) => first.x - second.x);
      wishes.forEach((wish, position) => {
        cells[position] = wish.cell;
        wish.gap = this.distance(cells[position - 1], wish.cell);
      });
      spread(wishes).forEach((x, position) => { cells[position].x = x; });
    }
  }

  /** Makes each lane go straight on wherever its neighbours leave room. */
  straightenLanes() {
    for (const cells of this.ranks) {
      cells.forEach((cell, position) => {
        const upper = cell.width === 0 && cell.above.find((tie) => !tie.cell.item)?.cell;
        if (!upper) return;
        const [left, right] = [cells[position - 1], cells[position + 1]];
        const least = left ? left.x + this.distance(left, cell) : -Infinity;
        const most = right ? right.x - this.distance(cell, right) : Infinity;
        cell.x = clamp(upper.x, least, most);
      });
    }
  }

  /** @returns {{width: number, height: number}} */
  placeItems() {
    const all = this.ranks.flat();
    const left = all.reduce((least, cell) => Math.min(least, cell.x - cell.width / 2), Infinity);
    for (const cell of all) cell.x = Math.round(cell.x - left);
    let top = 0;
    for (const cells of this.ranks) {
      let [bottom, furthest] = [top, 0];
      for (const { item, x, below } of cells) {
        for (const tie of below) furthest = Math.max(furthest, Math.abs(tie.cell.x + tie.shift - x));
        if (!item) continue;
        item.x = x - item.width / 2;
        item.y = top;
        bottom = Math.max(bottom, top + item.height);
      }
      this.heights.push({ top, bottom });
      top = bottom + Math.round(Math.min(DEEPEST_GAP, this.spacing.down + SLOPE * furthest));
    }
    const width = all.reduce((most, cell) => Math.max(most, cell.x + cell.width / 2), 0);
    return { width, height: this.heights.at(-1)?.bottom ?? 0 };
  }

  /**
   * @param {Link} routed
   * @returns {Route}
   */
  route({ from, to, bundle }) {
    const [first, last] = [this.cellOf(from).rank, this.cellOf(to).rank];
    const cells = this.lanes.get(bundle) ?? [];
    /** @type {Point[]} */
    const lane = [];
    for (let rank = first + 1; rank < last; rank++) {
      const [{ x }, { top, bottom }] = [cells[rank], this.heights[rank]];
      if (lane.at(-1)?.[0] === x) lane.pop();
      else lane.push([x, top]);
      lane.push([x, bottom]);
    }
    return { leaves: this.heights[first].bottom, lane };
  }
}

/**
 * Places the items and routes the links, with the upper left corner at the origin.
 * @param {Item[]} items In the order to keep where the links do not decide.
 * @param {Link[]} links
 * @param {Spacing} spacing
 * @returns {{width: number, height: number}}
 */
function layOut(items, links, spacing) {
  const bySource = (/** @type {Link[]} */ some) => {
    /** @type {Map<Item, Link[]>} */
    const leaving = new Map();
    for (const it of some) entry(leaving, it.from, () => []).push(it);
    return leaving;
  };
  const order = topologicalOrder(items, bySource(links), links);
  const positions = new Map(order.map((item, position) => [item, position]));
  const forward = links.filter(({ from, to }) => (positions.get(from) ?? 0) < (positions.get(to) ?? 0));
  const leaving = bySource(forward);
  const banded = spacing.widest === undefined ? bandRanks(order, leaving, spacing) : new Map();
  const layers = new Layers(assignRanks(order, leaving, banded, spacing), spacing);
  for (const it of forward) layers.addLink(it);
  for (const item of banded.keys()) layers.cellOf(item).isBanded = true;
  layers.orderByWalk(order);
  layers.sweep("above", false);
  for (let sweep = 0; sweep < ORDERING_SWEEPS + PLACING_SWEEPS; sweep++) {
    layers.sweep("below", sweep < ORDERING_SWEEPS);
    layers.sweep("above", sweep < ORDERING_SWEEPS);
  }
  layers.straightenLanes();
  const size = layers.placeItems();
  for (const it of forward) it.route = layers.route(it);
  return size;
}
