import * as vscode from "vscode";
import type { Annotations } from "../editor/annotations";
import type { Status } from "../protocol";
import type { Server } from "../server";
import { abridge, age, count, noIcons } from "../text";

const GPU_SOURCE = /\.(hip|cu|cuh|cl)$/;
const TOOLTIP_PROBLEMS = 5;
const LONGEST_NAME = 56;

/** The status bar item, and the context keys that menus and the side bar depend on. */
export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem(
    "wavelens.status",
    vscode.StatusBarAlignment.Left,
    1,
  );
  private readonly listeners: vscode.Disposable[];
  /** The capture's age goes on growing while nothing else happens. */
  private readonly clock = setInterval(() => this.update(), 30_000);

  constructor(
    private readonly server: Server,
    private readonly annotations: Annotations,
  ) {
    this.item.name = "wavelens";
    const update = () => this.update();
    this.listeners = [
      server.onDidChange(update),
      annotations.onDidToggle(update),
      vscode.window.onDidChangeActiveTextEditor(update),
    ];
    update();
  }

  dispose(): void {
    clearInterval(this.clock);
    vscode.Disposable.from(...this.listeners, this.item).dispose();
  }

  private update(): void {
    const { item } = this;
    const { status, failure } = this.server;
    const document = vscode.window.activeTextEditor?.document;
    setContext("state", failure ? "stopped" : (status?.state ?? "loading"));
    setContext("hasCaptures", Boolean(status?.captures));
    setContext("traced", Boolean(document && this.server.names(document)));

    if (failure) {
      item.text = "$(error) wavelens stopped";
      item.tooltip = `${failure}\nClick to restart it.`;
      item.command = "wavelens.restartServer";
      item.backgroundColor = new vscode.ThemeColor("statusBarItem.errorBackground");
    } else {
      item.text = status ? this.text(status) : "$(loading~spin) wavelens";
      item.tooltip = status ? tooltip(status) : "Starting the server";
      item.command = "wavelens.showMenu";
      item.backgroundColor = undefined;
    }
    // Most C++ and Python projects never see a GPU, and should not hear from us.
    const relevant =
      failure ||
      status?.captures ||
      status?.builds ||
      status?.problems.length ||
      GPU_SOURCE.test(document?.fileName ?? "");
    if (relevant) item.show();
    else item.hide();
  }

  private text({ state, text, modified, problems }: Status): string {
    const icon =
      state === "loading" ? "loading~spin" : this.annotations.enabled ? "flame" : "eye-closed";
    const parts = [noIcons(abridge(text, LONGEST_NAME))];
    if (modified !== null) parts.push(age(Date.now() / 1000 - modified));
    if (!this.annotations.enabled) parts.push("hidden");
    if (problems.length > 0) parts.push(`$(warning) ${count(problems.length, "problem")}`);
    return `$(${icon}) ${parts.join(" · ")}`;
  }
}

function tooltip({ detail, problems }: Status): string {
  const lines = [
    ...detail,
    ...problems.slice(0, TOOLTIP_PROBLEMS).map(({ path, message }) => `${path}: ${message}`),
  ];
  if (problems.length > TOOLTIP_PROBLEMS)
    lines.push(`and ${problems.length - TOOLTIP_PROBLEMS} more`);
  return ["wavelens", ...lines].join("\n\n");
}

function setContext(key: string, value: string | boolean): void {
  void vscode.commands.executeCommand("setContext", `wavelens.${key}`, value);
}
