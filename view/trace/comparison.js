// What differs between two states of the graph, and their listings merged into one.

/** @typedef {"added" | "changed" | "removed"} Change */
/** @typedef {Record<Change, number>} Tally */

/**
 * @typedef {object} LinePair A line in both listings. A node that has moved to another block has a pair in each.
 * @property {Version} [before]
 * @property {Version} [after]
 */

/** @type {Record<Change, string>} */
const SIGNS = { added: "+", changed: "~", removed: "−" };

/**
 * @param {GraphState} before
 * @param {GraphState} after
 * @param {number} number
 * @returns {Change | undefined}
 */
function changeOf(before, after, number) {
  const [old, current] = [before.byNumber.get(number), after.byNumber.get(number)];
  if (!old || !current) return old ? "removed" : current && "added";
  if (old === current) return undefined;
  // The line of a block also names its neighbours, and a Proj has none.
  const isAlike = old.opcode === "Block" || old.text === undefined
    ? old.inputs.join() === current.inputs.join() && old.caption === current.caption
    : old.text === current.text && old.block === current.block;
  return isAlike ? undefined : "changed";
}

/**
 * @param {Tally} tally
 * @returns {string} As in `+2 ~1`.
 */
function spellTally(tally) {
  const changes = /** @type {Change[]} */ (Object.keys(SIGNS));
  return changes.filter((change) => tally[change] > 0).map((change) => SIGNS[change] + tally[change]).join(" ");
}

/**
 * Merges two lists in the order of the second. What only the first has stays behind what it followed there.
 * @param {Version[]} before
 * @param {Version[]} after
 * @returns {LinePair[]}
 */
function mergeInOrder(before, after) {
  const staying = new Set(after.map((node) => node.number));
  /** @type {LinePair[]} */
  const pairs = [];
  /** @type {Map<number, LinePair[]>} Each line that stays, and those after it that do not. */
  const runs = new Map();
  let run = pairs;
  for (const node of before) {
    if (staying.has(node.number)) runs.set(node.number, (run = []));
    run.push({ before: node });
  }
  for (const node of after) {
    const [own, ...gone] = runs.get(node.number) ?? [{}];
    pairs.push({ before: own.before, after: node });
    for (const pair of gone) pairs.push(pair);
  }
  return pairs;
}

class Comparison {
  /**
   * @param {GraphState} before
   * @param {GraphState} after
   */
  constructor(before, after) {
    this.before = before;
    this.after = after;
    /** @type {Map<number, Change>} For each line that differs. */
    this.changes = new Map();
    /** @type {Tally} */
    this.total = { added: 0, changed: 0, removed: 0 };
    /** @type {Map<number, Tally>} For each block in which anything differs. */
    this.byBlock = new Map();
    if (before === after) return;
    for (const node of after.nodes) this.count(node);
    for (const node of before.nodes) if (!after.byNumber.has(node.number)) this.count(node);
  }

  /** @param {Version} node */
  count(node) {
    const change = node.text !== undefined && changeOf(this.before, this.after, node.number);
    if (!change) return;
    this.changes.set(node.number, change);
    this.total[change]++;
    entry(this.byBlock, node.home ?? NO_BLOCK, () => ({ added: 0, changed: 0, removed: 0 }))[change]++;
  }

  /**
   * The lines of both listings, block by block, so that a removed line stands under the block that it was in.
   * @returns {{heading: LinePair | null, lines: LinePair[]}[]} The last section, of the constants, has no heading.
   */
  sections() {
    const linesOf = (/** @type {number} */ block) => {
      const [before, after] = [this.before.linesOf(block), this.after.linesOf(block)];
      const isSame = before.length === after.length && before.every((node, position) => node === after[position]);
      return isSame ? after.map((node) => ({ before: node, after: node })) : mergeInOrder(before, after);
    };
    const headings = mergeInOrder(this.before.blocks, this.after.blocks);
    const sections = headings.map((heading) => ({ heading, lines: linesOf((heading.after ?? heading.before)?.number ?? NO_BLOCK) }));
    return [...sections, { heading: null, lines: linesOf(NO_BLOCK) }];
  }
}
