// The inside of an open block: what each node's box says, and where the boxes are.
//
// A box has its inputs in order along its top, and its Projs along its foot. An input from the same block has an edge.
// Any other is named at its port, so no edge of data or memory leaves a block.

/**
 * @typedef {object} Port
 * @property {Version | null} node The input or Proj. The last port of a long row stands for all the rest, and has none.
 * @property {string} text
 * @property {boolean} hasEdge
 * @property {number} width
 */

/**
 * @typedef {object} Box
 * @property {Port[]} inputs
 * @property {string} title
 * @property {string} name
 * @property {string} caption
 * @property {Port[]} outputs
 * @property {number} width
 * @property {number} height
 */

/** The width of a character in the picture's two sizes of type, as in page.css, and the heights of a box's rows. */
const TYPE = { large: 7.25, small: 6.05 };
const BOX_ROW = { ports: 14, title: 18 };
const BOX_PADDING = 4;
const MOST_PORTS = 8;
const LONGEST = { port: 18, name: 18, caption: 28 };
/** @type {Spacing} */
const NODE_SPACING = { across: 10, down: 14, widest: 460 };
/** The position of the callee among the inputs of a Call. */
const CALLEE_INPUT = 1;

/**
 * @param {Version[]} nodes
 * @param {(node: Version, position: number) => string} textOf An empty text means that the port has an edge.
 * @returns {Port[]}
 */
function portRow(nodes, textOf) {
  const port = (/** @type {Version | null} */ node, /** @type {string} */ whole) => {
    const text = cut(whole, LONGEST.port);
    return { node, text, hasEdge: text === "", width: Math.max(text.length, 1) * TYPE.small + 2 * BOX_PADDING };
  };
  const shown = nodes.length > MOST_PORTS ? nodes.slice(0, MOST_PORTS - 1) : nodes;
  const ports = shown.map((node, position) => port(node, textOf(node, position)));
  return shown === nodes ? ports : [...ports, port(null, `+${nodes.length - shown.length}`)];
}

/**
 * Whether an edge is drawn from a node to one of its inputs. The inputs of a Phi come from before its block.
 * @param {Version} user
 * @param {Version} input
 * @returns {boolean}
 */
function isLocal(user, input) {
  return input.home === user.home && user.opcode !== "Phi" && input.opcode !== "Block" && !isConstant(input);
}

/**
 * @param {GraphState} state
 * @param {Version} node
 * @returns {Box}
 */
function boxOf(state, node) {
  const operands = state.all(node.inputs);
  const inputText = (/** @type {Version} */ input, /** @type {number} */ position) => {
    if (isLocal(node, input)) return "";
    if (!isConstant(input)) return reference(input);
    if (input.opcode === "Const") return (input.caption ?? "").replace(/^\w+ /, "");
    return node.opcode === "Call" && position === CALLEE_INPUT ? "@" : input.caption ?? "";
  };
  const inputs = operands.length === 1 && isLocal(node, operands[0]) ? [] : portRow(operands, inputText);
  const outputs = portRow(state.all(node.projs), (proj) => (proj.yields === "control" ? proj.caption ?? "" : reference(proj)));
  const title = `${node.opcode} ${node.number}`;
  const name = cut(node.name ?? "", LONGEST.name);
  const caption = cut(node.remark ?? (node.caption ?? "").replace(/^(mode|type) |, align \d+/g, ""), LONGEST.caption);
  const titleWidth = [title, name].filter(Boolean).join(" ").length * TYPE.large + (caption ? caption.length + 1 : 0) * TYPE.small;
  const rowWidth = (/** @type {Port[]} */ ports) => ports.reduce((sum, { width }) => sum + width, 0);
  const width = 2 * Math.ceil(Math.max(titleWidth + 2 * BOX_PADDING, rowWidth(inputs), rowWidth(outputs)) / 2);
  const height = BOX_ROW.title + [inputs, outputs].filter((ports) => ports.length > 0).length * BOX_ROW.ports;
  return { inputs, title, name, caption, outputs, width, height };
}

/**
 * The ports of a row share what is left of the box's width.
 * @param {Port[]} ports
 * @param {number} width
 * @returns {{left: number, width: number}[]}
 */
function portSpans(ports, width) {
  const spare = (width - ports.reduce((sum, port) => sum + port.width, 0)) / ports.length;
  let right = 0;
  return ports.map((port) => {
    const left = right;
    right += port.width + spare;
    return { left, width: right - left };
  });
}

/**
 * @param {Port[]} ports
 * @param {number} position If it is negative, or there are no ports, the edge ends in the middle of the box.
 * @param {number} width
 * @returns {number} How far the port's middle is from the left of its box.
 */
function portOffset(ports, position, width) {
  const span = portSpans(ports, width)[Math.min(position, ports.length - 1)];
  return span ? span.left + span.width / 2 : width / 2;
}

/** @typedef {{input: Version, from: Item, to: Item, fromOffset: number, toOffset: number, key: string}} LocalEdge */

class BlockInterior {
  /**
   * Leaves room for each node that any of the states has in this block.
   * @param {GraphState[]} states
   * @param {number} block
   */
  constructor(states, block) {
    /** @type {Map<number, Item>} */
    this.items = new Map();
    /** @type {Map<GraphState, Map<number, Box>>} */
    this.boxes = new Map();
    for (const state of states) {
      for (const node of state.boxesIn(block)) {
        const { width, height } = this.box(state, node);
        const item = entry(this.items, node.number, () => ({ width, height, x: 0, y: 0, pin: this.pin(state, node) }));
        item.width = Math.max(item.width, width);
        item.height = Math.max(item.height, height);
      }
    }
    /** @type {Map<string, Link>} */
    this.links = new Map();
    for (const state of states) {
      for (const edge of state.boxesIn(block).flatMap((node) => this.edgesTo(state, node))) {
        entry(this.links, edge.key, () => ({ ...edge, bundle: edge.input.number }));
      }
    }
    const { width, height } = layOut([...this.items.values()], [...this.links.values()], NODE_SPACING);
    this.width = width;
    this.height = height;
  }

  /**
   * @param {GraphState} state
   * @param {Version} node
   * @returns {Item["pin"]}
   */
  pin(state, node) {
    if (node.opcode === "Phi" || node.opcode === "Start") return "first";
    return [node, ...state.all(node.projs)].some((it) => it.yields === "control") ? "last" : undefined;
  }

  /**
   * @param {GraphState} state
   * @param {Version} node
   * @returns {Box}
   */
  box(state, node) {
    return entry(entry(this.boxes, state, () => new Map()), node.number, () => boxOf(state, node));
  }

  /**
   * @param {GraphState} state
   * @param {Version} user
   * @returns {LocalEdge[]} The edges from its inputs in this block.
   */
  edgesTo(state, user) {
    return state.all(user.inputs).flatMap((input, position) => {
      const source = state.byNumber.get(state.lineOf(input.number));
      const [from, to] = [source && this.items.get(source.number), this.items.get(user.number)];
      if (!source || !from || !to || !isLocal(user, input)) return [];
      const fromOffset = portOffset(this.box(state, source).outputs, source.projs?.indexOf(input.number) ?? -1, from.width);
      const toOffset = portOffset(this.box(state, user).inputs, position, to.width);
      return { input, from, to, fromOffset, toOffset, key: `${input.number} ${user.number}` };
    });
  }
}
