// The page: the events that change its place, and showing that place in every pane.

/**
 * @typedef {object} Marks What the panes highlight.
 * @property {number | null} selected
 * @property {number | null} line The node on whose line the selected one, or else its heir, stands.
 * @property {Set<number>} values That node or heir, and its Projs.
 * @property {Set<number>} related The lines of its inputs and users.
 * @property {Search} search
 * @property {Hit | undefined} hit
 */

/**
 * @typedef {object} Move How the page gets to a place.
 * @property {"push" | "replace" | "keep"} [address] What happens to the browser's history. The default is `push`.
 * @property {boolean} [selects] Whether the user has just chosen the node, which is then opened and zoomed to.
 * @property {number} [clicked] A block that the user has just opened or closed.
 */

/** @type {Marks} */
const NO_MARKS = { selected: null, line: null, values: new Set(), related: new Set(), search: NO_SEARCH, hit: undefined };
/** What a key does to the scale of the graph. */
const KEY_ZOOM = 1.5;

class Page {
  /** @param {TraceData} data */
  constructor(data) {
    this.data = data;
    this.trace = new Trace(data);
    this.query = /** @type {HTMLInputElement} */ (byId("search"));
    this.steps = new StepsPane(this.trace);
    this.listing = new ListingPane(this.trace);
    this.picture = new PicturePane(this.trace, data);
    this.source = new SourcePane(data.sources, data.versions.find(({ opcode }) => opcode === "Start")?.at);
    this.assembly = new AssemblyPane(this.trace, data.code);
    /** @type {Place} The page is at no step yet. */
    this.place = { ...placeAt("", data.steps), step: -1 };
    this.comparison = this.picture.comparison;
    this.marks = NO_MARKS;
    /** Whether a key is being held down, which should not fill the browser's history. */
    this.isRepeating = false;
    /** @type {Place | undefined} Where the page was when the user began to type a query. */
    this.beforeSearch = undefined;
    document.title = `${data.function}: Firth trace`;
    byId("function").textContent = byId("function").title = data.function;
    this.listen();
    this.followAddress();
  }

  listen() {
    window.addEventListener("popstate", () => this.followAddress());
    document.addEventListener("click", (event) => this.click(event));
    document.addEventListener("keydown", (event) => this.press(event));
    document.addEventListener("keyup", () => { this.isRepeating = false; });
    byId("changes").addEventListener("click", () => this.selectNext(isChangedRow, false));
    this.query.addEventListener("input", () => this.find(this.query.value, this.place.search ? "replace" : "push"));
    const { baseChoice } = this.steps;
    baseChoice.addEventListener("change", () => this.go({ base: baseChoice.value === "" ? null : Number(baseChoice.value) }));
    for (const box of /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("[data-panes]"))) {
      box.addEventListener("change", () => box.dataset.panes?.split(" ").forEach((id) => { byId(id).hidden = !box.checked; }));
    }
    /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".splitter")).forEach(makeSplitter);
  }

  followAddress() {
    const place = placeAt(location.hash, this.data.steps);
    this.go(place, { address: "keep", selects: place.node !== this.place.node });
  }

  /** @param {MouseEvent} event */
  click(event) {
    const selector = "[data-node], [data-step], [data-search], [data-open], [data-fold]";
    const clicked = /** @type {HTMLElement | null} */ (/** @type {Element} */ (event.target).closest(selector));
    // A drag that ends on a row has selected text.
    const isDrag = event.detail > 0 && clicked?.closest(".rows") && getSelection()?.isCollapsed === false;
    if (!clicked) return;
    event.preventDefault();
    const { node, step, search, open, fold } = clicked.dataset;
    if (node !== undefined && !isDrag) this.select(Number(node));
    if (step !== undefined) this.go(event.shiftKey ? { base: Number(step) } : { step: Number(step) });
    if (search !== undefined) this.find(search, "push");
    if (open !== undefined) this.toggleBlock(Number(open));
    if (fold !== undefined) this.go({ toggledLoops: this.picture.togglingLoop(this.place, Number(fold)) }, { clicked: Number(fold) });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { step, base } = this.place;
    /** @type {Record<string, (() => void) | undefined>} */
    const anywhere = { ArrowUp: () => this.goToStep(step - 1), ArrowDown: () => this.goToStep(step + 1) };
    const inSearch = { Enter: () => this.nextHit(event.shiftKey), Escape: () => this.query.blur() };
    const elsewhere = {
      ArrowLeft: () => this.goToChange(-1),
      ArrowRight: () => this.goToChange(1),
      n: () => this.selectNext(isChangedRow, false),
      N: () => this.selectNext(isChangedRow, true),
      j: () => this.selectNext(() => true, false),
      k: () => this.selectNext(() => true, true),
      c: () => this.go({ base: base === null ? step : null }),
      o: () => this.toggleBlock(this.picture.shownBy(this.marks.line)?.home),
      f: () => this.picture.fit(),
      "+": () => this.picture.zoom(KEY_ZOOM),
      "-": () => this.picture.zoom(1 / KEY_ZOOM),
      "/": () => this.query.select(),
      Escape: () => this.select(null),
    };
    const action = Object.assign(anywhere, event.target === this.query ? inSearch : elsewhere)[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target === this.steps.baseChoice) return;
    event.preventDefault();
    this.isRepeating = event.repeat;
    action();
  }

  /** @param {number} step */
  goToStep(step) {
    if (this.trace.steps[step]) this.go({ step });
  }

  /** @param {1 | -1} direction */
  goToChange(direction) {
    let step = this.place.step + direction;
    while (this.trace.steps[step] && this.trace.isIdle(step)) step += direction;
    this.goToStep(step);
  }

  /** @param {number | null} node */
  select(node) {
    this.go({ node, hit: "" }, { selects: true });
  }

  /**
   * @param {(cells: ListingRow) => boolean} test
   * @param {boolean} backwards
   */
  selectNext(test, backwards) {
    this.select(this.listing.next(test, backwards) ?? this.place.node);
  }

  /** @param {number | undefined} block */
  toggleBlock(block) {
    if (block !== undefined) this.go({ toggledBlocks: toggled(this.place.toggledBlocks, block) }, { clicked: block });
  }

  /**
   * Goes to the first hit of a query, unless that is in another step.
   * @param {string} text
   * @param {Move["address"]} address
   */
  find(text, address) {
    const hit = this.search(text).hits.find(({ pane, row }) => pane !== "rule" || row === this.place.step);
    // What half a word happens to find is not worth opening a block for.
    const { toggledBlocks, toggledLoops } = this.place.search ? this.beforeSearch ?? this.place : (this.beforeSearch = this.place);
    const node = hit?.node ?? (text ? null : this.place.node);
    this.go({ search: text, hit: hit?.key ?? "", node, ...(text && { toggledBlocks, toggledLoops }) }, { address, selects: true });
  }

  /** @param {boolean} backwards */
  nextHit(backwards) {
    const { search: { hits }, hit: current } = this.marks;
    const position = current ? hits.indexOf(current) + (backwards ? -1 : 1) : backwards ? -1 : 0;
    const hit = hits.at(position % hits.length);
    if (!hit) return;
    this.go({ step: hit.pane === "rule" ? hit.row : this.place.step, node: hit.node ?? null, hit: hit.key }, { selects: true });
  }

  /**
   * @param {string} text
   * @returns {Search}
   */
  search(text) {
    const { trace, comparison, place: { step } } = this;
    return search(text, { trace, step, comparison, rows: this.listing.rows.items, code: this.data.code });
  }

  /**
   * @param {Partial<Place>} changes
   * @param {Move} move
   */
  go(changes, { address = "push", selects = false, clicked } = {}) {
    const old = this.place;
    this.place = { ...old, ...changes };
    const isNewStep = this.place.step !== old.step || this.place.base !== old.base;
    if (isNewStep) this.showStep();
    if (isNewStep && changes.hit === undefined) this.place.hit = "";
    const isSameSearch = !isNewStep && this.place.search === old.search;
    this.marks = this.marksFor(isSameSearch ? this.marks.search : this.search(this.place.search));
    if (selects || isNewStep) this.place = this.picture.uncovering(this.place, this.marks.line);
    this.picture.arrange(this.place, this.marks, clicked);
    if (clicked === undefined) {
      this.showMarks();
      this.reveal(selects, isNewStep);
    }
    this.picture.look();
    const hash = hashOf(this.place);
    if (address === "keep" || hash === location.hash) return;
    if (address === "replace" || this.isRepeating) history.replaceState(null, "", hash);
    else history.pushState(null, "", hash);
  }

  showStep() {
    const { trace, place: { step, base } } = this;
    this.comparison = new Comparison(base === null ? trace.before(step) : trace.after(base), trace.after(step));
    document.body.classList.toggle("side-by-side", base !== null);
    this.steps.show(this.place, this.comparison);
    this.listing.show(step, base, this.comparison);
    this.picture.show(this.comparison, base !== null);
    this.source.show(trace.after(step));
  }

  /**
   * @param {Search} search
   * @returns {Marks}
   */
  marksFor(search) {
    const { step, node: selected } = this.place;
    const { before, after } = this.comparison;
    let marks = { ...NO_MARKS, search };
    if (selected !== null) {
      const heir = this.trace.descendant(step, selected);
      // A node that only the earlier state has still has its line.
      const isRemoved = before.byNumber.has(selected) && !after.byNumber.has(selected);
      const [state, shown] = isRemoved ? [before, selected] : [after, heir];
      const neighbours = isRemoved ? after.all([heir]) : [...after.inputs(heir), ...after.users(heir)];
      const values = new Set([shown, ...(state.byNumber.get(shown)?.projs ?? [])]);
      const related = new Set(neighbours.map((node) => after.lineOf(node.number)));
      marks = { ...marks, selected, line: state.lineOf(shown), values, related };
    }
    const isSelected = (/** @type {Hit} */ { pane, node }) => pane === "listing" && node === marks.line;
    return { ...marks, hit: search.hits.find(({ key }) => key === this.place.hit) ?? search.hits.find(isSelected) };
  }

  showMarks() {
    const { trace, marks, place } = this;
    const { selected, search, hit } = marks;
    if (this.query.value !== place.search) this.query.value = place.search;
    const status = hit ? `${search.hits.indexOf(hit) + 1} of ${search.hits.length}` : `${search.hits.length} found`;
    byId("matches").textContent = search.query ? status : "";
    this.steps.mark(search);
    this.listing.mark(marks);
    const node = selected === null ? undefined : trace.stateWith(place.step, selected)?.byNumber.get(selected);
    this.source.mark(node, this.comparison.after.all([...marks.related]).reverse());
    const details = detailsOf(trace, this.data.sources, place.step, selected, this.assembly.mark(marks));
    keepingFocus(byId("details"), () => byId("details").replaceChildren(...details));
  }

  /**
   * Brings the current hit and the selected node into sight. A step that does not have that shows its first change.
   * @param {boolean} selects
   * @param {boolean} isNewStep
   */
  reveal(selects, isNewStep) {
    const { line, hit } = this.marks;
    const { rows } = this.listing;
    if (hit?.pane === "code") this.assembly.rows.reveal(hit.row);
    else this.assembly.revealSelected();
    if (hit?.pane === "listing" || this.picture.node(line)) {
      rows.reveal(hit?.pane === "listing" ? hit.row : this.listing.position(line));
      this.picture.reveal(line, selects);
    } else if (isNewStep) {
      const first = rows.items.findIndex(isChangedRow);
      rows.reveal(first);
      if (first >= 0) this.picture.reveal(nodeOfRow(rows.items[first]) ?? null, false);
    }
  }
}

new Page(JSON.parse(byId("trace").textContent ?? ""));
