import { setTimeout as sleep } from "node:timers/promises";

/** Long enough for a loaded two-core machine. A passing test never waits for it. */
export const PATIENCE_MS = Number(process.env.WAVELENS_PATIENCE_MS ?? 90_000);
const FIRST_TRY_MS = 3000;

/**
 * Repeats a check until it passes, and otherwise throws its last failure. A check that acts and
 * then waits takes `soon` as its limit. That grows, so that a slow machine gets through in the end.
 */
export async function eventually<T>(
  check: (soon: { timeout: number }) => Promise<T> | T,
  patience = PATIENCE_MS,
): Promise<T> {
  const start = Date.now();
  for (;;) {
    try {
      return await check({ timeout: FIRST_TRY_MS + Date.now() - start });
    } catch (error) {
      if (Date.now() - start > patience) throw error;
      await sleep(100);
    }
  }
}
