import * as os from "node:os";
import * as vscode from "vscode";
import { explain } from "./messages";
import { type ExportChoice, type ExportParams, isMissing, type Where } from "./protocol";
import type { Server } from "./server";
import { noIcons, noLinks } from "./text";

interface Format extends vscode.QuickPickItem {
  extension: string;
  /** What to ask the server for, when that is more than the label says. */
  request?: { format: string; instructions: boolean };
}

const WITH_INSTRUCTIONS: Format = {
  label: "perfetto with instructions",
  description: "Also every instruction, and arrows from loads to their waits",
  extension: "instructions.pftrace",
  request: { format: "perfetto", instructions: true },
};

const FORMATS: Format[] = [
  {
    label: "perfetto",
    description: "A timeline of waves and scopes, for Perfetto",
    extension: "pftrace",
  },
  WITH_INSTRUCTIONS,
  {
    label: "chrome",
    description: "Waves and scopes as trace-event JSON, for Tracy's importer",
    extension: "trace.json",
  },
  {
    label: "speedscope",
    description: "A flame graph, for speedscope",
    extension: "speedscope.json",
  },
  { label: "folded", description: "Folded stacks, for flame graph tools", extension: "folded" },
  {
    label: "addresses",
    description: "The address of every lane, as JSON",
    extension: "addresses.json",
  },
];

/** A kernel, one of its captures, or a window of that. */
type Subject = Where & Pick<ExportParams, "capture" | "se" | "from" | "to">;

/** Asks for a format, a capture and a file, and has the server write the kernel's capture there. */
export async function exportCapture(server: Server, where: Subject): Promise<void> {
  // This names the kernel that the server will pick, or says why there is none.
  const kernel = await server.ask("focus", where);
  if (isMissing(kernel)) {
    explain(server, kernel);
    return;
  }
  const { from, to } = where;
  const cycles = from === undefined || to === undefined ? undefined : `${from}-${to}`;
  const part = cycles ? `cycles ${cycles} of ` : "";
  // A window is chosen for its instructions, so the format that has them comes first.
  const formats = cycles ? [...new Set([WITH_INSTRUCTIONS, ...FORMATS])] : FORMATS;
  const format = await vscode.window.showQuickPick(formats, {
    placeHolder: `Export ${part}${kernel.subject.name}`,
  });
  if (!format) return;
  const request = {
    kernel: kernel.subject.kernel,
    ...where,
    format: format.label,
    ...format.request,
  };
  const capture = await chooseCapture(server, request);
  if (!capture) return;
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri ?? vscode.Uri.file(os.homedir());
  const stem = cycles ? `${capture.fileStem}-${cycles}` : capture.fileStem;
  const output = await vscode.window.showSaveDialog({
    defaultUri: vscode.Uri.joinPath(folder, `${stem}.${format.extension}`),
    title: `Export ${part}${capture.label} as ${format.label}`,
    saveLabel: "Export",
  });
  if (!output) return;
  if (output.scheme !== "file") {
    void vscode.window.showErrorMessage("Choose a file on the computer that holds the captures.");
    return;
  }
  // The dialog asks whether to create a missing folder, and leaves the doing to us.
  await vscode.workspace.fs.createDirectory(vscode.Uri.joinPath(output, ".."));
  const result = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: `Exporting ${format.label}` },
    () => server.ask("export", { ...request, capture: capture.id, output: output.fsPath }),
  );
  if (isMissing(result))
    void vscode.window.showErrorMessage(noLinks(`Nothing was exported. ${result.missing}`));
  else
    void vscode.window.showInformationMessage(
      noLinks(`Exported ${part}${result.capture} to ${result.path}`),
    );
}

/** Asks only if a capture other than the shown one can be exported in the format. */
async function chooseCapture(
  server: Server,
  request: Subject & { format: string },
): Promise<ExportChoice | undefined> {
  const result = await server.ask("exportChoices", request);
  if (isMissing(result)) {
    explain(server, result);
    return undefined;
  }
  if (request.capture !== undefined || result.captures.every(({ shown }) => shown))
    return result.captures[0];
  const choices = result.captures.map((capture) => ({
    label: noIcons(capture.label),
    detail: noIcons(capture.detail),
    capture,
  }));
  const choice = await vscode.window.showQuickPick(choices, {
    placeHolder: "The capture to export",
    matchOnDetail: true,
  });
  return choice?.capture;
}
