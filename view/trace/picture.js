// The graph pane: which layout it shows, what is open and folded in that, and keeping the view in place when it changes.

/** The drawn area reaches this share of the view beyond each of its sides, so that a short pan needs no new drawing. */
const OVERSCAN = 0.4;
/** A drawing serves until the scale has changed by this factor. */
const REDRAW_ZOOM = 1.25;
/** A function opens whole if it then has at least this scale. */
const LEAST_OPENING_SCALE = 0.7;
/** When the user has paused for so many milliseconds, the next epoch is laid out, so that the step into it is quick. */
const PAUSE = 400;

class PicturePane {
  /**
   * @param {Trace} trace
   * @param {TraceData} data
   */
  constructor(trace, { maxNodes, maxBlocks }) {
    this.epochs = new Epochs(trace.states);
    this.areBlocksOpen = trace.states.every((state) => state.size <= maxNodes);
    this.maxBlocks = maxBlocks;
    this.areLoopsFolded = trace.states.some((state) => state.blocks.length > maxBlocks);
    this.container = byId("picture");
    /** The first is shown only when two steps are compared. */
    this.viewports = [shape("svg", { id: "base-graph" }), shape("svg", { id: "graph" })];
    this.container.append(...this.viewports);
    this.camera = new Camera(this.container, () => this.viewports[1].getBoundingClientRect(), () => this.look());
    this.comparison = new Comparison(trace.states[0], trace.states[0]);
    this.isSideBySide = false;
    this.graph = this.epochs.of(trace.states[0]);
    /** @type {BlockLayout | null} */
    this.layout = null;
    /** @type {WeakMap<MergedGraph, {toggles: string, layout: BlockLayout}>} The latest layout of each graph. */
    this.layouts = new WeakMap();
    this.preparation = 0;
    /** @type {Marks} */
    this.marks = NO_MARKS;
    /** @type {{area: Rect, scale: number} | null} */
    this.drawn = null;
    this.isAimed = false;
    this.container.addEventListener("click", (event) => this.approach(event));
    byId("fit").addEventListener("click", () => this.fit());
    new ResizeObserver(() => this.look()).observe(this.container);
  }

  /**
   * From afar nothing can be picked, so a click zooms in.
   * @param {MouseEvent} event
   */
  approach(event) {
    if (this.camera.scale >= FAR_SCALE) return;
    event.stopPropagation();
    this.camera.centre = this.camera.pointAt(event);
    this.camera.scale = SCALE.readable;
    this.look();
  }

  fit() {
    if (this.layout) this.camera.fit(this.layout.bounds);
    this.look();
  }

  /** @param {number} factor */
  zoom(factor) {
    this.camera.zoom(factor);
    this.look();
  }

  /**
   * @param {Comparison} comparison
   * @param {boolean} isSideBySide
   */
  show(comparison, isSideBySide) {
    const { before, after } = comparison;
    const own = this.epochs.of(after);
    this.graph = isSideBySide && this.epochs.of(before) !== own ? new MergedGraph([before, after]) : own;
    this.comparison = comparison;
    this.isSideBySide = isSideBySide;
  }

  /**
   * @param {MergedGraph} graph
   * @param {Place} place
   * @returns {BlockLayout}
   */
  layoutOf(graph, place) {
    const toggles = `${place.toggledBlocks} ${place.toggledLoops}`;
    const latest = this.layouts.get(graph);
    if (latest?.toggles === toggles) return latest.layout;
    const layout = new BlockLayout(graph, this.foldingOf(graph, place));
    this.layouts.set(graph, { toggles, layout });
    return layout;
  }

  /**
   * @param {MergedGraph} graph
   * @param {Place} place
   * @returns {Folding}
   */
  foldingOf(graph, { toggledBlocks, toggledLoops }) {
    /** @type {Map<MergedLoop | null, number>} */
    const sizes = new Map();
    for (const loop of graph.blocks.values()) sizes.set(loop, (sizes.get(loop) ?? 0) + 1);
    const parents = new Set(graph.loops.map((loop) => loop.parent));
    const isFolded = (/** @type {MergedLoop} */ loop) => {
      const byDefault = this.areLoopsFolded && !parents.has(loop) && (sizes.get(loop) ?? 0) <= this.maxBlocks;
      return byDefault !== [...loop.headers.values()].some((header) => toggledLoops.includes(header));
    };
    const folded = new Set(graph.loops.filter(isFolded));
    return { isOpen: (block) => this.areBlocksOpen !== toggledBlocks.includes(block), isFolded: (loop) => folded.has(loop) };
  }

  /**
   * @param {Place} place
   * @param {number} header That of a loop in any state.
   * @returns {number[]} What `toggledLoops` must be for that loop to fold or unfold.
   */
  togglingLoop({ toggledLoops }, header) {
    const loop = this.graph.loops.find(({ headers }) => [...headers.values()].includes(header));
    const headers = [...loop?.headers.values() ?? []];
    const others = toggledLoops.filter((it) => !headers.includes(it));
    return others.length < toggledLoops.length ? others : [...others, header];
  }

  /**
   * @param {number | null} number
   * @returns {Version | undefined}
   */
  node(number) {
    const { before, after } = this.comparison;
    return number === null ? undefined : after.byNumber.get(number) ?? before.byNumber.get(number);
  }

  /**
   * A constant has no box of its own: it is written in those of its users.
   * @param {number | null} line
   * @returns {Version | undefined} The node whose box stands for a line.
   */
  shownBy(line) {
    const node = this.node(line);
    if (!node || hasBox(node)) return node;
    return this.comparison.after.users(node.number).find(hasBox);
  }

  /**
   * @param {Place} place
   * @param {number | null} line
   * @returns {Place} The same, with whatever hides the line opened.
   */
  uncovering(place, line) {
    const block = this.shownBy(line)?.home;
    if (block === undefined) return place;
    const folding = this.foldingOf(this.graph, place);
    const uncovered = { ...place };
    for (const loop of this.graph.loopsAround(block).filter(folding.isFolded)) {
      uncovered.toggledLoops = this.togglingLoop(uncovered, [...loop.headers.values()][0]);
    }
    if (!folding.isOpen(block)) uncovered.toggledBlocks = toggled(place.toggledBlocks, block);
    return uncovered;
  }

  /**
   * Lays the graph out if need be. What the user is looking at then stays where it is on the screen.
   * @param {Place} place
   * @param {Marks} marks
   * @param {number | undefined} clicked A block that has just been opened or closed.
   */
  arrange(place, marks, clicked) {
    const [old, layout] = [this.layout, this.layoutOf(this.graph, place)];
    this.layout = layout;
    this.marks = marks;
    this.drawn = null;
    clearTimeout(this.preparation);
    this.preparation = setTimeout(() => this.layoutOf(this.epochs.following(this.comparison.after), place), PAUSE);
    if (!old || old === layout) return;
    if (this.camera.scale < FAR_SCALE && this.isWhole(old)) return this.camera.fit(layout.bounds);
    const anchor = clicked ?? this.anchor(old, layout);
    const [from, to] = [old.blockRect(anchor), layout.blockRect(anchor)];
    if (from && to) this.camera.move(to.x + to.width / 2 - from.x - from.width / 2, to.y - from.y);
    else this.isAimed = false;
  }

  /**
   * @param {BlockLayout} layout
   * @returns {boolean} Whether all of it is in sight.
   */
  isWhole({ bounds }) {
    const view = this.camera.view();
    return view.width >= Math.floor(bounds.width) && view.height >= Math.floor(bounds.height) && overlap(view, bounds);
  }

  /**
   * @param {BlockLayout} old
   * @param {BlockLayout} layout
   * @returns {number} The selected block if it is in sight, or else the one nearest the middle that both layouts have.
   */
  anchor(old, layout) {
    const [view, { centre }] = [this.camera.view(), this.camera];
    const selected = this.shownBy(this.marks.line)?.home;
    let best = { block: NO_BLOCK, distance: Infinity };
    for (const block of layout.spots.keys()) {
      const rect = old.blockRect(block);
      if (!rect) continue;
      if (block === selected && overlap(rect, view)) return block;
      const distance = Math.hypot(rect.x + rect.width / 2 - centre.x, rect.y + rect.height / 2 - centre.y);
      if (distance < best.distance) best = { block, distance };
    }
    return best.block;
  }

  /** A small function is shown whole, and so is one whose blocks are closed. Any other is shown from its start. */
  aim() {
    if (this.isAimed || !this.layout || this.container.clientWidth === 0) return;
    this.isAimed = true;
    this.camera.fit(this.layout.bounds);
    if (this.camera.scale >= LEAST_OPENING_SCALE || !this.areBlocksOpen) return;
    const start = this.layout.nodeRect(this.comparison.after.blocks[0]) ?? this.layout.bounds;
    this.camera.scale = SCALE.readable;
    const { width, height } = this.camera.view();
    const isNarrow = this.layout.bounds.width <= width;
    this.camera.centre = { x: isNarrow ? this.layout.bounds.width / 2 : start.x + start.width / 2, y: height / 2 };
  }

  /**
   * @param {number | null} line
   * @param {boolean} readably Whether to zoom in, if need be.
   */
  reveal(line, readably) {
    this.aim();
    const rect = this.layout?.nodeRect(this.shownBy(line));
    if (!rect) return;
    if (readably && this.camera.scale < LEAST_OPENING_SCALE) {
      this.camera.scale = SCALE.readable;
      this.camera.centre = { x: rect.x + rect.width / 2, y: rect.y };
    }
    this.camera.reveal(rect);
  }

  /** Shows what the camera sees, and draws it anew unless the last drawing will do. */
  look() {
    this.aim();
    const [view, { scale }, { drawn, layout }] = [this.camera.view(), this.camera, this];
    if (!layout || view.width === 0 || view.height === 0) return;
    for (const svg of this.viewports) svg.setAttribute("viewBox", [view.x, view.y, view.width, view.height].join(" "));
    if (drawn && this.covers(drawn, view)) return;
    const [across, down] = [view.width * OVERSCAN, view.height * OVERSCAN];
    const area = { x: view.x - across, y: view.y - down, width: view.width + 2 * across, height: view.height + 2 * down };
    this.drawn = { area, scale };
    const { comparison, marks } = this;
    const { before, after } = comparison;
    const paint = (/** @type {GraphState} */ state, /** @type {GraphState} */ former) =>
      new Painter({ layout, comparison, state, former, marks }, area, scale).paint();
    this.container.classList.toggle("far", scale < FAR_SCALE);
    this.viewports[0].replaceChildren(...(this.isSideBySide ? paint(before, before) : []));
    this.viewports[1].replaceChildren(...paint(after, this.isSideBySide ? after : before));
  }

  /**
   * @param {{area: Rect, scale: number}} drawn
   * @param {Rect} view
   * @returns {boolean}
   */
  covers({ area, scale }, view) {
    const zoom = Math.max(scale / this.camera.scale, this.camera.scale / scale);
    const isInside = view.x >= area.x && view.y >= area.y &&
      view.x + view.width <= area.x + area.width && view.y + view.height <= area.y + area.height;
    return isInside && zoom < REDRAW_ZOOM && scale < FAR_SCALE === this.camera.scale < FAR_SCALE;
  }
}
