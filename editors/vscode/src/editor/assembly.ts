import * as vscode from "vscode";
import type { Server } from "../server";

/** `.s` and `.asm` serve every processor, so only those that hold a traced kernel get our colours. */
export function colourAssembly(server: Server): vscode.Disposable {
  const seen = new WeakSet<vscode.TextDocument>();
  const update = () => {
    for (const { document } of vscode.window.visibleTextEditors) {
      const isPlain = document.languageId === "plaintext" && /\.(s|S|asm)$/.test(document.uri.path);
      if (!isPlain || seen.has(document) || !server.names(document)) continue;
      // Once is enough: the user may choose plain text again.
      seen.add(document);
      void vscode.languages.setTextDocumentLanguage(document, "amdgcn");
    }
  };
  return vscode.Disposable.from(
    server.onDidChange(update),
    vscode.window.onDidChangeVisibleTextEditors(update),
  );
}
