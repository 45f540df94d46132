import * as vscode from "vscode";
import { explain } from "../messages";
import { sourceEditor } from "../places";
import type { Server } from "../server";
import type { Annotations } from "./annotations";

/** Moves to the next or previous line that has heat, and wraps at the ends of the file. */
export async function stepHotLine(
  server: Server,
  annotations: Annotations,
  direction: 1 | -1,
): Promise<void> {
  const editor = sourceEditor();
  const lines = editor ? (await annotations.lines(editor.document)).lines : [];
  const current = lines.filter(({ stale }) => !stale);
  const hot = current.filter(({ heat }) => heat > 0);
  const stops = (hot.length > 0 ? hot : current).map(({ line }) => line);
  if (direction < 0) stops.reverse();

  const from = editor?.selection.active.line ?? 0;
  const line = stops.find((line) => (line - from) * direction > 0) ?? stops[0];
  if (!editor || line === undefined) {
    explain(server, { missing: server.failure ?? "No capture has a hot line in this file." });
    return;
  }
  const start = new vscode.Position(
    line,
    editor.document.lineAt(line).firstNonWhitespaceCharacterIndex,
  );
  editor.selection = new vscode.Selection(start, start);
  editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}
