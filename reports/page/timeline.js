import { el } from "./dom.js";

// Porcupine's page has one look. These rules give it ours, and dash the invalid points so that they differ by more than colour.
const timelineStyle = `<style>
  html { color-scheme: light dark; background: light-dark(#fff, #171b22); color: light-dark(#1c2330, #e3e7ee) }
  text, #legend polygon { fill: currentColor }
  #legend { background: none; backdrop-filter: none; transform: scale(.82); transform-origin: 0 0 }
  #legend svg { overflow: visible }
  #legend line, .linearization { stroke: currentColor }
  #legend rect:first-of-type { fill: currentColor }
  .linearization { stroke-opacity: .55 }
  .linearization-invalid { stroke: light-dark(#c0262d, #ff8d8a); stroke-dasharray: 5 3 }
  #legend rect:last-of-type { fill: light-dark(#c0262d, #ff8d8a) }
  .history-rect { fill: light-dark(#e4ecfc, #23324e); stroke: light-dark(#9db3e0, #4d6597) }
  .link { fill: light-dark(#2457c5, #8fb2ff) }
  .tooltip { top: 8px !important; background: Canvas; line-height: 1.1 }
  #calc { display: none }
</style>`;

// It also measures its labels as it loads, and a frame that is out of sight measures everything as 0.
const timelineRuler = "SVGTextElement.prototype.getBBox = function () { return { width: 8.8 * this.textContent.length } };";

/**
 * Porcupine writes some text as markup, so its page runs in a sandbox with no origin.
 * @param {string} html
 */
export function timeline(html) {
  return [
    el("h4", {}, "Porcupine’s timeline of the calls"),
    el("p", {}, "Each bar is a call. A solid mark is a point at which it can take effect (LP), and a dashed mark is a call that fits nowhere."),
    el("iframe", { title: "Porcupine’s timeline", sandbox: "allow-scripts", srcdoc: html.replace("const data =", timelineRuler + "$&") + timelineStyle }),
  ];
}
