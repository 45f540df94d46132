// The `wavelens/*` methods, as docs/protocol.md describes them. Every string is plain text.

export interface Position {
  line: number;
  character: number;
}
export interface Range {
  start: Position;
  end: Position;
}
export interface Location {
  uri: string;
  range: Range;
}

export interface Status {
  state: "loading" | "ready";
  revision: number;
  text: string;
  detail: string[];
  captures: number;
  modified: number | null;
  problems: Problem[];
  files: string[];
}

export interface Problem {
  path: string;
  message: string;
}
export interface Doc {
  textDocument: { uri: string };
}
export interface Where {
  textDocument?: { uri: string };
  line?: number;
  kernel?: string;
  /** The address of one of the kernel's instructions. Only `lanes` reads it. */
  vaddr?: number;
}

/** Why there is nothing to show, and how to get it. */
export interface Missing {
  missing: string;
}

export interface Line {
  line: number;
  label: string;
  share: number;
  heat: number;
  stale: boolean;
}

export interface Lines {
  version: number | null;
  lines: Line[];
  lenses: { line: number; title: string; kernel: string }[];
}

export interface Item {
  label: string;
  detail: string;
  name: string;
  kernel: string;
  share: number;
  heat: number;
  location: Location | null;
}

export interface Node {
  id: string;
  name: string;
  detail: string;
  value: number;
  share: number;
  heat: number;
  location: Location | null;
  children: Node[];
}

export interface Flame {
  title: string;
  root: Node;
}

export interface ListingRow {
  text: string;
  heat: number;
  current: boolean;
  location: Location | null;
  vaddr: number | null;
  /** Whether it is an access, whose lanes can be asked for by `vaddr`. */
  hasLanes: boolean;
}

export interface Listing {
  title: string;
  kernel: string;
  rows: ListingRow[];
  /** The row that names the columns. */
  header: number;
  focus: number;
}

export interface Lane {
  lane: number;
  address: string | null;
  columns: number[];
  phase: number | null;
  collides: boolean;
}

export interface Execution {
  label: string;
  /** What `collides` means here, as in "needs another 64 B request". */
  legend: string;
  columns: string[];
  lanes: Lane[];
}

export interface Access {
  title: string;
  verdict: string[];
  axis: "bank" | "line" | "lane";
  /** What each of an execution's `columns` is, as in "bank" or "run". */
  columnTitle: string;
  executions: Execution[];
}

export interface Capture {
  id: string;
  label: string;
  detail: string;
  path: string;
  run: string;
  kernel: string;
  dispatch: number | null;
  target: string | null;
  modified: number;
  cyclesPerWave: number | null;
  evidence: string[];
  shown: boolean;
  pinned: boolean;
  baseline: boolean;
  baselinePinned: boolean;
}

type Nothing = Record<string, never>;

/** Each request's parameters and result, by its name after `wavelens/`. */
export interface Requests {
  lines: [Doc, Lines];
  hotLines: [{ limit?: number }, { items: Item[] }];
  hotScopes: [{ limit?: number }, { items: Item[] }];
  scopes: [Nothing, { kernels: Node[] }];
  flame: [Where, Flame];
  summary: [Where, { title: string; text: string }];
  instructions: [Where, Listing];
  lanes: [Where, { accesses: Access[] }];
  selection: [Doc & { range: Range }, { text: string; share: number }];
  captures: [Nothing, { captures: Capture[] }];
  pin: [{ capture: string | null }, null];
  pinBaseline: [{ capture: string | null }, null];
  export: [Where & { format: string; output: string; instructions?: boolean }, { path: string }];
}

export function isMissing(result: unknown): result is Missing {
  return typeof result === "object" && result !== null && "missing" in result;
}
