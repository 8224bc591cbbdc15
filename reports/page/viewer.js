/** @import { History } from "./types" */
import { diagramHead, diagramRow, faultWord, isOfNetwork, route } from "./diagram.js";
import { el, fill, icon, onResize, sidewaysHint } from "./dom.js";
import { sentAt, statePanel } from "./state.js";
import { timeline } from "./timeline.js";

// The browser skips the blocks that are out of sight, so a step costs about the same in a history of any length.
const rowsInBlock = 20;

// What a lifeline needs, and what the numbers and the effects need, in pixels.
const lifelineWidth = 80;
const besideLifelines = 240;

/** @type {Viewer[]} */
export const viewers = [];

/**
 * @param {History} history
 * @param {number} i
 * @returns {Parameters<typeof diagramRow>}
 */
function rowData({ start, steps, breaches = [], also_breaks: others = [] }, i) {
  return [start.nodes, steps[i], i + 1, [...breaches, ...others].filter(({ step }) => step === i + 1)];
}

/** A history as a sequence diagram with a cursor, beside the state at the cursor. The report and the explorer share it. */
export class Viewer {
  /** @type {History} */
  history = { title: "", start: { nodes: [] }, steps: [] };
  /** How many steps have been taken. */
  at = 0;
  /** The node whose steps alone are shown, if any. */
  only = "";
  /** The nodes of which every record is shown. @type {Set<string>} */
  unfolded = new Set();
  /** @type {HTMLElement[]} */
  rows = [];
  revealing = 0;

  /**
   * @param {string} name What a saved trace is called.
   * @param {{ panel?: Element, moved?: () => void }} live What the explorer adds.
   */
  constructor(name, { panel, moved } = {}) {
    this.moved = moved;
    /** @type {(shape: "first" | "back" | "forward" | "last", title: string, go: () => void) => HTMLButtonElement} */
    const control = (shape, title, go) => el("button", { class: shape, title, "aria-label": title, click: go }, icon(shape));
    this.controls = [
      control("first", "To the start (Home)", () => this.move(0)),
      control("back", "One step back (←)", () => this.advance(-1)),
      control("forward", "One step on (→)", () => this.advance(1)),
      control("last", "To the end (End)", () => this.toEnd()),
    ];
    this.position = el("span", { class: "position" });
    this.exports = el(
      "span",
      { class: "exports", hidden: true },
      el("button", { class: "copy", title: "Copy the command that replays these steps", click: (event) => this.copy(event) }, "Copy command"),
      el("button", { class: "save", click: () => this.save(name) }, "Save trace"),
    );
    this.head = el("div", { class: "head" });
    this.list = el("div", { class: "steps", click: (event) => this.pick(event) });
    this.bands = el("div", { class: "bands" });
    const sheet = el("div", { class: "sheet" }, this.bands, this.head, this.list);
    this.diagram = el("div", { class: "diagram", tabindex: 0, role: "group", "aria-label": "Sequence diagram" }, sheet);
    onResize([this.diagram], () => this.fit());
    this.told = el("div", { class: "told", "aria-live": "polite" });
    this.state = el("div");
    this.timeline = el("div", { class: "timeline" });
    const keys = el("span", { class: "keys" }, el("kbd", {}, "←"), el("kbd", {}, "→"), " step ", el("kbd", {}, "F"), " next fault ", el("kbd", {}, "B"), " break");
    this.element = el(
      "div",
      { class: "viewer" },
      el("div", { class: "toolbar" }, el("span", { class: "controls" }, this.controls), this.position, keys, sidewaysHint(this.diagram, sheet), this.exports),
      this.diagram,
      panel,
      el("aside", {}, this.told, this.state),
      this.timeline,
    );
    viewers.push(this);
  }

  /**
   * @param {History} history
   * @param {number} at
   */
  show(history, at) {
    if (history.timeline !== this.history.timeline) fill(this.timeline, history.timeline && timeline(history.timeline));
    if (JSON.stringify(history.start.nodes) !== JSON.stringify(this.history.start.nodes)) this.drawLifelines(history.start.nodes);
    // The rows that both histories begin with stay, so a click costs no more in a long one.
    const differs = this.rows.findIndex((_, i) => JSON.stringify(rowData(this.history, i)) !== JSON.stringify(rowData(history, i)));
    for (const row of this.rows.splice(differs < 0 ? Infinity : differs)) row.remove();
    for (const block of this.list.querySelectorAll("ol:empty")) block.remove();
    for (let i = this.rows.length; i < history.steps.length; i++) {
      if (i % rowsInBlock === 0) this.list.append(el("ol", { start: i + 1 }));
      this.rows.push(diagramRow(...rowData(history, i)));
      this.list.lastElementChild?.append(this.rows[i]);
    }
    this.history = history;
    this.exports.hidden = !history.trace || this.rows.length === 0;
    this.filter();
    this.move(at);
    this.fit();
  }

  /** @param {History["start"]["nodes"]} nodes */
  drawLifelines(nodes) {
    this.only = "";
    this.diagram.style.setProperty("--nodes", String(nodes.length));
    fill(this.head, diagramHead(nodes, (node) => this.focusOn(node)));
    fill(this.bands, nodes.map(({ shaded }) => el("div", { class: shaded && "shaded" })));
  }

  /** Chooses the layout by the room that is left beside the lifelines. */
  fit() {
    this.diagram.classList.toggle("narrow", this.diagram.offsetWidth < this.history.start.nodes.length * lifelineWidth + besideLifelines);
    this.reveal();
  }

  /** @param {number} to */
  move(to) {
    const at = Math.max(0, Math.min(to, this.rows.length));
    this.at = at;
    if (this.rows[at - 1]?.hidden) { // a step that was just taken, or asked for by its number
      this.only = "";
      this.filter();
    }
    const sent = sentAt(this.history, at);
    for (const row of this.list.querySelectorAll("[aria-current], .sender")) {
      row.removeAttribute("aria-current");
      row.classList.remove("sender");
    }
    this.rows[at - 1]?.setAttribute("aria-current", "step");
    this.rows[sent - 1]?.classList.add("sender");
    this.rows.forEach((row, i) => row.classList.toggle("ahead", i >= at));
    this.controls.forEach((control, i) => control.setAttribute("aria-disabled", String(at === (i < 2 ? 0 : this.rows.length))));
    this.position.textContent = `Step ${at} of ${this.rows.length}`;
    fill(this.told, this.tell(sent));
    this.drawState();
    this.reveal();
    this.moved?.();
  }

  drawState() {
    const toggle = (/** @type {string} */ node) => {
      if (!this.unfolded.delete(node)) this.unfolded.add(node);
      this.drawState();
      this.state.querySelector(/** @type {"button"} */ (`[data-node="${CSS.escape(node)}"] button`))?.focus({ preventScroll: true });
    };
    fill(this.state, statePanel(this.history, this.at, this.unfolded, toggle));
  }

  /** @param {number} sent */
  tell(sent) {
    const step = this.history.steps[this.at - 1];
    if (!step) return el("h4", {}, "At the start");
    const about = [step.kind !== "restart" && (step.from ? route(step) : `in ${route(step)}`), step.from && faultWord(step), sent > 0 && `sent in step ${sent}`, step.clock];
    return [
      el("h4", {}, `After step ${this.at}: `, el("code", {}, step.input ?? step.step)),
      el("p", {}, about.filter(Boolean).join(" · ")),
      step.returns && el("p", { class: "returns" }, "Returns ", el("b", {}, step.returns)),
    ];
  }

  /**
   * Scrolls the diagram, but never the page, to the cursor. Blocks of rows get their true height only
   * once they are near, which moves the cursor, so it is followed for a few frames.
   */
  reveal(frames = 3) {
    cancelAnimationFrame(this.revealing);
    if (frames > 0) this.revealing = requestAnimationFrame(() => this.reveal(frames - 1));
    const row = this.rows[this.at - 1];
    if (!row) return this.diagram.scrollTo(0, 0);
    const box = this.diagram.getBoundingClientRect();
    const { top, bottom } = row.getBoundingClientRect();
    const margin = 40;
    // Where the window shows enough of the diagram, the cursor goes in that part.
    const isRoom = (/** @type {number} */ height) => height > bottom - top + 2 * margin;
    const underHead = box.top + this.head.offsetHeight;
    const upper = underHead < 0 && isRoom(box.bottom) ? 0 : underHead;
    const lower = box.bottom > innerHeight && isRoom(innerHeight - upper) ? innerHeight : box.bottom;
    const mark = (row.querySelector(".label, .action") ?? row).getBoundingClientRect();
    const arrow = row.querySelector(".arrow")?.getBoundingClientRect() ?? mark;
    const sideways = Math.min(Math.min(mark.left, arrow.left) - box.left - margin, Math.max(0, arrow.right + margin - box.right));
    this.diagram.scrollBy(sideways, Math.min(top - margin - upper, Math.max(0, bottom + margin - lower)));
  }

  /** The places where the cursor may stand: the start, and after each step that the filter shows. */
  shown() {
    return [0, ...this.rows.flatMap((row, i) => (row.hidden ? [] : [i + 1]))];
  }

  /** @param {1 | -1} by */
  advance(by) {
    const places = this.shown();
    this.move(places[places.indexOf(this.at) + by] ?? this.at);
  }

  toEnd() {
    this.move(this.shown().at(-1) ?? 0);
  }

  /**
   * Goes to the next row of a class, and round to the first.
   * @param {string} mark
   */
  seek(mark) {
    const numbers = this.rows.flatMap((row, i) => (row.classList.contains(mark) && !row.hidden ? [i + 1] : []));
    this.move(numbers.find((number) => number > this.at) ?? numbers[0] ?? this.at);
  }

  /** @param {Event} event */
  pick({ target }) {
    const row = /** @type {Element} */ (target).closest("li");
    if (row) this.move(Number(row.dataset.number));
  }

  /** @param {string} node */
  focusOn(node) {
    this.only = this.only === node ? "" : node;
    this.filter();
    this.move(this.shown().findLast((number) => number <= this.at) ?? 0);
  }

  filter() {
    this.list.classList.toggle("filtered", this.only !== "");
    for (const head of this.head.querySelectorAll("button")) head.setAttribute("aria-pressed", String(head.value === this.only));
    this.history.steps.forEach((step, i) => (this.rows[i].hidden = !["", step.from, step.to].includes(this.only) && !isOfNetwork(step)));
  }

  /** @param {Event} event */
  async copy({ currentTarget }) {
    const button = /** @type {Element} */ (currentTarget);
    try {
      await navigator.clipboard.writeText(this.history.command ?? "");
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy command"), 1500);
    } catch {
      prompt("The browser keeps its clipboard closed. Copy the command from here:", this.history.command);
    }
  }

  /** @param {string} name */
  save(name) {
    const href = URL.createObjectURL(new Blob([JSON.stringify(this.history.trace, null, 2) + "\n"], { type: "application/json" }));
    const safe = (/** @type {string} */ words) => words.match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "trace";
    el("a", { href, download: `${safe(name).slice(0, 48)}.${safe(this.history.file ?? "")}.trace.json` }).click();
  }
}
