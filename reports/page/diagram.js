/** @import { Breach, Node, Step } from "./types" */
import { el, icon } from "./dom.js";

/**
 * How far across a node's lifeline stands, in percent.
 * @param {Node[]} nodes
 * @param {string} node
 */
const lifeline = (nodes, node) => ((nodes.findIndex(({ name }) => name === node) + 0.5) * 100) / nodes.length;

/**
 * The word for the fault that a step spends, if any.
 * @param {Step} step
 */
export function faultWord(step) {
  if (step.kind === "duplicate") return "duplicated";
  if (step.kind === "drop") return "dropped";
  if (step.kind === "lose") return "lost";
  if (step.kind === "restart") return "restart";
  return step.fault && "fault";
}

/**
 * Whether the step's message never arrives.
 * @param {Step} step
 */
export const isLost = ({ kind }) => kind === "drop" || kind === "lose";

/** @param {Step} step */
export function route(step) {
  return step.from ? `${step.from} → ${step.to}` : step.to;
}

/**
 * @param {Node[]} nodes
 * @param {Step} step
 */
function arrow(nodes, step) {
  const from = lifeline(nodes, step.from ?? step.to);
  const to = lifeline(nodes, step.to);
  const fault = faultWord(step);
  return el(
    "div",
    { class: `arrow ${to < from ? "leftward" : "rightward"}`, style: `left:${Math.min(from, to)}%;width:${Math.abs(to - from)}%` },
    el("span", { class: "label" }, step.input, fault && el("b", { class: "tag fault" }, fault)),
    isLost(step) && icon("cross"),
  );
}

/**
 * @param {Node[]} nodes
 * @param {Step} step
 */
function action(nodes, step) {
  const words = step.kind === "restart" ? [icon("restart"), "restart"] : [step.input ?? step.step, step.fault && el("b", { class: "tag fault" }, faultWord(step))];
  const half = `${(step.input?.length ?? 0) / 2}ch + 6px`; // a long name stays within the lifelines' columns
  return el("span", { class: "action", style: `left:clamp(${half}, ${lifeline(nodes, step.to)}%, 100% - (${half}))` }, words);
}

/**
 * Whether what a supplied gate did is too long for the column of effects.
 * @param {Step} step
 */
const needsOwnLine = ({ did = "" }) => did.length > 40;

/** @param {Step} step */
function effects(step) {
  return el(
    "div",
    { class: "effects" },
    step.did && !needsOwnLine(step) && el("b", {}, step.did),
    step.returns && el("span", { class: "returns" }, "returns ", el("b", {}, step.returns)),
    (step.changes ?? []).map(({ field, before, after }) => el("span", {}, `${field} ${before} → `, el("b", {}, after))),
  );
}

/** @param {Breach} breach */
function callout(breach) {
  return el(
    "p",
    { class: "breach" },
    icon("violated"),
    el("span", {}, el("b", {}, `Breaks ${breach.property}. `), `Expected: ${breach.expected}. Observed: ${breach.observed}.`),
  );
}

/**
 * A step's row. A message is drawn where it arrives.
 * @param {Node[]} nodes
 * @param {Step} step
 * @param {number} number
 * @param {Breach[]} breaches
 */
export function diagramRow(nodes, step, number, breaches) {
  const classes = ["step", isLost(step) ? "drop" : step.kind, step.fault && "faulty", step.raced && "raced", step.named && "named", breaches.length > 0 && "breaking"];
  const tags = [step.raced && el("b", { class: "tag race" }, "raced"), step.named && el("b", { class: "tag" }, "named")];
  return el(
    "li",
    { class: classes.filter(Boolean).join(" "), "data-number": number },
    el("div", { class: "number" }, String(number), tags, step.clock && el("small", {}, step.clock)),
    el("div", { class: "lanes" }, el("span", { class: "unseen" }, route(step)), step.from && step.from !== step.to ? arrow(nodes, step) : action(nodes, step)),
    effects(step),
    needsOwnLine(step) && el("pre", { class: "detail" }, step.did),
    breaches.map(callout),
  );
}

/**
 * The heads of the lifelines. Pressing one leaves only the steps of that node.
 * @param {Node[]} nodes
 * @param {(node: string) => void} choose
 */
export function diagramHead(nodes, choose) {
  const heads = nodes.map(({ name, role, shaded }) =>
    el(
      "button",
      { class: shaded ? "node shaded" : "node", "aria-pressed": "false", title: `Show only the steps of ${name}`, value: name, click: () => choose(name) },
      el("b", {}, name),
      role && el("small", {}, role),
    ),
  );
  return [el("div"), el("div", { class: "lanes" }, heads), el("div", { class: "effects" }, "What changed")];
}
