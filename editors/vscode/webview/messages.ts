import type { Location, Where } from "../src/protocol";

/** What a web view sends. It receives the server's answer, unchanged. */
export type FromPanel =
  | { type: "ready" }
  | { type: "reveal"; location: Location }
  | { type: "instructions"; where: Where }
  | { type: "view"; view: OtherView; where: Where }
  | { type: "pin"; method: "pin" | "pinBaseline"; capture: string; remove: boolean };

/** The commands that a page may run. */
export const OTHER_VIEWS = [
  "showInstructions",
  "showTimeline",
  "showFlameGraph",
  "export",
] as const;
export type OtherView = (typeof OTHER_VIEWS)[number];

/** Follows an answer that the user asked for, and not one that only brings the view up to date. */
export const OPENED = "opened";
