// The listing of a step with what it added, changed and removed, or those of two steps side by side.

/**
 * @typedef {object} Cell One line of a listing.
 * @property {string} text
 * @property {string} [comment] What the page has to add to it.
 * @property {number} [node] The node whose line it is, or that its instruction was selected for.
 * @property {string} [opcode]
 * @property {Change | "former"} [change] A former line is what the changed one above it was.
 * @property {"heading" | "note"} [role]
 */

/** @typedef {(Cell | null)[]} ListingRow One cell, or two if steps are compared. */

/** A wrapped line is cut after so many rows. Details has all of a node's inputs. */
const MOST_WRAPPED = 8;
const WRAP_INDENT = "      ";
/** The columns that the gutter and the padding of a cell take, as in page.css. */
const CELL_MARGIN = 5;

/**
 * Breaks a line at spaces outside quotes, or within a word that is too long. A name or a short comment stays whole.
 * @param {string} text
 * @param {number} columns
 * @returns {string[]}
 */
function wrap(text, columns) {
  if (text.length <= columns) return [text];
  const rows = [""];
  for (const [word] of text.matchAll(/ +; [^%]{1,32}$| *(?:as |i\d+ )?(?:"(?:[^"\\]|\\.)*"|[^ ])+/g)) {
    let rest = word;
    while (rows[rows.length - 1].length + rest.length > columns) {
      const last = rows[rows.length - 1];
      const isEmpty = last === "" || last === WRAP_INDENT;
      const taken = isEmpty ? columns - last.length : 0;
      rows[rows.length - 1] += rest.slice(0, taken);
      rest = rest.slice(taken).trimStart();
      if (rows.length === MOST_WRAPPED) return [...rows.slice(0, -1), `${rows[rows.length - 1]}…`];
      rows.push(WRAP_INDENT);
    }
    rows[rows.length - 1] += rest;
  }
  return rows;
}

/**
 * A line with a link for each node that it names. Quoted text is left alone.
 * @param {string} text
 * @param {Marks} marks
 * @param {string} query What to mark in it.
 * @returns {(Node | string)[]}
 */
function withLinks(text, marks, query) {
  return text.split(/("(?:[^"\\]|\\.)*"|%\d+)/).flatMap((piece, position) => {
    if (position % 2 === 0 || !piece.startsWith("%")) return withMarks(piece, query);
    const number = Number(piece.slice(1));
    const made = nodeLink(number);
    if (marks.values.has(number)) made.className = "selected";
    return made;
  });
}

/**
 * @param {Version} node
 * @param {Cell["change"]} change
 * @param {(string | false | undefined)[]} comments
 * @returns {Cell}
 */
function nodeCell(node, change, ...comments) {
  const isBlock = node.opcode === "Block";
  // The name of a Phi may have been worked out from its inputs.
  const name = node.opcode === "Phi" && !node.text?.includes(" as ") && node.name;
  const comment = [name, node.remark, ...comments].filter(Boolean).join("; ");
  const text = isBlock ? node.text ?? "" : `  ${node.text}`;
  return { text, comment, node: node.number, opcode: node.opcode, change, role: isBlock ? "heading" : undefined };
}

/**
 * The lines of a phase of the back end, which end in a comment that names their node, or those of a message.
 * @param {Step} step
 * @returns {Cell[]}
 */
function textCells({ text, kind }) {
  return (text ?? "").trimEnd().split("\n").map((line) => {
    const [, code, comment, node] = (kind === "phase" && /^(.*?) +@ ((?:block )?%(\d+).*)$/.exec(line)) || [];
    if (node === undefined) return { text: line };
    return { text: `${code}  @ ${comment}`, node: Number(node), role: line.startsWith(".") ? "heading" : undefined };
  });
}

/**
 * Why a step added or removed a line, and what took its place.
 * @param {Trace} trace
 * @param {number} step
 * @param {number} number
 * @returns {string}
 */
function cause(trace, step, number) {
  const { heir = null, isGuess = false } = trace.replacement(step, number) ?? {};
  const reasons = trace.reasons(step).get(number);
  return [heir !== null && `${isGuess ? "probably " : ""}now %${heir}`, reasons && `by ${reasons.join(", ")}`].filter(Boolean).join(", ");
}

/**
 * @param {Comparison} comparison
 * @returns {(LinePair | null)[]} All the lines, with a null where those that are in no block begin.
 */
function linePairs(comparison) {
  return comparison.sections().flatMap(({ heading, lines }) => (heading || lines.length ? [heading, ...lines] : []));
}

/** @type {Cell} */
const UNUSED_NOTE = { text: "; constants and unused nodes", role: "note" };

/**
 * @param {Trace} trace
 * @param {number} step
 * @param {Comparison} comparison
 * @returns {Cell[]}
 */
function cellsOfStep(trace, step, comparison) {
  if (trace.steps[step].text !== null) return textCells(trace.steps[step]);
  /** @type {Cell[]} */
  const cells = [];
  for (const pair of linePairs(comparison)) {
    const node = pair?.after ?? pair?.before;
    if (!node) {
      cells.push(UNUSED_NOTE);
      continue;
    }
    const change = comparison.changes.get(node.number);
    // A node that has only moved is listed where it is now.
    if (!pair?.after && change !== "removed") continue;
    cells.push(nodeCell(node, change, change && cause(trace, step, node.number)));
    const former = change === "changed" && comparison.before.byNumber.get(node.number);
    if (former) cells.push(nodeCell(former, "former", former.home !== node.home && `in block %${former.home}`));
  }
  return cells;
}

/**
 * @param {Trace} trace
 * @param {number} base
 * @param {number} step
 * @param {Comparison} comparison
 * @returns {ListingRow[]}
 */
function rowsSideBySide(trace, base, step, comparison) {
  if (trace.steps[base].text === null && trace.steps[step].text === null) {
    const cell = (/** @type {Version | undefined} */ node) => (node ? nodeCell(node, comparison.changes.get(node.number)) : null);
    return linePairs(comparison).map((pair) => (pair ? [cell(pair.before), cell(pair.after)] : [UNUSED_NOTE, UNUSED_NOTE]));
  }
  // Machine code can be matched with anything else only block by block.
  /** @type {Map<number | undefined, Cell[][]>} */
  const blocks = new Map();
  [base, step].forEach((own, side) => {
    /** @type {number | undefined} */
    let block;
    for (const cell of cellsOfStep(trace, own, new Comparison(trace.after(own), trace.after(own)))) {
      if (cell.role) block = cell.node;
      entry(blocks, block, () => [[], []])[side].push(cell);
    }
  });
  return [...blocks.values()].flatMap(([left, right]) => {
    const longer = left.length > right.length ? left : right;
    return longer.map((_, position) => [left[position] ?? null, right[position] ?? null]);
  });
}

/**
 * @param {ListingRow} cells
 * @returns {number | undefined}
 */
function nodeOfRow(cells) {
  return (cells[1] ?? cells[0])?.node;
}

/**
 * @param {ListingRow} cells
 * @returns {boolean}
 */
function isChangedRow(cells) {
  return cells.some((cell) => cell?.change && cell.change !== "former");
}

class ListingPane {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.container = byId("listing");
    /** @type {Rows<ListingRow>} */
    this.rows = new Rows(this.container, (cells, position) => this.makeRow(cells, position), (cells) => this.lineCount(cells));
    /** @type {Marks} */
    this.marks = NO_MARKS;
    /** How many characters fit across a cell, and the long lines wrapped to that. */
    this.columns = 0;
    /** @type {Map<string, string[]>} */
    this.wrapped = new Map();
    new ResizeObserver(() => this.reflow()).observe(this.container);
  }

  /**
   * @param {ListingRow[]} rows
   * @returns {number}
   */
  columnsFor(rows) {
    const ruler = byId("ruler");
    const characterWidth = ruler.getBoundingClientRect().width / (ruler.textContent ?? "").length;
    const columns = Math.floor(this.container.clientWidth / (rows[0]?.length ?? 1) / characterWidth) - CELL_MARGIN;
    return Math.max(columns, 3 * WRAP_INDENT.length);
  }

  reflow() {
    if (this.container.clientWidth === 0 || this.columnsFor(this.rows.items) === this.columns) return;
    this.replaceRows(this.rows.items);
    this.rows.draw();
  }

  /**
   * @param {Cell} cell
   * @returns {string[]}
   */
  linesOf({ text, comment }) {
    const whole = comment ? `${text}  ; ${comment}` : text;
    return whole.length <= this.columns ? [whole] : entry(this.wrapped, whole, () => wrap(whole, this.columns));
  }

  /**
   * @param {ListingRow} cells
   * @returns {number}
   */
  lineCount(cells) {
    return cells.reduce((most, cell) => Math.max(most, cell ? this.linesOf(cell).length : 1), 1);
  }

  /**
   * @param {ListingRow} cells
   * @param {number} position
   * @returns {HTMLElement}
   */
  makeRow(cells, position) {
    const made = element("div", "cells", ...cells.map((cell) => (cell ? this.makeCell(cell, position) : row("absent", ""))));
    made.style.height = `${this.lineCount(cells) * LINE_HEIGHT}px`;
    return made;
  }

  /**
   * @param {Cell} cell
   * @param {number} position
   * @returns {HTMLElement}
   */
  makeCell(cell, position) {
    const { marks } = this;
    const { node, change, role } = cell;
    const isOwn = node !== undefined && change !== "former";
    const match = marks.search.listingRows.has(position) || (isOwn && marks.search.ruleLines.has(node));
    const flags = {
      selected: isOwn && node === marks.line,
      related: isOwn && marks.related.has(node),
      match,
      current: marks.hit?.pane === "listing" && marks.hit.row === position,
    };
    const content = withLinks(this.linesOf(cell).join("\n"), marks, match ? marks.search.query : "");
    const sign = change === "former" ? "was" : change && SIGNS[change];
    const made = row(`${classes(flags)} ${change ?? ""} ${role ?? ""}`, sign ?? "", ...content);
    return node === undefined ? made : selecting(made, node);
  }

  /**
   * Shows other rows, with the first line in sight that is still there staying where it is.
   * @param {ListingRow[]} rows
   */
  replaceRows(rows) {
    const [old, top] = [this.rows.items, this.rows.top()];
    /** @type {Map<number | undefined, number>} */
    const positions = new Map();
    for (let position = rows.length - 1; position >= 0; position--) positions.set(nodeOfRow(rows[position]), position);
    positions.delete(undefined);
    const anchor = old.findIndex((cells, position) => position >= top && positions.has(nodeOfRow(cells)));
    const keepsPlace = anchor >= 0 && this.container.scrollTop > 0;
    const offset = keepsPlace ? this.rows.offset(anchor) : 0;
    const columns = this.columnsFor(rows);
    if (columns !== this.columns) this.wrapped.clear();
    this.columns = columns;
    this.rows.show(rows);
    this.rows.scrollTo(keepsPlace ? positions.get(nodeOfRow(old[anchor])) ?? 0 : 0, offset);
  }

  /**
   * @param {number} step
   * @param {number | null} base
   * @param {Comparison} comparison
   */
  show(step, base, comparison) {
    if (base === null) this.replaceRows(cellsOfStep(this.trace, step, comparison).map((cell) => [cell]));
    else this.replaceRows(rowsSideBySide(this.trace, base, step, comparison));
  }

  /** @param {Marks} marks */
  mark(marks) {
    this.marks = marks;
    this.rows.draw();
  }

  /**
   * @param {number | null} number
   * @returns {number} The position of the node's own row, or -1.
   */
  position(number) {
    const rows = this.rows.items;
    const current = rows.findIndex((cells) => cells[cells.length - 1]?.node === number);
    return current >= 0 ? current : rows.findIndex((cells) => nodeOfRow(cells) === number);
  }

  /**
   * The next node after the selected one whose row passes a test, going round at the end.
   * @param {(cells: ListingRow) => boolean} test
   * @param {boolean} backwards
   * @returns {number | undefined}
   */
  next(test, backwards) {
    const nodes = [...new Set(this.rows.items.map(nodeOfRow))];
    const passing = new Set(this.rows.items.filter(test).map(nodeOfRow));
    const own = nodes.findIndex((node) => node === this.marks.line);
    const others = [...nodes.slice(own + 1), ...nodes.slice(0, Math.max(own, 0))];
    return (backwards ? others.reverse() : others).find((node) => node !== undefined && passing.has(node));
  }
}
