/** @import { Page, Path, Prospect, Walk } from "./types" */
import { counted, el, factList, fill, verdictLabel } from "./dom.js";
import { Moves } from "./moves.js";
import { Viewer } from "./viewer.js";

const mostBranches = 8;

/**
 * Asks the explorer's server, and yields each line of its reply as it comes.
 * @template T
 * @param {string} question
 * @param {Path} path
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<T>}
 */
async function* ask(question, path, signal) {
  const response = await fetch(question, { method: "POST", body: JSON.stringify(path), signal }).catch((error) => {
    throw signal.aborted ? error : new Error("The explorer has stopped. Start it again, and add what follows the # in this address to the new one.");
  });
  if (!response.ok || !response.body) throw new Error(await response.text());
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) {
      signal.throwIfAborted();
      const reply = JSON.parse(line);
      if (reply.error) throw new Error(reply.error);
      yield reply;
    }
  }
}

/** The live page. The address holds all that it shows, so that links, reloading and the browser's Back work. */
export class Explorer {
  /** What was asked for. It keeps the steps that this design skips, for when the design changes back. @type {Path} */
  path = { design: {}, steps: [] };
  /** The paths that were left for another. @type {string[][]} */
  branches = [];
  walking = new AbortController();
  asking = new AbortController();
  saving = 0;

  moves = new Moves();
  status = el("span", { class: "standing" });
  notice = el("p", { class: "notice", role: "alert" });
  branchList = el("div", { class: "branches" });

  /**
   * @param {string} name
   * @param {NonNullable<Page["explore"]>} start
   */
  constructor(name, start) {
    this.start = start;
    this.viewer = new Viewer(name, { panel: this.moves.element, moved: () => this.moved() });
    this.selects = start.choices.map(({ key, value, values }) =>
      el("select", { name: key, change: () => this.redesign() }, values.map((word) => el("option", { selected: word === value }, word))),
    );
    this.about = el("p", { class: "about" }, start.about);
    const choices = start.choices.map(({ key, doc }, i) => el("label", { title: doc }, el("small", {}, key), this.selects[i]));
    this.elements = [
      el("header", { class: "title" }, el("h1", {}, name), this.status, this.about),
      el("div", { class: "design", role: "group", "aria-label": "Design choices" }, choices),
      el("section", { class: "card history" }, this.notice, this.viewer.element, this.branchList),
      factList(start.facts),
    ];
    addEventListener("popstate", () => this.readAddress());
    this.readAddress();
  }

  /** The steps that were played. */
  get steps() {
    return this.viewer.history.steps.map(({ step }) => step);
  }

  readAddress() {
    const query = new URLSearchParams(location.hash.slice(1));
    const steps = query.get("steps")?.split(";").filter((step) => step.trim()) ?? this.start.steps ?? [];
    const at = Number.parseInt(query.get("at") ?? "");
    query.delete("steps");
    query.delete("at");
    this.walk({ design: Object.fromEntries(query), steps }, Number.isNaN(at) ? Infinity : at, false);
  }

  address() {
    const { at, rows } = this.viewer;
    const query = new URLSearchParams({ ...this.path.design, steps: this.path.steps.join(";"), ...(at < rows.length && { at: String(at) }) });
    return "#" + String(query).replace(/%(28|29|2C|3B)/g, decodeURIComponent);
  }

  /**
   * Runs a task in place of the last one of its kind, and shows what goes wrong with it.
   * @param {"walking" | "asking"} kind
   * @param {(signal: AbortSignal) => Promise<void>} task
   */
  async run(kind, task) {
    this[kind].abort();
    const { signal } = (this[kind] = new AbortController());
    try {
      await task(signal);
    } catch (error) {
      if (signal.aborted) return;
      this.notice.textContent = /** @type {Error} */ (error).message;
      this.moves.giveUp();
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
    if (remember) history.replaceState(null, "", this.address());
    return this.run("walking", async (signal) => {
      for await (const walked of /** @type {AsyncGenerator<Walk>} */ (ask("walk", path, signal))) {
        this.keepBranch(path.steps);
        this.path = path;
        this.viewer.show(walked.history, at);
        this.describe(walked);
        if (remember) history.pushState(null, "", this.address());
      }
    });
  }

  /** @param {Walk} walked */
  describe({ history: { breaches, steps }, design, skipped }) {
    this.start.choices.forEach((choice, i) => {
      this.selects[i].value = design[choice.key];
      this.selects[i].classList.toggle("changed", this.selects[i].value !== choice.default);
    });
    this.about.style.visibility = Object.keys(this.path.design).length > 0 ? "hidden" : ""; // it speaks of another design
    const broken = breaches?.map(({ property }) => property).join(", ");
    fill(this.status, steps.length > 0 && verdictLabel(broken ? "violated" : "holds", broken ? `This order breaks ${broken}` : "This order breaks nothing"));
    const named = skipped?.slice(0, 6).join("; ") + (skipped && skipped.length > 6 ? "; …" : "");
    this.notice.textContent = skipped ? `Left out ${counted(skipped.length, "step")} that cannot happen here under this design: ${named}` : "";
  }

  /** @param {string[]} next The steps that take the place of the present ones. */
  keepBranch(next) {
    /** @param {string[]} steps */
    const leaves = (steps) => steps.findIndex((step, i) => step !== next[i]);
    const left = next === this.path.steps ? [] : [this.steps];
    const all = [...left, ...this.branches];
    /** @type {(steps: string[], i: number) => boolean} */
    const partOfAnother = (steps, i) => all.some((other, j) => (other.length > steps.length || j < i) && steps.every((step, k) => step === other[k]));
    this.branches = all.filter((steps, i) => leaves(steps) >= 0 && !partOfAnother(steps, i)).slice(0, mostBranches);
    const buttons = this.branches.map((steps) => {
      const click = () => this.walk({ design: this.path.design, steps }, Infinity);
      return el("button", { title: steps.join("; "), click }, `at step ${leaves(steps) + 1}, `, el("code", {}, steps[leaves(steps)]), ` (${counted(steps.length, "step")})`);
    });
    fill(this.branchList, buttons.length > 0 && el("small", {}, "Other branches"), buttons);
  }

  redesign() {
    const changed = this.selects.filter((select, i) => select.value !== this.start.choices[i].value);
    const { at, rows } = this.viewer;
    this.walk({ design: Object.fromEntries(changed.map(({ name, value }) => [name, value])), steps: this.path.steps }, at < rows.length ? at : Infinity);
  }

  moved() {
    const { design } = this.path;
    const { at, history: shown } = this.viewer;
    const [before, taken] = [this.steps.slice(0, at), this.steps[at]];
    /** @param {string} step */
    const take = (step) => (step === taken ? this.viewer.move(at + 1) : this.walk({ design, steps: [...before, step] }, Infinity));
    /** @param {string} [first] */
    const playShortest = (first) => {
      this.moves.searchingWay();
      this.run("asking", async (signal) => {
        const from = { design, steps: first ? [...before, first] : before };
        for await (const { steps } of /** @type {AsyncGenerator<Path>} */ (ask("shortest", from, signal))) await this.walk({ design, steps }, Infinity);
      });
    };
    this.moves.expire();
    this.run("asking", async (signal) => {
      let offered = false;
      for await (const prospect of /** @type {AsyncGenerator<Prospect>} */ (ask("next", { design, steps: before }, signal))) {
        if (!offered) this.moves.offer(prospect, taken, take, playShortest);
        offered = true;
        this.moves.answer(prospect, shown.breaches?.some(({ step }) => step <= at) ?? false);
      }
    });
    // Browsers limit how often the address may change, and a held key steps faster than that.
    clearTimeout(this.saving);
    this.saving = window.setTimeout(() => history.replaceState(null, "", this.address()), 150);
  }
}
