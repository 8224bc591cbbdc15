/** @import { History } from "./types" */
import { diagramHead, diagramRow, faultWord, route } from "./diagram.js";
import { el, fill, icon } from "./dom.js";
import { sentAt, statePanel } from "./state.js";
import { timeline } from "./timeline.js";

// The browser skips the blocks that are out of sight, so a step costs about the same in a history of any length.
const rowsInBlock = 20;

/** @type {Viewer[]} */
const viewers = [];

/**
 * @param {History} history
 * @param {number} i
 * @returns {Parameters<typeof diagramRow>}
 */
function rowData({ start, steps, breaches = [] }, i) {
  return [start.nodes, steps[i], i + 1, breaches.filter(({ step }) => step === i + 1)];
}

/** A history as a sequence diagram with a cursor, beside the state at the cursor. The report and the explorer share it. */
export class Viewer {
  /** @type {History} */
  history = { title: "", start: { nodes: [] }, steps: [] };
  /** How many steps have been taken. */
  at = 0;
  /** The node whose steps alone are shown, if any. */
  only = "";
  /** @type {HTMLElement[]} */
  rows = [];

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
      control("last", "To the end (End)", () => this.move(this.rows.length)),
    ];
    this.position = el("span", { class: "position" });
    this.exports = el(
      "span",
      { class: "exports" },
      el("button", { class: "copy", title: "Copy the command that replays these steps", click: (event) => this.copy(event) }, "Copy command"),
      el("button", { class: "save", click: () => this.save(name) }, "Save trace"),
    );
    this.head = el("div", { class: "head" });
    this.list = el("div", { class: "steps", click: (event) => this.pick(event) });
    this.bands = el("div", { class: "bands" });
    this.diagram = el("div", { class: "diagram", tabindex: 0, role: "group", "aria-label": "Sequence diagram" }, el("div", { class: "sheet" }, this.bands, this.head, this.list));
    this.told = el("div", { class: "told", "aria-live": "polite" });
    this.state = el("div");
    this.timeline = el("div", { class: "timeline" });
    const keys = el("span", { class: "keys" }, el("kbd", {}, "←"), el("kbd", {}, "→"), " step ", el("kbd", {}, "F"), " next fault ", el("kbd", {}, "B"), " break");
    this.element = el(
      "div",
      { class: "viewer" },
      el("div", { class: "toolbar" }, el("span", { class: "controls" }, this.controls), this.position, keys, this.exports),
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
    requestAnimationFrame(() => this.reveal());
  }

  /** @param {History["start"]["nodes"]} nodes */
  drawLifelines(nodes) {
    this.only = "";
    this.diagram.style.setProperty("--nodes", String(nodes.length));
    fill(this.head, diagramHead(nodes, (node) => this.focusOn(node)));
    fill(this.bands, nodes.map(({ shaded }) => el("div", { class: shaded && "shaded" })));
  }

  /** @param {number} to */
  move(to) {
    const at = (this.at = Math.max(0, Math.min(to, this.rows.length)));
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
    fill(this.state, statePanel(this.history, at));
    this.reveal();
    this.moved?.();
  }

  /** @param {number} sent */
  tell(sent) {
    const step = this.history.steps[this.at - 1];
    if (!step) return el("h4", {}, "At the start");
    const about = [step.kind !== "restart" && (step.from ? route(step) : `in ${step.to}`), step.from && faultWord(step), sent > 0 && `sent in step ${sent}`, step.clock];
    return [
      el("h4", {}, `After step ${this.at}: `, el("code", {}, step.input ?? step.step)),
      el("p", {}, about.filter(Boolean).join(" · ")),
      step.returns && el("p", { class: "returns" }, "Returns ", el("b", {}, step.returns)),
    ];
  }

  /** Scrolls the diagram, but never the page, to the cursor. */
  reveal() {
    const row = this.rows[this.at - 1];
    if (row?.hidden) return;
    const top = row ? row.getBoundingClientRect().top - this.list.getBoundingClientRect().top : 0;
    const bottom = top + (row?.offsetHeight ?? 0) + this.head.offsetHeight;
    const margin = 48;
    this.diagram.scrollTop = Math.min(top - margin, Math.max(this.diagram.scrollTop, bottom + margin - this.diagram.clientHeight));
  }

  /** @param {1 | -1} by */
  advance(by) {
    let at = this.at + by;
    while (this.rows[at - 1]?.hidden) at += by;
    this.move(at);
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
    this.reveal();
  }

  filter() {
    this.list.classList.toggle("filtered", this.only !== "");
    for (const head of this.head.querySelectorAll("button")) head.setAttribute("aria-pressed", String(head.value === this.only));
    this.history.steps.forEach(({ from, to }, i) => (this.rows[i].hidden = this.only !== "" && this.only !== from && this.only !== to));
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
    el("a", { href, download: `${name.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 48)}.trace.json` }).click();
  }
}

/** The viewer that holds the focus while it is in sight, or else the one that fills most of the window. */
function viewerInUse() {
  /** @param {Viewer} viewer */
  const inSight = ({ diagram }) => {
    const { top, bottom } = diagram.getBoundingClientRect();
    return diagram.checkVisibility() ? Math.min(bottom, innerHeight) - Math.max(top, 0) : 0;
  };
  const seen = viewers.filter((viewer) => inSight(viewer) > 0).sort((a, b) => inSight(b) - inSight(a));
  return seen.find((viewer) => viewer.element.contains(document.activeElement)) ?? seen[0];
}

addEventListener("keydown", (event) => {
  const viewer = viewerInUse();
  if (!viewer || event.altKey || event.ctrlKey || event.metaKey || event.target instanceof HTMLSelectElement) return;
  /** @type {Record<string, () => void>} */
  const keys = {
    arrowleft: () => viewer.advance(-1),
    arrowright: () => viewer.advance(1),
    f: () => viewer.seek("faulty"),
    b: () => viewer.seek("breaking"),
    home: () => viewer.move(0),
    end: () => viewer.move(viewer.rows.length),
  };
  // Up and down scroll the page unless the diagram has the focus.
  if (event.target === viewer.diagram) Object.assign(keys, { arrowup: keys.arrowleft, arrowdown: keys.arrowright });
  const go = keys[event.key.toLowerCase()];
  if (go) {
    event.preventDefault();
    go();
  }
});
