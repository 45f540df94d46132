import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient";
import { doc, reveal } from "../places";
import { type Hover, type HoverBlock, isMissing, type Where } from "../protocol";
import type { Server } from "../server";
import type { Annotations } from "./annotations";

/** Replaces the standard hover with the same text and a row of links to the richer views. */
export function hoverWithLinks(
  server: Server,
  annotations: Annotations,
): Middleware["provideHover"] {
  return async (document, position) => {
    if (!annotations.enabled) return null;
    const where = { ...doc(document), line: position.line };
    const onHint = position.character >= document.lineAt(position).text.length;
    const hover = await server.ask("hover", { ...where, onHint });
    if (isMissing(hover)) return null;

    const [lead, rest] = [hover.blocks.slice(0, 1), hover.blocks.slice(1)];
    return new vscode.Hover([markdown(lead), linkRow(where, hover), markdown(rest)]);
  };
}

/** The editor offers fixes at its cursor, which is seldom on the hovered line. */
export async function showQuickFix(where: Where): Promise<void> {
  if (!where.textDocument || typeof where.line !== "number") return;
  const start = { line: where.line, character: 0 };
  await reveal({ uri: where.textDocument.uri, range: { start, end: start } });
  await vscode.commands.executeCommand("editor.action.quickFix");
}

/** The server's text quotes captures, so it stays untrusted and cannot run commands. */
function markdown(blocks: HoverBlock[]): vscode.MarkdownString {
  return new vscode.MarkdownString(blocks.map((block) => block.markdown).join("\n\n"));
}

function linkRow(where: Where, hover: Hover): vscode.MarkdownString {
  const links = new Map<string, string>();
  if (hover.hasLanes) links.set("wavelens.showLanes", "Lanes");
  if (hover.hasQuickFix) links.set("wavelens.showQuickFix", "Quick fix");
  links.set("wavelens.showInstructions", "Instructions");
  if (hover.hasTimeline) links.set("wavelens.showTimeline", "Timeline");

  // Parentheses in a path would end the Markdown link.
  const query = encodeURIComponent(JSON.stringify([{ where }]))
    .replaceAll("(", "%28")
    .replaceAll(")", "%29");
  const row = new vscode.MarkdownString(
    [...links]
      .map(([command, title]) => `[${title}](command:${command}?${query} "${title}")`)
      .join(" · "),
  );
  row.isTrusted = { enabledCommands: [...links.keys()] };
  return row;
}
