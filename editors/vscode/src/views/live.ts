import * as vscode from "vscode";
import { type Anchor, follow } from "../anchor";
import { explain } from "../messages";
import { isMissing, type Missing, type Where } from "../protocol";
import type { Server } from "../server";

/** A view of one place, which stays on that place through edits and is redrawn for new captures. */
export abstract class LiveView<T> implements vscode.Disposable {
  protected readonly owned: vscode.Disposable[];
  private where: Where | undefined;
  private anchor: Anchor | undefined;
  private drawn = "";
  private turns = Promise.resolve();

  constructor(protected readonly server: Server) {
    this.owned = [
      server.onDidChange(() => this.refresh()),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (!this.anchor || !isIn(this.where, document)) return;
        this.anchor = follow(this.anchor, contentChanges, (line) => lineText(document, line));
        this.where = { ...this.where, line: this.anchor.line };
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
      this.anchor = anchorOf(where);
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
      const content =
        (this.anchor?.deleted ? this.withoutLine() : undefined) ?? (await this.load(this.where));
      const json = JSON.stringify(content);
      // Redrawing the same content would lose the reader's place in it.
      if (json === this.drawn) return;
      this.drawn = json;
      await this.draw(content);
    });
  }

  /** What to show while the line is deleted. By default the view is of whatever is nearest. */
  protected withoutLine(): Missing | undefined {
    return undefined;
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

function isIn(where: Where | undefined, document: vscode.TextDocument): boolean {
  const uri = where?.textDocument?.uri;
  return uri !== undefined && vscode.Uri.parse(uri).toString() === document.uri.toString();
}

function lineText(document: vscode.TextDocument, line: number): string {
  return line >= 0 && line < document.lineCount ? document.lineAt(line).text : "";
}

function anchorOf(where: Where): Anchor | undefined {
  if (where.line === undefined) return undefined;
  const document = vscode.workspace.textDocuments.find((document) => isIn(where, document));
  return { line: where.line, text: document ? lineText(document, where.line) : "", deleted: false };
}
