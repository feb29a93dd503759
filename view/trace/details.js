// All that is known of the selected node.

/** Of a longer list of nodes or events, the rest has to be opened. */
const MOST_LISTED = 8;

/** @type {Record<Happening["what"], string>} */
const VERBS = {
  added: "made",
  changed: "changed",
  removed: "removed",
  replaced: "replaced by",
  bypassed: "its users given to",
  rebuilt: "probably rebuilt as",
  replaces: "replaces",
  rebuilds: "probably rebuilt from",
};

/**
 * A list that shows its first entries, and has a button for the rest.
 * @template T
 * @param {T[]} entries
 * @param {(entry: T) => HTMLElement} make
 * @returns {HTMLElement}
 */
function foldedList(entries, make) {
  const item = (/** @type {T} */ it) => element("li", "", make(it));
  const isLong = entries.length > MOST_LISTED + 1;
  const list = element("ul", "", ...(isLong ? entries.slice(0, MOST_LISTED) : entries).map(item));
  if (!isLong) return list;
  const more = element("li", "", element("button", "more", `${entries.length - MOST_LISTED} more`));
  more.addEventListener("click", () => {
    const rest = entries.slice(MOST_LISTED).map(item);
    more.replaceWith(...rest);
    rest[0].querySelector("a")?.focus();
  });
  list.append(more);
  return list;
}

/**
 * @param {GraphState} state
 * @param {Version[]} nodes
 * @returns {Node | string}
 */
function nodeList(state, nodes) {
  return nodes.length ? foldedList(nodes, (node) => nodeLink(node.number, state.label(node))) : "none";
}

/**
 * @param {Trace} trace
 * @param {Happening} event
 * @returns {HTMLElement}
 */
function eventLine(trace, { step, what, result, other, reasons }) {
  const subject = result === undefined ? [] : ["its value ", nodeLink(result), " "];
  const state = other === undefined ? undefined : trace.stateWith(step, other);
  const node = other === undefined ? undefined : state?.byNumber.get(other);
  const object = state && node ? [" ", nodeLink(node.number, state.label(node))] : [];
  const causes = reasons.flatMap((reason, position) => [position === 0 ? ", by " : " and ", link("search", reason, reason)]);
  return element("span", "", ...subject, VERBS[what], ...object, " in ", link("step", step, trace.steps[step].name), ...causes);
}

/**
 * @param {Trace} trace
 * @param {number} number
 * @returns {HTMLElement}
 */
function lifeStory(trace, number) {
  const events = trace.life(number);
  // A Phi may replace dozens of others, which would push its own fate out of sight.
  const own = events.filter(({ what }) => what !== "replaces").map((event) => element("li", "", eventLine(trace, event)));
  if (trace.after(0).byNumber.has(number)) own.unshift(element("li", "", "in the input"));
  const replaced = foldedList(events.filter(({ what }) => what === "replaces"), (event) => eventLine(trace, event));
  return element("div", "story", element("ul", "", ...own), replaced);
}

/**
 * @param {Source[]} sources
 * @param {Version} node
 * @returns {(Node | string)[]}
 */
function sourceOf(sources, node) {
  const source = sources.find(({ file }) => file === node.at?.[0]);
  if (isConstant(node)) return ["none: all its users share it"];
  if (!source) return [node.opcode === "Phi" ? "none: the lines of its inputs and users are marked" : "unknown"];
  const quoted = source.lines.find(([line]) => line === node.at?.[1])?.[1].trim() ?? "";
  return [`${source.name.split("/").pop()}:${node.at?.[1]} `, element("code", "", quoted)];
}

/**
 * @param {Version} node
 * @returns {string}
 */
function describe(node) {
  const caption = node.caption === undefined ? "" : `(${node.caption})`;
  return `${reference(node)}${node.mode ? `: ${node.mode}` : ""} = ${node.opcode}${caption}`;
}

/**
 * @param {Trace} trace
 * @param {Source[]} sources
 * @param {number} step
 * @param {number | null} number
 * @param {string} code What the assembly has of it.
 * @returns {HTMLElement[]}
 */
function detailsOf(trace, sources, step, number, code) {
  const state = number === null ? undefined : trace.stateWith(step, number);
  const node = number === null ? undefined : state?.byNumber.get(number);
  if (!state || !node) {
    return [element("p", "", number === null ? "Click a node, a source line or an instruction." : `%${number} is in no step.`)];
  }
  const users = state.users(node.number);
  /** @type {[string, ...(Node | string)[]][]} */
  const facts = [
    ["Source", ...sourceOf(sources, node)],
    ["Inputs", nodeList(state, state.inputs(node.number))],
    [users.length > MOST_LISTED ? `${users.length} users` : "Users", nodeList(state, users)],
    ["History", lifeStory(trace, node.number)],
    ["Code", code],
  ];
  const entries = facts.flatMap(([term, ...content]) => [element("dt", "", term), element("dd", "", ...content)]);
  const heading = element("h3", "", describe(node));
  if (state !== trace.after(step)) heading.append(element("i", "", " (not in this step)"));
  return [heading, element("dl", "", ...entries)];
}
