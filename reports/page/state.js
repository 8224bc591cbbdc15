/** @import { History } from "./types" */
import { isLost } from "./diagram.js";
import { el } from "./dom.js";

/** @typedef {{ value: string, before?: string }} Value */
/** @typedef {{ node: string, name: string, fields: Map<string, Value>, changedAt: number }} Scope The fields of one node whose names are the same up to the last dot. */

const mostScopes = 4;
const mostMessages = 24;

/**
 * The nodes' fields after so many steps. Those that the last step changed keep what they were before.
 * @param {History} history
 * @param {number} at
 */
function scopesAt(history, at) {
  /** @type {Map<string, Scope>} */
  const scopes = new Map();
  /** @type {(node: string, field: string, value: Value, changedAt: number) => void} */
  const set = (node, field, value, changedAt) => {
    const name = field.slice(0, field.lastIndexOf(".") + 1);
    const scope = scopes.get(`${node} ${name}`) ?? { node, name: name.slice(0, -1), fields: new Map(), changedAt };
    scopes.set(`${node} ${name}`, Object.assign(scope, { changedAt }));
    scope.fields.set(field.slice(name.length), value);
  };
  for (const { node, name, value } of history.start.fields ?? []) set(node, name, { value }, 0);
  history.steps.slice(0, at).forEach((step, i) => {
    for (const { field, before, after } of step.changes ?? []) {
      set(step.to, field, { value: after, before: i + 1 === at ? before : undefined }, i + 1);
    }
  });
  return [...scopes.values()];
}

/**
 * The messages in flight after so many steps, each with the step that sent it.
 * @param {History} history
 * @param {number} at
 */
function inFlightAt(history, at) {
  const messages = (history.start.in_flight ?? []).map((name) => ({ name, sent: 0 }));
  history.steps.slice(0, at).forEach((step, i) => {
    const leaves = isLost(step) || (step.kind === "deliver" && !history.start.persistent);
    const taken = leaves ? messages.findIndex(({ name }) => name === step.input) : -1;
    if (taken >= 0) messages.splice(taken, 1);
    for (const name of step.sends ?? []) {
      if (!history.start.persistent || !messages.some((message) => message.name === name)) messages.push({ name, sent: i + 1 });
    }
  });
  return messages;
}

/**
 * The step that sent the message which step `at` handles, or 0.
 * @param {History} history
 * @param {number} at
 */
export function sentAt(history, at) {
  const step = history.steps[at - 1];
  return (step?.from && inFlightAt(history, at - 1).find(({ name }) => name === step.input)?.sent) || 0;
}

/** @param {Scope} scope */
function scopeRow({ name, fields }) {
  const values = [...fields].map(([field, { value, before }]) =>
    el(
      "span",
      { class: before === undefined ? "field" : "field changed" },
      el("small", {}, field),
      el("b", {}, before === undefined ? value : `${before} → ${value}`),
    ),
  );
  return el("div", { class: "scope" }, name && el("span", { class: "scope-name" }, name), el("div", {}, values));
}

/**
 * @param {History} history
 * @param {number} at
 */
export function statePanel(history, at) {
  const scopes = scopesAt(history, at);
  const nodes = history.start.nodes.map(({ name: node }) => {
    const own = scopes.filter((scope) => scope.node === node);
    const touched = own.filter((scope) => scope.changedAt > 0);
    const latest = touched.toSorted((a, b) => b.changedAt - a.changedAt).slice(0, mostScopes);
    const shown = touched.length > 0 ? touched.filter((scope) => latest.includes(scope)) : own.slice(0, 1);
    const rest = touched.length > mostScopes && el("small", {}, `and ${touched.length - mostScopes} that changed earlier`);
    return [el("dt", {}, node), el("dd", { "data-node": node }, shown.map(scopeRow), rest)];
  });
  const messages = inFlightAt(history, at);
  const network = el(
    "dd",
    { class: "network" },
    messages.length > mostMessages && el("small", {}, `${messages.length - mostMessages} earlier, and`),
    messages.slice(-mostMessages).map(({ name, sent }) => el("code", { class: sent === at && at > 0 && "changed" }, name)),
    messages.length === 0 && el("small", {}, "nothing"),
  );
  return el("dl", { class: "state" }, nodes.flat(), el("dt", {}, "in flight"), network);
}
