// Lets the user choose the capture that is shown, and the one that it is compared with.

import * as vscode from "vscode";
import { explain } from "../messages";
import { type Capture, isMissing, type Pin as Pinned } from "../protocol";
import type { Server } from "../server";
import { noIcons, noLinks } from "../text";

export type Pin = "pin" | "pinBaseline";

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

/** Unpins the capture of a side bar row. From the palette or the view's menu, it unpins all. */
export async function unpin(
  server: Server,
  method: Pin,
  row?: { capture?: string; pins?: Pin[] },
): Promise<void> {
  // The view's menu passes whichever row has the focus, pinned or not.
  const capture = row?.pins?.includes(method) ? row.capture : null;
  const result = await server.ask(method, { capture, remove: true });
  if (isMissing(result)) explain(server, result);
}

/** The server keeps pins in memory only, so they are set again once a new one has loaded. */
export function keepPins(server: Server): vscode.Disposable {
  let pending: Pinned[] = [];
  let remembered: string[] = [];
  const restore = async () => {
    if (server.status?.state !== "ready") return;
    if (remembered.length > 0) {
      const runs = remembered.splice(0).join(", ");
      const message = `The restart dropped a baseline that is no longer on disk: ${runs}`;
      void vscode.window.showWarningMessage(noLinks(message));
    }
    const lost = [];
    for (const { capture, name, baseline } of pending.splice(0)) {
      if (isMissing(await server.ask(baseline ? "pinBaseline" : "pin", { capture })))
        lost.push(name);
    }
    if (lost.length === 0) return;
    const message = `The restart unpinned what is no longer on disk: ${lost.join(", ")}`;
    void vscode.window.showWarningMessage(noLinks(message));
  };
  return vscode.Disposable.from(
    server.onDidStop((last) => {
      pending = [...pending, ...(last?.pins ?? [])];
      remembered = [...remembered, ...(last?.remembered ?? [])];
    }),
    server.onDidChange(restore),
  );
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
