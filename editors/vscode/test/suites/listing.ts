// The instruction listing of a capture whose source is not on this computer, and assembly.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import {
  check,
  copyRun,
  editor,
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

  check("a finding without source leads from Problems to the listing", async (window) => {
    await window.command("Problems: Focus on Problems View");
    const row = window.page.locator(".markers-panel .monaco-list-row", { hasText: "memory-wait" });
    await row.filter({ hasText: "reduce.hip:30" }).first().click();
    await cursorIsOn(window, /global_load_b32/);
    assert.equal(await window.page.locator(".tab", { hasText: /code\.json|hip:30/ }).count(), 0);
    await window.command("View: Toggle Panel Visibility");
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
    await window.hover(wait, /Waits for line \d+.*At 0x1a94/s);
    await screenshot(window, "assembly", { top: wait - 8 });
    await window.command("wavelens: Show Instructions");
    await cursorIsOn(window, /0x1a94 /);

    await window.tidy();
    await window.open(path.join(workspace, "older.s"));
    await window.lens(/reduce_sum · no numbers: line 2 does not match/).waitFor();
  });

  check("assembly is coloured, and keeps its numbers under Auto Save", async (window) => {
    const file = path.join(workspace, "edited.s");
    const text = fs.readFileSync(path.join(workspace, "reduce.amdgcn"), "utf8");
    write(file, text);
    editor.configure({ "files.autoSave": "afterDelay", "files.autoSaveDelay": 100 });
    await window.open(file);
    await window.goTo(2);
    await window.lens(/^reduce_sum · [\d,]+ cyc/).waitFor();
    const labels = async () => [...(await window.lines()).values()].map(({ label }) => label);
    await eventually(async () => {
      const tokens = window.source.locator(".view-line span[class^=mtk]");
      const colours = await tokens.evaluateAll((all) =>
        all.map((it) => getComputedStyle(it).color),
      );
      assert.ok(new Set(colours).size >= 5);
      assert.ok((await labels()).some((label) => /61% .*load wait/.test(label)));
    });

    await window.page.keyboard.type("s_nop 7\n");
    await eventually(() => assert.match(fs.readFileSync(file, "utf8"), /s_nop 7\n/));
    // The save has arrived once a copy of the file, which never matched, is refused.
    fs.copyFileSync(file, path.join(workspace, "copy.s"));
    await window.open(path.join(workspace, "copy.s"));
    await window.lens(/no numbers: line 2 does not match/).waitFor();
    await window.open(file);
    await window.lens(/edited since/).waitFor();
    assert.ok((await labels()).some((label) => /61% .*load wait/.test(label)));
    editor.configure({ "files.autoSave": "off" });
    fs.rmSync(path.join(workspace, "traces", "no-source"), { recursive: true });
  });
}
