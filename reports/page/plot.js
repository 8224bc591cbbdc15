/** @import { Plot, Point } from "./types" */
import { el, fill, onResize, svg } from "./dom.js";

/** A plot is drawn anew for each width, and never scaled, so that its text stays readable. */
const frame = { widest: 640, left: 62, margin: 16, top: 22, base: 222, height: 270 };
const letterWidth = 6;
const longestSlanted = 18;

// Series differ in their marker and their dashes as well as in colour.
const markers = ["M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "M-3.5-3.5h7v7h-7z", "M0-5l4.8 8.5h-9.6z", "M0-5l5 5l-5 5l-5-5z", "M0 5l4.8-8.5h-9.6z"];
const dashes = ["none", "6 3", "2 3", "8 3 2 3"];
const colours = 6;

/**
 * The values of the grid lines, from 0 up. Rates that lie far apart get powers of ten, so that a rare one is not taken for none.
 * @param {Plot} plot
 */
function gridValues({ bars, series = [], unit }) {
  const points = series.flatMap((one) => one.points);
  const most = Math.max(...(bars?.map((bar) => bar.value) ?? points.map((point) => point.high))) || 1;
  const least = Math.min(...points.map((point) => point.value || Infinity));
  if (unit === "%" && most > 20 * least) {
    const lowest = Math.floor(Math.log10(least));
    return [0, ...Array.from({ length: Math.ceil(Math.log10(most)) - lowest + 1 }, (_, i) => 10 ** (lowest + i))];
  }
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const gap = power * ([1, 2, 2.5, 5].find((factor) => factor * power >= most / 5) ?? 10);
  return Array.from({ length: Math.ceil(most / gap) + 1 }, (_, i) => i * gap);
}

/**
 * How many grid lines up a value lies.
 * @param {number} value
 * @param {number[]} grid
 */
function gridPlace(value, grid) {
  const logarithmic = grid[2] > 5 * grid[1];
  return logarithmic && value > grid[1] ? 1 + Math.log10(value / grid[1]) : value / grid[1];
}

/**
 * @param {number} value
 * @param {Plot["unit"]} unit
 */
function quantity(value, unit) {
  const [scaled, suffix] = unit === "%" ? [value, "%"] : value >= 1000 ? [value / 1000, " s"] : [value, " ms"];
  return scaled.toLocaleString("en", { maximumSignificantDigits: 4 }) + (value === 0 ? "" : suffix);
}

/**
 * @param {number} x
 * @param {string} text
 * @param {boolean} slanted
 */
function tickLabel(x, text, slanted = false) {
  const transform = `translate(${x} ${frame.base + 18}) rotate(${slanted ? -32 : 0})`;
  return svg("text", { transform, "text-anchor": slanted ? "end" : "middle" }, text);
}

/**
 * Bars on a logarithmic scale of time.
 * @param {Plot} plot
 * @param {(value: number) => number} y
 * @param {number} right
 */
function histogram({ bars = [], marks = [] }, y, right) {
  const least = bars[0].from || bars[0].to / 2;
  const most = bars[bars.length - 1].to;
  const margin = Math.max(0.15, 1 - Math.log10(most / least) / 2); // at least two powers of ten in all
  const [from, to] = [Math.log10(least) - margin, Math.log10(most) + margin];
  /** @param {number} ms */
  const x = (ms) => frame.left + ((Math.log10(ms || least) - from) / (to - from)) * (right - frame.left);
  const ticks = [];
  for (let power = Math.floor(from); power < to; power++) {
    const factors = (right - frame.left) / (to - from) < 150 ? [1] : [1, 2, 5];
    ticks.push(...factors.map((factor) => factor * 10 ** power).filter((ms) => Math.log10(ms) >= from && Math.log10(ms) <= to));
  }
  return [
    ...ticks.map((ms) => tickLabel(x(ms), quantity(ms, "ms"))),
    ...bars.map((bar) => {
      const height = Math.max(frame.base - y(bar.value), 1.5); // the tail is what matters, so it must show
      return svg("rect", { class: "bar", x: x(bar.from), width: x(bar.to) - x(bar.from), y: frame.base - height, height }, svg("title", {}, bar.text));
    }),
    ...marks.flatMap(({ at, text }, i) => [
      svg("path", { class: "mark", d: `M${x(at)} ${frame.top - 14}V${frame.base}` }),
      svg("text", { class: "axis-name", x: x(at) + (i === 0 ? -5 : 5), y: frame.top - 6, "text-anchor": i === 0 ? "end" : "start" }, text),
    ]),
  ];
}

/**
 * A series' own look.
 * @param {number} i
 */
function look(i) {
  return { tone: `series series-${i % colours}`, marker: markers[i % markers.length], dash: dashes[i % dashes.length] };
}

/**
 * Names that are too long for the axis get numbers and a key. Cut short, they might all look the same.
 * @param {Plot} plot
 * @param {number} room
 */
function tickNames({ ticks = [] }, room) {
  const longest = Math.max(0, ...ticks.map((tick) => tick.length));
  const fits = (longest + 1) * letterWidth * ticks.length <= room;
  if (fits || longest <= longestSlanted) return { labels: ticks, slanted: !fits, depth: fits ? 0 : longest * 3.2 };
  return { labels: ticks.map((_, i) => String(i + 1)), slanted: false, depth: 0, key: el("ol", { class: "tick-key" }, ticks.map((tick) => el("li", {}, tick))) };
}

/**
 * Points with whiskers, over evenly spaced places.
 * @param {Plot} plot
 * @param {(value: number) => number} y
 * @param {number} right
 * @param {ReturnType<typeof tickNames>} names
 */
function pointsByPlace({ ticks = [], series = [], joined }, y, right, { labels, slanted }) {
  const slot = (right - frame.left) / ticks.length;
  /** @param {number} tick */
  const x = (tick) => frame.left + (tick + 0.5) * slot;
  const drawn = series.map(({ name, points }, i) => {
    const { tone, marker, dash } = look(i);
    const nudge = (i - (series.length - 1) / 2) * Math.min(joined ? 8 : 16, slot / (series.length + 1));
    /** @param {Point} point */
    const mark = (point) =>
      svg(
        "g",
        { class: "point", transform: `translate(${x(point.tick) + nudge})` },
        svg("title", {}, [name, ticks[point.tick], point.text].filter(Boolean).join(": ")),
        svg("path", { class: "interval", d: `M-3 ${y(point.low)}h6m-3 0V${y(point.high)}m-3 0h6` }),
        svg("path", { class: "marker", d: marker, transform: `translate(0 ${y(point.value)})` }),
      );
    const line = points.map((point) => `${x(point.tick) + nudge},${y(point.value)}`).join(" ");
    return svg("g", { class: tone }, joined && svg("polyline", { points: line, "stroke-dasharray": dash }), points.map(mark));
  });
  return [...labels.map((label, i) => tickLabel(x(i), label, slanted)), ...drawn];
}

/** @param {Plot} plot */
function legend({ series = [], joined }) {
  const items = series.map(({ name }, i) => {
    const { tone, marker, dash } = look(i);
    const line = joined && svg("polyline", { points: "-14,0 14,0", "stroke-dasharray": dash });
    return el("li", {}, svg("svg", { class: tone, viewBox: "-14 -7 28 14", "aria-hidden": "true" }, line, svg("path", { class: "marker", d: marker })), name);
  });
  return series.length > 1 && el("ul", { class: "legend" }, items);
}

/**
 * @param {Plot} plot
 * @param {number} width
 */
function plotAt(plot, width) {
  const { left, top, base } = frame;
  const right = width - frame.margin;
  const names = tickNames(plot, right - left);
  const height = frame.height + names.depth;
  const grid = gridValues(plot);
  /** @param {number} value */
  const y = (value) => base - (gridPlace(value, grid) / (grid.length - 1)) * (base - top);
  const drawing = svg(
    "svg",
    { class: "plot", width, height, role: "img", "aria-label": `${plot.y} against ${plot.x}` },
    grid.flatMap((value) => [
      svg("path", { class: value === 0 ? "axis" : "grid", d: `M${left} ${y(value)}H${right}` }),
      svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, quantity(value, plot.unit)),
    ]),
    svg("text", { class: "axis-name", x: (left + right) / 2, y: height - 8, "text-anchor": "middle" }, plot.x),
    plot.bars ? histogram(plot, y, right) : pointsByPlace(plot, y, right, names),
  );
  return [drawing, names.key, legend(plot)];
}

/** @param {Plot} plot */
export function drawPlot(plot) {
  const figure = el("div", { class: "figure" }, plotAt(plot, frame.widest));
  onResize([figure], () => figure.clientWidth > 0 && fill(figure, plotAt(plot, Math.min(figure.clientWidth, frame.widest))));
  return figure;
}
