// A job of pg-boss, which keeps its pool in a private field. With "setup", this creates its tables.
import PgBoss from "pg-boss";
import { createHash } from "node:crypto";
import { serve, Declined } from "../../../gates/node/fencegate.mjs";
const boss = new PgBoss({ connectionString: process.env.DATABASE_URL, supervise: false, schedule: false, migrate: process.argv[2] === "setup" });
await boss.start();
if (process.argv[2] === "setup") { await boss.createQueue("q"); await boss.stop({ graceful: false }); process.exit(0); }
const id = (job, n) => createHash("md5").update(`${job}/${n}`).digest("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
class Gate {
  async open(job, n, err) { await boss.send("q", { err }, { id: id(job, n) }); }
  async label(job, n, err, label) {
    const found = await boss.getJobById("q", id(job, n));
    if (label !== "yes" || found?.data.err !== err) return "reject";
    await boss.fetch("q");
    return (await boss.complete("q", id(job, n))).affected ? "accept" : "reject";
  }
  async seal(job, n) {
    await boss.cancel("q", id(job, n));
    const found = await boss.getJobById("q", id(job, n));
    if (!["completed", "cancelled"].includes(found?.state)) throw new Declined();
    return Number(found.state === "completed");
  }
  async read(job, n) {
    const j = await boss.getJobById("q", id(job, n));
    return { status: !j ? "absent" : ["completed", "cancelled"].includes(j.state) ? "sealed" : "open", auths: Number(j?.state === "completed") };
  }
}
await serve(() => new Gate());
