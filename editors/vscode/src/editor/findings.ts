import * as vscode from "vscode";
import type { Server } from "../server";
import type { Annotations } from "./annotations";

/** Holds the server's diagnostics, so that the toggle can hide them and bring them back. */
export class Findings implements vscode.Disposable {
  private readonly shown = vscode.languages.createDiagnosticCollection("wavelens");
  private readonly latest = new Map<string, [vscode.Uri, vscode.Diagnostic[]]>();
  private readonly listeners: vscode.Disposable[];

  constructor(
    server: Server,
    private readonly annotations: Annotations,
  ) {
    this.listeners = [
      annotations.onDidToggle(() => this.show()),
      server.onDidStop(() => {
        this.latest.clear();
        this.show();
      }),
    ];
  }

  receive(uri: vscode.Uri, diagnostics: vscode.Diagnostic[]): void {
    this.latest.set(uri.toString(), [uri, diagnostics]);
    if (this.annotations.enabled) this.shown.set(uri, diagnostics);
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners, this.shown).dispose();
  }

  private show(): void {
    this.shown.clear();
    if (this.annotations.enabled) this.shown.set([...this.latest.values()]);
  }
}
