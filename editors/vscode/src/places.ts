// Finds the line that a command is about, and opens source locations.

import * as vscode from "vscode";
import type { Doc, Location, Where } from "./protocol";

export function doc(document: vscode.TextDocument): Doc {
  return { textDocument: { uri: document.uri.toString() } };
}

/** The source being worked on, even while one of our views has the focus. */
export function sourceEditor(): vscode.TextEditor | undefined {
  return [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors].find(
    (editor) => editor?.document.uri.scheme === "file",
  );
}

/** The place that a lens, link or tree row passed to its command. */
export function aimedAt(argument: unknown): Where | undefined {
  const isAimed = typeof argument === "object" && argument !== null && "where" in argument;
  return isAimed ? (argument.where as Where) : undefined;
}

/** Returns the place that was passed to a command, or else the cursor's. */
export function target(argument?: unknown): Where {
  const aimed = aimedAt(argument);
  if (aimed) return aimed;
  const editor = sourceEditor();
  return editor ? { ...doc(editor.document), line: editor.selection.active.line } : {};
}

/** Follows a line through an edit, so that an open view stays on its statement. */
export function follow(where: Where, event: vscode.TextDocumentChangeEvent): Where {
  if (where.line === undefined || where.textDocument?.uri !== event.document.uri.toString())
    return where;
  let line = where.line;
  for (const { range, text } of event.contentChanges) {
    const above = range.end.line < line || (range.end.line === line && range.end.character === 0);
    if (above) line += text.split("\n").length - 1 - (range.end.line - range.start.line);
  }
  return { ...where, line };
}

/** Opens a place among the source files, not on top of the view that points to it. */
export async function reveal(
  location: Location,
  options: vscode.TextDocumentShowOptions = {},
): Promise<void> {
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(location.uri));
  const { line } = document.validatePosition(new vscode.Position(location.range.start.line, 0));
  const start = new vscode.Position(line, document.lineAt(line).firstNonWhitespaceCharacterIndex);
  const showing = vscode.window.visibleTextEditors.find((editor) => editor.document === document);
  await vscode.window.showTextDocument(document, {
    viewColumn: (showing ?? sourceEditor())?.viewColumn ?? vscode.ViewColumn.One,
    selection: new vscode.Range(start, start),
    ...options,
  });
}

/** The column for a view: right of the source, however many views are open already. */
export function besideSource(): vscode.ViewColumn {
  const column = sourceEditor()?.viewColumn;
  // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- columns are numbered
  return column === undefined ? vscode.ViewColumn.Beside : column + 1;
}
