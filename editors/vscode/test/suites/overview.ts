// The overview, and the one kernel and run that all views share. Each test has a window of its own.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import {
  check,
  copyRun,
  copySources,
  fixtureRun,
  home,
  openWindow,
  REPOSITORY,
  screenshot,
  shows,
} from "../support/session";
import { eventually } from "../support/wait";
import type { Window } from "../support/window";
import { cursorIsOn } from "./listing";

const TRACES = process.env.WAVELENS_TRACES ?? path.join(REPOSITORY, "..", "shared", "traces");
const skip = !fs.existsSync(path.join(TRACES, "real")) && "needs the hardware captures";

async function inWindow(
  { page }: Window,
  folder: string,
  test: (window: Window) => Promise<void>,
): Promise<void> {
  const window = await openWindow(page.context(), folder);
  try {
    await test(window);
  } catch (error) {
    await window.page.screenshot({ path: path.join("test-results", "failure-own-window.png") });
    throw error;
  } finally {
    await window.page.close();
  }
}

export function overview(): void {
  check(
    "captures without source open on the overview, which pins, compares and leads to the listing",
    (shared) => {
      const folder = path.join(home, "stages");
      for (const run of ["ns2-hoisted", "ns3", "ns3-fixed"])
        copyRun(path.join(TRACES, "real", "triton-stages", run), run, folder);
      return inWindow(shared, folder, async (window) => {
        const view = window.webview;
        const run = (name: string) =>
          view.locator(".runs li", { has: view.getByText(name, { exact: true }) });
        // Their author measured 2,720, 2,755 and 3,090 GB/s.
        await shows(view.locator(".runs .best"), /^ns3-fixed.*fastest.*shown/s);
        await view.getByRole("button", { name: "ns3", exact: true }).press("Enter");
        await shows(view.locator("h2"), /^Needless drain$/);
        await run("ns3-fixed").getByRole("button", { name: "Compare" }).click();
        await shows(run("ns3-fixed"), /baseline/);
        await window.sideBar(false);
        await screenshot(window, "overview", { publish: true, width: 1366, height: 768, top: 0 });
        await view.locator(".verdict").getByText("0x2230").press("Enter");
        await cursorIsOn(window, /0x2230 .*s_waitcnt vmcnt\(0\)/);
      });
    },
    skip,
  );

  check("views share a kernel and run, and keep their place when it changes", (shared) => {
    const folder = path.join(home, "focus");
    copySources("transpose-padded", folder);
    copyRun(fixtureRun("transpose", "timing"), "before", folder);
    copyRun(fixtureRun("transpose-padded", "timing"), "after", folder);
    return inWindow(shared, folder, async (window) => {
      const { page } = window;
      const tab = (hasText: RegExp) => page.locator(".tab", { hasText }).waitFor();
      await window.label(19, /70%/);
      await window.loaded();

      // The other kernel is the newest.
      await window.goTo(19);
      await window.command("wavelens: Show Overview");
      await tab(/^Overview: transpose_naive · after/);
      await window.command("wavelens: Show Flame Graph");
      await tab(/^Flame graph: transpose_naive · after/);
      await window.focusSource();
      await window.goTo(43);
      await window.command("wavelens: Show Overview");
      await shows(window.webview.locator(".runs .best"), /^after.*4,872.*fastest/s);
      await window.tidy();

      // A reload leaves empty groups like these.
      await window.command("View: New Editor Group Below");
      await window.command("View: New Editor Group Below");
      await window.sideBar(true);
      const list = () =>
        eventually(async (soon) => {
          const row = window.row("Scopes", /^transpose_tiled/);
          await row.click(soon);
          await row.getByRole("button", { name: "Show Instructions" }).click(soon);
          await window.beside.locator(".monaco-editor.focused").first().waitFor(soon);
        });
      await list();
      assert.equal(await page.locator(".editor-group-container").count(), 2);
      await list();

      await page.keyboard.press("Control+f");
      await window.beside.getByRole("textbox", { name: "Find", exact: true }).fill("s_barrier");
      await shows(window.beside.locator(".matchesCount"), /^1 of /);
      await page.keyboard.press("Escape");
      await cursorIsOn(window, /0x1c48 .*s_barrier/);
      fs.renameSync(path.join(folder, "traces", "after"), path.join(home, "moved"));
      await window.notification(/no longer on disk.*now show transpose_tiled · before/).waitFor();
      await cursorIsOn(window, /0x1c28 .*s_barrier/);

      const output = path.join(folder, "new", "naive.folded");
      await eventually(async (soon) => {
        const row = window.row("Captures", /^transpose_naive/);
        await row.hover(soon);
        await row.getByRole("button", { name: "Export" }).click(soon);
      });
      await window.pick(/^folded/);
      const input = window.picker.locator(".quick-input-box input");
      await eventually(async () =>
        assert.match(await input.inputValue(), /naive-before-dispatch1/),
      );
      await input.fill(output);
      await eventually(async (soon) => {
        if (!fs.existsSync(output)) await input.press("Enter", soon);
        await window.notification(/Exported transpose_naive · before/).waitFor(soon);
      });

      fs.renameSync(path.join(home, "moved"), path.join(folder, "traces", "after"));
      await window.row("Captures", /baseline/).waitFor();
      await window.loaded();
      fs.rmSync(path.join(folder, "traces", "before"), { recursive: true });
      await window.row("Captures", /^before.*deleted/).waitFor();
      await window.command("wavelens: Restart Server");
      await window.notification(/restart dropped a baseline.*: before/).waitFor();

      await window.loaded();
      await cursorIsOn(window, /0x1c48 .*s_barrier/);

      await window.command("Terminal: Create New Terminal");
      await page.getByRole("button", { name: /^Trust Folder/ }).click();
      const terminal = page.locator(".xterm-rows").first();
      await shows(terminal, /[$#]/);
      await page.locator(".xterm").first().click();
      await page.keyboard.type("wavelens --version\n");
      await shows(terminal, /wavelens.\d+\.\d+/);
    });
  });
}
