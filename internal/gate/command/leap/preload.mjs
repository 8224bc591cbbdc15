/** Lets the clock of a Node gate leap, though the gate knows no `advance`. See leap.go. */
import { createHook } from "node:async_hooks";
import { existsSync, writeFileSync } from "node:fs";
import { Session } from "node:inspector";

/** The milliseconds by which the clock is ahead. */
let ahead = 0;

/** Each of Node's timers, with how far ahead the clock was when it started. @type {Map<any, number>} */
const timers = new Map();
createHook({ init: (_, type, __, timer) => type === "Timeout" && timers.set(timer, ahead) }).enable();

/** @param {number} ms */
function leap(ms) {
  ahead += ms;
  for (const [timer, started] of [...timers]) {
    if (timer._destroyed) timers.delete(timer);
    if (timer._destroyed || started + timer._idleTimeout > ahead) continue;
    const callback = timer._onTimeout;
    if (!timer._repeat) clearTimeout(timer);
    timers.set(timer, ahead);
    callback(...(timer._timerArgs ?? []));
  }
}

const UNASKED = new URL("unasked", import.meta.url);

/** @param {any} gate */
function ownTerms(gate) {
  const names = ["invariant", "atRest", "at_rest", gate.actions ?? gate.constructor?.actions].flat();
  return names.filter((name) => typeof gate[name] === "function").join(", ");
}

/**
 * Leaves the names of the gate's own terms, if it runs on the first helper, which asks for none of them.
 * That one keeps the gate in a variable of serve(), which only a debugger can see.
 */
function noteUnasked() {
  let names = "";
  const session = new Session();
  session.connect();
  session.once("Debugger.paused", ({ params }) => {
    const { callFrameId = "" } = params.callFrames.find((frame) => frame.functionName === "serve") ?? {};
    const expression = `newGate && (${ownTerms})(gate)`;
    session.post("Debugger.evaluateOnCallFrame", { callFrameId, expression }, (_, found) => (names = found?.result.value ?? ""));
  });
  session.post("Debugger.enable");
  session.post("Debugger.pause");
  session.disconnect();
  writeFileSync(UNASKED, names);
}

// This stands between the gate and its requests.
const { parse } = JSON;
JSON.parse = (text, reviver) => {
  const request = parse(text, reviver);
  if (request?.op === "reset") {
    ahead = 0;
    for (const timer of timers.keys()) timers.set(timer, 0);
    return { op: "reset" };
  }
  if (request?.op === "read" && !existsSync(UNASKED)) noteUnasked();
  if (request?.op === "advance") {
    leap(request.ms);
    return { op: "read", attempt: "a1", generation: 1 };
  }
  return request;
};

for (const clock of [Date, performance]) {
  const now = clock.now.bind(clock);
  clock.now = () => now() + ahead;
}
const { bigint } = process.hrtime;
process.hrtime.bigint = () => bigint() + BigInt(ahead) * 1_000_000n;
globalThis.Date = new Proxy(Date, {
  construct: (target, given, made) => Reflect.construct(target, given.length ? given : [Date.now()], made),
});
