// @ts-check
const vscode = require("vscode");

/** @type {vscode.Disposable | undefined} */
let provider;

exports.activate = () => {
  vscode.commands.registerCommand("rival.toggle", () => {
    provider?.dispose();
    provider = provider
      ? undefined
      : vscode.languages.registerInlayHintsProvider("cpp", {
          provideInlayHints: () => [
            new vscode.InlayHint(new vscode.Position(38, 4), "rival".padEnd(60, "_")),
          ],
        });
  });
};
