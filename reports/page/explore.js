/** @import { Exploration, Move, Path, Prospect, Walk } from "./types" */
import { formatAddress, parseAddress, telling } from "./address.js";
import { Refusal, ask } from "./ask.js";
import { Branches } from "./branches.js";
import { authorsNote, counted, el, factList, fill, verdictLabel } from "./dom.js";
import { Moves } from "./moves.js";
import { Viewer } from "./viewer.js";

const mostSkippedNamed = 6;

/**
 * The steps that a move makes of those before it.
 * @param {string[]} before
 * @param {Move} move
 */
function stepsWith(before, { step, needs }) {
  return [...(needs ? before.with(needs.number - 1, needs.step) : before), step];
}

/**
 * The live page. The address holds all that it shows, so that links, reloading and the browser's Back work.
 * The branches are kept in the state of the browser's history, which outlasts a reload.
 */
export class Explorer {
  /** What was asked for. It keeps the steps that this design skips, for when the design changes back. @type {Path} */
  path = { design: {}, steps: [] };
  /** The value of each choice in what is shown, once something is. @type {Path["design"] | undefined} */
  design;
  walking = new AbortController();
  asking = new AbortController();
  saving = 0;

  moves = new Moves(() => this.moved());
  branches = new Branches(history.state?.branches ?? [], (steps) => this.walk({ design: this.path.design, steps }, Infinity));
  status = el("span", { class: "standing" });
  notice = el("p", { class: "notice", role: "alert" });

  /**
   * @param {string} name
   * @param {Exploration} start
   */
  constructor(name, start) {
    this.start = start;
    this.viewer = new Viewer(name, { panel: this.moves.element, moved: () => this.moved() });
    this.selects = start.choices.map(({ key, value, values }) =>
      el("select", { name: key, change: () => this.redesign() }, values.map((word) => el("option", { selected: word === value }, word))),
    );
    this.about = authorsNote(start.about);
    const supplied = start.supplied && el("p", { class: "note" }, `With the supplied gate: ${start.supplied}`);
    const choices = start.choices.map(({ key, doc }, i) => el("label", { title: doc }, el("small", {}, key), this.selects[i]));
    this.elements = [
      el("header", { class: "title" }, el("h1", {}, name), this.status, supplied, this.about),
      el("div", { class: "design", role: "group", "aria-label": "Design choices" }, choices),
      el("section", { class: "card history" }, this.notice, this.viewer.element, this.branches.element),
      factList(start.facts),
    ];
    addEventListener("popstate", () => this.readAddress());
    this.readAddress();
  }

  /** The steps that were played. */
  get steps() {
    return this.viewer.history.steps.map(({ step }) => step);
  }

  /** An address that is refused opens the start, as its steps would mislead under any other design. */
  async readAddress() {
    const { path, at } = parseAddress(location.hash, this.start);
    const error = await this.walk(path, at, false);
    if (!(error instanceof Refusal)) return;
    await this.walk({ design: {}, steps: [] }, 0, false);
    clearTimeout(this.saving); // the address stays, to be corrected
    this.notice.textContent = `This address cannot be opened, so this is the start: ${error.message}`;
  }

  /** @param {"pushState" | "replaceState"} how */
  writeAddress(how) {
    clearTimeout(this.saving);
    if (!this.design) return;
    const { at, rows } = this.viewer;
    const path = { design: telling(this.design, this.start), steps: this.path.steps };
    history[how]({ branches: this.branches.orders }, "", formatAddress(path, at < rows.length ? at : Infinity));
  }

  /**
   * Runs a task in place of the last one of its kind. What goes wrong with it is shown, and returned.
   * @param {"walking" | "asking"} kind
   * @param {(signal: AbortSignal) => Promise<void>} task
   */
  async run(kind, task) {
    this[kind].abort();
    this[kind] = new AbortController();
    const { signal } = this[kind];
    try {
      await task(signal);
    } catch (error) {
      if (signal.aborted) return;
      this.notice.textContent = /** @type {Error} */ (error).message;
      this.moves.giveUp();
      this.showChoices(); // or a choice that was never played would stand over another's verdict
      return error;
    }
  }

  /**
   * @param {Path} path
   * @param {number} at
   * @param {boolean} remember Whether the browser's Back should undo it.
   */
  walk(path, at, remember = true) {
    this.asking.abort();
    clearTimeout(this.saving);
    if (remember) this.writeAddress("replaceState");
    return this.run("walking", async (signal) => {
      for await (const walked of /** @type {AsyncGenerator<Walk>} */ (ask("walk", path, signal))) {
        this.branches.leave(path.steps === this.path.steps ? [] : this.steps, path.steps);
        this.path = path;
        this.design = walked.design;
        this.viewer.show(walked.history, at);
        this.describe(walked);
        if (remember) this.writeAddress("pushState");
      }
    });
  }

  showChoices() {
    const { choices } = this.start;
    choices.forEach(({ key, value, default: usual }, i) => {
      this.selects[i].value = this.design?.[key] ?? value;
      this.selects[i].classList.toggle("changed", this.selects[i].value !== usual);
    });
    const redesigned = choices.some(({ value }, i) => this.selects[i].value !== value);
    this.about.style.visibility = redesigned ? "hidden" : ""; // it speaks of another design
  }

  /** @param {Walk} walked */
  describe({ history: { steps }, skipped = [], verdict, standing }) {
    this.showChoices();
    fill(this.status, steps.length > 0 && verdictLabel(verdict, standing));
    const named = skipped.slice(0, mostSkippedNamed).join("; ") + (skipped.length > mostSkippedNamed ? "; …" : "");
    this.notice.textContent = skipped.length > 0 ? `Left out ${counted(skipped.length, "step")} that cannot happen here under this design: ${named}` : "";
  }

  redesign() {
    const changed = this.selects.filter((select, i) => select.value !== this.start.choices[i].value);
    const { at, rows } = this.viewer;
    this.walk({ design: Object.fromEntries(changed.map(({ name, value }) => [name, value])), steps: this.path.steps }, at < rows.length ? at : Infinity);
  }

  /** Takes the step that the path already has next, in a way that the browser's Back undoes. */
  stepOn() {
    this.writeAddress("replaceState");
    this.viewer.move(this.viewer.at + 1);
    this.writeAddress("pushState");
  }

  /** @param {Path} from */
  playShortest(from) {
    this.moves.searchingWay();
    this.run("asking", async (signal) => {
      for await (const { steps } of /** @type {AsyncGenerator<Path>} */ (ask("shortest", from, signal))) await this.walk({ ...from, steps }, Infinity);
    });
  }

  moved() {
    const { design } = this.path;
    const { at, history: shown } = this.viewer;
    const before = this.steps.slice(0, at);
    /** @param {Move} move */
    const isTaken = ({ step, needs }) => !needs && step === this.steps[at];
    /** @param {Move} move */
    const take = (move) => (isTaken(move) ? this.stepOn() : this.walk({ design, steps: stepsWith(before, move) }, Infinity));
    /** @param {Move} [first] */
    const playShortest = (first) => this.playShortest({ design, steps: first ? stepsWith(before, first) : before });
    this.moves.expire();
    this.run("asking", async (signal) => {
      let offered = false;
      for await (const prospect of /** @type {AsyncGenerator<Prospect>} */ (ask("next", { design, steps: before }, signal))) {
        if (!offered) this.moves.offer(prospect, isTaken, take, playShortest);
        offered = true;
        this.moves.answer(prospect, shown.breaches?.some(({ step }) => step <= at) ?? false);
      }
    });
    // Browsers limit how often the address may change, and a held key steps faster than that.
    clearTimeout(this.saving);
    this.saving = window.setTimeout(() => this.writeAddress("replaceState"), 150);
  }
}
