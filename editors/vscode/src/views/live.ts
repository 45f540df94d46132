import * as vscode from "vscode";
import { explain } from "../messages";
import { follow } from "../places";
import { isMissing, type Missing, type Where } from "../protocol";
import type { Server } from "../server";

/** A view of one place, which stays on that place through edits and is redrawn for new captures. */
export abstract class LiveView<T> implements vscode.Disposable {
  protected readonly owned: vscode.Disposable[];
  private where: Where | undefined;
  private drawn = "";
  private turns = Promise.resolve();

  constructor(protected readonly server: Server) {
    this.owned = [
      server.onDidChange(() => this.refresh()),
      vscode.workspace.onDidChangeTextDocument((event) => {
        this.where &&= follow(this.where, event);
      }),
    ];
  }

  open(where: Where): Promise<void> {
    return this.inTurn(async () => {
      const content = await this.load(where);
      if (isMissing(content)) {
        explain(this.server, content);
        return;
      }
      this.where = where;
      this.drawn = JSON.stringify(content);
      await this.draw(content);
      await this.reveal(content);
    });
  }

  dispose(): void {
    vscode.Disposable.from(...this.owned).dispose();
  }

  /** Call this when the view comes back into sight: a hidden one is not kept up to date. */
  protected refresh(): void {
    void this.inTurn(async () => {
      if (!this.where || !this.visible()) return;
      const content = await this.load(this.where);
      const json = JSON.stringify(content);
      // Redrawing the same content would lose the reader's place in it.
      if (json === this.drawn) return;
      this.drawn = json;
      await this.draw(content);
    });
  }

  protected abstract load(where: Where): Promise<T | Missing>;
  protected abstract draw(content: T | Missing): Promise<void>;
  protected abstract reveal(content: T): Promise<void> | void;
  protected abstract visible(): boolean;

  /** Runs one update at a time, so that a slow answer never replaces a newer one. */
  private inTurn(update: () => Promise<void>): Promise<void> {
    const done = this.turns.then(update);
    this.turns = done.catch((error: unknown) => this.server.log.error(String(error)));
    return done;
  }
}
