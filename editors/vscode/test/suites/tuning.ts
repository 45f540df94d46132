// fixtures/transpose-padded holds the cure. It moves line 39 to 43, and line 16 to 19.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import {
  check,
  copyRun,
  copySources,
  fixtureRun,
  FIXTURES,
  home,
  openWindow,
  screenshot,
  shows,
  workspace,
} from "../support/session";
import { eventually } from "../support/wait";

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

  check("the quick fix pads the declaration", async (window) => {
    await window.goTo(39);
    await window.page.keyboard.press("End");
    await eventually(async (soon) => {
      await window.page.keyboard.press("Escape");
      await window.page.keyboard.press("Control+.");
      await window.page.locator(".action-widget").getByText("tile[TILE][TILE + 1]").waitFor(soon);
    });
    await window.page.keyboard.press("Enter");
    const declares = (expected: RegExp) =>
      eventually(async () => assert.match((await window.lines()).get(24)?.text ?? "", expected));
    await declares(/__shared__ float tile\[TILE\]\[TILE \+ 1\];/);
    await window.lens(/edited since/).waitFor();
    await window.page.keyboard.press("Control+z");
    await declares(/tile\[TILE\]\[TILE\];/);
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

  check("the next timing run alone shows the change and the cure", async (window) => {
    copyRun(fixtureRun("transpose-padded", "timing"), "padded-timing");
    await window.lens(/▼\s*52%.*2,112/).waitFor();
    await window.lens(/transpose_naive.*unchanged/).waitFor();
    await window.loaded();
    assert.doesNotMatch((await window.label(43, /▼/)).label, /32-way/);
    await eventually(async () => {
      const cured = await window.hover(43, /Conflict-free LDS read/);
      assert.match(await cured.innerText(), /[Cc]ured.*bank.conflict/);
      assert.doesNotMatch(await cured.innerText(), /wavelens\(bank-conflict\)/);
    });
    await screenshot(window, "tuning", { prepare: () => window.hover(43, /▼/) });
  });

  check("its recorded addresses agree", async (window) => {
    copyRun(fixtureRun("transpose-padded", "addresses"), "padded-addresses");
    await window.hover(43, /[Cc]ured/);
    await window.label(19, /strided/);
    await window.loaded();
    await screenshot(window, "cured", { prepare: () => window.hover(43, /[Cc]ured/) });
  });

  check("plain captures confirm the cure where addresses were never recorded", async ({ page }) => {
    const folder = path.join(home, "plain");
    copySources("transpose", folder);
    copyRun(fixtureRun("transpose", "timing"), "before", folder);
    const window = await openWindow(page.context(), folder);
    try {
      await window.label(39, /31% .*32-way/);
      copySources("transpose-padded", folder);
      // A new window may not be watching its files yet.
      await window.command("File: Revert File");
      copyRun(fixtureRun("transpose-padded", "timing"), "after", folder);
      await window.lens(/▼\s*52%.*2,112/).waitFor();
      await window.hover(43, /^(?=.*Conflict-free LDS read)(?=.*[Cc]ured.*bank.conflict)/s);
      assert.doesNotMatch((await window.label(43, /▼/)).label, /32-way/);
    } finally {
      await window.page.close();
    }
  });

  check("the picker pins a capture, and follows the newest again", async (window) => {
    await window.command("wavelens: Choose Capture...");
    await shows(
      window.choice("4,872"),
      /transpose_tiled.*dispatch 2.*padded-timing.*cycles · gfx942/s,
    );
    await screenshot(window, "captures");
    await window.filter(/to show/, "10,220");
    await window.pick(/transpose_tiled.*10,220/);
    await window.label(43, /31% 1\.3k cyc/);
    await window.command("wavelens: Choose Capture...");
    await window.filter(/to show/, "10,220");
    await shows(window.choice("10,220"), /pinned/);
    await window.filter(/to show/, "");
    await window.pick("Follow the newest");
    await window.lens(/2,112/).waitFor();
  });

  check("the side bar unpins one row, and pins outlast a restart", async (window) => {
    // The padded run, compared with the run that had markers in it.
    await window.command("wavelens: Choose Baseline...");
    await window.filter(/to compare/, "11,676");
    await window.pick(/transpose_tiled.*11,676/);
    await window.lens(/▼\s*58%.*2,112/).waitFor();
    await window.sideBar(true);
    // A click is lost when the tree is rebuilt under it.
    const press = (cycles: RegExp, name: string, outcome: RegExp) =>
      eventually(async (soon) => {
        const row = window.row("Captures", cycles);
        if (outcome.test(await row.innerText(soon))) return;
        await row.hover(soon);
        await row.getByRole("button", { name }).click(soon);
        await row.filter({ hasText: outcome }).waitFor(soon);
      });
    const unpinned = /^(?!.*pinned)/s;
    await shows(window.row("Captures", /11,676/), /pinned baseline/);
    await press(/11,676/, "Compare with the Previous Run", unpinned);
    await window.lens(/▼\s*52%.*2,112/).waitFor();

    await press(/10,220/, "Pin Capture", /pinned/);
    await press(/18,344/, "Pin Capture", /pinned/);
    await press(/18,344/, "Follow the Newest Capture", unpinned);
    await window.label(43, /31% 1\.3k cyc/);
    await window.command("wavelens: Restart Server");
    await window.status.locator(".codicon-loading").waitFor();
    await shows(window.status, /transpose_tiled \(pinned\)/);
    await window.label(43, /31% 1\.3k cyc/);
    await screenshot(window, "pins");
    await window.command("wavelens: Follow the Newest Capture");
    await window.lens(/2,112/).waitFor();
    await window.sideBar(false);
  });
}
