// The list of passes, and the headings that name the current one.

/** The heading names at most so many of the rules that a pass applied. */
const MOST_RULES_NAMED = 6;

class StepsPane {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.items = trace.steps.map((_, step) => this.makeItem(step));
    byId("steps").append(...this.items.map((item) => element("li", "", item)));
    this.baseChoice = /** @type {HTMLSelectElement} */ (byId("base"));
    this.baseChoice.append(...trace.steps.map(({ name }, step) => new Option(`${step} ${name}`, String(step))));
  }

  /**
   * @param {number} step
   * @returns {HTMLElement}
   */
  makeItem(step) {
    const { name, kind, milliseconds, text } = this.trace.steps[step];
    const isForAll = kind === "program-pass" || kind === "removal";
    const count = text === null ? String(this.trace.after(step).nodes.length) : "";
    const time = milliseconds === null ? "" : `${isForAll ? "*" : ""}${milliseconds.toFixed(milliseconds < 10 ? 2 : 0)}`;
    const item = link("step", step, ...[name, count, time].map((cell) => element("span", "", cell)));
    item.className = classes({ idle: this.trace.isIdle(step), failure: kind === "failure" });
    item.title = `${step} ${name}${isForAll ? ": its time is for the whole program" : ""}`;
    return item;
  }

  /**
   * @param {number} step
   * @returns {string}
   */
  title(step) {
    const { name, kind } = this.trace.steps[step];
    return kind === "input" || kind === "failure" ? name : `after ${name}`;
  }

  /**
   * @param {Place} place
   * @param {Comparison} comparison
   */
  show({ step, base }, comparison) {
    const hadFocus = byId("steps").contains(document.activeElement);
    this.items.forEach((item, position) => {
      item.ariaCurrent = position === step ? "step" : null;
      item.classList.toggle("base", position === base);
      // The arrow keys reach the others.
      item.tabIndex = position === step ? 0 : -1;
    });
    if (hadFocus) this.items[step].focus({ preventScroll: true });
    this.items[step].scrollIntoView({ block: "nearest" });
    this.baseChoice.value = String(base ?? "");
    const isIdle = base === null && this.trace.isIdle(step);
    byId("step-name").textContent = isIdle ? `${this.title(step)}: no change` : this.title(step);
    byId("base-name").textContent = base === null ? "" : this.title(base);
    byId("changes").textContent = spellTally(comparison.total);
    byId("rules").replaceChildren(...(base === null ? this.rules(step) : []));
    const { kind } = this.trace.steps[step];
    byId("remark").textContent = kind === "removal" || kind === "failure" ? "This is the graph as the step before left it." : "";
  }

  /**
   * @param {number} step
   * @returns {(Node | string)[]} Links to the rules that the step applied, the busiest first.
   */
  rules(step) {
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const reason of [...this.trace.reasons(step).values()].flat()) counts.set(reason, (counts.get(reason) ?? 0) + 1);
    const names = [...counts].sort((first, second) => second[1] - first[1]).map(([name]) => name);
    const named = names.slice(0, MOST_RULES_NAMED).flatMap((name, position) => [position ? ", " : "By ", link("search", name, name)]);
    return names.length > MOST_RULES_NAMED ? [...named, ` and ${names.length - MOST_RULES_NAMED} more`] : named;
  }

  /** @param {Search} found */
  mark(found) {
    this.items.forEach((item, step) => item.classList.toggle("match", found.steps.has(step)));
  }
}
