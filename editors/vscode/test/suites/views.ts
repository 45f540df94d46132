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

  check("scopes are workspace symbols too", async (window) => {
    await window.symbol("write");
    await window.cursorIsAt(37, "transpose.hip");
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
      await shows(
        window.pane("Hottest Lines"),
        /transpose_naive.*hip:16\s*70% · strided.*transpose_tiled.*hip:39\s*31% · 32-way.*matrix\.h:25\s*12% waiting for it/s,
      );
      await window.row("Hottest Lines", "transpose.hip:39").click();
      await window.cursorIsAt(39, "transpose.hip");
    },
  );

  check("an unusable capture is one problem, with its name as plain text", async (window) => {
    const folder = path.join(workspace, "traces", "$(zap) <b>old");
    write(path.join(folder, "node1", "7_1_shader_engine_0_1.att"), "raw");
    await shows(window.status, /1 problem/);
    await window.row("Captures", "1 problem").waitFor();
    await window.status.click();
    await window.pick("Show 1 problem");
    await window.showsBeside(/\$\(zap\)\s+<b>old/);
    await window.label(39, /31%/);
    await screenshot(window, "problems");

    fs.rmSync(folder, { recursive: true });
    await window.command("wavelens: Search for Captures");
    await window.showsBeside(/No capture has a problem/);
    await window.loaded();
    await window.sideBar(false);
  });

  check("a kernel's code lens opens its overview", async (window) => {
    // A click is lost when the lens is replaced under it.
    await eventually(async (soon) => {
      await window.lens(/4,130/).click(soon);
      await window.beside.waitFor(soon);
    });
    await shows(window.webview.locator("header"), /^transpose_tiled · timing.*15 VGPRs/s);
    await window.webview.locator(".hottest").getByText("transpose.hip:40").click();
    await window.cursorIsAt(40, "transpose.hip");
  });

  check("the listing opens at the line's instructions, and leads back", async (window) => {
    await window.followLink(39, "Instructions");
    await window.showsBeside(/24% ████ +ds_read2_b32.*transpose\.hip:39 +979 +979 +975 +0 +16/);
    const follows = (line: number) =>
      eventually(async () => {
        const followed = [...(await window.lines())].filter(([, shown]) => shown.followed);
        assert.deepEqual(
          followed.map(([number]) => number),
          [line],
        );
      });
    await follows(39);
    await screenshot(window, "instructions");

    // The next instruction waits for the read, on behalf of the store.
    await window.page.keyboard.press("ArrowDown");
    await follows(40);
    await eventually(async (soon) => {
      await window.page.mouse.move(640, 5);
      await window.beside.locator(".view-lines").getByText("s_barrier").first().hover(soon);
      const hasText = /s_barrier\s*last wave held up at 0x1c10\s*transpose\.hip:31/;
      await window.beside.locator(".monaco-hover:visible", { hasText }).first().waitFor(soon);
    });
    await window.page.keyboard.press("Enter");
    await window.cursorIsAt(40, "transpose.hip");
  });

  check("export writes the shown capture, or another that is chosen", async (window) => {
    const exported = async (format: RegExp, capture: RegExp, name: string) => {
      const output = path.join(workspace, `transpose_tiled-${name}`);
      await window.command("wavelens: Export...");
      await window.pick(format);
      await shows(window.choice(/ cycles/), /timing.*shown · 10,220/s);
      await window.pick(capture);
      const input = window.picker.locator(".quick-input-box input");
      await eventually(async () => assert.equal(await input.inputValue(), output));
      await window.picker.getByRole("button", { name: "OK" }).click();
      await shows(window.notification(output), capture);
      return fs.readFileSync(output, "utf8");
    };
    await window.goTo(39);
    const folded = await exported(/^folded/, /timing\/ui_output/, "timing-dispatch2.folded");
    const cycles = [...folded.matchAll(/ (\d+)$/gm)].reduce((sum, [, n]) => sum + Number(n), 0);
    assert.equal(cycles, 66_072);
    const name = "markers-dispatch2.instructions.pftrace";
    assert.match(
      await exported(/^perfetto with/, /markers\/ui_output/, name),
      /sync.*ds_read2_b32/s,
    );
  });
}
