import * as vscode from "vscode";
import { explain } from "../messages";
import { jumpTo } from "../places";
import { isMissing, type Item } from "../protocol";
import type { Server } from "../server";
import { programSettings } from "../settings";
import { count, noIcons } from "../text";

const LIMIT = 200;

interface HotChoice extends vscode.QuickPickItem {
  item?: Item;
}

/** Lists hot lines or hot scopes, and jumps to the chosen one. */
export async function pickHot(server: Server, method: "hotLines" | "hotScopes"): Promise<void> {
  const result = await server.ask(method, { limit: LIMIT });
  if (isMissing(result)) {
    explain(server, result);
    return;
  }
  const choices = result.kernels.flatMap(({ id, name }): HotChoice[] => [
    { label: noIcons(name), kind: vscode.QuickPickItemKind.Separator },
    ...result.items
      .filter(({ kernel }) => kernel === id)
      .map((item) => ({ label: noIcons(item.label), detail: noIcons(item.detail), item })),
  ]);
  const choice = await vscode.window.showQuickPick(choices, {
    placeHolder: `${method === "hotLines" ? "Lines" : "Scopes"} of each kernel, hottest first`,
    matchOnDetail: true,
  });
  if (!choice?.item) return;
  const { location, kernel, vaddr } = choice.item;
  const jump = jumpTo(location, { kernel, vaddr: vaddr ?? undefined });
  await vscode.commands.executeCommand(jump.command, ...jump.arguments);
}

/** What a click on the status bar item offers. */
export async function showMenu(server: Server, annotated: boolean): Promise<void> {
  const entry = (icon: string, label: string, command: string) => ({
    label: `$(${icon}) ${label}`,
    command: `wavelens.${command}`,
  });
  const problems = server.status?.problems.length ?? 0;
  const entries =
    problems > 0 ? [entry("warning", `Show ${count(problems, "problem")}`, "showProblems")] : [];
  const toggle = annotated
    ? entry("eye-closed", "Hide annotations", "toggle")
    : entry("eye", "Show annotations", "toggle");
  const overview = entry("info", "Show the kernel's overview", "showSummary");
  if (server.status?.captures) {
    entries.push(
      toggle,
      entry("flame", "Go to a hot line", "pickHotLine"),
      entry("list-tree", "Go to a hot scope", "pickHotScope"),
      entry("pin", "Choose the capture", "pickCapture"),
      entry("git-compare", "Choose the baseline", "pickBaseline"),
      overview,
      entry("pulse", "Show the wave timeline", "showTimeline"),
      entry("graph", "Show the flame graph", "showFlameGraph"),
      entry("export", "Export", "export"),
    );
  } else if (server.status?.builds) {
    entries.push(toggle, overview, entry("list-flat", "Show the instructions", "showInstructions"));
  } else {
    entries.push(
      entry("question", "How to make a capture", "hotLines.focus"),
      entry("book", "Open the example", "openExample"),
    );
  }
  const compiling = programSettings().compileOnSave ? "Stop compiling on save" : "Compile on save";
  entries.push(entry("tools", compiling, "toggleCompileOnSave"));
  entries.push(entry("record", "Trace a program", "trace"));
  const choice = await vscode.window.showQuickPick(entries, { placeHolder: "wavelens" });
  if (choice) await vscode.commands.executeCommand(choice.command);
}
