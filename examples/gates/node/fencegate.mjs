/**
 * Serves a fence gate to `fencesim check --gate`. Copy this one file next to your gate.
 *
 * Where another request can get in, a call says `await pause()`. It says `await blocked()` while it
 * waits for another call's lock, and throws a Failed to give up.
 */
import { Console } from "node:console";
import { readSync, writeFileSync } from "node:fs";

/**
 * Each method may be async. Without dump(), the gate's properties are the dump, so a gate with
 * #private fields or closures needs one.
 * @typedef {object} Gate
 * @property {(attempt: string, generation: number, hash: string) => unknown} open
 * @property {(attempt: string, generation: number, hash: string, label: string) => string | Promise<string>} label
 *   returns "accept", "duplicate" or "reject"
 * @property {(attempt: string, generation: number) => number | Promise<number>} seal returns the number of auths
 * @property {(attempt: string, generation: number) => object} read returns {status, auths}
 * @property {() => unknown} [restart]
 * @property {() => unknown} [background]
 * @property {() => unknown} [dump]
 */

/** @typedef {{op: string, call: number, attempt: string, generation: number, hash: string, label: string}} Request */
/** @typedef {{reply: (reply: object) => void, resume: (value?: unknown) => void}} Call */

/** Throw this to give a call up because another got in its way. */
export class Failed extends Error {}

/** The call that is taking a step. @type {Call | undefined} */
let current;

/** Lets another request get in. Outside fencesim it does nothing. */
export const pause = () => wait({ paused: true });

/** Lets other requests run while this call waits for a lock. Call it in a loop. */
export const blocked = () => wait({ blocked: true });

/**
 * With no "state" in the reply, fencesim knows a call by its request and by the dumps that it has seen.
 * @param {object} reply
 */
function wait(reply) {
  const call = current;
  current = undefined;
  return new Promise((resume) => {
    if (!call) return resume(undefined);
    call.resume = resume;
    call.reply(reply);
  });
}

/**
 * A JSON.stringify replacer for what JSON would lose.
 * @param {string} _
 * @param {unknown} value
 */
function plain(_, value) {
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, item]) => [JSON.stringify(key, plain), item]));
  if (value instanceof Set) return [...value].map((item) => JSON.stringify(item, plain)).sort();
  return typeof value === "bigint" ? `${value}n` : value;
}

/** @param {unknown} error */
const broke = (error) => (error instanceof Failed ? { failed: true } : { error: String(error) });

/**
 * @param {Gate} gate
 * @param {Request} request
 */
async function run(gate, { op, attempt, generation, hash, label }) {
  if (op === "label") return { result: await gate.label(attempt, generation, hash, label) };
  if (op === "seal") return { auths: await gate.seal(attempt, generation) };
  await (op === "open" ? gate.open(attempt, generation, hash) : gate.background?.());
  return {};
}

/**
 * Answers requests until standard input ends.
 * @param {() => Gate | Promise<Gate>} newGate returns an empty gate
 */
export async function serve(newGate) {
  globalThis.console = new Console(process.stderr); // what the gate logs must not be taken for a reply
  setInterval(() => {}, 1 << 30); // a call that awaits in vain is a hang, not the end of the program
  /** @type {Gate} */
  let gate;
  /** @type {Map<number, Call>} */
  const calls = new Map();

  /** @param {Request} request */
  async function answer(request) {
    current = undefined;
    const { op } = request;
    if (op === "read") return gate.read(request.attempt, request.generation);
    if (op === "dump") return { state: gate.dump ? await gate.dump() : gate };
    if ((op === "restart" || op === "background") && !gate[op]) return { unsupported: true };
    if (op === "reset" || op === "restart") {
      calls.clear();
      if (op === "reset") gate = await newGate();
      else await gate.restart?.();
      return {};
    }
    return new Promise((reply) => {
      const paused = op === "resume" ? calls.get(request.call) : undefined;
      const call = (current = Object.assign(paused ?? { resume() {} }, { reply }));
      calls.set(request.call, call);
      if (paused) call.resume();
      else run(gate, request).catch(broke).then((end) => call.reply(end));
    });
  }

  // Nothing needs to run between requests, and plain reads and writes are much faster than streams.
  const received = Buffer.alloc(1 << 16);
  for (let rest = "", size; (size = readSync(0, received)) > 0; ) {
    const lines = (rest + received.toString("latin1", 0, size)).split("\n");
    rest = lines.pop() ?? "";
    let replies = "";
    for (const line of lines) {
      const request = JSON.parse(line);
      const reply = await answer(request).catch(broke);
      replies += (request.call ? JSON.stringify(reply) : JSON.stringify(reply, plain)) + "\n";
    }
    writeFileSync(1, replies);
  }
  process.exit();
}
