// Asks for a kernel's workgroup shape, which no build gives.

import * as vscode from "vscode";

const EXPECTED = "Give one to three sizes, such as 32,8, that make 1 to 1,024 threads.";

function parse(text: string): number[] | undefined {
  const sizes = text
    .trim()
    .split(/[\s,x×]+/)
    .map(Number);
  const threads = sizes.reduce((product, size) => product * size, 1);
  const areWhole = sizes.every((size) => Number.isInteger(size) && size > 0);
  return areWhole && sizes.length <= 3 && threads <= 1024 ? sizes : undefined;
}

/** `kernel` is its key in the setting. The shape is the project's, so the workspace keeps it. */
export async function setWorkgroup({ kernel }: { kernel: string }): Promise<void> {
  const text = await vscode.window.showInputBox({
    title: `Threads in a workgroup of ${kernel}`,
    placeHolder: "32,8",
    validateInput: (given) => (parse(given) ? undefined : EXPECTED),
  });
  if (text === undefined) return;
  const settings = vscode.workspace.getConfiguration("wavelens");
  const known = settings.inspect<object>("workgroups");
  const isGlobal = !vscode.workspace.workspaceFolders;
  const others = isGlobal ? known?.globalValue : known?.workspaceValue;
  await settings.update("workgroups", { ...others, [kernel]: parse(text) }, isGlobal);
}
