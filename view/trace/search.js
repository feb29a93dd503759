// Finding lines of the listing, instructions, and the work of rules.

/**
 * @typedef {object} Hit
 * @property {"listing" | "code" | "rule"} pane
 * @property {number} row Its position in the listing or the code. For a rule, it is that of the step.
 * @property {number} [node]
 * @property {string} key What the address calls it.
 */

/**
 * @typedef {object} Search
 * @property {string} query In lower case.
 * @property {Hit[]} hits Those in this step's listing, then in the code, then those of rules in any step.
 * @property {Set<number>} listingRows
 * @property {Set<number>} codeRows
 * @property {Set<number>} ruleLines The lines of this step that a matching rule made or replaced.
 * @property {Set<number>} lines Those, and the lines that the listing's hits are on.
 * @property {Set<number>} steps The steps in which a matching rule did anything.
 */

/** @type {Search} */
const NO_SEARCH = {
  query: "",
  hits: [],
  listingRows: new Set(),
  codeRows: new Set(),
  ruleLines: new Set(),
  lines: new Set(),
  steps: new Set(),
};

/**
 * What a query matches. `%12` finds that node and its instructions. The name of an opcode finds only its nodes and
 * the instructions of that name. Anything else is looked for in the text, and in the names of the nodes.
 * @param {string} query
 * @param {ListingRow[]} rows
 * @param {Comparison} comparison
 * @param {GraphState} last The state that the code was made from.
 * @returns {{cell: (cell: Cell) => boolean, code: (line: CodeLine) => boolean, rule: (name: string) => boolean}}
 */
function testsFor(query, rows, { before, after }, last) {
  if (/^%\d+$/.test(query)) {
    const number = Number(query.slice(1));
    const line = (after.byNumber.has(number) ? after : before).lineOf(number);
    return { cell: (cell) => cell.node === line && cell.change !== "former", code: ({ node }) => node === number, rule: () => false };
  }
  const isOpcode = (/** @type {Cell | null} */ cell) => cell?.opcode?.toLowerCase() === query && cell.change !== "former";
  if (rows.some((cells) => cells.some(isOpcode))) {
    return { cell: isOpcode, code: ({ text }) => text.trim().split(" ")[0] === query, rule: (name) => name === query };
  }
  const has = (/** @type {string | undefined} */ text) => text?.toLowerCase().includes(query) ?? false;
  const nodeOf = (/** @type {number | undefined} */ number) => after.byNumber.get(number ?? NO_BLOCK) ?? before.byNumber.get(number ?? NO_BLOCK);
  return {
    cell: ({ text, node }) => has(text) || has(nodeOf(node)?.name) || has(nodeOf(node)?.remark),
    code: ({ text, purpose, node }) => has(text) || has(purpose) || has(last.byNumber.get(node ?? NO_BLOCK)?.name),
    rule: has,
  };
}

/**
 * @param {string} text
 * @param {object} scope
 * @param {Trace} scope.trace
 * @param {number} scope.step
 * @param {Comparison} scope.comparison
 * @param {ListingRow[]} scope.rows
 * @param {CodeLine[]} scope.code
 * @returns {Search}
 */
function search(text, { trace, step, comparison, rows, code }) {
  const query = text.trim().toLowerCase();
  if (!query) return NO_SEARCH;
  const tests = testsFor(query, rows, comparison, trace.after(trace.steps.length - 1));
  /** @type {Hit[]} */
  const hits = [];
  rows.forEach((cells, row) => {
    if (cells.some((cell) => cell && tests.cell(cell))) hits.push({ pane: "listing", row, node: nodeOfRow(cells), key: `listing.${row}` });
  });
  code.forEach((line, row) => {
    if (tests.code(line)) hits.push({ pane: "code", row, node: line.node, key: `code.${row}` });
  });
  for (const row of trace.steps.keys()) {
    for (const [node, reasons] of trace.reasons(row)) {
      if (reasons.some((reason) => tests.rule(reason.toLowerCase()))) hits.push({ pane: "rule", row, node, key: `rule.${row}.${node}` });
    }
  }
  const inPane = (/** @type {Hit["pane"]} */ pane) => hits.filter((hit) => hit.pane === pane);
  const rowsOf = (/** @type {Hit[]} */ some) => new Set(some.map((hit) => hit.row));
  const nodesOf = (/** @type {Hit[]} */ some) => new Set(some.flatMap((hit) => hit.node ?? []));
  const ofRulesHere = inPane("rule").filter((hit) => hit.row === step);
  return {
    query,
    hits,
    listingRows: rowsOf(inPane("listing")),
    codeRows: rowsOf(inPane("code")),
    ruleLines: nodesOf(ofRulesHere),
    lines: nodesOf([...inPane("listing"), ...ofRulesHere]),
    steps: rowsOf(inPane("rule")),
  };
}
