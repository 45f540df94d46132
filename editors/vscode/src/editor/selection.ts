import * as vscode from "vscode";
import { explain } from "../messages";
import { doc, sourceEditor } from "../places";
import { isMissing, type Missing } from "../protocol";
import type { Server } from "../server";
import { noIcons, noLinks } from "../text";
import type { Annotations } from "./annotations";

/** Shows the summed cost of the selected lines in the status bar. */
export class SelectionCost implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem(
    "wavelens.selection",
    vscode.StatusBarAlignment.Left,
    0,
  );
  private readonly listeners: vscode.Disposable[];
  private updates = 0;

  constructor(
    private readonly server: Server,
    private readonly annotations: Annotations,
  ) {
    this.item.name = "wavelens Selection";
    this.item.tooltip = "The cost of the selected lines";
    this.item.command = "wavelens.showSelectionCost";
    const update = () => void this.update();
    this.listeners = [
      server.onDidChange(update),
      annotations.onDidToggle(update),
      vscode.window.onDidChangeActiveTextEditor(update),
      vscode.window.onDidChangeTextEditorSelection(update),
    ];
  }

  /** Shows the same cost as a message, because a screen reader announces those. */
  async tell(): Promise<void> {
    const editor = sourceEditor();
    const cost = editor
      ? await this.ask(editor)
      : { missing: "Select lines of a source file first." };
    if (isMissing(cost)) explain(this.server, cost);
    else void vscode.window.showInformationMessage(noLinks(cost.text));
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners, this.item).dispose();
  }

  private ask({ document, selection }: vscode.TextEditor): Promise<{ text: string } | Missing> {
    const plain = ({ line, character }: vscode.Position) => ({ line, character });
    const range = { start: plain(selection.start), end: plain(selection.end) };
    return this.server.ask("selection", { ...doc(document), range });
  }

  private async update(): Promise<void> {
    const update = ++this.updates;
    const editor = vscode.window.activeTextEditor;
    const wanted =
      this.annotations.enabled &&
      editor &&
      !editor.selection.isSingleLine &&
      this.server.names(editor.document);
    const cost = wanted ? await this.ask(editor) : undefined;
    if (update !== this.updates) return;
    if (!cost || isMissing(cost)) {
      this.item.hide();
    } else {
      this.item.text = `$(selection) ${noIcons(cost.text)}`;
      this.item.show();
    }
  }
}
