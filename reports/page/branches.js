import { counted, el, fill, once } from "./dom.js";

const mostBranches = 8;

/** The orders of steps that were left for another. */
export class Branches {
  element = el("div", { class: "branches" });

  /**
   * @param {string[][]} orders
   * @param {(steps: string[]) => void} take
   */
  constructor(orders, take) {
    this.orders = orders;
    this.take = take;
  }

  /**
   * @param {string[]} left The steps that are given up.
   * @param {string[]} next Those that take their place.
   */
  leave(left, next) {
    /** @param {string[]} steps */
    const fork = (steps) => steps.findIndex((step, i) => step !== next[i]);
    const all = [left, ...this.orders];
    /** @type {(steps: string[], i: number) => boolean} */
    const partOfAnother = (steps, i) => all.some((other, j) => (other.length > steps.length || j < i) && steps.every((step, k) => step === other[k]));
    this.orders = all.filter((steps, i) => fork(steps) >= 0 && !partOfAnother(steps, i)).slice(0, mostBranches);
    const buttons = this.orders.map((steps) =>
      el(
        "button",
        { title: steps.join("; "), click: once(() => this.take(steps)) },
        `at step ${fork(steps) + 1}, `,
        el("code", {}, steps[fork(steps)]),
        ` (${counted(steps.length, "step")})`,
      ),
    );
    fill(this.element, buttons.length > 0 && el("small", {}, "Other branches"), buttons);
  }
}
