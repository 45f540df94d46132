import * as vscode from "vscode";
import { besideSource } from "../places";

/** A read-only document beside the source. Being an editor, it has search and keyboard access. */
export class Page implements vscode.Disposable {
  readonly uri: vscode.Uri;
  private text = "This view has expired. Open it again from the wavelens commands.";
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly provider: vscode.Disposable;

  constructor(
    scheme: string,
    name: string,
    private readonly language: string,
  ) {
    this.uri = vscode.Uri.from({ scheme, path: name });
    this.provider = vscode.workspace.registerTextDocumentContentProvider(scheme, {
      onDidChange: this.changed.event,
      provideTextDocumentContent: () => this.text,
    });
  }

  get editors(): vscode.TextEditor[] {
    return vscode.window.visibleTextEditors.filter(({ document }) => this.is(document));
  }

  is(document: vscode.TextDocument): boolean {
    return document.uri.scheme === this.uri.scheme;
  }

  /** Resolves once an open document holds the text, which VS Code fetches in its own time. */
  async set(text: string): Promise<void> {
    this.text = text;
    const document = vscode.workspace.textDocuments.find((document) => this.is(document));
    if (!document) return;
    const current = () =>
      document.isClosed || document.getText().replaceAll("\r", "") === this.text;
    // This fires even if the document looks current, since an earlier text may be on its way.
    this.changed.fire(this.uri);
    if (current()) return;
    await new Promise<void>((resolve) => {
      const check = () => {
        if (!current()) return;
        listeners.dispose();
        resolve();
      };
      const listeners = vscode.Disposable.from(
        vscode.workspace.onDidChangeTextDocument(check),
        vscode.workspace.onDidCloseTextDocument(check),
      );
    });
  }

  async show(options: vscode.TextDocumentShowOptions = {}): Promise<vscode.TextEditor> {
    let document = await vscode.workspace.openTextDocument(this.uri);
    // VS Code may drop a document left from an earlier view at any moment, and setting its
    // language would then fail. Only a new one needs that.
    if (document.languageId !== this.language)
      document = await vscode.languages.setTextDocumentLanguage(document, this.language);
    const viewColumn = this.editors[0]?.viewColumn ?? besideSource();
    return vscode.window.showTextDocument(document, { viewColumn, preview: false, ...options });
  }

  dispose(): void {
    vscode.Disposable.from(this.provider, this.changed).dispose();
  }
}
