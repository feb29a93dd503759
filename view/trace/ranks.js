// The first step of layered.js: which rank each item is in.

/** More links than this from one item have their targets set out in several bands, one below the other. */
const WIDEST_FAN = 12;
/** A band has this times the root of the fan's size. What hangs from a target is usually taller than it is wide. */
const BAND_SHAPE = 1.4;

/**
 * The items with each after those that link to it. Where a cycle leaves no choice, the given order decides.
 * @param {Item[]} items
 * @param {Map<Item, Link[]>} leaving
 * @param {Link[]} links
 * @returns {Item[]}
 */
function topologicalOrder(items, leaving, links) {
  const waiting = new Map(items.map((item) => [item, 0]));
  for (const { to } of links) waiting.set(to, (waiting.get(to) ?? 0) + 1);
  const order = new Set(items.filter((item) => waiting.get(item) === 0));
  const release = (/** @type {Item} */ item) => {
    for (const { to } of leaving.get(item) ?? []) {
      waiting.set(to, (waiting.get(to) ?? 0) - 1);
      if (waiting.get(to) === 0) order.add(to);
    }
  };
  const forced = items.values();
  if (order.size === 0 && items.length > 0) order.add(items[0]);
  let released = 0;
  for (const item of order) {
    release(item);
    released++;
    while (released === order.size && order.size < items.length) order.add(/** @type {Item} */ (forced.next().value));
  }
  return [...order];
}

/**
 * Ranks by the longest path.
 * @param {Item[]} order
 * @param {Map<Item, Link[]>} leaving
 * @param {Map<Item, number>} least The least rank of some items.
 * @param {Spacing} spacing
 * @returns {Map<Item, number>}
 */
function longestPathRanks(order, leaving, least, { across, widest = Infinity }) {
  const ranks = new Map(least);
  /** @type {number[]} */
  const widths = [];
  for (const item of order) {
    let rank = ranks.get(item) ?? 0;
    while (widths[rank] > 0 && widths[rank] + item.width > widest) rank++;
    widths[rank] = (widths[rank] ?? 0) + item.width + across;
    ranks.set(item, rank);
    for (const { to } of leaving.get(item) ?? []) ranks.set(to, Math.max(ranks.get(to) ?? 0, rank + 1));
  }
  return ranks;
}

/**
 * The least ranks that put the targets of one wide fan into bands. A band begins below all that only the targets of
 * the band before lead to.
 * @param {Item} hub
 * @param {Item[]} order
 * @param {Map<Item, Link[]>} leaving
 * @param {Map<Item, number>} ranks As they are without these bands.
 * @param {Map<Item, number>} least Where the results go.
 */
function addBands(hub, order, leaving, ranks, least) {
  const rankOf = (/** @type {Item} */ item) => ranks.get(item) ?? 0;
  const targets = [...new Set(leaving.get(hub)?.map((it) => it.to))].filter((it) => rankOf(it) === rankOf(hub) + 1);
  /** @type {Map<Item, Item | null>} The one target that leads to an item, or null if several do. */
  const owners = new Map(targets.map((target) => [target, target]));
  const depths = new Map(targets.map((target) => [target, 1]));
  for (const item of order) {
    const owner = owners.get(item);
    if (owner === undefined) continue;
    if (owner && !item.pin) depths.set(owner, Math.max(depths.get(owner) ?? 0, rankOf(item) - rankOf(hub)));
    for (const { to } of leaving.get(item) ?? []) owners.set(to, owners.has(to) && owners.get(to) !== owner ? null : owner);
  }
  const perBand = Math.ceil(BAND_SHAPE * Math.sqrt(targets.length));
  let rank = rankOf(hub) + 1;
  for (let first = 0; first < targets.length; first += perBand) {
    const band = targets.slice(first, first + perBand);
    for (const target of band) least.set(target, rank);
    rank += Math.max(...band.map((target) => depths.get(target) ?? 1));
  }
}

/**
 * @param {Item[]} order
 * @param {Map<Item, Link[]>} leaving
 * @param {Spacing} spacing
 * @returns {Map<Item, number>} The least rank of each target of a wide fan.
 */
function bandRanks(order, leaving, spacing) {
  /** @type {Map<Item, number>} */
  const least = new Map();
  const hubs = order.filter((item) => new Set(leaving.get(item)?.map((it) => it.to)).size > WIDEST_FAN);
  for (const hub of hubs) addBands(hub, order, leaving, longestPathRanks(order, leaving, least, spacing), least);
  return least;
}

/**
 * @param {Item[]} order
 * @param {Map<Item, Link[]>} leaving Only links that go forwards in that order.
 * @param {Map<Item, number>} least
 * @param {Spacing} spacing
 * @returns {Map<Item, number>} Some ranks may be left empty.
 */
function assignRanks(order, leaving, least, spacing) {
  const ranks = longestPathRanks(order, leaving, least, spacing);
  const last = order.reduce((most, item) => (item.pin === "last" ? most : Math.max(most, (ranks.get(item) ?? 0) + 1)), 0);
  for (const item of order) if (item.pin === "last" && !leaving.has(item)) ranks.set(item, Math.max(last, ranks.get(item) ?? 0));
  sinkSources(order, leaving, ranks, spacing);
  return ranks;
}

/**
 * Moves each item that nothing links to down to just above its first target, if there is room.
 * @param {Item[]} order
 * @param {Map<Item, Link[]>} leaving
 * @param {Map<Item, number>} ranks
 * @param {Spacing} spacing
 */
function sinkSources(order, leaving, ranks, { across, widest = Infinity }) {
  const targets = new Set([...leaving.values()].flat().map((it) => it.to));
  /** @type {number[]} */
  const widths = [];
  for (const [item, rank] of ranks) widths[rank] = (widths[rank] ?? 0) + item.width + across;
  for (const item of order) {
    const links = leaving.get(item);
    if (item.pin || targets.has(item) || !links) continue;
    const rank = links.reduce((least, { to }) => Math.min(least, (ranks.get(to) ?? 0) - 1), Infinity);
    if ((widths[rank] ?? 0) + item.width > widest) continue;
    widths[ranks.get(item) ?? 0] -= item.width + across;
    widths[rank] = (widths[rank] ?? 0) + item.width + across;
    ranks.set(item, rank);
  }
}
