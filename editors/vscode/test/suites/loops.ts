// The loop of fixtures/reduce is at line 28. The branch before it enters it at 0x1ab4.

import * as fs from "node:fs";
import * as path from "node:path";
import {
  check,
  copyRun,
  fixtureRun,
  FIXTURES,
  home,
  screenshot,
  shows,
  workspace,
} from "../support/session";
import { cursorIsOn } from "./listing";

export function loops(): void {
  check("a loop with no source leads to its header", async (window) => {
    const bare = path.join(home, "loop-without-copies");
    const filter = (file: string) => !path.basename(file).startsWith("source_");
    fs.cpSync(fixtureRun("reduce", "packed"), bare, { recursive: true, filter });
    copyRun(bare, "loop");
    await shows(window.status, /reduce_sum/);
    await window.loaded();
    await window.sideBar(true);
    await window
      .row("Scopes", /^loop at reduce\.hip:28/)
      .locator(".label-name")
      .click();
    await cursorIsOn(window, /0x1ab4 /);
    await screenshot(window, "loop-no-source");

    await window.command("wavelens: Show Flame Graph");
    await window.webview.getByRole("link", { name: "load", exact: true }).click();
    await cursorIsOn(window, /s_ttracedata/);
    await window.sideBar(false);
  });

  check("a loop has a lens on its line, and is a hot scope", async (window) => {
    const source = path.join(workspace, "reduce.hip");
    fs.copyFileSync(path.join(FIXTURES, "reduce", "reduce.hip"), source);
    await window.open(source);
    await window.lens(/^loop.*passes.of.\d+.cyc/).waitFor();
    await window.command("wavelens: Go to Hot Scope...");
    await window.pick("loop at reduce.hip:28");
    await window.cursorIsAt(28, "reduce.hip");
    await screenshot(window, "loop", { top: 18 });

    await window.lens(/^loop.*passes.of.\d+.cyc/).click();
    const schedule = window.page.locator(".view-lines", { hasText: /cycles.a.pass/ });
    await shows(schedule, /loop.at.reduce\.hip:28.*0x1ab4.*wait.loadcnt.0x0/s);
    await schedule.click();
    await window.command("View: Close Editor");
    await window.open(source);

    await window.command("View: Close Editor");
    fs.rmSync(source);
    fs.rmSync(path.join(workspace, "traces", "loop"), { recursive: true });
  });
}
