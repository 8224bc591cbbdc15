/** @import { Exploration, Path } from "./types" */

/**
 * Reads what follows the # in an address.
 * @param {string} hash
 * @param {Exploration} start
 * @returns {{ path: Path, at: number }}
 */
export function parseAddress(hash, start) {
  const query = new URLSearchParams(hash.slice(1));
  const steps = query.get("steps")?.split(";").filter((step) => step.trim()) ?? start.steps ?? [];
  const at = Number.parseInt(query.get("at") ?? "");
  query.delete("steps");
  query.delete("at");
  return { path: { design: Object.fromEntries(query), steps }, at: Number.isNaN(at) ? Infinity : at };
}

/**
 * The choices that a link must hold to mean the same elsewhere. That is all of them for a trace,
 * whose design whoever gets the link cannot know.
 * @param {Path["design"]} design The value of every choice.
 * @param {Exploration} start
 */
export function telling(design, { choices, steps }) {
  const told = choices.filter(({ key, value, default: usual }) => steps || design[key] !== value || design[key] !== usual);
  return Object.fromEntries(told.map(({ key }) => [key, design[key]]));
}

/**
 * @param {Path} path
 * @param {number} at Infinity for the end.
 */
export function formatAddress({ design, steps }, at) {
  const query = new URLSearchParams({ ...design, steps: steps.join(";"), ...(at < Infinity && { at: String(at) }) });
  return "#" + String(query).replace(/%(28|29|2C|3B)/g, decodeURIComponent);
}
