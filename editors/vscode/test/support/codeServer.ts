// A clean VS Code profile with the packaged extension, served to a headless browser.

import { createVSIX } from "@vscode/vsce";
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import * as path from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { type Browser, chromium } from "playwright-core";

const run = promisify(execFile);
const EXTENSION = path.resolve(__dirname, "..", "..");

const QUIET = {
  "workbench.startupEditor": "none",
  "workbench.colorTheme": "Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.reduceMotion": "on",
  "workbench.tips.enabled": false,
  "chat.disableAIFeatures": true,
  "telemetry.telemetryLevel": "off",
  "update.mode": "none",
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "git.enabled": false,
  "files.autoSave": "off",
  "remote.autoForwardPorts": false,
  "security.workspace.trust.startupPrompt": "never",
  "security.workspace.trust.banner": "never",
  "breadcrumbs.enabled": false,
  "editor.minimap.enabled": false,
  "editor.stickyScroll.enabled": false,
  "editor.cursorBlinking": "solid",
  "editor.fontSize": 13,
  "editor.hover.above": false,
  "editor.hover.delay": 100,
  "editor.hover.hidingDelay": 0,
  "editor.showFoldingControls": "never",
  "editor.occurrencesHighlight": "off",
  "editor.guides.indentation": false,
  "editor.scrollBeyondLastLine": false,
  "editor.quickSuggestions": { other: "off" },
  "terminal.integrated.gpuAcceleration": "off",
};

export class CodeServer {
  url = "";
  private process: ChildProcess | undefined;
  private browser: Browser | undefined;
  private settings: Record<string, unknown> = {};

  constructor(private readonly home: string) {}

  /** Packages and installs the extension, starts the editor, and returns a browser for it. */
  async start(): Promise<Browser> {
    const prefix = required("CODE_SERVER", "the conda prefix that holds code-server");
    const binary = path.resolve(required("WAVELENS_BIN", "the wavelens binary"));
    const wavelens = path.join(this.home, "wavelens.vsix");
    const rival = path.join(this.home, "rival.vsix");
    this.save("User", QUIET);
    this.configure({});
    await Promise.all([
      run(
        process.execPath,
        ["--import", "tsx", "scripts/package.ts", "--server", binary, "--out", wavelens],
        { cwd: EXTENSION },
      ),
      createVSIX({
        cwd: path.join(EXTENSION, "test", "rival"),
        packagePath: rival,
        dependencies: false,
        allowMissingRepository: true,
        skipLicense: true,
      }),
    ]);

    const node = path.join(prefix, "bin", "node");
    const common = [
      path.join(prefix, "share", "code-server", "out", "node", "entry.js"),
      ...["--config", path.join(this.home, "config.yaml")],
      ...["--user-data-dir", path.join(this.home, "data")],
      ...["--extensions-dir", path.join(this.home, "extensions")],
      "--disable-telemetry",
      "--disable-update-check",
    ];
    // Only the bundled server can be found: no folder with a wavelens in it is on PATH.
    const folders = ["/usr/bin", "/bin"].filter(
      (folder) => !fs.existsSync(path.join(folder, "wavelens")),
    );
    const env = {
      HOME: this.home,
      PATH: folders.join(path.delimiter),
      SHELL: "/bin/sh",
      EXTENSIONS_GALLERY: "{}",
    };
    await run(node, [...common, "--install-extension", wavelens, "--install-extension", rival], {
      env,
    });

    const serve = ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-proxy"];
    const child = spawn(node, [...common, ...serve], {
      env,
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.process = child;
    // It has a process group of its own, which an interrupted run would leave behind.
    process.on("exit", () => this.kill());
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
    const listening = new Promise<string>((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => {
        const url = /listening on (http\S+)/.exec(line)?.[1];
        if (url) resolve(url);
      });
      child.on("exit", (code) => reject(new Error(`code-server exited with ${String(code)}`)));
    });
    this.browser = await chromium.launch({
      executablePath: findChromium(),
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--disable-lcd-text",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      ],
    });
    this.url = await listening;
    return this.browser;
  }

  /** Changes the remote settings, which unlike the user's are watched. `undefined` removes one. */
  configure(changes: Record<string, unknown>): void {
    this.settings = { ...this.settings, ...changes };
    this.save("Machine", this.settings);
  }

  private save(scope: string, settings: Record<string, unknown>): void {
    const file = path.join(this.home, "data", scope, "settings.json");
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, JSON.stringify(settings));
  }

  async stop(): Promise<void> {
    await this.browser?.close();
    if (this.process && this.kill()) await once(this.process, "exit");
  }

  /** Returns whether the editor was still running. */
  private kill(): boolean {
    const child = this.process;
    if (child?.pid === undefined || child.exitCode !== null || child.signalCode) return false;
    return process.kill(-child.pid, "SIGKILL");
  }
}

function required(name: string, meaning: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`Set ${name} to ${meaning}. See CONTRIBUTING.md.`);
  return value;
}

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const found = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => folders.map((folder) => path.join(folder, name)))
    .find((file) => fs.existsSync(file));
  if (!found) throw new Error("chromium is not on PATH.");
  return found;
}
