import type { Timeline, TimelineParams } from "../../src/protocol";

/** Which cycles to show. Without `from` and `to`, the server chooses them. */
export type Wanted = Pick<TimelineParams, "show" | "se" | "from" | "to">;

export type FromTimeline =
  | { type: "ready" }
  | { type: "columns"; columns: number }
  | { type: "window"; wanted: Wanted }
  /** `instruction` is an index into the timeline that has this `serial`. */
  | { type: "go"; serial: number; instruction: number; toListing: boolean }
  | { type: "export"; wanted: Wanted };

/** The instructions that the editor's cursor is on, and what to call them. */
export interface Lit {
  instructions: number[];
  name: string;
}

export type ToTimeline =
  /** `moves` says that the server chose the window, so that the page must go there. */
  | { type: "timeline"; serial: number; timeline: Timeline; moves: boolean; lit: Lit }
  | { type: "cursor"; lit: Lit };
