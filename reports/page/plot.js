/** @import { Plot, Point } from "./types" */
import { el, svg } from "./dom.js";

const frame = { width: 560, height: 270, left: 62, right: 16, top: 14, bottom: 48 };

// Series differ in their marker and their dashes as well as in colour.
const markers = ["M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "M-3.5-3.5h7v7h-7z", "M0-5l4.8 8.5h-9.6z", "M0-5l5 5l-5 5l-5-5z", "M0 5l4.8-8.5h-9.6z"];
const dashes = ["none", "6 3", "2 3", "8 3 2 3"];
const colours = 6;

/**
 * Round values from 0 to at least `most`.
 * @param {number} most
 */
function gridValues(most) {
  const rough = (most || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * ([1, 2, 2.5, 5].find((factor) => factor * power >= rough) ?? 10);
  return Array.from({ length: Math.ceil((most || 1) / gap) + 1 }, (_, i) => i * gap);
}

/**
 * @param {number} value
 * @param {Plot["unit"]} unit
 * @param {number} most
 */
function axisLabel(value, unit, most) {
  const [scaled, suffix] = unit === "%" ? [value, "%"] : most >= 2000 ? [value / 1000, " s"] : [value, " ms"];
  return scaled.toLocaleString("en", { maximumSignificantDigits: 4 }) + suffix;
}

/** @param {Plot} plot */
export function drawPlot(plot) {
  const { width, left, right, top, bottom } = frame;
  const slot = (width - left - right) / plot.ticks.length;
  const longest = Math.max(...plot.ticks.map((tick) => tick.length));
  const slanted = longest * 6.5 > slot;
  const base = frame.height - bottom;
  const height = frame.height + (slanted ? Math.min(longest, 24) * 3.4 : 0);
  const grid = gridValues(Math.max(0, ...plot.series.flatMap(({ points }) => points.map((point) => point.high ?? point.value))));
  const most = grid[grid.length - 1];
  /** @param {number} value */
  const y = (value) => base - (value / most) * (base - top);
  /** @param {number} tick */
  const x = (tick) => left + (tick + 0.5) * slot;

  const series = plot.series.map(({ name, points }, i) => {
    const nudge = (i - (plot.series.length - 1) / 2) * Math.min(plot.joined ? 4 : 14, slot / (plot.series.length + 1));
    /** @param {Point} point */
    const mark = (point) =>
      svg(
        "g",
        { class: "point", transform: `translate(${x(point.tick) + nudge})` },
        svg("title", {}, [name, plot.ticks[point.tick], point.text].filter(Boolean).join(": ")),
        point.high !== undefined && svg("path", { class: "interval", d: `M-3 ${y(point.low ?? 0)}h6m-3 0V${y(point.high)}m-3 0h6` }),
        svg("path", { class: "marker", d: markers[i % markers.length], transform: `translate(0 ${y(point.value)})` }),
      );
    const line = points.map((point) => `${x(point.tick) + nudge},${y(point.value)}`).join(" ");
    return svg("g", { class: `series series-${i % colours}` }, plot.joined && svg("polyline", { points: line, "stroke-dasharray": dashes[i % dashes.length] }), points.map(mark));
  });

  const drawing = svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${plot.y} against ${plot.x}` },
    grid.flatMap((value) => [
      svg("path", { class: value === 0 ? "axis" : "grid", d: `M${left} ${y(value)}H${width - right}` }),
      svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, axisLabel(value, plot.unit, most)),
    ]),
    plot.ticks.map((tick, i) =>
      svg(
        "text",
        { transform: `translate(${x(i)} ${base + 18}) rotate(${slanted ? -32 : 0})`, "text-anchor": slanted ? "end" : "middle" },
        slanted && tick.length > 24 ? tick.slice(0, 23) + "…" : tick,
      ),
    ),
    svg("text", { class: "axis-name", x: (left + width - right) / 2, y: height - 8, "text-anchor": "middle" }, plot.x),
    series,
  );
  const legend = plot.series.map(({ name }, i) =>
    el(
      "li",
      {},
      svg(
        "svg",
        { class: `series series-${i % colours}`, viewBox: "-14 -7 28 14", "aria-hidden": "true" },
        plot.joined && svg("polyline", { points: "-14,0 14,0", "stroke-dasharray": dashes[i % dashes.length] }),
        svg("path", { class: "marker", d: markers[i % markers.length] }),
      ),
      name,
    ),
  );
  return [drawing, plot.series.length > 1 && el("ul", { class: "legend" }, legend)];
}
