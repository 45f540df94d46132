// Keeps the server from working on answers that nobody will look at.

/** Of a series of requests, only the latest is wanted. */
export class Latest {
  private controller = new AbortController();

  /** Cancels the request before, and gives the signal for a new one. */
  next(): AbortSignal {
    this.controller.abort();
    this.controller = new AbortController();
    return this.controller.signal;
  }
}

/** Typing has stopped when no key comes for this long. */
const TYPING_MS = 400;

/** Passes changes on, but holds them back until typing has stopped. */
export class Lull {
  private typing: NodeJS.Timeout | undefined;

  constructor(private readonly fire: () => void) {}

  typed(): void {
    clearTimeout(this.typing);
    this.typing = setTimeout(() => {
      this.typing = undefined;
      this.fire();
    }, TYPING_MS);
  }

  changed(): void {
    if (!this.typing) this.fire();
  }

  dispose(): void {
    clearTimeout(this.typing);
  }
}
