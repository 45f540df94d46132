// Lets the user choose the capture that is shown, and the one that it is compared with.

import * as vscode from "vscode";
import { explain } from "../messages";
import { type Capture, isMissing } from "../protocol";
import type { Server } from "../server";
import { noIcons } from "../text";

type Pin = "pin" | "pinBaseline";

interface Choice extends vscode.QuickPickItem {
  capture: string | null;
}

export function captureRoles(capture: Capture): string[] {
  return [
    capture.pinned ? "pinned" : capture.shown && "shown",
    capture.baselinePinned ? "pinned baseline" : capture.baseline && "baseline",
  ].filter((role) => role !== false);
}

export function captureIcon(capture: Capture): vscode.ThemeIcon {
  if (capture.pinned) return new vscode.ThemeIcon("pinned");
  if (capture.shown) return new vscode.ThemeIcon("eye");
  return new vscode.ThemeIcon(capture.baseline || capture.baselinePinned ? "git-compare" : "blank");
}

export async function pin(server: Server, method: Pin, capture: string | null): Promise<void> {
  const result = await server.ask(method, { capture });
  if (isMissing(result)) explain(server, result);
}

export async function pickCapture(server: Server, method: Pin): Promise<void> {
  const result = await server.ask("captures", {});
  if (isMissing(result)) {
    explain(server, result);
    return;
  }
  const baseline = method === "pinBaseline";
  const pinned = result.captures.some((capture) =>
    baseline ? capture.baselinePinned : capture.pinned,
  );
  const automatic: Choice = {
    label: baseline ? "Compare with the previous run" : "Follow the newest",
    description: pinned ? "" : "current",
    iconPath: new vscode.ThemeIcon("sync"),
    capture: null,
  };
  const choices = result.captures.map((capture): Choice => ({
    label: noIcons(capture.label),
    description: captureRoles(capture).join(", "),
    detail: noIcons(capture.detail),
    iconPath: captureIcon(capture),
    capture: capture.id,
  }));
  const choice = await vscode.window.showQuickPick([automatic, ...choices], {
    placeHolder: baseline ? "Pin the capture to compare with" : "Pin the capture to show",
    matchOnDetail: true,
  });
  if (choice) await pin(server, method, choice.capture);
}
