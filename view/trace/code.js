// The two ends of the pipeline: the source, and the final assembly.

/** @typedef {{text: string, at?: [number, number], isHeading?: boolean}} SourceLine */

/** A node that has no instruction is looked for in those of its users, up to so far away. */
const FOLDING_DEPTH = 3;
/** What an instruction is for is said in this column, unless the instruction is longer. */
const COMMENT_COLUMN = 22;

/**
 * @param {Source} source
 * @returns {SourceLine[]}
 */
function linesOfSource({ file, name, lines, error }) {
  /** @type {SourceLine[]} */
  const listed = [{ text: name.replace(/^(.*)\/(.*)$/, "$2  ($1)"), isHeading: true }];
  if (error) listed.push({ text: `cannot be read: ${error}` });
  lines.forEach(([number, text], position) => {
    if (position > 0 && lines[position - 1][0] !== number - 1) listed.push({ text: "…" });
    listed.push({ text, at: [file, number] });
  });
  return listed;
}

class SourcePane {
  /**
   * @param {Source[]} sources
   * @param {Version["at"]} start Where the function begins.
   */
  constructor(sources, start) {
    /** @type {string | undefined} */
    this.selected = undefined;
    /** @type {Set<string>} The lines of the selected node's inputs and users. */
    this.related = new Set();
    /** @type {Map<string, number>} A node of the current step for each line. */
    this.nodes = new Map();
    /** @type {Rows<SourceLine>} */
    this.rows = new Rows(byId("source"), (line) => this.makeRow(line));
    this.rows.show(sources.length ? sources.flatMap(linesOfSource) : [{ text: "No node has a source location." }]);
    const first = this.rows.items.findIndex(({ at }) => at && at.join() === start?.join());
    if (first > 0) this.rows.scrollTo(first, 2 * LINE_HEIGHT);
  }

  /**
   * @param {SourceLine} line
   * @returns {HTMLElement}
   */
  makeRow({ text, at, isHeading }) {
    if (!at) return row(isHeading ? "heading" : "note", "", text);
    const className = classes({ selected: at.join() === this.selected, related: this.related.has(at.join()) });
    const node = this.nodes.get(at.join());
    if (node === undefined) return row(className, String(at[1]), text);
    return selecting(row(className, nodeLink(node, String(at[1])), text), node);
  }

  /** @param {GraphState} state */
  show(state) {
    this.nodes = new Map();
    // The last value of a line is usually what the line is for. A jump says little.
    for (const { at, text, yields, number } of state.nodes) {
      if (!at || text === undefined) continue;
      const key = `${at[0]},${at[1]}`;
      if (yields !== "control" || !this.nodes.has(key)) this.nodes.set(key, number);
    }
  }

  /**
   * @param {Version | undefined} node
   * @param {Version[]} related
   */
  mark(node, related) {
    this.selected = node?.at?.join();
    this.related = new Set(related.flatMap(({ at }) => at?.join() ?? []));
    // A Phi or a parameter may have no line, and is then best seen where it is used.
    const [shown] = this.selected === undefined ? this.related : [this.selected];
    this.rows.draw();
    this.rows.reveal(this.rows.items.findIndex(({ at }) => at && at.join() === shown));
  }
}

/**
 * @param {CodeLine} line
 * @returns {string} What is said after an instruction, up to the name of its node.
 */
function purposeOf({ purpose, node }) {
  if (purpose === undefined) return "";
  return node === undefined ? purpose : `${purpose} for `;
}

class AssemblyPane {
  /**
   * @param {Trace} trace
   * @param {CodeLine[]} code
   */
  constructor(trace, code) {
    this.trace = trace;
    this.code = code;
    this.last = trace.after(trace.steps.length - 1);
    /** The lines of the nodes that have instructions. */
    this.withCode = new Set(code.flatMap(({ node }) => (node === undefined ? [] : this.last.lineOf(node))));
    /** @type {Set<number>} */
    this.selected = new Set();
    /** @type {Marks} */
    this.marks = NO_MARKS;
    /** @type {Rows<CodeLine>} */
    this.rows = new Rows(byId("assembly"), (line, position) => this.makeRow(line, position));
    const isCutShort = trace.steps.some(({ kind }) => kind === "failure" || kind === "removal");
    const excuse = isCutShort ? "The function did not get as far as code." : "There is no code. Firth makes it for ARM32 and x86-64.";
    this.rows.show(code.length ? code : [{ text: excuse }]);
  }

  /**
   * @param {CodeLine} line
   * @param {number} position
   * @returns {HTMLElement}
   */
  makeRow(line, position) {
    const { search, hit } = this.marks;
    const match = search.codeRows.has(position);
    const query = match ? search.query : "";
    const current = hit?.pane === "code" && hit.row === position;
    const className = classes({ heading: line.text.endsWith(":"), selected: this.isSelected(line), match, current });
    const text = `${line.text.replace(/^ {4}/, " ").padEnd(COMMENT_COLUMN)} `;
    const content = [...withMarks(text, query), element("i", "", ...withMarks(purposeOf(line), query))];
    if (line.node === undefined) return row(className, "", ...content);
    const node = this.last.byNumber.get(line.node);
    return selecting(row(className, "", ...content, nodeLink(line.node, node && reference(node))), line.node);
  }

  /**
   * @param {CodeLine} line
   * @returns {boolean}
   */
  isSelected({ node }) {
    return node !== undefined && (this.selected.has(node) || this.selected.has(this.last.lineOf(node)));
  }

  /**
   * The nodes whose instructions do the work of this one, or of its heir, in the end.
   * @param {number} number
   * @returns {{nodes: number[], areUsers: boolean}}
   */
  workers(number) {
    const heir = this.trace.descendant(this.trace.steps.length - 1, number);
    const hasCode = (/** @type {number} */ node) => this.withCode.has(node);
    if (this.last.byNumber.get(heir)?.opcode === "Block") {
      return { nodes: this.last.linesOf(heir).map((node) => node.number).filter(hasCode), areUsers: false };
    }
    // The parameters share the line of Start, and have nothing else in common.
    const line = this.last.byNumber.get(this.last.lineOf(heir))?.opcode === "Start" ? heir : this.last.lineOf(heir);
    if (hasCode(line) || this.code.some(({ node }) => node === heir)) return { nodes: [line], areUsers: false };
    let ring = [heir];
    for (let depth = 0; depth < FOLDING_DEPTH && !ring.some(hasCode); depth++) {
      ring = [...new Set(ring.flatMap((node) => this.last.users(node)))].map((node) => node.number);
    }
    return { nodes: ring.filter(hasCode), areUsers: true };
  }

  /**
   * @param {Marks} marks
   * @returns {string} How many instructions of each kind the selected node has.
   */
  mark(marks) {
    const { nodes, areUsers } = marks.selected === null ? { nodes: [], areUsers: false } : this.workers(marks.selected);
    this.marks = marks;
    this.selected = new Set(nodes);
    this.rows.draw();
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const { purpose = "instruction" } of this.code.filter((line) => this.isSelected(line))) {
      counts.set(purpose, (counts.get(purpose) ?? 0) + 1);
    }
    if (counts.size === 0) return "none";
    if (areUsers) return "none of its own; that of its users is marked";
    return [...counts].map(([purpose, count]) => counted(count, purpose === "constant" ? "constant load" : purpose)).join(", ");
  }

  /** Scrolls to the selected node's code, unless some of that is in sight. */
  revealSelected() {
    const positions = this.code.flatMap((line, position) => (this.isSelected(line) ? position : []));
    const top = this.rows.top();
    const inSight = positions.find((it) => it >= top && this.rows.offset(it + 1) <= this.rows.container.clientHeight);
    this.rows.reveal(inSight ?? positions[0] ?? -1);
  }
}
