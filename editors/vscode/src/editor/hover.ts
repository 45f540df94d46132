import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient";
import { doc } from "../places";
import { isMissing } from "../protocol";
import type { Server } from "../server";
import type { Annotations } from "./annotations";

/** Adds links to the richer views to the server's hover. */
export function hoverWithLinks(
  server: Server,
  annotations: Annotations,
): Middleware["provideHover"] {
  return async (document, position, token, next) => {
    if (!annotations.enabled) return null;
    const hover = await next(document, position, token);
    if (!hover) return hover;

    const where = { ...doc(document), line: position.line };
    const lanes = await server.ask("lanes", where);
    const links = new Map<string, string>();
    if (!isMissing(lanes) && lanes.accesses.length > 0)
      links.set("wavelens.showLanes", "Show lanes");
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
    // Only this row may run commands. The server's text quotes captures, and stays untrusted.
    row.isTrusted = { enabledCommands: [...links.keys()] };
    return new vscode.Hover(withRow(hover.contents, row), hover.range);
  };
}

/** A hover shows about twelve lines before it scrolls, so the row goes above the first table. */
function withRow(
  contents: vscode.Hover["contents"],
  row: vscode.MarkdownString,
): vscode.Hover["contents"] {
  const [first, ...others] = contents;
  const text = first instanceof vscode.MarkdownString ? first.value : "";
  const table = text.search(/^```/m);
  if (table <= 0) return [...contents, row];
  return [
    new vscode.MarkdownString(text.slice(0, table)),
    row,
    new vscode.MarkdownString(text.slice(table)),
    ...others,
  ];
}
