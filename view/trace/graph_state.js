// The graph between two changes. The types mirror those in src/trace/history.rs.

/**
 * @typedef {object} Version A node, as it is during one or more steps.
 * @property {number} number
 * @property {string} opcode
 * @property {"data" | "memory" | "control" | "tuple"} yields
 * @property {string} [name] What it was called in the source.
 * @property {string} [mode]
 * @property {string} [caption] Its attribute, for people.
 * @property {string} [remark] What its line does not tell a reader.
 * @property {number[]} inputs
 * @property {number[]} [projs] The Projs on its line.
 * @property {number} [block] The block that it is pinned or placed in.
 * @property {number} [home] The block that it is listed and drawn in. That of a block is itself.
 * @property {string} [text] Its line. A Proj that stands on its tuple's has none.
 * @property {[number, number]} [at] Its source file and line.
 */

/** @typedef {{header: number, parent: number | null, blocks: number[]}} LoopData */
/** @typedef {{versions: number[], loops: LoopData[], backedges: number[]}} StateData */
/** @typedef {{from: number, to: number, jump: Version, isBackedge: boolean}} ControlEdge */

/** The home of constants and unused nodes. */
const NO_BLOCK = -1;

/**
 * @param {Version} node
 * @returns {boolean}
 */
function isConstant(node) {
  return node.inputs.length === 0 && (node.opcode === "Const" || node.opcode === "SymConst");
}

/**
 * A constant is written at the ports of its users, and a Proj at the foot of its tuple.
 * @param {Version} node
 * @returns {boolean}
 */
function hasBox(node) {
  return node.text !== undefined && node.home !== undefined && !isConstant(node);
}

/**
 * How a node is named from afar, as in `%79 i`.
 * @param {Version} node
 * @returns {string}
 */
function reference(node) {
  return node.name === undefined ? `%${node.number}` : `%${node.number} ${node.name}`;
}

class GraphState {
  /**
   * @param {StateData} data
   * @param {Version[]} versions
   */
  constructor(data, versions) {
    /** In the order of the listing. */
    this.nodes = data.versions.map((position) => versions[position]);
    this.loops = data.loops;
    this.backedges = new Set(data.backedges);
    /** @type {Map<number, Version>} */
    this.byNumber = new Map();
    /** @type {Version[]} */
    this.blocks = [];
    /** @type {Map<number, Version[]>} The nodes that have a line under each block, and under NO_BLOCK. */
    this.lines = new Map();
    /** How many boxes it takes to draw. */
    this.size = 0;
    for (const node of this.nodes) {
      this.byNumber.set(node.number, node);
      if (node.text === undefined) continue;
      if (hasBox(node)) this.size++;
      if (node.opcode === "Block") this.blocks.push(node);
      else entry(this.lines, node.home ?? NO_BLOCK, () => []).push(node);
    }
    /** @type {Map<number, Version[]> | undefined} */
    this.usersByInput = undefined;
    /** @type {ControlEdge[] | undefined} */
    this.edges = undefined;
  }

  /**
   * @param {number} block
   * @returns {Version[]}
   */
  linesOf(block) {
    return this.lines.get(block) ?? [];
  }

  /**
   * @param {number} block
   * @returns {Version[]} The nodes that are drawn in it.
   */
  boxesIn(block) {
    return this.linesOf(block).filter(hasBox);
  }

  /**
   * The node on whose line this one stands.
   * @param {number} number
   * @returns {number}
   */
  lineOf(number) {
    const node = this.byNumber.get(number);
    return node && node.text === undefined ? node.inputs[0] : number;
  }

  /**
   * @param {number[] | undefined} numbers
   * @returns {Version[]}
   */
  all(numbers) {
    return (numbers ?? []).flatMap((number) => this.byNumber.get(number) ?? []);
  }

  /**
   * @param {number} number
   * @returns {Version[]}
   */
  inputs(number) {
    return this.all(this.byNumber.get(number)?.inputs);
  }

  /**
   * The users of a tuple are those of its Projs.
   * @param {number} number
   * @returns {Version[]}
   */
  users(number) {
    if (!this.usersByInput) {
      this.usersByInput = new Map();
      for (const user of this.nodes.filter((node) => node.text !== undefined)) {
        for (const input of user.inputs) entry(this.usersByInput, input, () => []).push(user);
      }
    }
    const results = [number, ...(this.byNumber.get(number)?.projs ?? [])];
    return [...new Set(results.flatMap((result) => this.usersByInput?.get(result) ?? []))];
  }

  /** @returns {ControlEdge[]} */
  controlEdges() {
    this.edges ??= this.blocks.flatMap((block) => this.all(block.inputs).flatMap((jump) => {
      if (jump.home === undefined) return [];
      return { from: jump.home, to: block.number, jump, isBackedge: this.backedges.has(jump.number) };
    }));
    return this.edges;
  }

  /**
   * A node's number and name, and a word or two on what it is.
   * @param {Version} node
   * @returns {string}
   */
  label(node) {
    const tuple = node.opcode === "Proj" && this.byNumber.get(node.inputs[0]);
    if (tuple) return `${reference(node)} (${node.caption} of ${tuple.opcode})`;
    return `${reference(node)} (${isConstant(node) ? node.caption : node.opcode})`;
  }
}
