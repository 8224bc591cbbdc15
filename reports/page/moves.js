/** @import { Outlook, Prospect } from "./types" */
import { faultWord, route } from "./diagram.js";
import { el, fill, icon } from "./dom.js";

/** @type {Record<Outlook, { shape: Parameters<typeof icon>[0], word: string, sentence: string }>} */
const outlooks = {
  searching: { shape: "searching", word: "searching", sentence: "Searching for a violation…" },
  safe: { shape: "holds", word: "safe", sentence: "No violation can follow." },
  unsafe: { shape: "warning", word: "can break", sentence: "A violation can still follow." },
  breaks: { shape: "violated", word: "breaks", sentence: "This step breaks a property." },
  unknown: { shape: "inconclusive", word: "unknown", sentence: "It is not known whether a violation can follow." },
};

/** The steps that are possible at the cursor, each with whether a violation can follow it. */
export class Moves {
  element = el("section", { class: "moves" });
  summary = el("div", { class: "prospect", role: "status" });
  /** @type {HTMLElement[]} */
  answers = [];

  /** Marks the steps as those of a place that the cursor has left. */
  expire() {
    this.element.ariaBusy = "true";
  }

  /** Ends the wait for answers that will not come. */
  giveUp() {
    for (const waiting of [this.summary, ...this.answers].filter(({ dataset }) => dataset.outlook === "searching")) {
      waiting.dataset.outlook = "unknown";
      fill(waiting, icon("inconclusive"), waiting === this.summary ? outlooks.unknown.sentence : outlooks.unknown.word);
    }
  }

  searchingWay() {
    this.summary.dataset.outlook = "searching";
    this.summary.title = "";
    fill(this.summary, icon("searching"), el("span", {}, "Searching for the shortest way…"));
  }

  /**
   * Lays out the steps. Their answers are filled in later, so nothing moves under the pointer.
   * @param {Prospect} prospect
   * @param {string | undefined} taken The step that the path takes from here.
   * @param {(step: string) => void} take
   * @param {(first?: string) => void} playShortest
   */
  offer({ moves }, taken, take, playShortest) {
    const hadFocus = this.element.contains(document.activeElement);
    this.element.ariaBusy = null;
    this.playShortest = playShortest;
    this.answers = moves.map(() => el("span", { class: "answer" }));
    const items = moves.map((move, i) => {
      const fault = move.kind === "duplicate" || move.kind === "drop" ? move.kind : move.kind !== "restart" && faultWord(move);
      const button = el(
        "button",
        { class: "take", value: move.step, title: `${move.step}${move.step === taken ? ", as the path goes on" : ""}`, click: () => take(move.step) },
        el("code", {}, move.kind === "restart" && icon("restart"), move.input ?? move.step),
        fault ? el("b", { class: "tag fault" }, fault) : move.kind !== "restart" && el("small", {}, route(move)),
      );
      return el("li", { class: [move.fault && "faulty", move.step === taken && "taken"].filter(Boolean).join(" ") }, button, this.answers[i]);
    });
    const list = moves.length > 0 ? el("ul", {}, items) : el("p", { class: "note" }, "Nothing more can happen. Go back a step to branch.");
    fill(this.element, el("h4", {}, "What can happen next"), this.summary, list);
    if (hadFocus) list.querySelector("button")?.focus({ preventScroll: true });
  }

  /**
   * @param {Prospect} prospect
   * @param {boolean} broken Whether the steps so far have broken a property.
   */
  answer({ outlook, why, moves }, broken) {
    /** @param {Outlook} of */
    const sentence = (of) => (broken ? outlooks[of].sentence.replace("No violation", "No other violation").replace(/([Aa]) violation/, "$1nother violation") : outlooks[of].sentence);
    if (this.summary.dataset.outlook !== outlook || !this.summary.title.startsWith(sentence(outlook))) {
      this.summary.dataset.outlook = outlook;
      this.summary.title = [sentence(outlook), why].filter(Boolean).join(" ");
      const play = outlook === "unsafe" && el("button", { class: "shortest primary", click: () => this.playShortest?.() }, "Play the shortest way");
      fill(this.summary, icon(outlooks[outlook].shape), el("span", {}, this.summary.title), play);
    }
    moves.forEach((move, i) => {
      const answer = this.answers[i];
      if (answer.dataset.outlook === move.outlook) return;
      const { shape, word } = outlooks[move.outlook];
      answer.dataset.outlook = move.outlook;
      answer.title = move.why ?? sentence(move.outlook);
      const title = `Take ${move.step}, and play the shortest way to a violation`;
      const play = move.outlook === "unsafe" && el("button", { title, "aria-label": title, click: () => this.playShortest?.(move.step) }, icon("play"));
      fill(answer, icon(shape), word, play);
    });
  }
}
