/** @import { Fact, Standing } from "./types" */

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/**
 * Strings become text nodes, never markup.
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's children.
 * @template {Element} T
 * @param {T} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes A function listens to the event of its name.
 * @param {(Child | Child[])[]} children
 */
export function el(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const ring = "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13z";

const octagon = "M5.3 1.5h5.4l3.8 3.8v5.4l-3.8 3.8H5.3l-3.8-3.8V5.3z";

// Each verdict has a shape of its own, so that colour is never the only sign.
const iconPaths = {
  holds: ring + "M5.2 8.3l2 2l3.6-4.2",
  violated: octagon + "M5.8 5.8l4.4 4.4m0-4.4l-4.4 4.4",
  expected: octagon + "M8 4.8v3.8M8 11.2v.1",
  untested: ring,
  reached: "M4 14V2.5h8L10 5.5l2 3H4",
  inconclusive: ring + "M6.2 6.3a1.8 1.8 0 1 1 2.7 1.6q-.9.4-.9 1.2M8 11.4v.1",
  "not-checked": ring + "M5.2 8h5.6",
  waived: ring + "M3.4 12.6l9.2-9.2",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.4v.1",
  searching: "M3.5 8h.1M8 8h.1M12.5 8h.1",
  restart: "M13 8a5 5 0 1 1-1.6-3.7M12 1.5v3.2H8.8",
  cross: "M3.5 3.5l9 9m0-9l-9 9",
  first: "M4 3.5v9M12 3.5L7.5 8l4.5 4.5",
  back: "M10 3.5L5.5 8l4.5 4.5",
  forward: "M6 3.5L10.5 8L6 12.5",
  last: "M12 3.5v9M4 3.5L8.5 8L4 12.5",
  play: "M3 3.5L7.5 8L3 12.5M8.5 3.5L13 8l-4.5 4.5",
  logo: "M3 2.5v11M8 2.5v11M13 2.5v11M1 6h14M1 10.5h14",
};

/** @param {keyof typeof iconPaths} name */
export function icon(name) {
  return svg("svg", { class: `icon icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: iconPaths[name] }));
}

/**
 * @param {Standing} verdict
 * @param {string} text
 */
export function verdictLabel(verdict, text) {
  return el("span", { class: `verdict ${verdict}` }, icon(verdict), text);
}

/** @param {Fact[]} facts */
export function factList(facts) {
  return el("dl", { class: "facts" }, facts.flatMap(({ name, value, note }) => [el("dt", {}, name), el("dd", {}, value, note && el("code", {}, note))]));
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function counted(n, noun) {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/**
 * What a scenario says of itself. It is labelled, because it tells what its author hoped for and not what was found.
 * @param {string | undefined} about
 */
export function authorsNote(about) {
  return el("p", { class: "authors-note", hidden: !about }, "About the scenario, in its author’s words: ", el("q", { class: "about" }, about));
}

/**
 * A line that shows for as long as an element is too wide for its place.
 * @param {HTMLElement} scroller
 * @param {Element} content
 */
export function sidewaysHint(scroller, content) {
  const hint = el("p", { class: "sideways", hidden: true }, "← Scroll sideways for more →");
  onResize([scroller, content], () => (hint.hidden = scroller.scrollWidth <= scroller.clientWidth + 1));
  return hint;
}

/**
 * The work waits for the next frame, as an observer must not change the layout itself.
 * @param {Element[]} elements
 * @param {() => unknown} work
 */
export function onResize(elements, work) {
  const observer = new ResizeObserver(() => requestAnimationFrame(work));
  for (const element of elements) observer.observe(element);
}

/**
 * A listener for a button that another takes the place of. The second half of a double click would press that one.
 * @param {() => unknown} press
 * @returns {(event: Event) => void}
 */
export function once(press) {
  return (event) => /** @type {MouseEvent} */ (event).detail < 2 && press();
}
