/** @import { Result, Standing } from "./types" */
import { el, icon, verdictLabel } from "./dom.js";

const mostNamesInLine = 8;

/**
 * @param {Standing} outcome
 * @param {string} title
 * @param {string} headline
 * @param {(HTMLElement | undefined)[]} lines
 */
export function banner(outcome, title, headline, ...lines) {
  const heading = el("h1", {}, el("span", { class: "name" }, title), " ", el("span", { class: "headline" }, headline));
  return el("header", { class: `banner ${outcome}` }, icon(outcome), heading, lines);
}

/**
 * The result in a sentence, and the limits within which that is true.
 * @param {Result} result
 */
export function leadLines({ lead, limits }) {
  return [el("p", { class: "lead" }, lead), limits && el("p", { class: "limits" }, limits.map(({ name, value }) => `${name}: ${value}.`).join(" "))];
}

/**
 * Links to the results that are no plain pass, with a line for each verdict.
 * @param {Result[]} results
 * @param {(place: number) => void} show
 */
export function urgentList(results, show) {
  const places = [...results.keys()].filter((i) => results[i].urgent);
  const lines = [...Map.groupBy(places, (i) => results[i].headline)].map(([headline, alike]) => {
    const link = (/** @type {number} */ i, /** @type {string} */ text) => el("button", { class: "link", click: () => show(i) }, text);
    const more = alike.length - mostNamesInLine;
    return el(
      "li",
      {},
      verdictLabel(results[alike[0]].outcome, headline),
      alike.slice(0, mostNamesInLine).map((i) => link(i, results[i].name)),
      more > 0 && link(alike[mostNamesInLine], `and ${more} more`),
    );
  });
  return el("ul", { class: "urgent" }, lines);
}
