import * as vscode from "vscode";
import type { Search } from "./programs";

/** The sections that only this client reads. The rest of `wavelens.*` belongs to the server. */
const CLIENT_SECTIONS = ["server", "rocprofv3", "hints", "heat"];

export function serverSettings(): Record<string, unknown> {
  const all = vscode.workspace.getConfiguration().get<Record<string, unknown>>("wavelens", {});
  return Object.fromEntries(
    Object.entries(all).filter(([name]) => !CLIENT_SECTIONS.includes(name)),
  );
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

/**
 * An untrusted workspace cannot name the program, because package.json lists these settings under
 * `restrictedConfigurations`.
 */
export function programSearch(program: "server" | "rocprofv3"): Search {
  const configured = vscode.workspace.getConfiguration("wavelens").get<unknown>(`${program}.path`);
  return {
    configured: typeof configured === "string" ? configured.trim() : "",
    workspace: vscode.workspace.isTrusted
      ? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath
      : undefined,
    env: process.env,
  };
}
