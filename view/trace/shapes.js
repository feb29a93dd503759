// Pieces of SVG: edges, outlines and labels.

/**
 * @param {Rect} first
 * @param {Rect} second
 * @returns {boolean}
 */
function overlap(first, second) {
  return first.x < second.x + second.width && second.x < first.x + first.width &&
    first.y < second.y + second.height && second.y < first.y + first.height;
}

/**
 * A piece of an edge, which sets out and arrives going down.
 * @param {Point} from
 * @param {Point} to
 * @returns {string}
 */
function segment([x1, y1], [x2, y2]) {
  if (x1 === x2 && y2 >= y1) return `M${x1},${y1}V${y2}`;
  const bend = y2 > y1 ? (y2 - y1) / 2 : DEEPEST_GAP;
  return `M${x1},${y1}C${x1},${y1 + bend} ${x2},${y2 - bend} ${x2},${y2}`;
}

/**
 * @param {Rect} rect
 * @returns {string}
 */
function outline({ x, y, width, height }) {
  return `M${x},${y}h${width}v${height}h${-width}z`;
}

/**
 * @param {string} className
 * @param {number} x
 * @param {number} y
 * @param {(Node | string)[]} content
 * @returns {SVGElement}
 */
function label(className, x, y, ...content) {
  return shape("text", { class: className, x, y }, ...content);
}

/** Pieces of paths, each once, gathered into one element for each class. */
class Strokes {
  /** @param {Rect} area Pieces of edges outside it are dropped. */
  constructor(area) {
    this.area = area;
    /** @type {Map<string, Set<string>>} */
    this.pieces = new Map();
  }

  /**
   * @param {string} className
   * @param {string} piece
   */
  add(className, piece) {
    entry(this.pieces, className, () => new Set()).add(piece);
  }

  /**
   * @param {string} className
   * @param {Point[]} points
   */
  addEdge(className, points) {
    for (let next = 1; next < points.length; next++) {
      const [[x1, y1], [x2, y2]] = [points[next - 1], points[next]];
      const bounds = { x: Math.min(x1, x2), y: Math.min(y1, y2), width: Math.abs(x2 - x1), height: Math.abs(y2 - y1) };
      if ((x1 !== x2 || y1 !== y2) && overlap(bounds, this.area)) this.add(className, segment(points[next - 1], points[next]));
    }
  }

  /** @returns {SVGElement[]} */
  paths() {
    return [...this.pieces].map(([className, pieces]) => shape("path", { class: className, d: [...pieces].join("") }));
  }
}
