// A service that keeps JSON in Redis under WATCH, and its gate. A watch belongs to a connection, so on
// a shared one another request's EXEC or UNWATCH ends it. The fix is a connection for each request.
import { randomUUID } from "node:crypto";
import { Redis } from "ioredis";
import { serve } from "../../gates/node/fencegate.mjs";

/** @typedef {{status: string, auths: number, error?: string}} Run */

const fixed = process.argv.includes("--fixed");
const shared = new Redis(String(process.env.REDIS_URL));

/** @type {(redis: Redis, key: string) => Promise<Run>} */
const load = async (redis, key) => JSON.parse((await redis.get(key)) ?? `{"status":"absent","auths":0}`);

/** @type {(redis: Redis, key: string, error: string) => Promise<string>} */
async function approveOn(redis, key, error) {
  for (;;) {
    await redis.watch(key);
    const run = await load(redis, key);
    const approvable = run.status === "open" && run.error === error;
    if (!approvable || run.auths) {
      await redis.unwatch();
      return approvable ? "duplicate" : "reject";
    }
    const transaction = redis.multi().set(key, JSON.stringify({ ...run, auths: 1 }));
    if (await transaction.exec()) return "accept";
  }
}

/** @type {(key: string, error: string) => Promise<string>} */
async function approve(key, error) {
  if (!fixed) return approveOn(shared, key, error);
  const own = shared.duplicate();
  try {
    return await approveOn(own, key, error);
  } finally {
    own.disconnect();
  }
}

const cancelScript = `
  local run = cjson.decode(redis.call("GET", KEYS[1]) or '{"auths":0}')
  if run.status ~= "sealed" then
    run.status = "sealed"
    redis.call("SET", KEYS[1], cjson.encode(run))
  end
  return run.auths`;

await serve(() => ({
  async open(attempt, generation, error) {
    const run = { id: randomUUID(), startedAt: new Date(), status: "open", auths: 0, error };
    await shared.set(`run:${attempt}:${generation}`, JSON.stringify(run), "NX");
  },
  label: (attempt, generation, hash, label) => (label === "yes" ? approve(`run:${attempt}:${generation}`, hash) : "reject"),
  seal: async (attempt, generation) => Number(await shared.eval(cancelScript, 1, `run:${attempt}:${generation}`)),
  async read(attempt, generation) {
    const { status, auths } = await load(shared, `run:${attempt}:${generation}`);
    return { status, auths };
  },
}));
