// A scrolling list that makes elements only for the rows in sight, so that its length does not matter.

/** The height of a line of text, as in page.css. */
const LINE_HEIGHT = 18;
/** Rows are made for so many pixels beyond either edge. */
const SPARE_HEIGHT = 300;

/** @template T */
class Rows {
  /**
   * @param {HTMLElement} container
   * @param {(item: T, position: number) => HTMLElement} makeRow
   * @param {(item: T) => number} lineCount How many lines of text the row of an item has.
   */
  constructor(container, makeRow, lineCount = () => 1) {
    this.container = container;
    this.makeRow = makeRow;
    this.lineCount = lineCount;
    /** @type {T[]} */
    this.items = [];
    /** Where each row begins, and where the last one ends. */
    this.tops = [0];
    /** The rows that have elements. */
    this.drawn = { first: 0, end: 0 };
    this.content = element("div", "content");
    container.append(this.content);
    container.addEventListener("scroll", () => this.drawIfNeeded());
    new ResizeObserver(() => this.drawIfNeeded()).observe(container);
  }

  /**
   * Takes other items. They appear with the next `draw`.
   * @param {T[]} items
   */
  show(items) {
    this.items = items;
    this.tops = [0];
    let bottom = 0;
    for (const item of items) this.tops.push((bottom += this.lineCount(item) * LINE_HEIGHT));
    this.content.style.height = `${bottom}px`;
    this.content.style.paddingTop = "0";
  }

  /**
   * @param {number} y
   * @returns {number} The position of the row at this height.
   */
  rowAt(y) {
    let [low, high] = [0, this.items.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.tops[middle] <= y) low = middle;
      else high = middle;
    }
    return low;
  }

  /** @returns {number} The position of the first row in sight. */
  top() {
    return this.rowAt(this.container.scrollTop);
  }

  /**
   * @param {number} position
   * @returns {number} How far the row is below the top of the pane.
   */
  offset(position) {
    return this.tops[position] - this.container.scrollTop;
  }

  /**
   * @param {number} position
   * @param {number} offset How far the row is to be below the top of the pane.
   */
  scrollTo(position, offset) {
    this.container.scrollTop = this.tops[position] - offset;
  }

  /**
   * Scrolls a row to the upper third, unless it is in sight or its position is negative.
   * @param {number} position
   */
  reveal(position) {
    if (position < 0) return;
    const { clientHeight } = this.container;
    if (this.offset(position) < 0 || this.offset(position + 1) > clientHeight) this.scrollTo(position, clientHeight / 3);
    this.drawIfNeeded();
  }

  drawIfNeeded() {
    const { scrollTop, clientHeight } = this.container;
    if (this.top() < this.drawn.first || this.rowAt(scrollTop + clientHeight) >= this.drawn.end) this.draw();
  }

  draw() {
    const { scrollTop, clientHeight } = this.container;
    const first = this.rowAt(scrollTop - SPARE_HEIGHT);
    const end = this.rowAt(scrollTop + clientHeight + SPARE_HEIGHT) + 1;
    this.drawn = { first, end };
    const rows = this.items.slice(first, end).map((item, offset) => {
      const made = this.makeRow(item, first + offset);
      made.dataset.row = String(first + offset);
      return made;
    });
    this.content.style.paddingTop = `${this.tops[first]}px`;
    keepingFocus(this.container, () => this.content.replaceChildren(...rows));
  }
}

/**
 * @param {string} className
 * @param {Node | string} gutter
 * @param {(Node | string)[]} content
 * @returns {HTMLElement}
 */
function row(className, gutter, ...content) {
  return element("div", `row ${className}`, element("span", "gutter", gutter), element("span", "", ...content));
}

/**
 * Text with each occurrence of a query marked.
 * @param {string} text
 * @param {string} query In lower case. An empty one marks nothing.
 * @returns {(Node | string)[]}
 */
function withMarks(text, query) {
  const lower = text.toLowerCase();
  // A few letters change their length with their case.
  if (!query || lower.length !== text.length) return [text];
  const pieces = [];
  let done = 0;
  for (let at = lower.indexOf(query); at >= 0; at = lower.indexOf(query, done)) {
    pieces.push(text.slice(done, at), element("mark", "", text.slice(at, at + query.length)));
    done = at + query.length;
  }
  return [...pieces, text.slice(done)];
}
