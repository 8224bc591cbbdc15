// A sound service whose calls poll for a lock with two statements a round, on the one connection of their instance.
import { randomUUID } from "node:crypto";
import { Redis } from "ioredis";
import { serve } from "../../../gates/node/fencegate.mjs";

const redis = new Redis(process.env.REDIS_URL);

async function locked(work) {
  const token = randomUUID();
  while (!(await redis.setnx("lock", token))) await redis.get("lock");
  const result = await work();
  if ((await redis.get("lock")) === token) await redis.del("lock");
  return result;
}

async function read() {
  const run = await redis.hgetall("run");
  return { status: run.status ?? "absent", auths: Number(run.approved ?? 0) };
}

async function approve() {
  if ((await read()).status !== "open") return "reject";
  return (await redis.hsetnx("run", "approved", 1)) ? "accept" : "duplicate";
}

async function cancel() {
  const [, [, approved]] = await redis.multi().hset("run", "status", "sealed").hexists("run", "approved").exec();
  return approved;
}

await serve(() => ({ open: () => redis.hsetnx("run", "status", "open"), label: () => locked(approve), seal: () => locked(cancel), read }));
