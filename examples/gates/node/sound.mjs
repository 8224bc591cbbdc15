import { serve } from "./fencegate.mjs";
import { Gate } from "./gate.mjs";

await serve(() => new Gate());
