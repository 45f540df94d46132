// fixtures/transpose-padded holds the cure. It moves line 39 to 43, and line 16 to 19.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import {
  check,
  copyRun,
  fixtureRun,
  FIXTURES,
  screenshot,
  shows,
  workspace,
} from "../support/session";
import { eventually } from "../support/wait";
import type { Window } from "../support/window";

function lens(window: Window, text: RegExp): Promise<void> {
  return window.source.locator(".codelens-decoration a", { hasText: text }).first().waitFor();
}

export function tuning(): void {
  check("an edited line is out of date at once, until the edit is undone", async (window) => {
    await window.goTo(40);
    await window.page.keyboard.press("End");
    await window.page.keyboard.insertText("++i;");
    await eventually(async () => {
      const line = (await window.lines()).get(40);
      assert.deepEqual([line?.italic, line?.gutter], [true, false]);
    });
    await screenshot(window, "stale");
    await window.page.keyboard.press("Control+z");
    await eventually(async () => assert.equal((await window.label(40, /15%/)).italic, false));
  });

  check("numbers stay on their statements through the edit", async (window) => {
    const { keyboard } = window.page;
    const addBelow = async (line: number, ...texts: string[]) => {
      await window.goTo(line);
      await keyboard.press("End");
      for (const text of texts) {
        await keyboard.press("Enter");
        await keyboard.insertText(text);
      }
    };
    await window.goTo(24);
    for (const key of ["End", "ArrowLeft", "ArrowLeft"]) await keyboard.press(key);
    await keyboard.insertText(" + PAD");
    await addBelow(21, "// Launch with TILE x ROWS threads per workgroup.");
    await addBelow(6, "// Spare floats at the end of each tile row.", "constexpr int PAD = 1;", "");
    await window.goTo(44);
    assert.match((await window.label(43, /31% 1\.3k cyc/)).text, /= tile\[threadIdx\.x\]/);
    assert.match((await window.label(19, /70%/)).text, /store\(out/);

    await keyboard.press("Control+s");
    const padded = fs.readFileSync(
      path.join(FIXTURES, "transpose-padded", "transpose.hip"),
      "utf8",
    );
    await eventually(() =>
      assert.equal(fs.readFileSync(path.join(workspace, "transpose.hip"), "utf8"), padded),
    );
  });

  check("the next timing run shows what the edit changed", async (window) => {
    copyRun(fixtureRun("transpose-padded", "timing"), "padded-timing");
    await lens(window, /2,112.*▼\s*49%/);
    await lens(window, /unchanged/);
    const cured = await window.hover(43, /▼/);
    assert.doesNotMatch(await cured.innerText(), /wavelens\(bank-conflict\)/);
    assert.doesNotMatch((await window.lines()).get(43)?.label ?? "", /32-way/);
    await screenshot(window, "tuning", { prepare: () => window.hover(43, /▼/) });
  });

  check("its addresses confirm the cure", async (window) => {
    copyRun(fixtureRun("transpose-padded", "addresses"), "padded-addresses");
    await window.hover(43, /[Cc]ured/);
  });

  check("the picker pins a capture, and follows the newest again", async (window) => {
    await window.command("wavelens: Choose Capture...");
    await window.picker.getByText("Follow the newest").waitFor();
    await screenshot(window, "captures");
    await window.pick(/transpose_tiled.*4,130/);
    await window.label(43, /31% 1\.3k cyc/);
    await window.command("wavelens: Choose Capture...");
    await shows(window.picker.locator(".monaco-list-row", { hasText: "4,130" }), /pinned/);
    await window.pick("Follow the newest");
    await lens(window, /2,112/);
  });

  check("the picker pins a baseline, and the side bar unpins it", async (window) => {
    await window.command("wavelens: Choose Baseline...");
    await window.pick(/transpose_tiled.*4,130/);
    await window.sideBar(true);
    const row = window.row("Captures", /4,130/);
    await shows(row, /pinned baseline/);
    await row.hover();
    await row.getByRole("button", { name: "Compare with the Previous Run" }).click();
    await eventually(async () => assert.doesNotMatch(await row.innerText(), /pinned/));

    await row.hover();
    await row.getByRole("button", { name: "Pin Capture" }).click();
    await lens(window, /^[^▼]*4,130/);
    await window.command("wavelens: Follow the Newest Capture");
    await lens(window, /2,112/);
    await window.sideBar(false);
  });
}
