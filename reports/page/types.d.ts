// What package reports hands to the page. Every string is plain text.

export type Verdict = "holds" | "violated" | "inconclusive" | "not-checked" | "waived";

/** How a finding is shown. Only "holds" looks like a pass. */
export type Standing = Verdict | "untested" | "expected" | "reached";

export interface Page {
  title: string;
  outcome?: Standing;
  summary?: string;
  /** What the report as a whole leaves out. */
  omissions?: string[];
  /** Exhibits that span the results. */
  exhibits?: Exhibit[];
  results?: Result[];
  explore?: Exploration;
}

export interface Exploration {
  about?: string;
  /** The command of a supplied gate. */
  supplied?: string;
  choices: Choice[];
  facts: Fact[];
  /** Those of the trace that the explorer was opened on. */
  steps?: string[];
}

export interface Result {
  name: string;
  about?: string;
  outcome: Standing;
  /** Whether a page of several results must name it at the top. */
  urgent?: boolean;
  headline: string;
  lead: string;
  /** The bounds and budgets within which nothing broke. */
  limits?: Fact[];
  figures?: Fact[];
  facts?: Fact[];
  properties?: Claim[];
  witnesses?: Claim[];
  orders?: Claim[];
  exhibits?: Exhibit[];
  histories?: History[];
}

export interface Fact {
  name: string;
  value: string;
  note?: string;
}

export interface Claim {
  name?: string;
  text: string;
  verdict: Standing;
  status: string;
  /** The place in Result.histories of the one that shows it, or -1. */
  history: number;
}

/** A list of facts, a table or a plot. */
export interface Exhibit {
  title: string;
  note?: string;
  facts?: Fact[];
  header?: string[];
  rows?: Cell[][];
  plot?: Plot;
}

export interface Cell {
  text: string;
  verdict?: Verdict;
}

export interface Plot {
  x: string;
  y: string;
  unit: "ms" | "%";
  /** The places along x, in order. */
  ticks?: string[];
  /** Whether the places form a scale, so that a line may join them. */
  joined?: boolean;
  series?: { name: string; points: Point[] }[];
  /** In place of series: bars over milliseconds, in order, with some times marked. */
  bars?: { from: number; to: number; value: number; text: string }[];
  marks?: { at: number; text: string }[];
}

export interface Point {
  tick: number;
  value: number;
  low: number;
  high: number;
  text: string;
}

export interface History {
  title: string;
  folded?: boolean;
  /** What it means, ahead of the diagram. */
  notes?: Fact[];
  start: { nodes: Node[]; fields?: Field[]; in_flight?: string[]; persistent?: boolean };
  steps: Step[];
  breaches?: Breach[];
  /** The breaches whose properties have a history of their own. */
  also_breaks?: Breach[];
  /** Words that tell its saved trace from the others of the scenario. */
  file?: string;
  command?: string;
  /** The file that replay reads. */
  trace?: unknown;
  /** In place of the steps, for a recorded history. */
  lines?: Exhibit;
  /** Porcupine's own page. */
  timeline?: string;
}

export interface Node {
  name: string;
  role?: string;
  shaded?: boolean;
}

export interface Field {
  node: string;
  /** How a change names it. In a group, it also has a short name. */
  name: string;
  group?: string;
  short?: string;
  /** Empty if it shows only from its first change. */
  value: string;
}

export interface Step {
  step: string;
  kind: string;
  fault?: string;
  input?: string;
  from?: string;
  to: string;
  changes?: { field: string; before: string; after: string }[];
  sends?: string[];
  returns?: string;
  /** The group of fields that it is about. */
  subject?: string;
  /** What a node sends once more as it comes back up. */
  resent?: string[];
  clock?: string;
  raced?: boolean;
  /** Whether it is one of the events of a named order. */
  named?: boolean;
  /** What a supplied gate did, such as its SQL. */
  did?: string;
}

export interface Breach {
  property: string;
  promise: string;
  step: number;
  expected: string;
  observed: string;
}

export interface Choice {
  key: string;
  value: string;
  values: string[];
  default: string;
  doc: string;
}

/** A design, as the choices that differ from the scenario's, and an order of steps. */
export interface Path {
  design: Record<string, string>;
  steps: string[];
}

export interface Walk {
  history: History;
  /** The value of each choice. */
  design: Record<string, string>;
  /** The steps that the design does not allow at their turn. */
  skipped?: string[];
  verdict: Verdict;
  standing: string;
}

export type Outlook = "searching" | "safe" | "untested" | "unsafe" | "breaks" | "unknown";

export interface Prospect {
  outlook: Outlook;
  why?: string;
  moves: Move[];
  /** What spoilt an earlier search. */
  setback?: string;
}

export interface Move extends Step {
  outlook: Outlook;
  why?: string;
  /** For a message that comes again: the step that must take the place of its first delivery. */
  needs?: { number: number; step: string };
}
