// The editor, window and workspace that all the editor tests share, in the order they are listed.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { it } from "node:test";
import type { BrowserContext, Locator } from "playwright-core";
import { CodeServer } from "./codeServer";
import { eventually, PATIENCE_MS } from "./wait";
import { Window } from "./window";

export const REPOSITORY = path.resolve(__dirname, "..", "..", "..", "..");
export const FIXTURES = path.join(REPOSITORY, "fixtures");
const RESULTS = path.resolve(__dirname, "..", "..", "test-results");
/** Every line of transpose.hip fits, so no test depends on scrolling. */
const TALL = { width: 1280, height: 1400 };
const TITLE_BAR = 35;
const STATUS_BAR = 22;
const SCREENSHOTS = new RegExp(process.env.WAVELENS_SCREENSHOTS ?? "^$");

export const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "wavelens-")));
export const workspace = path.join(home, "transpose");
export const editor = new CodeServer(home);
/** The workspace asks for this server from the start, but is not trusted until the last tests. */
export const workspaceServer = {
  path: path.join(workspace, "tools", "server.sh"),
  pid: path.join(home, "server.pid"),
  /** It starts only once this file exists. */
  gate: path.join(home, "server.gate"),
};

let shared: Window | undefined;
let failed = false;
/** What the browser has logged. A picture does not tell why a web view is blank. */
const browserLog: string[] = [];

/**
 * Each web view registers VS Code's service worker anew before it loads its page. In the driven
 * Chromium that call can hang for good, although the worker is running. So a running one is reused.
 */
const REUSE_SERVICE_WORKER = `{
  const workers = navigator.serviceWorker;
  const register = workers.register.bind(workers);
  workers.register = (script, options) =>
    workers.controller?.scriptURL === new URL(script, location.href).href
      ? workers.getRegistration()
      : register(script, options);
}`;

export async function start(): Promise<void> {
  fs.rmSync(RESULTS, { recursive: true, force: true });
  copySources("transpose", workspace);
  const binary = path.resolve(process.env.WAVELENS_BIN ?? "");
  write(
    workspaceServer.path,
    `#!/bin/sh
echo $$ > '${workspaceServer.pid}'
until [ -e '${workspaceServer.gate}' ]; do sleep 0.1; done
exec '${binary}' "$@"
`,
    0o755,
  );
  workspaceSettings({ "wavelens.server.path": workspaceServer.path });

  const browser = await editor.start();
  const context = await browser.newContext({ viewport: TALL });
  context.setDefaultTimeout(PATIENCE_MS);
  await context.addInitScript(REUSE_SERVICE_WORKER);
  context.on("console", (message) => browserLog.push(message.text()));
  context.on("weberror", (error) => browserLog.push(String(error.error())));
  context.on("requestfailed", (request) => browserLog.push(`failed: ${request.url()}`));
  shared = await openWindow(context, workspace);
}

export function copySources(project: string, folder: string): void {
  for (const name of ["transpose.hip", "matrix.h", "sqtt_marker.h"]) {
    fs.cpSync(path.join(FIXTURES, project, name), path.join(folder, name));
  }
}

/** A new window on a folder, showing its transpose.hip if it has one. */
export async function openWindow(context: BrowserContext, folder: string): Promise<Window> {
  const window = new Window(await context.newPage());
  const file = `vscode-remote://${new URL(editor.url).host}${folder}/transpose.hip`;
  const query = new URLSearchParams({ folder });
  if (fs.existsSync(path.join(folder, "transpose.hip")))
    query.set("payload", JSON.stringify([["openFile", file]]));
  await window.page.goto(`${editor.url}?${query.toString()}`, { timeout: 2 * PATIENCE_MS });
  await window.status.waitFor({ timeout: 3 * PATIENCE_MS });
  return window;
}

export async function stop(): Promise<void> {
  await editor.stop();
  fs.rmSync(home, { recursive: true, force: true, maxRetries: 10 });
}

/** A test in the shared window. A failure leaves a screenshot and a log in test-results/. */
export function check(
  name: string,
  test: (window: Window) => Promise<void>,
  skip: string | false = false,
): void {
  it(name, { skip }, async (context) => {
    assert.ok(shared, "the editor did not start");
    // Each test builds on those before it, so the rest would only wait for their time limits.
    if (failed) {
      context.skip("an earlier test failed");
      return;
    }
    try {
      await test(shared);
      await shared.tidy();
    } catch (error) {
      failed = true;
      await shared.page.screenshot({ path: path.join(RESULTS, "failure.png") });
      write(path.join(RESULTS, "failure.log"), browserLog.join("\n"));
      throw error;
    }
  });
}

export function write(file: string, text: string, mode = 0o644): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text, { mode });
}

export function workspaceSettings(settings: Record<string, unknown>): void {
  write(path.join(workspace, ".vscode", "settings.json"), JSON.stringify(settings));
}

let newest = 0;

/** Copies a run into the open workspace, whole, and newer than every run before it. */
export function copyRun(from: string, name: string, folder = workspace): void {
  const staged = path.join(home, name);
  fs.cpSync(from, staged, { recursive: true });
  newest = Math.max(newest + 1, Math.floor(Date.now() / 1000) - 10);
  for (const file of fs.readdirSync(staged, { recursive: true, encoding: "utf8" })) {
    fs.utimesSync(path.join(staged, file), newest, newest);
  }
  fs.mkdirSync(path.join(folder, "traces"), { recursive: true });
  fs.renameSync(staged, path.join(folder, "traces", name));
}

export function fixtureRun(project: string, run: string): string {
  return path.join(FIXTURES, project, "traces", run);
}

export function shows(locator: Locator, expected: RegExp): Promise<void> {
  return eventually(async () => assert.match(await locator.innerText(), expected));
}

const THEMES = {
  dark: ["Dark Modern", "vs-dark"],
  light: ["Light Modern", "vs"],
  highContrast: ["Default High Contrast", "hc-black"],
} as const;

export async function theme(window: Window, name: keyof typeof THEMES): Promise<void> {
  const [setting, className] = THEMES[name];
  editor.configure({ "workbench.colorTheme": setting });
  await window.page.locator(`.monaco-workbench.${className}`).waitFor();
}

interface Picture {
  /** Also put the dark one in docs/images/. */
  publish?: boolean;
  /** Publish only this part of the window. */
  part?: Locator;
  /** The first source line to show, or 0 in a window without source. */
  top?: number;
  width?: number;
  height?: number;
  /** Restores what a change of theme closes. */
  prepare?: () => Promise<unknown>;
}

/** Saves a laptop-sized window in each theme to test-results/, if WAVELENS_SCREENSHOTS matches. */
export async function screenshot(
  window: Window,
  name: string,
  { publish, part, top = 13, width = TALL.width, height = 800, prepare }: Picture = {},
): Promise<void> {
  if (!SCREENSHOTS.test(name)) return;
  const { page } = window;
  await page.setViewportSize({ width, height });
  if (top > 0) await window.scrollTo(top);
  for (const look of ["light", "highContrast", "dark"] as const) {
    await theme(window, look);
    await prepare?.();
    // Nothing signals that the syntax colours have been repainted, and no test depends on it.
    await page.waitForTimeout(1000);
    await page.screenshot({ path: path.join(RESULTS, `${name}-${look}.png`) });
  }
  if (publish) {
    await page.screenshot({
      path: path.join(REPOSITORY, "docs", "images", `vscode-${name}.png`),
      clip: (await part?.boundingBox()) ?? {
        x: 0,
        y: TITLE_BAR,
        width,
        height: height - TITLE_BAR - STATUS_BAR,
      },
    });
  }
  await page.setViewportSize(TALL);
}
