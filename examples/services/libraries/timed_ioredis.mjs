// Services on ioredis in which time decides something, and their gates. The first flag names one.
import { Redis } from "ioredis";
import { serve } from "../../gates/node/fencegate.mjs";

const redis = new Redis(String(process.env.REDIS_URL));
const fixed = process.argv.includes("--fixed");
const HOUR = 3_600_000;

const approve = `
  local run = redis.call("HMGET", KEYS[1], "sealed", "error")
  if run[1] or run[2] ~= ARGV[1] then return "reject" end
  if redis.call("HSETNX", KEYS[1], ARGV[2], 1) == 0 then return "duplicate" end
  redis.call("HINCRBY", KEYS[1], "approvals", 1)
  return "accept"`;

/** It is sound as it stands. */
class Runs {
  idempotencyKey() {
    return "approved";
  }

  /** @param {string} attempt @param {number} generation @param {string} hash */
  async open(attempt, generation, hash) {
    await redis.hsetnx(`${attempt}:${generation}`, "error", hash);
  }

  /** @param {string} attempt @param {number} generation @param {string} hash @param {string} label */
  async label(attempt, generation, hash, label) {
    return label === "yes" ? String(await redis.eval(approve, 1, `${attempt}:${generation}`, hash, this.idempotencyKey())) : "reject";
  }

  /** @param {string} attempt @param {number} generation */
  async seal(attempt, generation) {
    const key = `${attempt}:${generation}`;
    const replies = await this.alongWithSeal(redis.multi().hget(key, "approvals").hset(key, "sealed", 1), key).exec();
    return Number(replies?.[0][1]);
  }

  /** @type {(writes: import("ioredis").ChainableCommander, key: string) => import("ioredis").ChainableCommander} */
  alongWithSeal(writes) {
    return writes;
  }

  /** @param {string} attempt @param {number} generation */
  async read(attempt, generation) {
    const run = await redis.hgetall(`${attempt}:${generation}`);
    return { status: run.sealed ? "sealed" : run.error ? "open" : "absent", auths: Number(run.approvals ?? 0) };
  }
}

/** Its idempotency key holds the hour, so a retry just after the hour counts again. The fix leaves the hour out. */
class Hourly extends Runs {
  idempotencyKey() {
    return `approved:${fixed ? "" : Math.floor(Date.now() / HOUR)}`;
  }
}

/** A sorted set says when to delete each tombstone, in scores such as BullMQ makes. The fix is to keep them for longer. */
class Deadlines extends Runs {
  /** @type {Runs["alongWithSeal"]} */
  alongWithSeal(writes, key) {
    return writes.zadd("purge", (Date.now() + (fixed ? HOUR : 5000)) * 4096, key);
  }

  async background() {
    const purge = `for _, key in ipairs(redis.call("ZRANGEBYSCORE", KEYS[1], 0, ARGV[1])) do
      redis.call("DEL", key)
      redis.call("ZREM", KEYS[1], key)
    end`;
    await redis.eval(purge, 1, "purge", Date.now() * 4096);
  }
}

/** Only a cache in the process keeps a repeated open from resetting the run. The fix is to keep its entries for longer. */
class Cached extends Runs {
  /** @type {Map<string, number>} */
  seen = new Map();

  /** @param {string} key */
  isNew(key) {
    const fresh = (this.seen.get(key) ?? 0) > Date.now();
    this.seen.set(key, Date.now() + (fixed ? HOUR : 5000));
    return !fresh;
  }

  /** @type {Runs["open"]} */
  async open(attempt, generation, hash) {
    const key = `${attempt}:${generation}`;
    if (this.isNew(key)) await redis.multi().del(key).hset(key, "error", hash).exec();
  }

  /** @type {Runs["alongWithSeal"]} */
  alongWithSeal(writes, key) {
    this.isNew(key);
    return writes;
  }
}

await serve(() => new ({ "--hourly": Hourly, "--deadlines": Deadlines, "--cached": Cached }[process.argv[2]] ?? Runs)());
