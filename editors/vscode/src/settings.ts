import * as vscode from "vscode";
import type { Search } from "./programs";

/** The sections that only this client reads. The rest of `wavelens.*` belongs to the server. */
const CLIENT_SECTIONS = ["server", "rocprofv3", "hints", "heat"];

/** A workspace could give anything under the last, which the server takes for the whole section. */
const NOT_FORWARDED = [...CLIENT_SECTIONS, "compileOnSave", "objdump", "wavelens"];

/** What the user has set. A setting's scope alone does not keep out a workspace's nested objects. */
function usersOwn(name: string): unknown {
  return vscode.workspace.getConfiguration("wavelens").inspect(name)?.globalValue;
}

/** The settings that make the server run programs. It takes them only when it starts. */
export function programSettings(): { compileOnSave: boolean; objdump: unknown } {
  return {
    // The commands in compile_commands.json are the workspace's own.
    compileOnSave: vscode.workspace.isTrusted && usersOwn("compileOnSave") === true,
    objdump: usersOwn("objdump"),
  };
}

export async function toggleCompileOnSave(): Promise<void> {
  if (!vscode.workspace.isTrusted) {
    throw new Error("Compiling runs this workspace's own commands. Trust the workspace first.");
  }
  const on = usersOwn("compileOnSave") !== true;
  await vscode.workspace
    .getConfiguration("wavelens")
    .update("compileOnSave", on, vscode.ConfigurationTarget.Global);
  void vscode.window.showInformationMessage(
    on
      ? "wavelens now compiles GPU sources when they are opened and saved, in trusted workspaces."
      : "wavelens no longer compiles on save.",
  );
}

export function serverSettings(): Record<string, unknown> {
  const all = vscode.workspace.getConfiguration().get<Record<string, unknown>>("wavelens", {});
  return Object.fromEntries(Object.entries(all).filter(([name]) => !NOT_FORWARDED.includes(name)));
}

export interface Appearance {
  hints: "endOfLine" | "inlayHint" | "none";
  gutter: boolean;
  overviewRuler: boolean;
}

export function appearance(): Appearance {
  const settings = vscode.workspace.getConfiguration("wavelens");
  return {
    hints: settings.get("hints.style", "endOfLine"),
    gutter: settings.get("heat.gutter", true),
    overviewRuler: settings.get("heat.overviewRuler", true),
  };
}

/** An untrusted workspace cannot name the program. */
export function programSearch(program: "server" | "rocprofv3"): Search {
  const name = `${program}.path`;
  const configured = vscode.workspace.isTrusted
    ? vscode.workspace.getConfiguration("wavelens").get<unknown>(name)
    : usersOwn(name);
  return {
    configured: typeof configured === "string" ? configured.trim() : "",
    workspace: vscode.workspace.isTrusted
      ? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath
      : undefined,
    env: process.env,
  };
}
