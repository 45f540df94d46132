// Starts the server, sends it requests, and restarts it when it crashes.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import * as path from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { Lull } from "./pace";
import { findServer } from "./programs";
import type { Missing, Requests, Status } from "./protocol";
import { programSearch, programSettings, serverSettings } from "./settings";
import { noLinks, reason } from "./text";

/** A server that crashes this often within the window is left stopped, so as not to loop. */
const CRASH_LIMIT = 3;
const CRASH_WINDOW_MS = 3 * 60_000;
const START_TIMEOUT_MS = 60_000;
/** Bursts of keystrokes and of status messages are drawn once. */
const SETTLE_MS = 40;

/** Logs errors without the library's own pop-ups, which name no remedy. */
class Client extends lsp.LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

interface Running {
  client: Client;
  child: ChildProcessWithoutNullStreams;
}

export class Server implements vscode.Disposable {
  readonly log = vscode.window.createOutputChannel("wavelens", { log: true });
  /** Hooks into the standard requests. Set them before the first start. */
  readonly middleware: lsp.Middleware = {
    workspace: {
      configuration: ({ items }) =>
        items.map((item) => (item.section === "wavelens" ? serverSettings() : null)),
    },
  };
  /** The latest status; absent until the server has sent one, and after it stops. */
  status: Status | undefined;
  /** Why the server is not running. */
  failure: string | undefined;

  private readonly changed = new vscode.EventEmitter<void>();
  /** Fires when any answer may have changed: ask again for whatever is drawn. */
  readonly onDidChange = this.changed.event;
  private readonly settled = new vscode.EventEmitter<void>();
  /** The same for views that are much work: it waits until typing has stopped. */
  readonly onDidSettle = this.settled.event;
  private readonly lull = new Lull(() => this.settled.fire());
  private readonly stopped = new vscode.EventEmitter<Status | undefined>();
  /** Gives the last status of the server that stopped. */
  readonly onDidStop = this.stopped.event;

  private running: Running | undefined;
  private files = new Set<string>();
  /** The program settings with which the server was last started. */
  private programs = programSettings();
  private crashes: number[] = [];
  private restarts = Promise.resolve();
  private settling: NodeJS.Timeout | undefined;
  private readonly listeners: vscode.Disposable[];

  constructor(private readonly context: vscode.ExtensionContext) {
    this.listeners = [
      this.lull,
      this.settled,
      this.onDidChange(() => this.lull.changed()),
      vscode.workspace.onDidChangeTextDocument((event) => {
        if (event.contentChanges.length === 0 || !this.names(event.document)) return;
        this.lull.typed();
        this.announce();
      }),
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (event.affectsConfiguration("wavelens.server.path") || this.hasOldPrograms())
          void this.restart();
        else if (event.affectsConfiguration("wavelens")) void this.sendSettings();
      }),
      // Trust can make a relative server path usable without changing the setting.
      vscode.workspace.onDidGrantWorkspaceTrust(() => {
        if (this.failure ?? this.hasOldPrograms()) void this.restart();
      }),
    ];
  }

  /** Whether a capture names this document's file. */
  names(document: vscode.TextDocument): boolean {
    return document.uri.scheme === "file" && this.files.has(document.uri.fsPath);
  }

  /** Never rejects: a stopped server and a failed or cancelled request are `Missing` too. */
  async ask<M extends keyof Requests>(
    method: M,
    params: Requests[M][0],
    signal?: AbortSignal,
  ): Promise<Requests[M][1] | Missing> {
    await this.restarts;
    if (!this.running) return { missing: this.failure ?? "The server is not running." };
    const source = new vscode.CancellationTokenSource();
    const cancel = () => source.cancel();
    signal?.addEventListener("abort", cancel);
    try {
      signal?.throwIfAborted();
      const { client } = this.running;
      return await client.sendRequest<Requests[M][1]>(`wavelens/${method}`, params, source.token);
    } catch (error) {
      if (!signal?.aborted) this.log.warn(`wavelens/${method} failed: ${reason(error)}`);
      return { missing: reason(error) };
    } finally {
      signal?.removeEventListener("abort", cancel);
      source.dispose();
    }
  }

  async rescan(): Promise<void> {
    await this.restarts;
    await this.running?.client.sendRequest(lsp.ExecuteCommandRequest.type, {
      command: "wavelens.server.rescan",
    });
  }

  /** Starts the server, after stopping any that runs. Concurrent calls run one after another. */
  restart(): Promise<void> {
    this.programs = programSettings();
    this.restarts = this.restarts.then(async () => {
      await this.stop();
      try {
        await this.start();
      } catch (error) {
        await this.stop();
        this.fail(`The wavelens server could not start. ${reason(error)}`);
      }
    });
    return this.restarts;
  }

  async stop(): Promise<void> {
    const { running, status } = this;
    this.running = undefined;
    this.failure = undefined;
    this.setStatus(undefined);
    if (!running) return;
    // This rejects when the process is already gone, which is the aim anyway.
    await running.client.dispose().catch(() => undefined);
    running.child.kill();
    this.stopped.fire(status);
  }

  dispose(): void {
    clearTimeout(this.settling);
    vscode.Disposable.from(...this.listeners, this.changed, this.stopped, this.log).dispose();
  }

  private async start(): Promise<void> {
    const program = findServer(programSearch("server"), this.context.extensionPath);
    // Messages advise commands such as `wavelens doctor`, so the editor's terminals must find them.
    const bundled = path.join(this.context.extensionPath, "bin");
    const terminals = this.context.environmentVariableCollection;
    if (existsSync(bundled)) terminals.append("PATH", path.delimiter + bundled);
    else terminals.clear();
    this.log.info(`Starting ${program} serve`);
    const child = spawn(program, ["serve"], { windowsHide: true });
    await once(child, "spawn");
    let lastWords = "";
    createInterface(child.stderr).on("line", (line) => {
      this.log.info(line);
      if (line.trim()) lastWords = line.slice(0, 200);
    });
    const ended = new Promise<string>((resolve) => {
      child.on("close", (code, signal) => resolve(signal ?? `exit status ${code ?? "unknown"}`));
    });

    const client = this.connect(child);
    const running = { client, child };
    this.running = running;
    client.onNotification("wavelens/status", (status: Status) => {
      if (this.running === running) this.setStatus(status);
    });

    const timeout = setTimeout(() => child.kill("SIGKILL"), START_TIMEOUT_MS);
    const started = client.start().then(
      () => true,
      () => false,
    );
    const ready = await Promise.race([started, ended.then(() => false)]);
    clearTimeout(timeout);
    if (!ready) {
      child.kill("SIGKILL");
      throw new Error(`${program} ended before it answered (${await ended}). ${lastWords}`.trim());
    }
    void ended.then((how) => {
      if (this.running === running) void this.recover(how);
    });
    this.announce();
  }

  private connect(child: ChildProcessWithoutNullStreams): Client {
    const streams = () => Promise.resolve({ reader: child.stdout, writer: child.stdin });
    return new Client("wavelens", "wavelens", streams, {
      // Captures name files of any language, and the server goes by path.
      documentSelector: [{ scheme: "file" }],
      // Hints and lenses are drawn from `wavelens/lines`, so that one toggle governs them all.
      initializationOptions: {
        ...serverSettings(),
        ...this.programs,
        client: { inlayHints: false, codeLens: false },
      },
      middleware: this.middleware,
      outputChannel: this.log,
      revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: lsp.ErrorAction.Continue, handled: true }),
        closed: () => ({ action: lsp.CloseAction.DoNotRestart, handled: true }),
      },
    });
  }

  private hasOldPrograms(): boolean {
    return JSON.stringify(this.programs) !== JSON.stringify(programSettings());
  }

  private async recover(how: string): Promise<void> {
    const now = Date.now();
    this.crashes = [...this.crashes.filter((time) => now - time < CRASH_WINDOW_MS), now];
    if (this.crashes.length >= CRASH_LIMIT) {
      this.crashes = [];
      await this.stop();
      this.fail(
        `The wavelens server crashed ${CRASH_LIMIT} times in a row (${how}), and was left stopped.`,
      );
      return;
    }
    this.log.error(`The server crashed (${how})`);
    await this.restart();
    if (this.failure) return;
    const message = `The wavelens server crashed (${how}) and was restarted.`;
    if (await vscode.window.showWarningMessage(message, "Show Log")) this.log.show();
  }

  private fail(message: string): void {
    this.failure = message;
    this.log.error(message);
    this.announce();
    void vscode.window
      .showErrorMessage(noLinks(message), "Restart", "Open Settings", "Show Log")
      .then((choice) => {
        if (choice === "Restart") void this.restart();
        if (choice === "Show Log") this.log.show();
        if (choice === "Open Settings") {
          void vscode.commands.executeCommand(
            "workbench.action.openSettings",
            "wavelens.server.path",
          );
        }
      });
  }

  private async sendSettings(): Promise<void> {
    await this.restarts;
    await this.running?.client.sendNotification(lsp.DidChangeConfigurationNotification.type, {
      settings: { wavelens: serverSettings() },
    });
    this.announce();
  }

  private setStatus(status: Status | undefined): void {
    this.status = status;
    this.files = new Set(status?.files.map((file) => vscode.Uri.file(file).fsPath));
    this.announce();
  }

  private announce(): void {
    this.settling ??= setTimeout(() => {
      this.settling = undefined;
      this.changed.fire();
    }, SETTLE_MS);
  }
}
