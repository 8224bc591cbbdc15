/** Lets the clock of a Node gate leap, though the gate knows no `advance`. See leap.go. */
import { createHook } from "node:async_hooks";
import { mkdirSync } from "node:fs";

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

// This stands between the gate and its requests.
const { parse } = JSON;
JSON.parse = (text, reviver) => {
  const request = parse(text, reviver);
  if (request?.op === "reset") {
    mkdirSync(new URL("heard", import.meta.url), { recursive: true });
    ahead = 0;
    for (const timer of timers.keys()) timers.set(timer, 0);
    return { op: "reset" };
  }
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
