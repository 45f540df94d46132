import { randomBytes } from "node:crypto";
import * as vscode from "vscode";

/**
 * The page of a web view, whose script and style sheet in `assets` have this `name`. It holds no
 * data. That arrives as messages, and only ever becomes text.
 */
export function pageHtml(
  webview: vscode.Webview,
  assets: vscode.Uri,
  name: string,
  title: string,
): string {
  const nonce = randomBytes(16).toString("base64");
  const asset = (extension: string) =>
    webview.asWebviewUri(vscode.Uri.joinPath(assets, `${name}.${extension}`)).toString();
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'`;
  return `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <title>${title}</title>
    <link rel="stylesheet" href="${asset("css")}">
  </head>
  <body><script nonce="${nonce}" src="${asset("js")}"></script></body>
</html>`;
}
