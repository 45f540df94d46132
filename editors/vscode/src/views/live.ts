import * as vscode from "vscode";
import { type Anchor, follow } from "../anchor";
import { explain } from "../messages";
import { Latest } from "../pace";
import { isMissing, type Missing, type Subject, type Where } from "../protocol";
import type { Server } from "../server";
import type { Focus, Follower } from "./focus";

export interface Content {
  subject: Subject | null;
}

/** A view of one place, which stays on that place through edits and is redrawn for new captures. */
export abstract class LiveView<T extends Content> implements Follower, vscode.Disposable {
  protected readonly server: Server;
  protected readonly owned: vscode.Disposable[];
  protected where: Where | undefined;
  private anchor: Anchor | undefined;
  private drawn = "";
  private turns = Promise.resolve();
  private readonly refreshes = new Latest();

  constructor(private readonly focus: Focus) {
    this.server = focus.server;
    focus.add(this);
    this.owned = [
      this.server.onDidSettle(() => this.refresh()),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (!this.anchor || !isIn(this.where, document)) return;
        this.anchor = follow(this.anchor, contentChanges, (line) => lineText(document, line));
        this.where = { ...this.where, line: this.anchor.line };
      }),
    ];
  }

  open(where: Where): Promise<void> {
    this.refreshes.next();
    return this.inTurn(async () => {
      const content = await this.load(where);
      if (isMissing(content)) {
        explain(this.server, content);
        this.refresh();
        return;
      }
      this.where = { ...where, kernel: content.subject?.kernel };
      this.anchor = anchorOf(where);
      this.drawn = JSON.stringify(content);
      if (content.subject) this.focus.take(content.subject);
      await this.draw(content);
      await this.reveal(content);
    });
  }

  follow(kernel: string, isSuccessor: boolean): void {
    if (this.where?.kernel === undefined || this.where.kernel === kernel) return;
    this.where = { ...(isSuccessor ? this.where : {}), kernel };
    if (!isSuccessor) this.anchor = undefined;
    this.refresh();
  }

  dispose(): void {
    vscode.Disposable.from(...this.owned).dispose();
  }

  abstract visible(): boolean;

  /** Call this when the view comes back into sight: a hidden one is not kept up to date. */
  protected refresh(): void {
    const signal = this.refreshes.next();
    const isStale = () => signal.aborted;
    void this.inTurn(async () => {
      if (isStale() || !this.where || !this.visible()) return;
      const content =
        (this.anchor?.deleted ? this.withoutLine() : undefined) ??
        (await this.reload(this.where, signal));
      const json = JSON.stringify(content);
      // Redrawing the same content would lose the reader's place in it.
      if (isStale() || json === this.drawn) return;
      this.drawn = json;
      await this.draw(content);
    });
  }

  /** What to show while the line is deleted. By default the view is of whatever is nearest. */
  protected withoutLine(): Missing | undefined {
    return undefined;
  }

  /** Loads the open view again. */
  protected reload(where: Where, signal: AbortSignal): Promise<T | Missing> {
    return this.load(where, signal);
  }

  protected abstract load(where: Where, signal?: AbortSignal): Promise<T | Missing>;
  protected abstract draw(content: T | Missing): Promise<void>;
  protected abstract reveal(content: T): Promise<void> | void;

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
