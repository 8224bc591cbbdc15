// A label that gives up on a slow write and lets go of its lock, so the write can land after a seal.
// The fix is for the write to test the run again. With ioredis none is needed, as one connection keeps the order,
// unless the work that has lost to the timeout goes on to send more.
import { Failed, serve } from "../../../gates/node/fencegate.mjs";
import { setTimeout as wait } from "node:timers/promises";
import { Redis } from "ioredis";
import CircuitBreaker from "opossum";
import pg from "pg";

const fixed = process.argv.includes("--fixed");
const byClient = process.argv.includes("--by-client");
const sleep = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {() => Promise<void>} work */
async function within5s(work) {
  let timer;
  const timeout = new Promise((_, reject) => (timer = setTimeout(reject, 5000, new Failed())));
  try {
    await Promise.race([work(), timeout]);
  } finally {
    clearTimeout(timer);
  }
}

/** Nothing clears the timer, so its `then` is still open when the call ends. @param {() => Promise<void>} work */
const racingASleep = (work) => Promise.race([work(), sleep(5000).then(() => Promise.reject(new Failed()))]);

/** The sleep is aborted even after it has ended. @param {() => Promise<void>} work */
async function abortingASleep(work) {
  const controller = new AbortController();
  const timeout = wait(5000, undefined, { signal: controller.signal }).then(() => Promise.reject(new Failed()));
  try {
    await Promise.race([work(), timeout]);
  } finally {
    controller.abort();
  }
}

/** The library sets a short timeout, and an interval for its statistics that comes due with it. @param {() => Promise<void>} work */
async function throughBreaker(work) {
  const breaker = new CircuitBreaker(work, { timeout: 700 });
  try {
    await breaker.fire();
  } catch {
    throw new Failed();
  } finally {
    breaker.shutdown();
  }
}

const limits = { "--breaker": throughBreaker, "--race": racingASleep, "--abort": abortingASleep, "--by-client": (work) => work() };
const limited = limits[process.argv[2]] ?? within5s;

function onPostgres() {
  const db = new pg.Pool({ connectionString: process.env.DATABASE_URL });
  const approve = "UPDATE runs SET approvals = 1 WHERE job = 'run' AND (status = 'open' OR NOT $1)";
  return {
    db,
    lock: () => db.query("INSERT INTO runs (job, number) VALUES ('lock', 0) ON CONFLICT DO NOTHING").then(({ rowCount }) => rowCount),
    unlock: () => db.query("DELETE FROM runs WHERE job = 'lock'"),
    open: () => db.query("INSERT INTO runs (job, number) VALUES ('run', 1) ON CONFLICT DO NOTHING"),
    approve: () => db.query({ text: approve, values: [fixed], query_timeout: byClient ? 5000 : 0 }),
    seal: () => db.query("UPDATE runs SET status = 'sealed' WHERE job = 'run'"),
    read: async () => (await db.query("SELECT status, approvals FROM runs WHERE job = 'run'")).rows[0] ?? {},
  };
}

function onRedis() {
  const db = new Redis(String(process.env.REDIS_URL));
  return {
    db,
    lock: () => db.setnx("lock", 1),
    unlock: () => db.del("lock"),
    open: () => db.hsetnx("run", "status", "open"),
    approve: () => db.hset("run", "approvals", 1),
    seal: () => db.hset("run", "status", "sealed"),
    read: () => db.hgetall("run"),
  };
}

class Gate {
  runs = process.env.REDIS_URL ? onRedis() : onPostgres();

  /** @type {<T>(work: () => Promise<T>) => Promise<T>} */
  async locked(work) {
    while (!(await this.runs.lock())) await sleep(50);
    try {
      return await work();
    } finally {
      await this.runs.unlock();
    }
  }

  async open() {
    await this.runs.open();
  }

  label() {
    return this.locked(async () => {
      const { status, auths } = await this.read();
      if (status !== "open") return "reject";
      await limited(() => this.approve());
      return auths ? "duplicate" : "accept";
    });
  }

  async approve() {
    if (process.argv.includes("--reads-first")) await this.runs.read();
    await this.runs.approve();
  }

  seal() {
    return this.locked(async () => {
      await this.runs.seal();
      return (await this.read()).auths;
    });
  }

  async read() {
    const { status = "absent", approvals = 0 } = await this.runs.read();
    return { status, auths: Number(approvals) };
  }
}

await serve(() => new Gate());
