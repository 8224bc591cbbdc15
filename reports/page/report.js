/** @import { Cell, Claim, Exhibit, Fact, History, Page, Result } from "./types" */
import { banner, leadLines, urgentList } from "./banner.js";
import { authorsNote, el, factList, icon, sidewaysHint, verdictLabel } from "./dom.js";
import { drawPlot } from "./plot.js";
import { timeline } from "./timeline.js";
import { Viewer } from "./viewer.js";

/** @param {Fact[]} figures */
function figureList(figures) {
  const figure = (/** @type {Fact} */ { name, value, note }) => el("div", {}, el("dt", {}, name), el("dd", {}, value, note && el("small", {}, note)));
  return el("dl", { class: "figures" }, figures.map(figure));
}

/**
 * Opens a foldable, and scrolls to it.
 * @param {HTMLDetailsElement} details
 */
function unfold(details) {
  details.open = true;
  details.dispatchEvent(new Event("toggle")); // the browser's own comes too late to scroll by
  details.scrollIntoView();
}

/**
 * @param {string} title
 * @param {Claim[]} claims
 * @param {HTMLDetailsElement[]} histories
 */
function claimList(title, claims, histories) {
  const items = claims.map(({ name, text, verdict, status, history }) => {
    const shown = histories[history];
    const go = () => {
      unfold(shown);
      shown.querySelector(/** @type {"div"} */ (".diagram"))?.focus({ preventScroll: true });
    };
    return el(
      "li",
      { class: verdict, title: name },
      icon(verdict),
      el("span", { class: "claim" }, text),
      shown ? el("button", { class: "status link", click: go }, status) : el("span", { class: "status" }, status),
    );
  });
  return el("section", { class: `card ${title.toLowerCase()}` }, el("h3", {}, title), el("ul", { class: "claims" }, items));
}

/** @param {Exhibit} exhibit */
function table({ header = [], rows = [] }) {
  /** @type {(cell: Cell, column: number) => HTMLElement} */
  const cell = ({ text, verdict }, column) => el("td", { "data-heading": header[column] }, verdict ? verdictLabel(verdict, text) : text);
  const head = el("thead", {}, el("tr", {}, header.map((name) => el("th", { scope: "col" }, name))));
  const whole = el("table", {}, head, el("tbody", {}, rows.map((row) => el("tr", {}, row.map(cell)))));
  const scroller = el("div", { class: "scrolls" }, whole);
  return el("div", { class: "table" }, sidewaysHint(scroller, whole), scroller);
}

/** @param {Exhibit} exhibit */
function exhibitCard(exhibit) {
  const { title, note, facts, rows, plot } = exhibit;
  return el(
    "section",
    { class: rows ? "card exhibit wide" : "card exhibit" },
    el("h3", {}, title),
    rows && table(exhibit),
    note && el("p", { class: "note" }, note),
    facts && factList(facts),
    plot && drawPlot(plot),
  );
}

/**
 * Its content is drawn when it is first opened, so a long report loads at once.
 * @param {string} className
 * @param {boolean} open
 * @param {HTMLElement[]} summary
 * @param {() => HTMLElement[]} content
 */
function foldable(className, open, summary, content) {
  const details = el("details", { class: className, open }, el("summary", {}, summary));
  const draw = () => details.open && details.children.length === 1 && details.append(...content());
  details.addEventListener("toggle", draw);
  draw();
  return details;
}

/**
 * @param {History} history
 * @param {string} name
 */
function historyCard(history, name) {
  return foldable("card history", !history.folded, [el("h3", {}, history.title)], () => {
    const notes = factList(history.notes ?? []);
    if (history.lines) return [notes, table(history.lines), el("div", { class: "timeline" }, history.timeline && timeline(history.timeline))];
    const viewer = new Viewer(name);
    viewer.show(history, history.breaches?.[0].step ?? history.steps.length);
    return [notes, viewer.element];
  });
}

/** @param {Result} result */
function resultBody(result) {
  const histories = (result.histories ?? []).map((history) => historyCard(history, result.name));
  // Where one history is the whole result, it comes before what was judged of it.
  const [before, after] = result.figures || result.exhibits ? [[], histories] : [histories, []];
  return [
    authorsNote(result.about),
    ...before,
    result.figures && figureList(result.figures),
    el(
      "div",
      { class: "cards" },
      result.properties && claimList("Properties", result.properties, histories),
      result.witnesses && claimList("Witnesses", result.witnesses, histories),
      result.exhibits?.map(exhibitCard),
      result.orders && claimList("Orders", result.orders, histories),
    ),
    ...after,
    result.facts && el("section", { class: "card" }, el("h3", {}, "What was checked"), factList(result.facts)),
  ];
}

/**
 * One of several results.
 * @param {Result} result
 * @param {boolean} open
 */
function foldedResult(result, open) {
  const summary = [el("h2", {}, result.name), verdictLabel(result.outcome, result.headline), el("span", { class: "lead" }, result.lead)];
  return foldable("", open, summary, () => [el("div", { class: "result" }, resultBody(result))]);
}

/**
 * @param {Page} page
 * @param {Result[]} results
 */
export function reportPage(page, results) {
  const outcome = page.outcome ?? "inconclusive";
  if (results.length === 1 && !page.exhibits) {
    const [result] = results;
    return [banner(outcome, result.name, result.headline, ...leadLines(result)), el("div", { class: "result" }, resultBody(result))];
  }
  const opensFirst = !page.exhibits && outcome !== "holds";
  const folded = results.map((result, i) => foldedResult(result, opensFirst && i === 0));
  return [
    banner(outcome, page.title, page.summary ?? "", urgentList(results, (i) => unfold(folded[i]))),
    page.exhibits && el("div", { class: "cards" }, page.exhibits.map(exhibitCard)),
    el("div", { class: "card results" }, folded),
  ];
}
