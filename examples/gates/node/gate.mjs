import { pause } from "./fencegate.mjs";

/** A sound gate: a label looks at the fence again in the step that writes the auth. */
export class Gate {
  /** @type {Map<string, {status: string, auths: number, hash?: string}>} */
  records = new Map();

  /** @type {(attempt: string, generation: number, hash: string) => void} */
  open(attempt, generation, hash) {
    const key = `${attempt}/${generation}`;
    if (!this.records.has(key)) this.records.set(key, { status: "open", auths: 0, hash });
  }

  /** @type {(attempt: string, generation: number, hash: string, label: string) => Promise<string>} */
  async label(attempt, generation, hash, label) {
    const record = this.records.get(`${attempt}/${generation}`);
    if (record?.status !== "open" || label !== "yes" || hash !== record.hash) return "reject";
    await pause(); // another request can get in here
    return this.append(record);
  }

  /** @type {(record: {status: string, auths: number}) => string} */
  append(record) {
    if (record.status !== "open") return "reject";
    if (record.auths > 0) return "duplicate";
    record.auths += 1;
    return "accept";
  }

  /** @type {(attempt: string, generation: number) => number} */
  seal(attempt, generation) {
    const key = `${attempt}/${generation}`;
    const record = this.records.get(key) ?? { auths: 0 };
    this.records.set(key, Object.assign(record, { status: "sealed", hash: undefined }));
    return record.auths;
  }

  /** @type {(attempt: string, generation: number) => object} */
  read(attempt, generation) {
    const { status, auths } = this.records.get(`${attempt}/${generation}`) ?? { status: "absent", auths: 0 };
    return { status, auths };
  }

  /** The records stand for a database, so a restart loses nothing. */
  restart() {}
}
