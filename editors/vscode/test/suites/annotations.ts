// Shares come from fixtures/transpose/expected: line 39 holds 20,320 of the tiled kernel's 66,072
// cycles (31%), line 40 holds 10,208 (15%), and line 16 holds 83,204 of the naive one's 119,384 (70%).

import assert from "node:assert/strict";
import { contributes } from "../../package.json";
import { check, copyRun, editor, fixtureRun, screenshot, shows, theme } from "../support/session";
import { eventually } from "../support/wait";
import type { Window } from "../support/window";

export function hottestColor(look: "dark" | "light" | "highContrast"): string {
  const hex = contributes.colors.find(({ id }) => id === "wavelens.heat4")?.defaults[look] ?? "";
  return `rgb(${[1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)).join(", ")})`;
}

/** Whether the overview ruler's canvas has the hottest colour anywhere. */
async function rulerIsHot(window: Window): Promise<boolean> {
  const ruler = window.source.locator("canvas.decorationsOverviewRuler").first();
  return ruler.evaluate((canvas: HTMLCanvasElement, color) => {
    const pixels =
      canvas.getContext("2d")?.getImageData(canvas.width / 2, 0, 1, canvas.height).data ?? [];
    for (let at = 0; at < pixels.length; at += 4) {
      if (`rgb(${pixels.slice(at, at + 3).join(", ")})` === color) return true;
    }
    return false;
  }, hottestColor("dark"));
}

export function annotations(): void {
  check("a capture copied into the open workspace puts cost on screen", async (window) => {
    copyRun(fixtureRun("transpose", "timing"), "timing");
    await window.label(39, /^\S* ?31% 1\.3k cyc/);
    await window.label(16, /^\S* ?70% /);
    await window.label(38, /^$/);
    await shows(window.status, /transpose.* · (just now|\d+ min ago)/s);
    await window.loaded();
    await window.hover(16, /70%.*transpose_naive.*16 waves/s);
  });

  check("without markers, the flame graph shows inline chains", async (window) => {
    await window.goTo(39);
    await window.command("wavelens: Show Flame Graph");
    await shows(window.webview.locator("h1"), /[Ii]nline chains.*transpose_tiled/);
    await window.webview.getByRole("button", { name: /^matrix\.h:26\b/ }).click();
    await window.cursorIsAt(26, "matrix.h");
    await window.label(26, /24%/);
    await screenshot(window, "flame-chains", { top: 1 });
  });

  check("the plain capture alone shows the conflict, its lanes and the padding", async (window) => {
    await window.label(39, /31% 1\.3k cyc.*32-way/);
    const lead = /31% of.*32-way LDS.*Padding of 4 B.*Lanes · Quick fix · Instructions · Timeline/s;
    await window.hover(39, new RegExp(`^${lead.source}.*0x0080.*Derived from the`, "s"), "indent");
    await window.hover(39, /32-way: an LDS bank conflict/, "label");
    await window.hover(39, new RegExp(`wavelens\\(bank-conflict\\).*${lead.source}`, "s"));
    await window.followLink(39, "Quick fix");
    await window.page.locator(".action-widget").getByText("Pad the rows").waitFor();
    await window.page.keyboard.press("Escape");
    await window.sideBar(true);
    await screenshot(window, "hover", {
      publish: true,
      height: 800,
      prepare: () => window.hover(39, /32-way/),
    });
    await window.sideBar(false);

    await window.followLink(39, "Lanes");
    await shows(window.webview.locator("h1"), /32-way LDS bank conflict/);
    await shows(window.webview.locator(".verdict"), /[Pp]ad.* 4 B.*Derived from the code/s);
    // ds_read2_b32 reads two words in each lane.
    await eventually(async () =>
      assert.equal(await window.webview.locator(".mark.collides").count(), 2 * 64),
    );
    await screenshot(window, "lanes", { publish: true, top: 17, height: 860 });
  });

  check("a stride that an argument sets is drawn as runs of lanes", async (window) => {
    await window.followLink(16, "Lanes");
    await shows(window.webview.locator("h1"), /^Strided global store/);
    await shows(window.webview.locator(".verdict"), /neighbouring lanes are .* bytes apart/i);
    await shows(window.webview.locator(".readout"), /^lane 0 · 0x\w+ · run \w+$/);
    await screenshot(window, "lanes-symbolic");
  });

  check("a row of the listing opens its lanes, if it is an access", async (window) => {
    await window.followLink(39, "Instructions");
    await window.showsBeside(/ds_read2_b32.*32-way conflict/);
    await window.page.keyboard.press("ArrowDown");
    await window.page.keyboard.press("Shift+Enter");
    await window.notification(/cursor on a load or a store/).waitFor();
    await window.page.keyboard.press("ArrowUp");
    await window.page.keyboard.press("Shift+Enter");
    await shows(window.webview.locator("h1"), /^32-way LDS bank conflict · ds_read2_b32/);
  });

  check("heat shows in the gutter and the overview ruler, unless switched off", async (window) => {
    const heat = async () => {
      const lines = await window.lines();
      return [lines.get(16)?.gutter, lines.get(38)?.gutter, await rulerIsHot(window)];
    };
    await eventually(async () => assert.deepEqual(await heat(), [true, false, true]));
    editor.configure({ "wavelens.heat.gutter": false, "wavelens.heat.overviewRuler": false });
    await eventually(async () => assert.deepEqual(await heat(), [false, false, false]));
    editor.configure({
      "wavelens.heat.gutter": undefined,
      "wavelens.heat.overviewRuler": undefined,
    });
    await eventually(async () => assert.deepEqual(await heat(), [true, false, true]));
  });

  check("numbers stay whole when other hints use up the line's 43 characters", async (window) => {
    await window.command("Rival: Toggle Hints");
    await eventually(async () => {
      const line = (await window.lines()).get(39);
      assert.match(line?.text ?? "", /rival_+…/);
      assert.equal(line?.label, "██▌ 31% 1.3k cyc · 32-way");
    });
    await window.command("Rival: Toggle Hints");
    await window.source.getByText(/rival_/).waitFor({ state: "detached" });
  });

  check("a setting turns the numbers into inlay hints", async (window) => {
    editor.configure({ "wavelens.hints.style": "inlayHint" });
    await window.label(39, /^$/);
    await eventually(async () =>
      assert.match((await window.lines()).get(39)?.text ?? "", /31% 1\.3k cyc/),
    );
    editor.configure({ "wavelens.hints.style": undefined });
    await window.label(39, /31%/);
    await eventually(async () =>
      assert.doesNotMatch((await window.lines()).get(39)?.text ?? "%", /%/),
    );
  });

  check("a changed setting reaches the server", async (window) => {
    editor.configure({ "wavelens.minShare": 25 });
    await window.label(31, /^$/);
    await window.label(39, /31%/);
    editor.configure({ "wavelens.minShare": undefined });
    await window.label(31, /10%/);
  });

  check(
    "markers and addresses join the timing, and line 39's hover gives the cure",
    async (window) => {
      copyRun(fixtureRun("transpose", "markers"), "markers");
      copyRun(fixtureRun("transpose", "addresses"), "addresses");
      await window.label(39, /31% 1\.3k cyc.*32-way/);
      await window.label(16, /70%.*strided/);
      // These are the markers' own figures, not those that address tracing distorts.
      await window.lens(/^sync.* 220 cyc/).waitFor();
      await window.lens(/^copy.* 6\.4k cyc/).waitFor();
      await window.loaded();
      await window.hover(39, /32-way LDS bank conflict.*[Pp]ad.* 4 B.*0x0080/s, "label");
      await window.hover(39, /wavelens\(bank-conflict\)/);
      await window.hover(16, /1,536 requests.*wavelens\(uncoalesced\)/s);
    },
  );

  check("a wait's hover links to what it waits for", async (window) => {
    await window.followLink(31, "matrix.h:26");
    await window.cursorIsAt(26, "matrix.h");
  });

  check("a marker's hover gives its scope's figures", async (window) => {
    await window.hover(37, /write.*2,436/s);
    await screenshot(window, "hover-marker", { prepare: () => window.hover(26, /read/) });
    await screenshot(window, "hover-cost", { prepare: () => window.hover(31, /10%/) });
  });

  check("one toggle hides and restores numbers, heat, lenses and findings", async (window) => {
    const drawn = async () => {
      const line = (await window.lines()).get(16);
      const has = async (selector: string) => (await window.source.locator(selector).count()) > 0;
      return [
        Boolean(line?.label),
        line?.gutter,
        await has(".codelens-decoration a"),
        await has(".squiggly-warning"),
      ];
    };
    await window.command("wavelens: Toggle Annotations");
    await eventually(async () => assert.deepEqual(await drawn(), [false, false, false, false]));
    await shows(window.status, /hidden/);
    await window.status.click();
    await window.pick("Show annotations");
    await eventually(async () => assert.deepEqual(await drawn(), [true, true, true, true]));
  });

  check("next and previous hot line move between marked lines, and wrap", async (window) => {
    await window.goTo(36);
    await window.command("wavelens: Go to Next Hot Line");
    await window.cursorIsAt(39);
    await window.command("wavelens: Go to Previous Hot Line");
    await window.cursorIsAt(31);
    await window.goTo(44);
    await window.command("wavelens: Go to Next Hot Line");
    await window.cursorIsAt(15);
  });

  check("a selection shows its summed cost", async (window) => {
    await window.goTo(39);
    await window.page.keyboard.press("Shift+ArrowDown");
    await window.page.keyboard.press("Shift+End");
    await shows(window.page.locator('[id$="wavelens.selection"]'), /46%/);
    await window.command("wavelens: Show Cost of Selection");
    await window.notification(/46%/).waitFor();
    await window.goTo(39);
    await window.page.locator('[id$="wavelens.selection"]').waitFor({ state: "hidden" });
  });

  check("colours follow light and high-contrast themes", async (window) => {
    for (const look of ["light", "highContrast", "dark"] as const) {
      await theme(window, look);
      await eventually(async () =>
        assert.equal((await window.lines()).get(16)?.color, hottestColor(look)),
      );
    }
  });
}
