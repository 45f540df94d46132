import type { Location, Where } from "../src/protocol";

/** What a web view sends. It receives the server's answer, unchanged. */
export type FromPanel =
  | { type: "ready" }
  | { type: "reveal"; location: Location }
  | { type: "instructions"; where: Where };

/** Follows an answer that the user asked for, and not one that only brings the view up to date. */
export const OPENED = "opened";
