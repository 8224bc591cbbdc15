/** @import { Viewer } from "./viewer.js" */
import { viewers } from "./viewer.js";

/** The viewer that holds the focus while it is in sight, or else the one that fills most of the window. */
function viewerInUse() {
  /** @param {Viewer} viewer */
  const inSight = ({ diagram }) => {
    const { top, bottom } = diagram.getBoundingClientRect();
    return diagram.checkVisibility() ? Math.min(bottom, innerHeight) - Math.max(top, 0) : 0;
  };
  const seen = viewers.filter((viewer) => inSight(viewer) > 0).sort((a, b) => inSight(b) - inSight(a));
  return seen.find((viewer) => viewer.element.contains(document.activeElement)) ?? seen[0];
}

addEventListener("keydown", (event) => {
  const viewer = viewerInUse();
  if (!viewer || event.altKey || event.ctrlKey || event.metaKey) return;
  /** @type {Record<string, () => void>} */
  const keys = {
    arrowleft: () => viewer.advance(-1),
    arrowright: () => viewer.advance(1),
    f: () => viewer.seek("faulty"),
    b: () => viewer.seek("breaking"),
    home: () => viewer.move(0),
    end: () => viewer.toEnd(),
  };
  // Up and down scroll the page unless the diagram has the focus.
  if (event.target === viewer.diagram) Object.assign(keys, { arrowup: keys.arrowleft, arrowdown: keys.arrowright });
  const go = keys[event.key.toLowerCase()];
  if (!go) return;
  event.preventDefault();
  // A menu keeps the focus after a choice, and would take these keys for another. Up and down stay its own.
  if (event.target instanceof HTMLSelectElement) viewer.diagram.focus({ preventScroll: true });
  go();
  viewer.rows[viewer.at - 1]?.scrollIntoView({ block: "nearest", inline: "nearest" });
});
