// The one kernel and run that all views are of.

import * as vscode from "vscode";
import { Latest } from "../pace";
import { aimedAt, target } from "../places";
import { isMissing, type Subject, type Where } from "../protocol";
import type { Server } from "../server";
import { noLinks } from "../text";

export interface Follower {
  visible(): boolean;
  /** `isSuccessor` says that this is the same kernel under a new id, so that places in it still hold. */
  follow(kernel: string, isSuccessor: boolean): void;
}

export class Focus implements vscode.Disposable {
  private subject: Subject | undefined;
  private readonly views: Follower[] = [];
  private readonly checks = new Latest();
  private readonly listener: vscode.Disposable;

  constructor(readonly server: Server) {
    this.listener = server.onDidSettle(() => this.check());
  }

  add(view: Follower): void {
    this.views.push(view);
  }

  /** What a command is about: what was clicked, else the cursor's line in a source, else the focus. */
  aim(argument?: unknown): Where {
    const aimed = aimedAt(argument);
    if (aimed) return aimed;
    const isInSource = vscode.window.activeTextEditor?.document.uri.scheme === "file";
    return { ...(isInSource || !this.subject ? target() : {}), focus: this.subject?.kernel };
  }

  /** The user has opened a view of this, so the others follow. */
  take(subject: Subject): void {
    this.checks.next();
    this.move(subject, false);
  }

  dispose(): void {
    this.listener.dispose();
  }

  private move(subject: Subject, isSuccessor: boolean): void {
    const isOther = subject.kernel !== this.subject?.kernel;
    this.subject = subject;
    for (const view of isOther ? this.views : []) view.follow(subject.kernel, isSuccessor);
  }

  private async check(): Promise<void> {
    if (!this.subject || this.server.status?.state !== "ready") return;
    const signal = this.checks.next();
    const { kernel, capture } = this.subject;
    const now = await this.server.ask("focus", { kernel, shown: capture }, signal);
    if (signal.aborted || isMissing(now)) return;
    this.move(now.subject, true);
    if (now.notice && this.views.some((view) => view.visible()))
      void vscode.window.showInformationMessage(noLinks(now.notice));
  }
}
