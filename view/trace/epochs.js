// Keeping the picture still from pass to pass.
//
// No state is laid out by itself. A run of states, an epoch, is merged into one graph that has every block, node and
// edge that any of them has, and each state is drawn in the layout of that. So within an epoch nothing moves: what a
// pass adds appears in a gap, and what it removes leaves one. A new epoch begins where a pass changes the loops, and
// where the gaps would take too much room, at the pass that changes the most.

/** The merged graph may be so many times as large as the smallest state of its epoch, and have so many boxes more. */
const MOST_GROWTH = 1.5;
const FREE_BOXES = 12;

/**
 * @typedef {object} MergedLoop
 * @property {MergedLoop | null} parent
 * @property {Map<GraphState, number>} headers Its header in each state that has it.
 */

/** @typedef {{from: number, to: number, isBackedge: boolean}} MergedEdge */

/**
 * @param {MergedEdge} edge
 * @returns {string}
 */
function edgeKey({ from, to, isBackedge }) {
  return `${from}${isBackedge ? "^" : ">"}${to}`;
}

/** Several states as one graph. Where they disagree on the loop that a block is in, the later one is followed. */
class MergedGraph {
  /**
   * @param {GraphState[]} states
   * @param {GraphState} [previous] The state before them, of which only what the first has lost is drawn.
   */
  constructor(states, previous) {
    /** The latest first. */
    this.states = [...(previous ? [previous] : []), ...states].reverse();
    /** @type {Map<number, MergedLoop | null>} The innermost loop around each block. */
    this.blocks = new Map();
    /** @type {MergedLoop[]} Each comes after the one around it. */
    this.loops = [];
    /** @type {Map<string, MergedEdge>} */
    this.edges = new Map();
    /** @type {Map<number, BlockInterior>} Those that have been laid out. */
    this.interiors = new Map();
    const isLost = (/** @type {number} */ block) => !states[0].byNumber.has(block);
    for (const state of this.states) {
      this.addBlocks(state);
      for (const edge of state.controlEdges()) {
        if (state !== previous || isLost(edge.from) || isLost(edge.to)) entry(this.edges, edgeKey(edge), () => edge);
      }
    }
  }

  /** @param {GraphState} state */
  addBlocks(state) {
    /** @type {Map<number, MergedLoop | null>} */
    const loopOfBlock = new Map();
    /** @type {(MergedLoop | null)[]} */
    const merged = [];
    for (const { header, parent: position, blocks } of state.loops) {
      const parent = position === null ? null : merged[position];
      const known = [header, ...blocks].find((block) => this.blocks.has(block));
      let own = known === undefined ? undefined : this.blocks.get(known);
      if (own === undefined) this.loops.push((own = { parent, headers: new Map() }));
      // A loop that a later state has dissolved into the one around it gets no frame.
      if (own && own !== parent) entry(own.headers, state, () => header);
      merged.push(own);
      for (const block of blocks) loopOfBlock.set(block, own);
    }
    for (const { number } of state.blocks) {
      if (!this.blocks.has(number)) this.blocks.set(number, loopOfBlock.get(number) ?? null);
    }
  }

  /**
   * @param {number} block
   * @returns {MergedLoop[]} The loops around it, outermost first.
   */
  loopsAround(block) {
    const loops = [];
    for (let around = this.blocks.get(block); around; around = around.parent) loops.push(around);
    return loops.reverse();
  }

  /**
   * @param {number} block
   * @returns {BlockInterior}
   */
  interior(block) {
    return entry(this.interiors, block, () => new BlockInterior(this.states, block));
  }
}

/**
 * @param {GraphState} state
 * @returns {Map<number, string>} For each block in a loop, how deep that is, and whether the block heads it.
 */
function loopRoles(state) {
  /** @type {number[]} */
  const depths = [];
  return new Map(state.loops.flatMap(({ header, parent, blocks }, position) => {
    depths[position] = parent === null ? 1 : depths[parent] + 1;
    return blocks.map((block) => [block, `${depths[position]}${block === header ? " header" : ""}`]);
  }));
}

/**
 * Whether a block that both states have has entered or left a loop, or has ceased to head one.
 * @param {GraphState} before
 * @param {GraphState} after
 * @returns {boolean}
 */
function areLoopsChanged(before, after) {
  const [old, current] = [loopRoles(before), loopRoles(after)];
  return after.blocks.some(({ number }) => {
    const [was, is] = [old.get(number), current.get(number)];
    return before.byNumber.has(number) && was !== is && is !== `${was} header`;
  });
}

/**
 * @param {GraphState} before
 * @param {GraphState} after
 * @returns {number} How many boxes the later state has where the earlier has none.
 */
function newBoxes(before, after) {
  let count = 0;
  for (const node of after.nodes) {
    if (hasBox(node) && before.byNumber.get(node.number)?.home !== node.home) count++;
  }
  return count;
}

/**
 * @param {GraphState[]} states
 * @returns {number[]} The position of the first state of each epoch, in order.
 */
function epochStarts(states) {
  const gained = states.map((state, position) => (position === 0 ? 0 : newBoxes(states[position - 1], state)));
  const upheaval = (/** @type {number} */ at) => 2 * gained[at] + states[at - 1].size - states[at].size;
  const starts = [...states.keys()].filter((at) => at === 0 || areLoopsChanged(states[at - 1], states[at]));
  for (let epoch = 0; epoch < starts.length;) {
    const [first, end] = [starts[epoch], starts[epoch + 1] ?? states.length];
    const members = [...states.keys()].slice(first, end);
    const merged = members.reduce((sum, at) => sum + gained[at], states[Math.max(first - 1, 0)].size);
    const smallest = Math.min(...members.map((at) => states[at].size));
    if (members.length === 1 || merged <= MOST_GROWTH * smallest + FREE_BOXES) {
      epoch++;
    } else {
      starts.splice(epoch + 1, 0, members.slice(1).reduce((best, at) => (upheaval(at) > upheaval(best) ? at : best)));
    }
  }
  return starts;
}

class Epochs {
  /** @param {GraphState[]} states */
  constructor(states) {
    this.states = states;
    this.starts = epochStarts(states);
    /** @type {Map<number, MergedGraph>} */
    this.merged = new Map();
  }

  /**
   * @param {GraphState} state
   * @returns {MergedGraph} That of its epoch.
   */
  of(state) {
    const position = this.states.indexOf(state);
    const epoch = this.starts.filter((start) => start <= position).length - 1;
    const first = this.starts[epoch];
    return entry(this.merged, epoch, () => new MergedGraph(this.states.slice(first, this.starts[epoch + 1]), this.states[first - 1]));
  }

  /**
   * @param {GraphState} state
   * @returns {MergedGraph} That of the epoch after its own, or of its own if that is the last.
   */
  following(state) {
    const position = this.states.indexOf(state);
    return this.of(this.states[this.starts.find((start) => start > position) ?? position]);
  }
}
