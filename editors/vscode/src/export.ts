import * as os from "node:os";
import * as vscode from "vscode";
import { explain } from "./messages";
import { isMissing, type Where } from "./protocol";
import type { Server } from "./server";
import { noLinks } from "./text";

interface Format extends vscode.QuickPickItem {
  file: string;
  /** What to ask the server for, when that is more than the label says. */
  request?: { format: string; instructions: boolean };
}

const FORMATS: Format[] = [
  {
    label: "perfetto",
    description: "A timeline of waves and scopes, for Perfetto",
    file: "trace.pftrace",
  },
  {
    label: "perfetto with instructions",
    description: "Also every instruction, and arrows from loads to their waits",
    file: "instructions.pftrace",
    request: { format: "perfetto", instructions: true },
  },
  {
    label: "chrome",
    description: "Waves and scopes as trace-event JSON, for Tracy's importer",
    file: "trace.json",
  },
  {
    label: "speedscope",
    description: "A flame graph, for speedscope",
    file: "profile.speedscope.json",
  },
  { label: "folded", description: "Folded stacks, for flame graph tools", file: "profile.folded" },
  { label: "addresses", description: "The address of every lane, as JSON", file: "addresses.json" },
];

/** Asks for a format and a file, and has the server write the kernel's capture there. */
export async function exportCapture(server: Server, where: Where): Promise<void> {
  // This names the kernel that the server will pick, or says why there is none.
  const kernel = await server.ask("summary", where);
  if (isMissing(kernel)) {
    explain(server, kernel);
    return;
  }
  const format = await vscode.window.showQuickPick(FORMATS, {
    placeHolder: `Export ${kernel.title}`,
  });
  if (!format) return;
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri ?? vscode.Uri.file(os.homedir());
  const output = await vscode.window.showSaveDialog({
    defaultUri: vscode.Uri.joinPath(folder, format.file),
    title: `Export ${format.label}`,
    saveLabel: "Export",
  });
  if (!output) return;
  if (output.scheme !== "file") {
    void vscode.window.showErrorMessage("Choose a file on the computer that holds the captures.");
    return;
  }
  const result = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: `Exporting ${format.label}` },
    () =>
      server.ask("export", {
        ...where,
        format: format.label,
        ...format.request,
        output: output.fsPath,
      }),
  );
  if (isMissing(result))
    void vscode.window.showErrorMessage(noLinks(`Nothing was exported. ${result.missing}`));
  else void vscode.window.showInformationMessage(noLinks(`Exported ${result.path}`));
}
