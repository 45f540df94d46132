import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient";
import { doc } from "../places";
import { type HoverBlock, isMissing, type Where } from "../protocol";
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
    const findings = vscode.languages
      .getDiagnostics(document.uri)
      .filter(({ source, range }) => source === "wavelens" && range.contains(position))
      .flatMap(({ code }) => (typeof code === "string" ? [code] : []));
    const onHint = position.character >= document.lineAt(position).text.length;
    const hover = await server.ask("hover", { ...where, findings, onHint });
    if (isMissing(hover)) return null;

    const { blocks, hasLanes } = hover;
    const links = linkRow(where, hasLanes);
    // A hover shows about twelve lines before it scrolls, so the links go next to the first table.
    const table = blocks.findIndex((block) => block.table !== null);
    if (table === 0)
      return new vscode.Hover([markdown(blocks.slice(0, 1)), links, markdown(blocks.slice(1))]);
    if (table < 0) return new vscode.Hover([markdown(blocks), links]);
    return new vscode.Hover([
      markdown(blocks.slice(0, table)),
      links,
      markdown(blocks.slice(table)),
    ]);
  };
}

/** The server's text quotes captures, so it stays untrusted and cannot run commands. */
function markdown(blocks: HoverBlock[]): vscode.MarkdownString {
  return new vscode.MarkdownString(blocks.map((block) => block.markdown).join("\n\n"));
}

function linkRow(where: Where, hasLanes: boolean): vscode.MarkdownString {
  const links = new Map<string, string>();
  if (hasLanes) links.set("wavelens.showLanes", "Show lanes");
  links.set("wavelens.showInstructions", "Show instructions");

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
