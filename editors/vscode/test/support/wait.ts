import { setTimeout as sleep } from "node:timers/promises";

/** Long enough for a loaded two-core machine. A passing test never waits for it. */
export const PATIENCE_MS = Number(process.env.WAVELENS_PATIENCE_MS ?? 45_000);

/** Repeats a check until it passes, and otherwise throws its last failure. */
export async function eventually<T>(check: () => Promise<T> | T): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(100);
    }
  }
}
