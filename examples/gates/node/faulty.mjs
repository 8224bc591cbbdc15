import { serve } from "./fencegate.mjs";
import { Gate } from "./gate.mjs";

/** A faulty gate: a label looks at the fence, and writes the auth in a later step. */
class Faulty extends Gate {
  /** @type {Gate["append"]} */
  append(record) {
    if (record.auths > 0) return "duplicate";
    record.auths += 1;
    return "accept";
  }
}

await serve(() => new Faulty());
