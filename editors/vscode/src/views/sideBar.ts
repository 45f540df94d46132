// The side bar's three trees: hottest lines, scopes and captures.

import * as vscode from "vscode";
import { heatColor } from "../editor/heat";
import {
  type Capture,
  isMissing,
  type Item,
  type Items,
  type Missing,
  type Node,
  type Problem,
  type Where,
} from "../protocol";
import { Latest } from "../pace";
import { jumpTo } from "../places";
import type { Server } from "../server";
import { abridge, clip, count } from "../text";
import { captureIcon, captureRoles, type Pin } from "./captures";

const HOT_LINES = 40;
/** These many characters leave room for a row's figures in a side bar of the default width. */
const LINE_NAME = 22;
const INSTRUCTION_NAME = 19;
const KERNEL_NAME = 28;
const FILE_NAME = 36;
const { Expanded, Collapsed, None } = vscode.TreeItemCollapsibleState;

/** A row. Its buttons' commands get it as their argument, and read `where` or `capture`. */
interface Row extends vscode.TreeItem {
  children?: Row[];
  where?: Where & { capture?: string };
  capture?: string;
  pins?: Pin[];
}

export function sideBar(server: Server): vscode.Disposable {
  return vscode.Disposable.from(
    tree(server, "wavelens.captures", async (signal) => {
      const result = await server.ask("captures", {}, signal);
      return [
        ...problemRows(server.status?.problems ?? []),
        ...(isMissing(result) ? [] : runRows(result.captures)),
      ];
    }),
    tree(server, "wavelens.scopes", async (signal) => {
      const result = await server.ask("scopes", {}, signal);
      return isMissing(result) ? result : result.kernels.map(kernelRow);
    }),
    tree(server, "wavelens.hotLines", async (signal) => {
      const result = await server.ask("hotLines", { limit: HOT_LINES }, signal);
      return isMissing(result) ? result : hotRows(result);
    }),
  );
}

function tree(
  server: Server,
  id: string,
  load: (signal: AbortSignal) => Promise<Row[] | Missing>,
): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  let roots: Row[] = [];
  const updates = new Latest();
  const view = vscode.window.createTreeView<Row>(id, {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getTreeItem: (row) => row,
      getChildren: (row) => (row ? row.children : roots),
    },
  });
  const update = async () => {
    if (!view.visible) return;
    const signal = updates.next();
    const result = await load(signal);
    if (signal.aborted) return;
    // With no capture at all, the first-use text comes from package.json.
    view.message = isMissing(result) && server.status?.captures ? result.missing : undefined;
    const rows = isMissing(result) ? [] : result;
    // Rebuilding an unchanged tree would flicker and drop clicks.
    if (JSON.stringify(rows) === JSON.stringify(roots)) return;
    roots = rows;
    changed.fire();
  };
  return vscode.Disposable.from(
    server.onDidSettle(update),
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
        label: abridge(problem.name, FILE_NAME),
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
    where: aimOf(members.find(({ shown }) => shown) ?? members[0]),
    description: runContents(members),
    tooltip: `${run}\n${runContents(members)}`,
    collapsibleState: members.some((capture) => captureRoles(capture).length > 0)
      ? Expanded
      : Collapsed,
    children: members.sort((a, b) => (a.dispatch ?? 0) - (b.dispatch ?? 0)).map(captureRow),
  }));
}

/** What Export is about when this capture's row is selected. */
function aimOf(capture: Capture | undefined): Row["where"] {
  return capture && { kernel: capture.kernelId ?? undefined, capture: capture.id };
}

function runContents(members: Capture[]): string {
  const gone = members.every(({ onDisk }) => !onDisk) ? ["deleted"] : [];
  const shared = members[0]?.remarks.filter((it) =>
    members.every(({ remarks }) => remarks.includes(it)),
  );
  // A collapsed run shows its only kernel's figure, so that runs can be compared at a glance.
  const figure = members.length === 1 && members[0]?.figure;
  return [...gone, figure, ...(shared ?? [])].filter(Boolean).join(" · ");
}

function captureRow(capture: Capture): Row {
  const roles = captureRoles(capture);
  // The side bar is narrow: the icon says "shown", and the tooltip has the rest.
  const brief = [
    capture.distinction,
    !capture.onDisk && "deleted",
    ...roles.filter((role) => role !== "shown"),
    capture.figure,
    !capture.hasLines && "no source lines",
    capture.target,
  ];
  return {
    label: abridge(capture.kernel, KERNEL_NAME),
    description: brief.filter(Boolean).join(" · "),
    tooltip: [capture.label, capture.detail, roles.join(", "), capture.path]
      .filter(Boolean)
      .join("\n"),
    iconPath: captureIcon(capture),
    contextValue: `capture${capture.pinned ? ":pinned" : ""}${capture.baselinePinned ? ":baseline" : ""}`,
    capture: capture.id,
    where: aimOf(capture),
    pins: [capture.pinned && "pin", capture.baselinePinned && "pinBaseline"].filter(
      (pin): pin is Pin => pin !== false,
    ),
  };
}

function kernelRow(kernel: Node): Row {
  const where = { kernel: kernel.id };
  return {
    ...scopeRow(kernel, kernel.id),
    iconPath: new vscode.ThemeIcon("symbol-method"),
    contextValue: "kernel",
    where,
    command: kernel.location
      ? jumpTo(kernel.location, where)
      : { command: "wavelens.showSummary", title: "Show Overview", arguments: [{ where }] },
  };
}

function scopeRow(node: Node, kernel: string): Row {
  const instructions = { kernel, vaddr: node.vaddr ?? undefined };
  return {
    // The id changes when a row gains children, because VS Code would otherwise keep it collapsed.
    id: `${node.children.length > 0 ? "parent" : "leaf"} ${node.id}`,
    label: abridge(node.name, KERNEL_NAME),
    description: node.detail,
    tooltip: `${node.name}\n${node.detail}`,
    iconPath: heatIcon(node.heat),
    collapsibleState: node.children.length > 0 ? Expanded : None,
    children: node.children.map((child) => scopeRow(child, kernel)),
    contextValue: node.vaddr === null ? undefined : "line",
    where: instructions,
    command: jumpTo(node.location, instructions),
  };
}

/** Shares of different kernels cannot be compared, so each kernel heads its own lines. */
function hotRows({ kernels, items }: Items): Row[] {
  return kernels.map(({ id, name, detail }) => ({
    id,
    label: abridge(name, KERNEL_NAME),
    description: detail,
    tooltip: `${name}\n${detail}`,
    collapsibleState: Expanded,
    contextValue: "kernel",
    where: { kernel: id },
    children: items.filter(({ kernel }) => kernel === id).map(lineRow),
  }));
}

function lineRow(item: Item): Row {
  const { name, brief, source, explanation, heat, location, kernel, vaddr } = item;
  const instruction = { kernel, vaddr: vaddr ?? undefined };
  return {
    label: item.isInstruction ? clip(name, INSTRUCTION_NAME) : abridge(name, LINE_NAME),
    description: brief,
    tooltip: [`${name} · ${brief}`, ...(source ? [source] : []), "", ...explanation].join("\n"),
    iconPath: heatIcon(heat),
    contextValue: "line",
    command: jumpTo(location, instruction),
    where: location
      ? { kernel, textDocument: { uri: location.uri }, line: location.range.start.line }
      : instruction,
  };
}

function heatIcon(heat: number): vscode.ThemeIcon {
  return new vscode.ThemeIcon(heat > 0 ? "flame" : "circle-small", heatColor(heat));
}
