// Making elements, and a few small helpers. Whatever comes from the program goes in as text, never as markup.

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 * @returns {HTMLElement}
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 * @returns {SVGElement}
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * Makes a click on the element select a node.
 * @template {HTMLElement | SVGElement} T
 * @param {T} target
 * @param {number} number
 * @returns {T}
 */
function selecting(target, number) {
  target.dataset.node = String(number);
  return target;
}

/**
 * A link that sets one part of the page's place, and keeps the others.
 * @param {"node" | "step" | "search"} part
 * @param {number | string} value
 * @param {(Node | string)[]} content
 * @returns {HTMLElement}
 */
function link(part, value, ...content) {
  const made = element("a", "", ...content);
  made.setAttribute("href", `#${part}=${encodeURIComponent(value)}`);
  made.dataset[part] = String(value);
  return made;
}

/**
 * @param {number} number
 * @param {string} text
 * @returns {HTMLElement}
 */
function nodeLink(number, text = `%${number}`) {
  return link("node", number, text);
}

/**
 * Redraws part of the page. If the keyboard's focus was in it, that goes to the same link, or else to the container.
 * @param {HTMLElement} container
 * @param {() => void} redraw
 */
function keepingFocus(container, redraw) {
  const focused = container.contains(document.activeElement) ? document.activeElement : null;
  const rowOf = (/** @type {Element | null} */ inner) => inner?.closest("[data-row]")?.getAttribute("data-row");
  const row = rowOf(focused);
  redraw();
  if (!focused || focused.isConnected) return;
  const isTwin = (/** @type {Element} */ it) => it.getAttribute("href") === focused.getAttribute("href") && rowOf(it) === row;
  const twin = [...container.querySelectorAll("a")].find(isTwin);
  (twin ?? container).focus({ preventScroll: true });
}

/**
 * The class names whose conditions hold.
 * @param {Record<string, unknown>} conditions
 * @returns {string}
 */
function classes(conditions) {
  return Object.keys(conditions).filter((name) => conditions[name]).join(" ");
}

/**
 * @param {string} text
 * @param {number} longest
 * @returns {string}
 */
function cut(text, longest) {
  return text.length > longest ? `${text.slice(0, longest - 1)}…` : text;
}

/**
 * @param {number} count
 * @param {string} noun
 * @returns {string}
 */
function counted(count, noun) {
  if (count === 1) return `1 ${noun}`;
  return `${count} ${noun.replace(/y$/, "ie")}s`;
}

/**
 * The map's entry for a key, which is made if it is missing.
 * @template K, V
 * @param {Map<K, V>} map
 * @param {K} key
 * @param {() => V} make
 * @returns {V}
 */
function entry(map, key, make) {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 * @returns {number}
 */
function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}
