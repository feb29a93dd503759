// The bars between panes, which resize them when they are dragged or given an arrow key.

/** No pane gets smaller than so many pixels, and a key moves a bar by so many. */
const LEAST_PANE = 60;
const KEY_MOVE = 24;

/**
 * @param {Element} bar
 * @returns {boolean} Whether the panes on its two sides lie across, and not one above the other.
 */
function dividesAcross(bar) {
  return getComputedStyle(/** @type {Element} */ (bar.parentElement)).flexDirection === "row";
}

/**
 * Gives pixels from the pane after a bar to the one before it. Each pane's share of its parent becomes its size.
 * @param {HTMLElement} bar
 * @param {number} pixels
 */
function moveBar(bar, pixels) {
  const siblings = /** @type {HTMLElement[]} */ ([...bar.parentElement?.children ?? []]);
  const isPane = (/** @type {HTMLElement} */ it) => !it.hidden && !it.matches(".splitter");
  const before = siblings.slice(0, siblings.indexOf(bar)).filter(isPane).at(-1);
  const after = siblings.slice(siblings.indexOf(bar)).find(isPane);
  if (!before || !after) return;
  const sizeOf = (/** @type {HTMLElement} */ pane) => pane.getBoundingClientRect()[dividesAcross(bar) ? "width" : "height"];
  const shareOf = (/** @type {HTMLElement} */ pane) => Number(getComputedStyle(pane).flexGrow);
  const [size, share] = [sizeOf(before) + sizeOf(after), shareOf(before) + shareOf(after)];
  const first = clamp(sizeOf(before) + pixels, LEAST_PANE, size - LEAST_PANE) / size;
  before.style.flexGrow = String(share * first);
  after.style.flexGrow = String(share * (1 - first));
}

/** @param {HTMLElement} bar */
function makeSplitter(bar) {
  bar.tabIndex = 0;
  bar.setAttribute("role", "separator");
  bar.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    bar.setPointerCapture(event.pointerId);
  });
  bar.addEventListener("pointermove", (event) => {
    if (!bar.hasPointerCapture(event.pointerId)) return;
    const { x, y, width, height } = bar.getBoundingClientRect();
    moveBar(bar, dividesAcross(bar) ? event.clientX - x - width / 2 : event.clientY - y - height / 2);
  });
  bar.addEventListener("keydown", (event) => {
    const direction = (dividesAcross(bar) ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"]).indexOf(event.key);
    if (direction < 0) return;
    event.preventDefault();
    event.stopPropagation();
    moveBar(bar, direction === 0 ? -KEY_MOVE : KEY_MOVE);
  });
}
