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

/**
 * Whether the step begins or ends a partition, which happens at no one node.
 * @param {Step} step
 */
export const isOfNetwork = ({ kind }) => kind === "cut" || kind === "heal";

/** @param {Step} step */
export function route(step) {
  if (isOfNetwork(step)) return "the network";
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
  const direction = to < from ? "leftward" : "rightward";
  return [
    el("span", { class: `label ${direction}`, style: `--behind:${to < from ? 100 - from : from}%` }, step.input, fault && el("b", { class: "tag fault" }, fault)),
    el("div", { class: `arrow ${direction}`, style: `left:${Math.min(from, to)}%;width:${Math.abs(to - from)}%` }, isLost(step) && icon("cross")),
  ];
}

/**
 * @param {Node[]} nodes
 * @param {Step} step
 */
function action(nodes, step) {
  const name = step.kind === "restart" ? "restart" : (step.input ?? step.step);
  const mark = step.kind === "restart" ? [icon("restart"), name] : [name, step.fault && el("b", { class: "tag fault" }, faultWord(step))];
  const half = `min(50%, ${(name.length + (step.fault ? 6 : 0)) / 2}ch + 9px)`; // a long name stays within the lifelines' columns
  const middle = isOfNetwork(step) ? 50 : lifeline(nodes, step.to);
  return el("span", { class: "action", style: `left:clamp(${half}, ${middle}%, 100% - ${half})` }, mark);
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
    { class: "effects", "data-place": step.to },
    step.did && !needsOwnLine(step) && el("b", {}, step.did),
    step.returns && el("span", { class: "returns" }, "returns ", el("b", {}, step.returns)),
    (step.changes ?? []).map(({ field, before, after }) => el("span", {}, `${field} ${before} → `, el("b", {}, after))),
    step.resent?.map((message) => el("span", { class: "resent" }, "sends ", el("b", {}, message), " again")),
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
