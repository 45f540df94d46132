// The `wavelens/*` methods, as docs/protocol.md describes them. Their types come from the server's.

import type * as generated from "./protocol.generated";

export type * from "./protocol.generated";

/** The parameters of a request that is about one document. */
export interface Doc {
  textDocument: generated.TextDocument;
}

type Nothing = Record<string, never>;

/** Each request's parameters and result, by its name after `wavelens/`. */
export interface Requests {
  focus: [generated.FocusParams, generated.Focused];
  lines: [Doc, generated.Lines];
  hover: [generated.HoverParams, generated.Hover];
  hotLines: [generated.LimitParams, generated.Items];
  hotScopes: [generated.LimitParams, generated.Items];
  scopes: [Nothing, generated.Scopes];
  flame: [generated.Where, generated.Flame];
  schedule: [generated.Where, generated.Schedule];
  overview: [generated.Where, generated.Overview];
  instructions: [generated.ListingParams, generated.Listing];
  timeline: [generated.TimelineParams, generated.Timeline];
  lanes: [generated.Where, generated.Accesses];
  selection: [Doc & generated.SelectionParams, generated.Selection];
  captures: [Nothing, generated.Captures];
  pin: [generated.PinParams, null];
  pinBaseline: [generated.PinParams, null];
  exportChoices: [generated.ExportChoicesParams, generated.ExportChoices];
  export: [generated.ExportParams, generated.Exported];
}

export function isMissing(result: unknown): result is generated.Missing {
  return typeof result === "object" && result !== null && "missing" in result;
}
