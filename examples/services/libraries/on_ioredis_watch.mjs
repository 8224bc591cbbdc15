// A service that keeps JSON in Redis under WATCH, and its gate. A watch belongs to a connection, so on
// a shared one another request's EXEC or UNWATCH ends it. The fix is a connection for each request.
import { randomUUID } from "node:crypto";
import { Redis } from "ioredis";
import { serve } from "../../gates/node/fencegate.mjs";

/** @typedef {{status: string, auths: number, error?: string}} Run */

const fixed = process.argv.includes("--fixed");
const shared = new Redis(String(process.env.REDIS_URL));
/** @type {Redis[]} */
const idle = [];

/** @type {(redis: Redis, key: string) => Promise<Run>} */
const load = async (redis, key) => JSON.parse((await redis.get(key)) ?? `{"status":"absent","auths":0}`);

/**
 * Lets change work on a run, and stores the run if it is different then and nobody else has written it.
 * @template T
 * @param {string} key
 * @param {(run: Run) => T} change
 */
async function update(key, change) {
  const redis = fixed ? (idle.pop() ?? shared.duplicate()) : shared;
  try {
    for (;;) {
      await redis.watch(key);
      const run = await load(redis, key);
      const before = JSON.stringify(run);
      const result = change(run);
      const after = JSON.stringify(run);
      if (await (after === before ? redis.unwatch() : redis.multi().set(key, after).exec())) return result;
    }
  } finally {
    if (fixed) idle.push(redis);
  }
}

/** @type {(run: Run, error: string) => string} */
function approve(run, error) {
  if (run.status !== "open" || run.error !== error) return "reject";
  if (run.auths) return "duplicate";
  run.auths = 1;
  return "accept";
}

await serve(() => ({
  async open(attempt, generation, error) {
    const run = { id: randomUUID(), startedAt: new Date(), status: "open", auths: 0, error };
    await shared.set(`run:${attempt}:${generation}`, JSON.stringify(run), "NX");
  },
  label: (attempt, generation, hash, label) =>
    label === "yes" ? update(`run:${attempt}:${generation}`, (run) => approve(run, hash)) : "reject",
  seal: (attempt, generation) => update(`run:${attempt}:${generation}`, (run) => Object.assign(run, { status: "sealed" }).auths),
  async read(attempt, generation) {
    const { status, auths } = await load(shared, `run:${attempt}:${generation}`);
    return { status, auths };
  },
}));
