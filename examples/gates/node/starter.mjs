// A gate to start from. Check it with: fencesim check --gate 'node FILE'
//
// Replace Jobs with your own code. If that uses a database, add --store postgres or --store redis, and
// connect to DATABASE_URL or REDIS_URL. Never point a gate at data that you need.
import { setImmediate } from "node:timers/promises";
import { serve } from "./fencegate.mjs";

/** A stand-in with the usual race: a cancel can come between approve's look and its write. */
class Jobs {
  errors = new Map();
  cancelled = new Set();
  approved = new Set();

  /** @type {(run: string, error: string) => Promise<boolean>} */
  async approve(run, error) {
    if (this.cancelled.has(run) || this.errors.get(run) !== error) return false;
    await setImmediate(); // This stands for any I/O.
    this.approved.add(run);
    return true;
  }
}

/** An attempt is a job's id, and a generation is the number of one try of that job. */
class Gate {
  jobs = new Jobs();

  /**
   * Start a try. The hash names the error that it is about.
   * @type {(attempt: string, generation: number, hash: string) => void}
   */
  open(attempt, generation, hash) {
    const run = `${attempt}/${generation}`;
    if (!this.jobs.errors.has(run)) this.jobs.errors.set(run, hash);
  }

  /**
   * Take a "yes", "no" or "unknown", and return "accept", "duplicate" or "reject".
   * @type {(attempt: string, generation: number, hash: string, label: string) => Promise<string>}
   */
  async label(attempt, generation, hash, label) {
    if (label !== "yes") return "reject";
    const approved = await this.jobs.approve(`${attempt}/${generation}`, hash);
    return approved ? "accept" : "reject";
  }

  /**
   * Close the try for good, and return how many approvals it has.
   * @type {(attempt: string, generation: number) => number}
   */
  seal(attempt, generation) {
    const run = `${attempt}/${generation}`;
    this.jobs.cancelled.add(run);
    return Number(this.jobs.approved.has(run));
  }

  /**
   * Say where the try stands, and change nothing.
   * @type {(attempt: string, generation: number) => {status: string, auths: number}}
   */
  read(attempt, generation) {
    const run = `${attempt}/${generation}`;
    const unsealed = this.jobs.errors.has(run) ? "open" : "absent";
    return { status: this.jobs.cancelled.has(run) ? "sealed" : unsealed, auths: Number(this.jobs.approved.has(run)) };
  }

  /** Forget what a crash would lose. With --store, delete this method. */
  restart() {}
}

await serve(() => new Gate());
