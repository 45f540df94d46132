import assert from "node:assert/strict";
import { check, screenshot, shows } from "../support/session";
import { eventually } from "../support/wait";
import { hottestColor } from "./annotations";

export function webviews(): void {
  check(
    "the hover opens the lane view, which steps through executions and lanes",
    async (window) => {
      await window.followLink(39, "Lanes");
      const view = window.webview;
      await shows(view.locator("h1"), /32-way LDS bank conflict/);

      // Each half of the wave reads one column of the tile, and so one bank.
      const collisions = view.locator(".mark.collides");
      await eventually(async () => {
        const rows = await collisions.evaluateAll((marks) =>
          marks.map((mark) => mark.getAttribute("y")),
        );
        assert.deepEqual([rows.length, new Set(rows).size], [64, 2]);
      });
      assert.equal(
        await collisions.first().evaluate((mark) => getComputedStyle(mark).fill),
        hottestColor("dark"),
      );
      await screenshot(window, "lanes-recorded", { top: 17 });

      await shows(view.locator(".position"), /^Example 1 of \d+/);
      await view.getByRole("button", { name: "Next execution" }).click();
      await shows(view.locator(".position"), /^Example 2 of /);
      await window.page.keyboard.press("PageUp");
      await shows(view.locator(".position"), /^Example 1 of /);

      const address = async (lane: number) => {
        await shows(
          view.locator(".readout"),
          new RegExp(`^lane ${lane} · 0x.* · bank \\d+ .*collides`),
        );
        return Number(/0x\w+/.exec(await view.locator(".readout").innerText())?.[0]);
      };
      await window.page.keyboard.press("Home");
      const first = await address(0);
      await window.page.keyboard.press("ArrowRight");
      assert.equal((await address(1)) - first, 32 * 4);

      const inlineScriptRan = await view.locator("body").evaluate((body) => {
        const script = document.createElement("script");
        script.textContent = "document.body.dataset.ran = 'yes'";
        body.append(script);
        return "ran" in body.dataset;
      });
      assert.equal(inlineScriptRan, false);
    },
  );

  check(
    "the lane view keeps its place through a deletion, its undo and a switch of tabs",
    async (window) => {
      const { keyboard } = window.page;
      const view = window.webview;
      await window.sideBar(true);
      await window.goTo(39);
      await window.command("wavelens: Show Lanes");
      await view.getByRole("button", { name: "Next execution" }).click();
      await keyboard.press("End");
      const isInPlace = async (line: number) => {
        await shows(
          view.locator(".place"),
          new RegExp(`^transpose\\.hip:${line} in transpose_tiled · timing$`),
        );
        await shows(view.locator(".position"), /^Example 2 of /);
        await shows(view.locator(".readout"), /^lane 63 .*collides in its bank$/);
      };
      await isInPlace(39);
      const fits = await view.locator("body").evaluate((body) => {
        const [cursor = NaN, picture = NaN] = [".cursor", ".picture"].map(
          (selector) => body.querySelector(selector)?.getBoundingClientRect().right,
        );
        const readout = body.querySelector(".readout");
        return [cursor <= picture, readout && readout.scrollWidth <= readout.clientWidth];
      });
      assert.deepEqual(fits, [true, true]);
      await screenshot(window, "lanes-narrow");

      await window.focusSource();
      await keyboard.press("Control+Shift+k");
      await shows(view.locator(".missing"), /line was deleted/);
      await keyboard.press("Control+z");
      await isInPlace(39);
      await keyboard.press("Control+Home");
      await keyboard.press("Enter");
      await isInPlace(40);
      await window.goTo(40);
      await window.command("wavelens: Show Overview");
      await window.beside.locator(".tab.active", { hasText: "Overview" }).waitFor();
      await window.beside.locator(".tab", { hasText: "Lanes" }).click();
      await isInPlace(40);
      await window.focusSource();
      await keyboard.press("Control+z");
      await isInPlace(39);
      await window.sideBar(false);
    },
  );

  check("the lane view shows a global store against cache lines", async (window) => {
    await window.goTo(16);
    await window.command("wavelens: Show Lanes");
    await shows(window.webview.locator("h1"), /global_store/);
    await window.webview.locator("svg text", { hasText: "cache line" }).waitFor();
    await shows(window.webview.locator(".legend"), /64 B request/);
    await screenshot(window, "lanes-global");
  });

  check("a line without accesses says so", async (window) => {
    await window.goTo(31);
    await window.command("wavelens: Show Lanes");
    await window.notification(/address|access/).waitFor();
    assert.equal(await window.beside.count(), 0);
  });

  check("flame graph frames jump to source and zoom, by mouse and keyboard", async (window) => {
    await window.goTo(39);
    await window.command("wavelens: Show Flame Graph");
    const frame = (name: string) =>
      window.webview.getByRole("button", { name: new RegExp(`^${name}\\b`) });
    const width = async (name: string) =>
      Math.round(Number(await frame(name).getAttribute("width")));
    await shows(window.webview.locator("h1"), /transpose_tiled/);
    await frame("sync").click();
    await window.cursorIsAt(30, "transpose.hip");
    await window.webview.getByRole("link", { name: "write" }).click();
    await window.cursorIsAt(37, "transpose.hip");
    await screenshot(window, "flame", { publish: true, top: 18, height: 640 });

    await frame("read").press("ArrowDown");
    await shows(window.webview.locator(".readout"), /^load_tile/);
    await window.page.keyboard.press("Enter");
    await window.cursorIsAt(20, "matrix.h");

    const whole = await width("transpose_tiled");
    assert.ok((await width("write")) < whole);
    await frame("write").press("Space");
    await eventually(async () => assert.equal(await width("write"), whole));
    await frame("write").press("Enter");
    await window.cursorIsAt(37, "transpose.hip");

    // An edit moves every frame's line, and so redraws the graph.
    await window.focusSource();
    await window.page.keyboard.press("Control+Home");
    await window.page.keyboard.press("Enter");
    await eventually(async () => {
      await frame("write").press("Enter");
      assert.equal(await window.source.locator(".active-line-number").first().innerText(), "38");
    });
    assert.equal(await width("write"), whole);
    await window.focusSource();
    await window.page.keyboard.press("Control+z");
    await window.label(39, /31%/);
  });
}
