// A service on a node-postgres pool, and its gate. The fix is a row lock.
import pg from "pg";
import { serve } from "../../gates/node/fencegate.mjs";

const lock = process.argv.includes("--fixed") ? "FOR UPDATE" : "";
const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });

/**
 * @template T
 * @param {(db: pg.PoolClient) => Promise<T>} work
 */
async function transaction(work) {
  const db = await pool.connect();
  try {
    await db.query("BEGIN");
    const result = await work(db);
    await db.query("COMMIT");
    return result;
  } catch (error) {
    await db.query("ROLLBACK");
    throw error;
  } finally {
    db.release();
  }
}

/** @type {(job: string, number: number, error: string) => Promise<void>} */
async function start(job, number, error) {
  await pool.query("INSERT INTO runs (job, number, error) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", [job, number, error]);
}

/** @type {(job: string, number: number, error: string) => Promise<string>} */
const approve = (job, number, error) =>
  transaction(async (db) => {
    const [run] = (await db.query(`SELECT * FROM runs WHERE job = $1 AND number = $2 ${lock}`, [job, number])).rows;
    if (run?.status !== "open" || run.error !== error) return "reject";
    const added = await db.query("INSERT INTO approvals (run_id, details) VALUES ($1, $2) ON CONFLICT DO NOTHING", [
      run.id,
      { run: run.id, at: new Date() },
    ]);
    return added.rowCount ? "accept" : "duplicate";
  });

/** @type {(job: string, number: number) => Promise<number>} */
const cancel = (job, number) =>
  transaction(async (db) => {
    const { rows } = await db.query(
      `INSERT INTO runs (job, number, status) VALUES ($1, $2, 'sealed')
       ON CONFLICT (job, number) DO UPDATE SET status = 'sealed', updated_at = now() RETURNING id`,
      [job, number],
    );
    return (await db.query("SELECT id FROM approvals WHERE run_id = $1", [rows[0].id])).rows.length;
  });

/** @type {(job: string, number: number) => Promise<{status: string, auths: number}>} */
async function status(job, number) {
  const { rows } = await pool.query(
    `SELECT status, (SELECT count(*)::int FROM approvals WHERE run_id = runs.id) AS auths
     FROM runs WHERE job = $1 AND number = $2`,
    [job, number],
  );
  return rows[0] ?? { status: "absent", auths: 0 };
}

await serve(() => ({
  open: start,
  label: (attempt, generation, hash, label) => (label === "yes" ? approve(attempt, generation, hash) : "reject"),
  seal: cancel,
  read: status,
}));
