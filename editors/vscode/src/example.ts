// The bundled example: a project with emulated captures, for those with none of their own.

import * as fs from "node:fs/promises";
import * as vscode from "vscode";

/** Opens a copy, which can be edited. Only the files that it lacks are copied again. */
export async function openExample(context: vscode.ExtensionContext): Promise<void> {
  const folder = exampleFolder(context);
  await fs.cp(context.asAbsolutePath("example"), folder.fsPath, { recursive: true, force: false });
  // This file activates the extension in the new window, where VS Code's search for *.hip can time
  // out on a busy machine.
  await fs.writeFile(vscode.Uri.joinPath(folder, ".wavelens-example").fsPath, "");
  if (isExample(context)) {
    await showSource(context);
    return;
  }
  const forceNewWindow = Boolean(vscode.workspace.workspaceFolders?.length);
  await vscode.commands.executeCommand("vscode.openFolder", folder, { forceNewWindow });
}

/** Opens the example's source. Its window runs a new copy of the extension, which calls this. */
export async function greetInExample(context: vscode.ExtensionContext): Promise<void> {
  if (isExample(context) && vscode.window.visibleTextEditors.length === 0)
    await showSource(context);
}

function exampleFolder(context: vscode.ExtensionContext): vscode.Uri {
  return vscode.Uri.joinPath(vscode.Uri.file(context.globalStorageUri.fsPath), "wavelens-example");
}

function isExample(context: vscode.ExtensionContext): boolean {
  return vscode.workspace.workspaceFolders?.[0]?.uri.fsPath === exampleFolder(context).fsPath;
}

async function showSource(context: vscode.ExtensionContext): Promise<void> {
  const conflict = new vscode.Range(38, 4, 38, 4);
  await vscode.window.showTextDocument(
    vscode.Uri.joinPath(exampleFolder(context), "transpose.hip"),
    {
      selection: conflict,
      preview: false,
    },
  );
  void vscode.window.showInformationMessage(
    "Hover line 39 to see a bank conflict and its cure. The example's captures are emulated: no GPU measured these cycles.",
  );
}
