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

/** The place of the cursor in the source. */
export function target(): Where {
  const editor = sourceEditor();
  return editor ? { ...doc(editor.document), line: editor.selection.active.line } : {};
}

/** The command that goes to a line, or to its instructions when no local file has it. */
export function jumpTo(
  location: Location | null,
  instructions: Where,
): { command: string; title: string; arguments: unknown[] } {
  if (location) return { command: "wavelens.reveal", title: "Go to Source", arguments: [location] };
  return {
    command: "wavelens.showInstructions",
    title: "Show Instructions",
    arguments: [{ where: instructions }],
  };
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
    viewColumn: (showing ?? sourceEditor())?.viewColumn ?? besideListing(),
    selection: new vscode.Range(start, start),
    ...options,
  });
}

/** The column for a view: next to the source, however many views are open already. */
export function besideSource(): vscode.ViewColumn {
  const column = sourceEditor()?.viewColumn;
  return column === undefined ? besideListing() : nextTo(column);
}

/** Without a source, the first view gets the whole window, and a listing stays in sight. */
function besideListing(): vscode.ViewColumn {
  const listing = vscode.window.visibleTextEditors.find(
    ({ document }) => document.uri.scheme === "wavelens-listing",
  );
  return listing?.viewColumn === undefined ? vscode.ViewColumn.One : nextTo(listing.viewColumn);
}

/** A column is added only to a window that has just one. */
function nextTo(column: number): vscode.ViewColumn {
  const isLast = column > 1 && column === vscode.window.tabGroups.all.length;
  // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- columns are numbered
  return isLast ? column - 1 : column + 1;
}
