// A job service on ioredis, with a race and its fix. It knows nothing of fencesim.
import { randomUUID } from "node:crypto";

/** @type {(job: string, number: number) => string} */
const keyOf = (job, number) => `run:${job}:${number}`;

/** A failed run is retried once a reviewer approves its error, unless it was cancelled first. */
export class Jobs {
  /** @param {import("ioredis").Redis} redis */
  constructor(redis) {
    this.redis = redis;
  }

  /** @type {(job: string, number: number, error: string) => Promise<void>} */
  async start(job, number, error) {
    const key = keyOf(job, number);
    await this.redis.multi().hsetnx(key, "id", randomUUID()).hsetnx(key, "error", error).exec();
  }

  /** @type {(job: string, number: number, error: string) => Promise<string>} */
  async approve(job, number, error) {
    const run = await this.redis.hgetall(keyOf(job, number));
    if (run.cancelledAt || run.error !== error) return "reject";
    // The race: a cancel can come between the read above and this write.
    return (await this.redis.hsetnx(keyOf(job, number), "approvedAt", Date.now())) ? "accept" : "duplicate";
  }

  /**
   * Returns the number of approvals, which must never change again.
   * @type {(job: string, number: number) => Promise<number>}
   */
  async cancel(job, number) {
    await this.redis.hsetnx(keyOf(job, number), "cancelledAt", Date.now());
    return this.redis.hexists(keyOf(job, number), "approvedAt");
  }

  /** @type {(job: string, number: number) => Promise<{status: string, approvals: number}>} */
  async status(job, number) {
    const run = await this.redis.hgetall(keyOf(job, number));
    return { status: run.cancelledAt ? "sealed" : run.id ? "open" : "absent", approvals: run.approvedAt ? 1 : 0 };
  }
}

// The fix: Redis runs a script as one step, so nothing can come between the read and the write.
const approveScript = `
  local run = redis.call("HMGET", KEYS[1], "cancelledAt", "error")
  if run[1] or run[2] ~= ARGV[1] then return "reject" end
  return redis.call("HSETNX", KEYS[1], "approvedAt", ARGV[2]) == 1 and "accept" or "duplicate"`;

export class FixedJobs extends Jobs {
  /** @type {Jobs["approve"]} */
  async approve(job, number, error) {
    return String(await this.redis.eval(approveScript, 1, keyOf(job, number), error, Date.now()));
  }
}
