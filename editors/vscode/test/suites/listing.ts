// The instruction listing of a capture whose source is not on this computer, and assembly.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import {
  check,
  copyRun,
  fixtureRun,
  home,
  screenshot,
  shows,
  workspace,
  write,
} from "../support/session";
import { eventually } from "../support/wait";
import type { Window } from "../support/window";

/** Waits until the listing's cursor is on a row, all of whose match is on screen. */
export function cursorIsOn(window: Window, expected: RegExp): Promise<void> {
  return eventually(async () => {
    const seen = await window.beside.evaluate((group) => {
      const cursor = group.querySelector(".cursors-layer .cursor")?.getBoundingClientRect();
      const row = [...group.querySelectorAll(".view-lines > .view-line")].find(
        (line) => Math.abs(line.getBoundingClientRect().top - (cursor?.top ?? -99)) < 4,
      );
      const text = row?.textContent.replaceAll("\u00a0", " ") ?? "";
      const box = row?.firstElementChild?.getBoundingClientRect();
      const part = box ? (group.getBoundingClientRect().right - box.left) / box.width : 0;
      return text.slice(0, Math.floor(text.length * part));
    });
    assert.match(seen, expected);
  });
}

export function listing(): void {
  check("the listing is enough without source", async (window) => {
    const { keyboard } = window.page;
    const bare = path.join(home, "without-copies");
    const filter = (file: string) => !path.basename(file).startsWith("source_");
    fs.cpSync(fixtureRun("reduce", "packed"), bare, { recursive: true, filter });
    copyRun(bare, "no-source");
    await shows(window.status, /reduce_sum/);
    await window.loaded();
    await window.sideBar(true);
    await eventually(async (soon) => {
      const row = window.row("Scopes", /^reduce_sum/);
      await row.hover(soon);
      await row.getByRole("button", { name: "Show Instructions" }).click(soon);
    });
    await cursorIsOn(window, /0x1a94 +61% .*s_wait_loadcnt 0x0 +; waits for global load at 0x1b08/);
    await screenshot(window, "listing");

    await keyboard.press("Enter");
    await shows(window.page.locator(".part.statusbar"), /reduce\.hip:30 is not on this computer/);
    await keyboard.press("F12");
    await cursorIsOn(window, /0x1b08 .*global_load_b32/);
    await keyboard.press("Shift+F8");
    await cursorIsOn(window, /0x1a94 /);
    await keyboard.press("Shift+F8");
    await cursorIsOn(window, /0x1a84 /);

    await window.sideBar(false);
  });

  check("assembly gets hints, and another build says why it has none", async (window) => {
    const run = fixtureRun("reduce", "packed");
    const capture = fs.readdirSync(run).find((name) => name.startsWith("ui_output")) ?? "";
    const json = fs.readFileSync(path.join(run, capture, "code.json"), "utf8");
    const { code } = JSON.parse(json) as { code: [string, ...unknown[]][] };
    const rows = code.map(([text]) => (text.startsWith(";") ? `${text.slice(2)}:` : `\t${text}`));
    const wait = code.findIndex((row) => row[5] === 0x1a94) + 1;
    write(path.join(workspace, "reduce.amdgcn"), rows.join("\n"));
    write(path.join(workspace, "older.s"), [rows[0], "\ts_nop 7", ...rows.slice(1)].join("\n"));

    await window.open(path.join(workspace, "reduce.amdgcn"));
    await window.goTo(wait);
    await window.label(wait, /61% .*load wait/);
    await window.hover(wait, /Waits for reduce\.amdgcn:\d+.*At 0x1a94/s);
    await screenshot(window, "assembly", { top: wait - 8 });
    await window.command("wavelens: Show Instructions");
    await cursorIsOn(window, /0x1a94 /);

    await window.tidy();
    await window.open(path.join(workspace, "older.s"));
    await window.lens(/reduce_sum · no numbers: line 2 does not match/).waitFor();
    fs.rmSync(path.join(workspace, "traces", "no-source"), { recursive: true });
  });
}
