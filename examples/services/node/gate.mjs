// fencesim check --store redis --gate 'node gate.mjs [--fixed]'
import { Redis } from "ioredis";
import { serve } from "../../gates/node/fencegate.mjs";
import { FixedJobs, Jobs } from "./jobs.mjs";

const redis = new Redis(String(process.env.REDIS_URL));
const jobs = process.argv.includes("--fixed") ? new FixedJobs(redis) : new Jobs(redis);

await serve(() => ({
  open: (attempt, generation, hash) => jobs.start(attempt, generation, hash),
  label: (attempt, generation, hash, label) => (label === "yes" ? jobs.approve(attempt, generation, hash) : "reject"),
  seal: (attempt, generation) => jobs.cancel(attempt, generation),
  async read(attempt, generation) {
    const { status, approvals } = await jobs.status(attempt, generation);
    return { status, auths: approvals };
  },
}));
