// The steps that the tracer recorded, and what they did to each node. The types mirror those in src/trace/.

/** @typedef {{file: number, name: string, lines: [number, string][], error: string | null}} Source */
/** @typedef {{text: string, node?: number, purpose?: string}} CodeLine */
/** @typedef {{old: number, heir: number | null, reasons: string[], isGuess: boolean}} Replacement */

/**
 * @typedef {object} Step
 * @property {string} name
 * @property {"input" | "pass" | "program-pass" | "phase" | "removal" | "failure"} kind
 * @property {number | null} milliseconds
 * @property {number} state
 * @property {string | null} text What it shows in place of a listing.
 * @property {{from: number, to: number, reason: string}[]} made The reason for the nodes from one number up to another.
 * @property {Replacement[]} replaced
 */

/**
 * @typedef {object} TraceData
 * @property {string} function
 * @property {number} maxNodes
 * @property {number} maxBlocks
 * @property {Version[]} versions
 * @property {StateData[]} states
 * @property {Step[]} steps
 * @property {Source[]} sources
 * @property {CodeLine[]} code
 */

/**
 * @typedef {object} Happening
 * @property {number} step
 * @property {Change | "replaced" | "bypassed" | "rebuilt" | "replaces" | "rebuilds"} what A node that is bypassed lost its
 * users, and stays. One that is rebuilt is gone or unused, and a new one looks like it.
 * @property {number} [result] The Proj that it happened to, if the story is that of its tuple.
 * @property {number} [other]
 * @property {string[]} reasons
 */

class Trace {
  /** @param {TraceData} data */
  constructor(data) {
    this.steps = data.steps;
    this.states = data.states.map((state) => new GraphState(state, data.versions));
    this.replacements = data.steps.map(({ replaced }) => new Map(replaced.map((it) => [it.old, it])));
    /** @type {Map<number, Map<number, string[]>>} */
    this.reasonsByStep = new Map();
  }

  /**
   * @param {number} step
   * @returns {GraphState}
   */
  after(step) {
    return this.states[this.steps[step].state];
  }

  /**
   * The input counts as unchanged.
   * @param {number} step
   * @returns {GraphState}
   */
  before(step) {
    return this.after(Math.max(step - 1, 0));
  }

  /**
   * Whether it is a pass that changed nothing.
   * @param {number} step
   * @returns {boolean}
   */
  isIdle(step) {
    return step > 0 && this.steps[step].text === null && this.before(step) === this.after(step);
  }

  /**
   * What took a node's place in a step. For a tuple that is gone, such as a load, it is what took that of its value.
   * @param {number} step
   * @param {number} number
   * @returns {Replacement | undefined}
   */
  replacement(step, number) {
    const [before, replacements] = [this.before(step), this.replacements[step]];
    const own = replacements.get(number);
    if (own || this.after(step).byNumber.has(number)) return own;
    const value = before.all(before.byNumber.get(number)?.projs).find((proj) => proj.yields === "data");
    return value && replacements.get(value.number);
  }

  /**
   * What has become of a node by the end of a step: itself, unless it has been replaced.
   * @param {number} step
   * @param {number} number
   * @returns {number}
   */
  descendant(step, number) {
    let current = number;
    for (let earlier = 1; earlier <= step; earlier++) {
      const isInUse = this.after(earlier).byNumber.get(current)?.home !== undefined;
      if (!isInUse) current = this.replacement(earlier, current)?.heir ?? current;
    }
    return current;
  }

  /**
   * The rules, or other reasons, for which a step made or replaced the node of each line.
   * @param {number} step
   * @returns {Map<number, string[]>}
   */
  reasons(step) {
    return entry(this.reasonsByStep, step, () => {
      const { made, replaced } = this.steps[step];
      const [before, after] = [this.before(step), this.after(step)];
      /** @type {Map<number, string[]>} */
      const reasons = new Map();
      for (const it of replaced) if (it.reasons.length) reasons.set(before.lineOf(it.old), it.reasons);
      const added = made.length ? after.nodes.filter((node) => !before.byNumber.has(node.number)) : [];
      for (const { number } of added) {
        const making = made.find(({ from, to }) => from <= number && number < to);
        if (making) reasons.set(after.lineOf(number), [making.reason]);
      }
      return reasons;
    });
  }

  /**
   * Everything that happens to a node, in order.
   * @param {number} number
   * @returns {Happening[]}
   */
  life(number) {
    return this.steps.flatMap((_, step) => (this.before(step) === this.after(step) ? [] : this.happenings(step, number)));
  }

  /**
   * @param {number} step
   * @param {number} number
   * @returns {Happening[]}
   */
  happenings(step, number) {
    const [before, after] = [this.before(step), this.after(step)];
    const what = changeOf(before, after, number);
    const replacement = this.replacement(step, number);
    const heir = replacement?.heir ?? null;
    /** @type {Happening[]} */
    const events = [];
    if (what === "added") events.push({ step, what, reasons: this.reasons(step).get(after.lineOf(number)) ?? [] });
    if (what === "changed") events.push({ step, what, reasons: [] });
    if (what === "removed" && (heir === null || replacement?.isGuess)) events.push({ step, what, reasons: replacement?.reasons ?? [] });
    for (const { old, reasons, isGuess } of this.steps[step].replaced.filter((it) => it.heir === number)) {
      events.push({ step, what: isGuess ? "rebuilds" : "replaces", other: old, reasons });
    }
    if (replacement && heir !== null) {
      const result = replacement.old === number ? undefined : replacement.old;
      const fate = replacement.isGuess ? "rebuilt" : what === "removed" ? "replaced" : "bypassed";
      events.push({ step, what: fate, result, other: heir, reasons: replacement.reasons });
    }
    return events;
  }

  /**
   * The state at this step if it has the node, or else the nearest that has.
   * @param {number} step
   * @param {number} number
   * @returns {GraphState | undefined}
   */
  stateWith(step, number) {
    const current = this.steps[step].state;
    const nearestFirst = [...this.states.slice(0, current + 1).reverse(), ...this.states.slice(current + 1)];
    return nearestFirst.find((state) => state.byNumber.has(number));
  }
}
