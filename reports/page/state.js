/** @import { History } from "./types" */
import { isLost } from "./diagram.js";
import { el } from "./dom.js";

/** @typedef {{ value: string, before?: string }} Value */
/** @typedef {{ node: string, name: string, fields: Map<string, Value>, changedAt: number }} Scope The fields of one node that are in one group, or in none. */

const mostScopes = 3;
const mostMessages = 24;

/**
 * The nodes' fields after so many steps. Those that the last step changed keep what they were before.
 * @param {History} history
 * @param {number} at
 */
function scopesAt({ start: { fields = [] }, steps }, at) {
  const described = new Map(fields.map((field) => [`${field.node} ${field.name}`, field]));
  /** @type {Map<string, Scope>} */
  const scopes = new Map();
  /** @type {(node: string, field: string, value: Value, changedAt: number) => void} */
  const set = (node, field, value, changedAt) => {
    const { group = "", short = field } = described.get(`${node} ${field}`) ?? {};
    const scope = scopes.get(`${node} ${group}`) ?? { node, name: group, fields: new Map(), changedAt };
    scopes.set(`${node} ${group}`, Object.assign(scope, { changedAt }));
    scope.fields.set(short, value);
  };
  for (const { node, name, value } of fields) if (value) set(node, name, { value }, 0);
  steps.slice(0, at).forEach((step, i) => {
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

/**
 * @param {Scope} scope
 * @param {string | undefined} subject
 */
function scopeRow({ name, fields }, subject) {
  const values = [...fields].map(([field, { value, before }]) =>
    el(
      "span",
      { class: before === undefined ? "field" : "field changed" },
      el("small", {}, field),
      el("b", {}, before === undefined ? value : `${before} → ${value}`),
    ),
  );
  return el("div", { class: name === subject ? "scope subject" : "scope" }, name && el("span", { class: "scope-name" }, name), el("div", {}, values));
}

/**
 * Those of a node's scopes that matter most: the one that the step is about, and then the last to change.
 * @param {Scope[]} scopes
 * @param {string | undefined} subject
 */
function foremost(scopes, subject) {
  const named = scopes.filter(({ name }) => name === subject);
  const touched = scopes.filter(({ name, changedAt }) => changedAt > 0 && name !== subject);
  const latest = touched.toSorted((a, b) => b.changedAt - a.changedAt).slice(0, mostScopes - named.length);
  const chosen = [...named, ...touched.filter((scope) => latest.includes(scope))];
  return chosen.length > 0 ? chosen : scopes.slice(0, 1);
}

/**
 * @param {History} history
 * @param {number} at
 * @param {Set<string>} unfolded The nodes of which every scope is shown.
 * @param {(node: string) => void} toggle
 */
export function statePanel(history, at, unfolded, toggle) {
  const scopes = scopesAt(history, at);
  const subject = history.steps[at - 1]?.subject;
  const nodes = history.start.nodes.map(({ name: node }) => {
    const own = scopes.filter((scope) => scope.node === node);
    const few = foremost(own, subject);
    const shown = unfolded.has(node) ? own : few;
    const more = few.length < own.length && el("button", { class: "link", click: () => toggle(node) }, unfolded.has(node) ? "Show fewer" : `Show all ${own.length}`);
    return el("div", {}, el("dt", {}, node), el("dd", { "data-node": node }, shown.map((scope) => scopeRow(scope, subject)), more));
  });
  const messages = inFlightAt(history, at);
  const network = el(
    "dd",
    { class: "network" },
    messages.length > mostMessages && el("small", {}, `${messages.length - mostMessages} earlier, and`),
    messages.slice(-mostMessages).map(({ name, sent }) => el("code", { class: sent === at && at > 0 && "changed" }, name)),
    messages.length === 0 && el("small", {}, "nothing"),
  );
  return el("dl", { class: "state" }, nodes, el("div", {}, el("dt", {}, "in flight"), network));
}
