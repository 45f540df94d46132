import * as vscode from "vscode";
import type { Where } from "../protocol";
import type { Server } from "../server";
import type { Annotations } from "./annotations";

/** Stands for a place in the listing, since Problems can only open documents. */
const SCHEME = "wavelens-finding";

/** What the server adds to a finding whose source is not at hand. */
interface Unplaced extends vscode.Diagnostic {
  data?: { name: string; where: Where };
}

type Entry = [vscode.Uri, vscode.Diagnostic[]];

/** Holds the server's diagnostics, so that the toggle can hide them and bring them back. */
export class Findings implements vscode.Disposable {
  private readonly shown = vscode.languages.createDiagnosticCollection("wavelens");
  /** By the URI that they were published for. */
  private readonly latest = new Map<string, Entry[]>();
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
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
        provideTextDocumentContent: () => "",
      }),
      vscode.window.onDidChangeVisibleTextEditors((editors) => {
        const opened = editors.find(({ document }) => document.uri.scheme === SCHEME);
        if (opened) void leadToListing(opened.document.uri);
      }),
    ];
  }

  receive(uri: vscode.Uri, diagnostics: Unplaced[]): void {
    const before = this.latest.get(uri.toString()) ?? [];
    const entries = diagnostics.map((it): Entry => [it.data ? standIn(it.data) : uri, [it]]);
    this.latest.set(uri.toString(), entries);
    // Entries of one URI add up, and `undefined` clears those before it.
    const cleared = before.map(([old]): [vscode.Uri, undefined] => [old, undefined]);
    if (this.annotations.enabled) this.shown.set([...cleared, ...entries]);
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners, this.shown).dispose();
  }

  private show(): void {
    this.shown.clear();
    if (this.annotations.enabled) this.shown.set([...this.latest.values()].flat());
  }
}

function standIn({ name, where }: NonNullable<Unplaced["data"]>): vscode.Uri {
  const path = `/${name.replaceAll("/", "∕")}`;
  return vscode.Uri.from({ scheme: SCHEME, path, query: JSON.stringify(where) });
}

async function leadToListing(uri: vscode.Uri): Promise<void> {
  const isStandIn = ({ input }: vscode.Tab) =>
    input instanceof vscode.TabInputText && input.uri.scheme === SCHEME;
  const { tabGroups } = vscode.window;
  await tabGroups.close(tabGroups.all.flatMap(({ tabs }) => tabs.filter(isStandIn)));
  const where = JSON.parse(uri.query) as Where;
  await vscode.commands.executeCommand("wavelens.showInstructions", { where });
}
