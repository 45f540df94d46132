import type { Location } from "../src/protocol";

/** What a web view sends. It receives the server's answer, unchanged. */
export type FromPanel = { type: "ready" } | { type: "reveal"; location: Location };
