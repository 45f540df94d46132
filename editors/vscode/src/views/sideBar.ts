// The side bar's three trees: hottest lines, scopes and captures.

import * as path from "node:path";
import * as vscode from "vscode";
import { heatColor } from "../editor/heat";
import {
  type Capture,
  isMissing,
  type Item,
  type Location,
  type Missing,
  type Node,
  type Problem,
  type Where,
} from "../protocol";
import type { Server } from "../server";
import { count } from "../text";
import { captureIcon, captureRoles } from "./captures";

const HOT_LINES = 30;
const { Expanded, Collapsed, None } = vscode.TreeItemCollapsibleState;

/** A row. Its buttons' commands get it as their argument, and read `where` or `capture`. */
interface Row extends vscode.TreeItem {
  children?: Row[];
  where?: Where;
  capture?: string;
}

export function sideBar(server: Server): vscode.Disposable {
  return vscode.Disposable.from(
    tree(server, "wavelens.captures", async () => {
      const result = await server.ask("captures", {});
      return [
        ...problemRows(server.status?.problems ?? []),
        ...(isMissing(result) ? [] : runRows(result.captures)),
      ];
    }),
    tree(server, "wavelens.scopes", async () => {
      const result = await server.ask("scopes", {});
      return isMissing(result) ? result : result.kernels.map(kernelRow);
    }),
    tree(server, "wavelens.hotLines", async () => {
      const result = await server.ask("hotLines", { limit: HOT_LINES });
      return isMissing(result) ? result : result.items.map(lineRow);
    }),
  );
}

function tree(server: Server, id: string, load: () => Promise<Row[] | Missing>): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  let roots: Row[] = [];
  let updates = 0;
  const view = vscode.window.createTreeView<Row>(id, {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getTreeItem: (row) => row,
      getChildren: (row) => (row ? row.children : roots),
    },
  });
  const update = async () => {
    if (!view.visible) return;
    const turn = ++updates;
    const result = await load();
    if (turn !== updates) return;
    // With no capture at all, the first-use text comes from package.json.
    view.message = isMissing(result) && server.status?.captures ? result.missing : undefined;
    const rows = isMissing(result) ? [] : result;
    // This runs on every keystroke, and rebuilding an unchanged tree would flicker and drop clicks.
    if (JSON.stringify(rows) === JSON.stringify(roots)) return;
    roots = rows;
    changed.fire();
  };
  return vscode.Disposable.from(
    server.onDidChange(update),
    view.onDidChangeVisibility(update),
    changed,
    view,
  );
}

function problemRows(problems: Problem[]): Row[] {
  if (problems.length === 0) return [];
  return [
    {
      id: "problems",
      label: count(problems.length, "problem"),
      iconPath: new vscode.ThemeIcon("warning", new vscode.ThemeColor("list.warningForeground")),
      collapsibleState: Expanded,
      children: problems.map((problem) => ({
        label: path.basename(problem.path),
        description: problem.message,
        tooltip: `${problem.path}\n${problem.message}`,
        command: { command: "wavelens.showProblems", title: "Show Capture Problems" },
      })),
    },
  ];
}

function runRows(captures: Capture[]): Row[] {
  const runs = new Map<string, Capture[]>();
  for (const capture of captures) {
    const run = runs.get(capture.run) ?? [];
    run.push(capture);
    runs.set(capture.run, run);
  }
  return [...runs].map(([run, members]) => ({
    id: `run ${run}`,
    label: run,
    description: [...new Set(members.flatMap(({ evidence }) => evidence))].join(", "),
    collapsibleState: members.some((capture) => captureRoles(capture).length > 0)
      ? Expanded
      : Collapsed,
    children: members.sort((a, b) => (a.dispatch ?? 0) - (b.dispatch ?? 0)).map(captureRow),
  }));
}

function captureRow(capture: Capture): Row {
  const roles = captureRoles(capture);
  // The side bar is narrow: the icon says "shown", and the tooltip has the rest.
  const brief = [
    // Address tracing makes a kernel many times slower, so its cycles would only mislead.
    capture.cyclesPerWave !== null &&
      !capture.evidence.includes("addresses") &&
      `${Math.round(capture.cyclesPerWave).toLocaleString("en-US")} cyc`,
    ...roles.filter((role) => role !== "shown"),
    capture.dispatch !== null && `dispatch ${capture.dispatch}`,
    capture.target,
  ];
  return {
    label: capture.kernel,
    description: brief.filter(Boolean).join(" · "),
    tooltip: [capture.label, capture.detail, roles.join(", "), capture.path]
      .filter(Boolean)
      .join("\n"),
    iconPath: captureIcon(capture),
    contextValue: `capture${capture.pinned ? ":pinned" : ""}${capture.baselinePinned ? ":baseline" : ""}`,
    capture: capture.id,
  };
}

function kernelRow(kernel: Node): Row {
  return {
    ...scopeRow(kernel),
    iconPath: new vscode.ThemeIcon("symbol-method"),
    contextValue: "kernel",
    where: { kernel: kernel.id },
  };
}

function scopeRow(node: Node): Row {
  return {
    // The id changes when a row gains children, because VS Code would otherwise keep it collapsed.
    id: `${node.children.length > 0 ? "parent" : "leaf"} ${node.id}`,
    label: node.name,
    description: node.detail,
    tooltip: `${node.name}\n${node.detail}`,
    iconPath: heatIcon(node.heat),
    collapsibleState: node.children.length > 0 ? Expanded : None,
    children: node.children.map(scopeRow),
    command: jump(node.location),
  };
}

function lineRow({ label, detail, heat, location, kernel }: Item): Row {
  return {
    label,
    description: detail,
    tooltip: `${label}\n${detail}`,
    iconPath: heatIcon(heat),
    command: jump(location),
    where: location
      ? { kernel, textDocument: { uri: location.uri }, line: location.range.start.line }
      : { kernel },
  };
}

function heatIcon(heat: number): vscode.ThemeIcon {
  return new vscode.ThemeIcon(heat > 0 ? "flame" : "circle-small", heatColor(heat));
}

function jump(location: Location | null): vscode.Command | undefined {
  return location
    ? { command: "wavelens.reveal", title: "Go to Source", arguments: [location] }
    : undefined;
}
