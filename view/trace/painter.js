// Turning a layout into SVG. Only what lies in a given area is drawn, and from afar only outlines, so that the
// size of the function does not matter.

/** Below this scale no text within blocks could be read, and none is drawn. */
const FAR_SCALE = 0.4;
/** From afar, marks and labels have these sizes in pixels. */
const FAR = { halo: 16, dot: 4, type: 11 };
/** From afar, every block is named only if about so many are in sight. */
const MOST_LANDMARKS = 200;
/** The room that a character of a name takes, for each unit of the size of its type. */
const LANDMARK_SHAPE = { width: 0.62, height: 1.2 };
const ARROW = { length: 7, halfWidth: 4 };
/** How far a backedge keeps from the sides of its loop's frame. */
const ASCENT = { left: 10, top: 12, bottom: 8, radius: 6 };

/** One drawing of one state. */
class Painter {
  /**
   * @param {object} scene
   * @param {BlockLayout} scene.layout
   * @param {Comparison} scene.comparison
   * @param {GraphState} scene.state The one to draw.
   * @param {GraphState} scene.former What only this one has is drawn as removed.
   * @param {Marks} scene.marks
   * @param {Rect} area
   * @param {number} scale
   */
  constructor({ layout, comparison, state, former, marks }, area, scale) {
    this.layout = layout;
    this.comparison = comparison;
    this.state = state;
    this.former = former;
    this.marks = marks;
    this.area = area;
    this.scale = scale;
    this.isFar = scale < FAR_SCALE;
    this.flow = new Strokes(area);
    /** @type {Map<number, Set<string>>} The marks of the nodes in each block. */
    this.blockMarks = new Map();
    const lines = { selected: marks.line === null ? [] : [marks.line], related: marks.related, match: marks.search.lines };
    for (const [mark, numbers] of Object.entries(lines)) {
      for (const number of numbers) entry(this.blockMarks, this.node(number)?.home ?? NO_BLOCK, () => new Set()).add(mark);
    }
  }

  /**
   * @param {number} number
   * @returns {Version | undefined}
   */
  node(number) {
    return this.state.byNumber.get(number) ?? this.former.byNumber.get(number);
  }

  /**
   * @param {number} number
   * @returns {GraphState} The state that it is drawn from.
   */
  stateOf(number) {
    return this.state.byNumber.has(number) ? this.state : this.former;
  }

  /**
   * @param {Version[]} own
   * @param {Version[]} former
   * @returns {Version[]} The first, and those of the second that the drawn state has lost.
   */
  withRemoved(own, former) {
    return own === former ? own : own.concat(former.filter((node) => !this.state.byNumber.has(node.number)));
  }

  /** @returns {SVGElement[]} From the back to the front. */
  paint() {
    const blocks = this.withRemoved(this.state.blocks, this.former.blocks);
    const inSight = blocks.filter(({ number }) => overlap(this.layout.blockRect(number) ?? this.area, this.area));
    const shown = inSight.filter(({ number }) => !this.layout.hidden.has(number));
    const ways = this.paintFlow();
    const boxes = this.isFar ? this.outlines(shown) : shown.map((block) => this.block(block));
    const overlays = this.isFar ? [...this.landmarks(), ...this.farMarks()] : ways;
    return [...this.loopFrames(), ...this.flow.paths(), ...boxes, ...this.folds(blocks), ...this.threads(), ...overlays];
  }

  /**
   * @param {MergedLoop} loop
   * @returns {Version | undefined}
   */
  headerOf(loop) {
    return this.node(loop.headers.get(this.state) ?? loop.headers.get(this.former) ?? NO_BLOCK);
  }

  /** @returns {SVGElement[]} */
  loopFrames() {
    return [...this.layout.levels].flatMap(([loop, level]) => {
      const [header, rect] = [this.headerOf(loop), this.layout.frameOf(level)];
      if (!header || !overlap(rect, this.area)) return [];
      const handle = label("toggle", rect.x + rect.width - 8, rect.y + 14, `▾ loop ${header.number}`);
      handle.dataset.fold = String(header.number);
      const className = classes({ loop: true, removed: !loop.headers.has(this.state) });
      return shape("g", { class: className }, shape("rect", { ...rect, rx: 10 }), ...(this.isFar ? [] : [handle]));
    });
  }

  /**
   * @param {Version[]} blocks
   * @returns {SVGElement[]}
   */
  folds(blocks) {
    return [...this.layout.folds].flatMap(([loop, { level, item }]) => {
      const rect = level.rectOf(item);
      const inner = overlap(rect, this.area) ? blocks.filter(({ number }) => this.layout.hidden.get(number) === loop) : [];
      if (inner.length === 0) return [];
      const header = this.headerOf(loop) ?? inner[0];
      const marks = new Set(inner.flatMap(({ number }) => [...this.blockMarks.get(number) ?? []]));
      if (inner.some(({ number }) => this.comparison.byBlock.has(number))) marks.add("changed");
      const made = shape("g", { class: `block closed fold ${[...marks].join(" ")}` }, shape("rect", { ...rect, rx: 10 }),
        label("title", rect.x + 6, rect.y + 15, cut(`▸ loop ${header.number} ${header.name ?? ""}`, 23)),
        label("small", rect.x + 6, rect.y + 30, counted(inner.length, "block")));
      made.dataset.fold = String([...loop.headers.values()][0]);
      return made;
    });
  }

  /** @returns {SVGElement[]} The labels that say which way of a branch each edge is. */
  paintFlow() {
    const isLost = (/** @type {ControlEdge} */ { from, to }) => !this.state.byNumber.has(from) || !this.state.byNumber.has(to);
    const removed = this.former === this.state ? [] : this.former.controlEdges().filter(isLost);
    const labels = [];
    for (const edge of [...this.state.controlEdges(), ...removed]) {
      const course = this.layout.course(edge);
      if (!course) continue;
      const isChosen = this.marks.values.has(edge.jump.number) || this.marks.line === edge.to || this.marks.line === edge.from;
      const look = isLost(edge) ? "removed" : isChosen ? "selected" : "";
      this.flow.addEdge(`flow ${look}`, course.points);
      if (course.ascent) this.paintAscent(look, course.points[course.points.length - 1], course.ascent);
      if (this.isFar) continue;
      const [x, y] = (course.ascent ?? course).points.at(-1) ?? [0, 0];
      if (overlap({ x, y, width: 1, height: 1 }, this.area)) {
        this.flow.add(`arrow ${look}`, `M${x},${y}l${-ARROW.halfWidth},${-ARROW.length}h${2 * ARROW.halfWidth}z`);
      }
      const [start, way] = [course.points[0], edge.jump.caption ?? ""];
      const isNamed = ["true", "false", "exception"].includes(way) && !isLost(edge) && !this.layout.hidden.has(edge.from);
      if (isNamed && overlap({ x: start[0], y: start[1], width: 1, height: 1 }, this.area)) {
        labels.push(label("way", start[0] + 3, start[1] + 10, way));
      }
    }
    return labels;
  }

  /**
   * @param {string} look
   * @param {Point} foot Where the backedge reaches the foot of its loop.
   * @param {NonNullable<Course["ascent"]>} ascent
   */
  paintAscent(look, [x, y], { frame, points }) {
    const [[gateX, gateY], { radius }] = [points[0], ASCENT];
    const [left, top, bottom] = [frame.x + ASCENT.left, frame.y + ASCENT.top, frame.y + frame.height - ASCENT.bottom];
    const down = `M${x},${y}V${bottom - radius}q0,${radius} ${-radius},${radius}`;
    const up = `H${left + radius}q${-radius},0 ${-radius},${-radius}V${top + radius}q0,${-radius} ${radius},${-radius}`;
    const across = `H${gateX - radius}q${radius},0 ${radius},${radius}V${gateY}`;
    if (overlap(frame, this.area)) this.flow.add(`flow ${this.isFar ? "" : "backedge"} ${look}`, down + up + across);
    this.flow.addEdge(`flow ${look}`, points);
  }

  /**
   * @param {Version} block
   * @returns {string} The classes that say what has happened to it, or within it.
   */
  changeOfBlock({ number }) {
    return this.comparison.changes.get(number) ?? (this.comparison.byBlock.has(number) ? "changed" : "");
  }

  /**
   * @param {Version[]} blocks
   * @returns {SVGElement[]}
   */
  outlines(blocks) {
    const [frames, boxes] = [new Strokes(this.area), new Strokes(this.area)];
    for (const block of blocks) {
      const rect = this.layout.blockRect(block.number);
      if (rect) frames.add(`outline ${this.changeOfBlock(block)}`, outline(rect));
      const lines = this.layout.open.has(block.number) ? this.state.boxesIn(block.number) : [];
      for (const node of lines) boxes.add("outline inner", outline(this.layout.nodeRect(node) ?? this.area));
    }
    return [...frames.paths(), ...boxes.paths()];
  }

  /** @returns {SVGElement[]} The names of loops, then of the cases of large switches, then of other blocks, as many as fit. */
  landmarks() {
    /** @type {Map<number, number[]>} */
    const successors = new Map();
    for (const { from, to } of this.state.controlEdges()) entry(successors, from, () => []).push(to);
    const cases = [...successors.values()].filter((targets) => targets.length > WIDEST_FAN).flat();
    const headers = this.state.loops.map((loop) => loop.header);
    const share = (this.area.width / this.layout.bounds.width) * (this.area.height / this.layout.bounds.height);
    const isFew = Math.min(share, 1) * this.state.blocks.length <= MOST_LANDMARKS;
    const size = FAR.type / this.scale;
    /** @type {Rect[]} */
    const taken = [];
    const candidates = new Set([...cases, ...headers, ...(isFew ? this.state.blocks.map((block) => block.number) : [])]);
    return this.state.all([...candidates]).flatMap((block) => {
      const { x, y, width } = this.layout.blockRect(block.number) ?? this.area;
      const text = cut(block.name ?? `block ${block.number}`, LONGEST.name);
      const length = (text.length + 1) * LANDMARK_SHAPE.width * size;
      const room = { x: x + (width - length) / 2, y, width: length, height: LANDMARK_SHAPE.height * size };
      if (!overlap(room, this.area) || taken.some((other) => overlap(other, room))) return [];
      taken.push(room);
      return shape("text", { class: "landmark", x: x + width / 2, y: y + size, "font-size": size, "stroke-width": size / 4 }, text);
    });
  }

  /** @returns {SVGElement[]} Marks that keep their size on the screen. */
  farMarks() {
    const { line, related, search } = this.marks;
    const circles = (/** @type {string} */ className, /** @type {Iterable<number>} */ numbers, /** @type {number} */ pixels) => {
      const rects = [...numbers].flatMap((number) => this.layout.nodeRect(this.node(number)) ?? []);
      const radius = pixels / this.scale;
      const circle = (/** @type {Rect} */ { x, y, width, height }) =>
        `M${x + width / 2 - radius},${y + height / 2}a${radius},${radius} 0 1 0 ${2 * radius},0a${radius},${radius} 0 1 0 ${-2 * radius},0`;
      return rects.length ? [shape("path", { class: className, d: [...new Set(rects.map(circle))].join("") })] : [];
    };
    return [
      ...circles("dot match", search.lines, FAR.dot),
      ...circles("dot related", related, FAR.dot),
      ...circles("halo selected", line === null ? [] : [line], FAR.halo),
    ];
  }

  /** @returns {SVGElement[]} Lines from the selected node to its inputs and users in other blocks, and to Phis. */
  threads() {
    const { line, values } = this.marks;
    const own = line === null ? undefined : this.node(line);
    if (!own || own.opcode === "Block") return [];
    const state = this.stateOf(own.number);
    const strokes = new Strokes(this.area);
    const thread = (/** @type {string} */ className, /** @type {Version} */ input, /** @type {Version} */ user) => {
      const [from, to] = [this.layout.nodeRect(state.byNumber.get(state.lineOf(input.number))), this.layout.nodeRect(user)];
      if (!from || !to || isLocal(user, input) || user.opcode === "Block" || (from.x === to.x && from.y === to.y)) return;
      const isOpen = user.home !== undefined && this.layout.open.has(user.home);
      const ports = isOpen ? this.layout.graph.interior(user.home ?? NO_BLOCK).box(state, user).inputs : [];
      const port = to.x + portOffset(ports, user.inputs.indexOf(input.number), to.width);
      strokes.add(className, segment([from.x + from.width / 2, from.y + from.height], [port, to.y]));
    };
    for (const input of state.inputs(own.number)) thread("thread input", input, own);
    for (const value of state.all([...values])) {
      const users = state.users(value.number).filter((user) => user.inputs.includes(value.number));
      for (const user of users) thread(users.length > WIDEST_FAN ? "thread crowd" : "thread", value, user);
    }
    return strokes.paths();
  }

  /**
   * @param {Version} block
   * @returns {SVGElement}
   */
  block(block) {
    const { number } = block;
    const rect = this.layout.blockRect(number) ?? this.area;
    const isOpen = this.layout.open.has(number);
    const marks = isOpen ? this.marksOf(number) : `closed ${this.changeOfBlock(block)} ${[...this.blockMarks.get(number) ?? []].join(" ")}`;
    const made = shape("g", { class: `block ${marks}`, "data-block": number }, shape("rect", { ...rect, rx: 5 }));
    if (isOpen) {
      const handle = shape("g", { class: "toggle", "data-open": number },
        shape("rect", { x: rect.x, y: rect.y, width: 18, height: OPEN_BLOCK.header }), label("title", rect.x + 6, rect.y + 15, "▾"));
      made.append(handle, selecting(label("title", rect.x + 20, rect.y + 15, blockHeading(block)), number), ...this.interior(number));
    } else {
      made.dataset.open = String(number);
      made.append(label("title", rect.x + 6, rect.y + 15, `▸ ${blockHeading(block)}`), label("small", rect.x + 6, rect.y + 30, this.summary(number)));
    }
    return made;
  }

  /**
   * @param {number} block
   * @returns {string} What a closed block says of its nodes.
   */
  summary(block) {
    const lines = this.stateOf(block).boxesIn(block);
    const tally = this.comparison.byBlock.get(block);
    const callee = lines.find((node) => node.opcode === "Call" && !node.caption?.startsWith("signature "))?.caption;
    const at = lines.find((node) => node.at && node.block !== undefined)?.at;
    const more = tally ? spellTally(tally) : callee ? `${callee}()` : at && `line ${at[1]}`;
    return cut([counted(lines.length, "node"), more].filter(Boolean).join(", "), 27);
  }

  /**
   * @param {number} number A node that has a line.
   * @returns {string}
   */
  marksOf(number) {
    const { line, related, search } = this.marks;
    const flags = { selected: number === line, related: related.has(number), match: search.lines.has(number) };
    return `${this.comparison.changes.get(number) ?? ""} ${classes(flags)}`;
  }

  /**
   * @param {number} block
   * @returns {SVGElement[]}
   */
  interior(block) {
    const [interior, origin] = [this.layout.graph.interior(block), this.layout.interiorOrigin(block)];
    const strokes = new Strokes(this.area);
    const boxes = this.withRemoved(this.state.boxesIn(block), this.former.boxesIn(block)).flatMap((node) => {
      const state = this.stateOf(node.number);
      for (const edge of interior.edgesTo(state, node)) {
        const isChosen = this.marks.values.has(edge.input.number) || this.marks.line === node.number;
        const look = state !== this.state ? "removed" : isChosen ? "selected" : edge.input.yields;
        strokes.addEdge(`edge ${look}`, linkPoints({ ...edge, bundle: null, route: interior.links.get(edge.key)?.route }, origin));
      }
      const rect = this.layout.nodeRect(node);
      return rect && overlap(rect, this.area) ? this.box(state, node, interior.box(state, node), rect) : [];
    });
    return [...strokes.paths(), ...boxes];
  }

  /**
   * @param {GraphState} state
   * @param {Version} node
   * @param {Box} box
   * @param {Rect} rect
   * @returns {SVGElement}
   */
  box(state, node, box, rect) {
    const isBranch = state.all(node.projs).some((proj) => proj.yields === "control");
    const kind = node.opcode === "Phi" && node.yields === "data" ? "phi" : isBranch ? "control" : node.yields;
    const top = box.inputs.length ? BOX_ROW.ports : 0;
    const foot = rect.height - (box.outputs.length ? BOX_ROW.ports : 0);
    const title = label("title", rect.x + rect.width / 2, rect.y + (top + foot) / 2 + 4, box.title);
    if (box.name) title.append(shape("tspan", { class: "name" }, ` ${box.name}`));
    if (box.caption) title.append(shape("tspan", { class: "small" }, ` ${box.caption}`));
    const made = shape("g", { class: `node ${kind} ${this.marksOf(node.number)}` },
      shape("title", {}, node.text ?? ""), shape("rect", { class: "body", ...rect }),
      ...this.ports(box.inputs, rect, 0), title, ...this.ports(box.outputs, rect, foot), shape("rect", { class: "border", ...rect }));
    return selecting(made, node.number);
  }

  /**
   * @param {Port[]} ports
   * @param {Rect} rect
   * @param {number} top
   * @returns {SVGElement[]}
   */
  ports(ports, rect, top) {
    return portSpans(ports, rect.width).map(({ left, width }, position) => {
      const { node, text, hasEdge } = ports[position];
      const kind = !node ? "" : isConstant(node) ? "constant" : node.yields;
      const className = `port ${kind} ${classes({ bare: hasEdge, chosen: node && this.marks.values.has(node.number) })}`;
      const [x, y] = [rect.x + left, rect.y + top];
      const made = shape("g", { class: className }, shape("rect", { x, y, width, height: BOX_ROW.ports }));
      if (text) made.append(label("small", x + width / 2, y + 10.5, text));
      return node && !hasEdge ? selecting(made, node.number) : made;
    });
  }
}
