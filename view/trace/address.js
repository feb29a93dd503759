// The page's place, which is kept in its address, so that a reload, Back and a link all lead to the same view.

/**
 * @typedef {object} Place
 * @property {number} step
 * @property {number | null} base The step that it is compared with, side by side.
 * @property {number | null} node
 * @property {string} search
 * @property {string} hit The key of the current hit of the search.
 * @property {number[]} toggledBlocks Those that are open where closed is the default, or the reverse.
 * @property {number[]} toggledLoops Likewise, by their headers.
 */

/**
 * @param {number[]} numbers
 * @param {number} number
 * @returns {number[]} The list with the number if it lacked it, and without it if it had it.
 */
function toggled(numbers, number) {
  return numbers.includes(number) ? numbers.filter((it) => it !== number) : [...numbers, number];
}

/**
 * What makes no sense in an address is ignored.
 * @param {string} hash
 * @param {Step[]} steps
 * @returns {Place}
 */
function placeAt(hash, steps) {
  const parts = new URLSearchParams(hash.slice(1));
  const numbers = (/** @type {string} */ part) => (parts.get(part) ?? "").split(".").filter((it) => /^\d+$/.test(it)).map(Number);
  const stepIn = (/** @type {string} */ part) => numbers(part).find((step) => step < steps.length);
  const last = steps.length - 1;
  return {
    step: stepIn("step") ?? (steps[last].kind === "failure" ? last : 0),
    base: stepIn("base") ?? null,
    node: numbers("node")[0] ?? null,
    search: parts.get("search") ?? "",
    hit: parts.get("hit") ?? "",
    toggledBlocks: numbers("blocks"),
    toggledLoops: numbers("loops"),
  };
}

/**
 * @param {Place} place
 * @returns {string}
 */
function hashOf({ step, base, node, search, hit, toggledBlocks, toggledLoops }) {
  const parts = { step, base, node, search, hit, blocks: toggledBlocks.join("."), loops: toggledLoops.join(".") };
  const given = Object.entries(parts).filter(([, value]) => value !== null && value !== "");
  return `#${new URLSearchParams(given.map(([part, value]) => [part, String(value)]))}`;
}
