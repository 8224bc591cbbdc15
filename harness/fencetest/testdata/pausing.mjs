// The sound example or a faulty one, with more pauses in a label: pausing.mjs PAUSES sound|racy
import { pause, serve } from "../../../examples/gates/node/fencegate.mjs";
import { Gate } from "../../../examples/gates/node/gate.mjs";

const pauses = Number(process.argv[2]);
const racy = process.argv[3] === "racy";

class Pausing extends Gate {
  /** @type {Gate["label"]} */
  async label(attempt, generation, hash, label) {
    for (let i = 1; i < pauses; i++) {
      if (this.records.get(`${attempt}/${generation}`)?.status !== "open") return "reject";
      await pause();
    }
    return super.label(attempt, generation, hash, label);
  }

  /** @type {Gate["append"]} */
  append(record) {
    if (!racy || record.auths > 0) return super.append(record);
    record.auths += 1;
    return "accept";
  }
}

await serve(() => new Pausing());
