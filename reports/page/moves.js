/** @import { Move, Outlook, Prospect } from "./types" */
import { faultWord, route } from "./diagram.js";
import { el, fill, icon, once } from "./dom.js";

/**
 * Each has a sentence, and another for when the steps so far have broken a property.
 * @type {Record<Outlook, { shape: Parameters<typeof icon>[0], word: string, sentences: [string, string] }>}
 */
const outlooks = {
  searching: { shape: "searching", word: "searching", sentences: ["Searching for a violation…", "Searching for another violation…"] },
  safe: { shape: "holds", word: "safe", sentences: ["No violation can follow.", "No other violation can follow."] },
  untested: { shape: "untested", word: "untested", sentences: ["No violation can follow.", "No other violation can follow."] },
  unsafe: { shape: "warning", word: "can break", sentences: ["A violation can still follow.", "Another violation can still follow."] },
  breaks: { shape: "violated", word: "breaks", sentences: ["This step breaks a property.", "This step breaks another property."] },
  unknown: {
    shape: "inconclusive",
    word: "unknown",
    sentences: ["It is not known whether a violation can follow.", "It is not known whether another violation can follow."],
  },
};

/**
 * @param {Move} move
 * @param {boolean} taken Whether the path goes on with it.
 * @param {() => void} take
 */
function moveButton(move, taken, take) {
  const { step, kind, input, needs } = move;
  if (needs) {
    const title = `Turn step ${needs.number} into ${needs.step}, and deliver the copy now`;
    return el("button", { class: "take again", value: `${step} again`, title, click: once(take) }, el("code", {}, input), el("small", {}, `of step ${needs.number}`));
  }
  const fault = ["duplicate", "drop", "lose"].includes(kind) ? kind : kind !== "restart" && faultWord(move);
  return el(
    "button",
    { class: "take", value: step, title: taken ? `${step}, as the path goes on` : step, click: once(take) },
    el("code", {}, kind === "restart" && icon("restart"), input ?? step),
    fault ? el("b", { class: "tag fault" }, fault) : kind !== "restart" && el("small", {}, route(move)),
  );
}

/** The steps that are possible at the cursor, each with whether a violation can follow it. */
export class Moves {
  element = el("section", { class: "moves" });
  summary = el("div", { class: "prospect", role: "status" });
  setback = el("p", { class: "setback", role: "alert" });
  /** @type {HTMLElement[]} */
  answers = [];

  /** @param {() => void} askAgain */
  constructor(askAgain) {
    this.again = el("button", { class: "retry", click: askAgain }, "Search again");
  }

  /** Marks the steps as those of a place that the cursor has left. */
  expire() {
    this.element.ariaBusy = "true";
  }

  /** Ends the wait for answers that will not come. */
  giveUp() {
    const stale = this.element.ariaBusy || !this.summary.isConnected;
    if (stale) this.lay([]);
    if (stale || this.summary.dataset.outlook === "searching") this.sumUp("unknown", outlooks.unknown.sentences[0]);
    for (const answer of this.answers.filter(({ dataset }) => dataset.outlook === "searching")) {
      answer.dataset.outlook = "unknown";
      answer.title = "";
      fill(answer, icon("inconclusive"), outlooks.unknown.word);
    }
  }

  searchingWay() {
    this.sumUp("searching", "Searching for the shortest way…");
  }

  /** @param {(HTMLElement | false)[]} lists */
  lay(lists) {
    this.element.ariaBusy = null;
    fill(this.element, el("h4", {}, "What can happen next"), this.summary, this.setback, lists);
  }

  /**
   * Lays out the steps. Their answers are filled in later, so nothing moves under the pointer.
   * @param {Prospect} prospect
   * @param {(move: Move) => boolean} isTaken Whether the path goes on with it.
   * @param {(move: Move) => void} take
   * @param {(first?: Move) => void} playShortest
   */
  offer({ moves }, isTaken, take, playShortest) {
    const hadFocus = this.element.contains(document.activeElement);
    this.playShortest = playShortest;
    this.answers = moves.map(() => el("span", { class: "answer" }));
    const items = moves.map((move, i) => {
      const classes = [(move.fault || move.needs) && "faulty", isTaken(move) && "taken"];
      return el("li", { class: classes.filter(Boolean).join(" ") }, moveButton(move, isTaken(move), () => take(move)), this.answers[i]);
    });
    const possible = items.filter((_, i) => !moves[i].needs);
    const repeats = items.filter((_, i) => moves[i].needs);
    this.lay([
      possible.length > 0 ? el("ul", {}, possible) : el("p", { class: "note" }, "Nothing more can happen. Go back a step to branch."),
      repeats.length > 0 && el("div", {}, el("h5", {}, "Deliver it again, which makes its earlier step a duplicate"), el("ul", {}, repeats)),
    ]);
    if (hadFocus) items[0]?.querySelector("button")?.focus({ preventScroll: true });
  }

  /**
   * @param {Outlook} outlook
   * @param {string} text
   */
  sumUp(outlook, text) {
    if (this.summary.dataset.outlook === outlook && this.summary.title === text) return;
    this.summary.dataset.outlook = outlook;
    this.summary.title = text;
    const play = outlook === "unsafe" && el("button", { class: "shortest primary", click: once(() => this.playShortest?.()) }, "Play the shortest way");
    fill(this.summary, icon(outlooks[outlook].shape), el("span", {}, text), play, outlook === "unknown" && this.again);
  }

  /**
   * @param {Prospect} prospect
   * @param {boolean} broken Whether the steps so far have broken a property.
   */
  answer({ outlook, why, moves, setback }, broken) {
    /** @param {Outlook} of */
    const sentence = (of) => outlooks[of].sentences[broken ? 1 : 0];
    this.sumUp(outlook, [sentence(outlook), why].filter(Boolean).join(" "));
    this.setback.textContent = setback ? `These answers are from a fresh search, as ${setback}.` : "";
    moves.forEach((move, i) => {
      const answer = this.answers[i];
      if (answer.dataset.outlook === move.outlook) return;
      const { shape, word } = outlooks[move.outlook];
      answer.dataset.outlook = move.outlook;
      answer.title = [sentence(move.outlook), move.why].filter(Boolean).join(" ");
      const title = `Take ${move.step}, and play the shortest way to a violation`;
      const play = move.outlook === "unsafe" && el("button", { title, "aria-label": title, click: once(() => this.playShortest?.(move)) }, icon("play"));
      fill(answer, icon(shape), word, play);
    });
  }
}
