// A job service whose calls take turns under Redlock. The lock expires after 30 s, and is tried again with jitter.
import Redis from "ioredis";
import Redlock from "redlock";
import { serve } from "../../../gates/node/fencegate.mjs";
const redis = new Redis(process.env.REDIS_URL);
const redlock = new Redlock([redis], { retryCount: -1, retryDelay: 200, retryJitter: 100 });
const locked = async (key, work) => {
  const lock = await redlock.acquire([`lock:${key}`], 30000);
  try { return await work(); } finally { await redlock.release(lock, { retryCount: 0 }).catch(() => {}); }
};
class Gate {
  async open(job, n, err) { await redis.hsetnx(`${job}:${n}`, "err", err); }
  async label(job, n, err, label) {
    const key = `${job}:${n}`;
    if (label !== "yes") return "reject";
    return locked(key, async () => {
      const run = await redis.hgetall(key);
      if (run.err !== err || run.cancelled) return "reject";
      return (await redis.hsetnx(key, "ok", "1")) ? "accept" : "duplicate";
    });
  }
  seal(job, n) {
    const key = `${job}:${n}`;
    return locked(key, async () => { await redis.hset(key, "cancelled", "1"); return redis.hexists(key, "ok"); });
  }
  async read(job, n) {
    const r = await redis.hgetall(`${job}:${n}`);
    return { status: r.cancelled ? "sealed" : r.err ? "open" : "absent", auths: r.ok ? 1 : 0 };
  }
}
await serve(() => new Gate());
