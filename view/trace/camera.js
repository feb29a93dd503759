// The part of the picture that is in sight, and panning and zooming.

/** Pixels for each unit of a drawing. */
const SCALE = { readable: 0.9, natural: 1.15, least: 0.002, most: 5 };
/** A press that moves further than so many pixels is a drag, and no click. */
const DRAG = 4;
/** The scale doubles for so many pixels of scrolling. */
const DOUBLING_SCROLL = 400;
/** The pixels in a unit of each of the wheel's modes: a pixel, a line and a page. */
const WHEEL_UNITS = [1, 32, 600];
/** What is revealed keeps so many pixels from the edges of the pane. */
const REVEAL_MARGIN = 24;

class Camera {
  /**
   * @param {HTMLElement} container
   * @param {() => {width: number, height: number}} size Of one viewport, in pixels.
   * @param {() => void} onMove Called when the user has moved it.
   */
  constructor(container, size, onMove) {
    this.size = size;
    /** The point of the drawing that is in the middle of the pane. */
    this.centre = { x: 0, y: 0 };
    this.scale = 1;
    /** @type {{x: number, y: number} | null} Where the pointer was last, while it is pressed. */
    let held = null;
    let travelled = 0;
    container.addEventListener("pointerdown", (event) => {
      held = event.button === 0 ? { x: event.clientX, y: event.clientY } : null;
      travelled = 0;
    });
    window.addEventListener("pointerup", () => { held = null; });
    window.addEventListener("pointermove", (event) => {
      if (!held) return;
      const [right, down] = [event.clientX - held.x, event.clientY - held.y];
      held = { x: event.clientX, y: event.clientY };
      travelled += Math.hypot(right, down);
      if (travelled <= DRAG) return;
      this.move(-right / this.scale, -down / this.scale);
      onMove();
    });
    container.addEventListener("click", (event) => { if (travelled > DRAG) event.stopImmediatePropagation(); });
    container.addEventListener("wheel", (event) => {
      event.preventDefault();
      const unit = WHEEL_UNITS[event.deltaMode];
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.move(event.deltaX * unit / this.scale, 0);
      else this.zoom(2 ** (-event.deltaY * unit / DOUBLING_SCROLL), this.pointAt(event));
      onMove();
    }, { passive: false });
  }

  /** @returns {Rect} What is in sight. */
  view() {
    const pane = this.size();
    const [width, height] = [pane.width / this.scale, pane.height / this.scale];
    return { x: this.centre.x - width / 2, y: this.centre.y - height / 2, width, height };
  }

  /**
   * @param {MouseEvent} event
   * @returns {{x: number, y: number}} The point of the drawing that is under the pointer.
   */
  pointAt({ target, clientX, clientY }) {
    const pane = /** @type {Element} */ (target).closest("svg")?.getBoundingClientRect();
    if (!pane) return this.centre;
    const { x, y } = this.view();
    return { x: x + (clientX - pane.x) / this.scale, y: y + (clientY - pane.y) / this.scale };
  }

  /**
   * @param {number} right
   * @param {number} down
   */
  move(right, down) {
    this.centre = { x: this.centre.x + right, y: this.centre.y + down };
  }

  /**
   * @param {number} factor
   * @param {{x: number, y: number}} fixed The point that stays where it is.
   */
  zoom(factor, fixed = this.centre) {
    const old = this.scale;
    this.scale = clamp(old * factor, SCALE.least, SCALE.most);
    const share = 1 - old / this.scale;
    this.move((fixed.x - this.centre.x) * share, (fixed.y - this.centre.y) * share);
  }

  /** @param {Rect} rect */
  fit({ x, y, width, height }) {
    const pane = this.size();
    this.scale = clamp(Math.min(pane.width / width, pane.height / height), SCALE.least, SCALE.natural);
    this.centre = { x: x + width / 2, y: y + height / 2 };
  }

  /**
   * Brings a box into sight, along each axis on which it is not. Of one that is too tall, the top is shown.
   * @param {Rect} rect
   */
  reveal({ x, y, width, height }) {
    const view = this.view();
    const margin = Math.min(REVEAL_MARGIN / this.scale, view.width / 8);
    const isWithin = (/** @type {number} */ start, /** @type {number} */ length, /** @type {number} */ from, /** @type {number} */ room) =>
      start >= from && start + Math.min(length, room - 2 * margin) <= from + room;
    const isAcross = isWithin(x, width, view.x, view.width);
    const isDown = isWithin(y, height, view.y, view.height);
    if (!isAcross || !isDown) this.centre.x = x + width / 2;
    if (!isDown) this.centre.y = y + Math.min(height / 2, view.height / 2 - margin);
  }
}
