// A label that writes with no test of the run once its script has timed out. The fix is to let the error through.
import { serve } from "../../../gates/node/fencegate.mjs";
import { Redis } from "ioredis";

const timeout = process.argv.includes("--socket") ? { socketTimeout: 300 } : { commandTimeout: 300 };
const APPROVE = `if redis.call("HGET", "run", "status") ~= "open" then return -1 end
return redis.call("HSETNX", "run", "approvals", 1)`;

class Gate {
  db = new Redis(String(process.env.REDIS_URL), timeout);

  async open() {
    await this.db.hsetnx("run", "status", "open");
  }

  async label() {
    const added = await this.db.eval(APPROVE, 0).catch((error) => {
      if (process.argv.includes("--fixed")) throw error;
      return this.db.hsetnx("run", "approvals", 1);
    });
    return ["reject", "duplicate", "accept"][Number(added) + 1];
  }

  async seal() {
    await this.db.hset("run", "status", "sealed");
    return (await this.read()).auths;
  }

  async read() {
    const { status = "absent", approvals = 0 } = await this.db.hgetall("run");
    return { status, auths: Number(approvals) };
  }
}

await serve(() => new Gate());
