import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import { check, screenshot, shows, workspace, write } from "../support/session";
import { eventually } from "../support/wait";

export function views(): void {
  check("the hot-scopes picker jumps to each scope's source", async (window) => {
    const places = [
      ["load_tile", "matrix.h", 20],
      ["copy", "transpose.hip", 13],
      ["sync", "transpose.hip", 30],
    ] as const;
    for (const [scope, file, line] of places) {
      await window.command("wavelens: Go to Hot Scope...");
      await window.picker
        .locator(".label-name", { hasText: new RegExp(`cyc\\s+(\\w+ )?${scope}\\b`) })
        .first()
        .click();
      await window.cursorIsAt(line, file);
    }
  });

  check("the hot-lines picker jumps to a line", async (window) => {
    await window.command("wavelens: Go to Hot Line...");
    await shows(window.picker.locator(".monaco-list-row").first(), /70%.*transpose\.hip:16/);
    await screenshot(window, "picker");
    await window.pick("transpose.hip:39");
    await window.cursorIsAt(39, "transpose.hip");
  });

  check(
    "the side bar lists captures, scopes and hot lines, and jumps from them",
    async (window) => {
      await window.sideBar(true);
      await window.row("Captures", /transpose_tiled.*gfx942/).waitFor();
      await window.row("Scopes", /^copy/).click();
      await window.cursorIsAt(13, "transpose.hip");
      await window.row("Hottest Lines", "transpose.hip:39").click();
      await window.cursorIsAt(39, "transpose.hip");
      await screenshot(window, "side-bar", { publish: true });
    },
  );

  check("an unusable capture is one problem, with its name as plain text", async (window) => {
    const folder = path.join(workspace, "traces", "$(zap) <b>old");
    write(path.join(folder, "node1", "7_1_shader_engine_0_1.att"), "raw");
    await shows(window.status, /1 problem/);
    await window.row("Captures", "1 problem").waitFor();
    await window.status.click();
    await window.pick("Show 1 problem");
    await eventually(async () => assert.match(await window.besideText(), /\$\(zap\) <b>old/));
    await window.label(39, /31%/);
    await screenshot(window, "problems");

    fs.rmSync(folder, { recursive: true });
    await window.command("wavelens: Search for Captures");
    await eventually(async () =>
      assert.match(await window.besideText(), /No capture has a problem/),
    );
    await window.sideBar(false);
  });

  check("a kernel's code lens opens its summary", async (window) => {
    await window.source
      .locator(".codelens-decoration a", { hasText: /4,130|4\.1k/ })
      .first()
      .click();
    await eventually(async () =>
      assert.match(await window.besideText(), /transpose_tiled.*4,130/s),
    );
    await screenshot(window, "summary");
  });

  check("the listing opens at the line's instructions, and Enter jumps back", async (window) => {
    const hover = await window.hover(39, /32-way/);
    await hover.getByText("Show instructions").click();
    await eventually(async () =>
      assert.match(await window.besideText(), /ds_read.*transpose\.hip:39/),
    );
    await screenshot(window, "instructions");

    // Move the source's cursor away, so that the jump has something to prove.
    await window.source
      .locator(".view-line", { hasText: "__syncthreads" })
      .click({ position: { x: 30, y: 5 } });
    await window.cursorIsAt(31);
    await window.beside.locator(".tab.active").click();
    await window.page.keyboard.press("Enter");
    await window.cursorIsAt(39, "transpose.hip");
  });

  check("export writes the kernel's folded stacks to the chosen file", async (window) => {
    const output = path.join(workspace, "profile.folded");
    await window.goTo(39);
    await window.command("wavelens: Export...");
    await window.pick("folded");
    await eventually(async () =>
      assert.equal(await window.picker.locator(".quick-input-box input").inputValue(), output),
    );
    await window.picker.getByRole("button", { name: "OK" }).click();
    await window.notification(/Exported .*profile\.folded/).waitFor();
    assert.match(fs.readFileSync(output, "utf8"), /^transpose_tiled.*;sync \d+$/m);
  });
}
