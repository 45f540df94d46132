// Draws labels, heat and lenses on the source. One toggle hides them all.

import * as vscode from "vscode";
import { doc } from "../places";
import { isMissing, type Line, type Lines } from "../protocol";
import type { Server } from "../server";
import { appearance } from "../settings";
import { noIcons } from "../text";
import { heatColor, HeatMarks } from "./heat";

const NO_LINES: Lines = { version: null, lines: [], lenses: [] };
const FILES: vscode.DocumentSelector = { scheme: "file" };

export class Annotations implements vscode.Disposable {
  enabled = true;
  private readonly toggled = new vscode.EventEmitter<void>();
  readonly onDidToggle = this.toggled.event;

  private readonly outdated = new vscode.EventEmitter<void>();
  /** Labels, heat and lenses share one answer for each version of a document. */
  private answers = new WeakMap<vscode.TextDocument, { version: number; lines: Promise<Lines> }>();
  private readonly heat = new HeatMarks();
  // Unlike inlay hints, decorations are not cut when clangd's hints have filled the line.
  private readonly labels = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    after: { margin: "0 0 0 2ch" },
  });
  private readonly listeners: vscode.Disposable[];

  constructor(private readonly server: Server) {
    this.listeners = [
      server.onDidChange(() => this.refresh()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.drawAll()),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        // `onDidChange` fires for the paths that captures name, and misses a file that was opened
        // through a symbolic link.
        if (contentChanges.length > 0 && !server.names(document))
          void this.refreshIfDrawn(document);
      }),
      vscode.languages.registerCodeLensProvider(FILES, {
        onDidChangeCodeLenses: this.outdated.event,
        provideCodeLenses: (document) => this.lenses(document),
      }),
      vscode.languages.registerInlayHintsProvider(FILES, {
        onDidChangeInlayHints: this.outdated.event,
        provideInlayHints: (document, range) => this.inlayHints(document, range),
      }),
    ];
  }

  toggle(): void {
    this.enabled = !this.enabled;
    this.refresh();
    this.toggled.fire();
  }

  /** A document's numbers, whether or not they are switched on. */
  lines(document: vscode.TextDocument): Promise<Lines> {
    const { status } = this.server;
    if (document.uri.scheme !== "file" || !(status?.captures || status?.builds))
      return Promise.resolve(NO_LINES);
    let answer = this.answers.get(document);
    if (answer?.version !== document.version) {
      const asked = this.server.ask("lines", doc(document));
      answer = {
        version: document.version,
        lines: asked.then((lines) => (isMissing(lines) ? NO_LINES : lines)),
      };
      this.answers.set(document, answer);
    }
    return answer.lines;
  }

  dispose(): void {
    vscode.Disposable.from(
      ...this.listeners,
      this.heat,
      this.labels,
      this.toggled,
      this.outdated,
    ).dispose();
  }

  private refresh(): void {
    this.answers = new WeakMap();
    this.drawAll();
    this.outdated.fire();
  }

  private async refreshIfDrawn(document: vscode.TextDocument): Promise<void> {
    const before = await this.answers.get(document)?.lines;
    if (before?.lines.length) this.refresh();
  }

  private shown(document: vscode.TextDocument): Promise<Lines> {
    return this.enabled ? this.lines(document) : Promise.resolve(NO_LINES);
  }

  private drawAll(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      if (editor.document.uri.scheme === "file") void this.draw(editor);
    }
  }

  private async draw(editor: vscode.TextEditor): Promise<void> {
    const { document } = editor;
    const { answers } = this;
    const { version } = document;
    const answer = await this.shown(document);
    // An answer for older text would put numbers on the wrong lines. A newer one is on its way.
    if (answers !== this.answers || version !== document.version) return;
    const lines = answer.lines.filter(({ line }) => line < document.lineCount);
    const labelled = appearance().hints === "endOfLine" ? lines : [];
    editor.setDecorations(
      this.labels,
      labelled.map((line) => label(document, line)),
    );
    this.heat.draw(
      editor,
      lines.filter(({ stale }) => !stale),
    );
  }

  private async lenses(document: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const { lenses } = await this.shown(document);
    return lenses.map(
      ({ line, title, kernel, header }) =>
        new vscode.CodeLens(new vscode.Range(line, 0, line, 0), {
          title: noIcons(title),
          ...(header === null
            ? {
                tooltip: "Show the kernel's overview",
                command: "wavelens.showSummary",
                arguments: [{ where: { kernel } }],
              }
            : {
                tooltip: "Show the loop's schedule",
                command: "wavelens.showSchedule",
                arguments: [{ where: { ...doc(document), line, kernel, vaddr: header } }],
              }),
        }),
    );
  }

  private async inlayHints(
    document: vscode.TextDocument,
    range: vscode.Range,
  ): Promise<vscode.InlayHint[]> {
    if (appearance().hints !== "inlayHint") return [];
    const { lines } = await this.shown(document);
    const last = Math.min(range.end.line, document.lineCount - 1);
    return lines
      .filter(({ line }) => range.start.line <= line && line <= last)
      .map(({ line, label, explanation }) => {
        const hint = new vscode.InlayHint(document.lineAt(line).range.end, label);
        hint.paddingLeft = true;
        hint.tooltip = explanation.join("\n");
        return hint;
      });
  }
}

function label(
  document: vscode.TextDocument,
  { line, label, heat, stale }: Line,
): vscode.DecorationOptions {
  const { end } = document.lineAt(line).range;
  return {
    range: new vscode.Range(end, end),
    renderOptions: {
      after: {
        contentText: label,
        color: stale ? new vscode.ThemeColor("wavelens.stale") : heatColor(heat),
        fontStyle: stale ? "italic" : "normal",
      },
    },
  };
}
