// The wave timeline, on the emulated transpose and on two captures from hardware.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import {
  check,
  copyRun,
  REPOSITORY,
  screenshot,
  shows,
  workspace,
  write,
} from "../support/session";
import { eventually } from "../support/wait";
import type { Window } from "../support/window";

const TRACES = process.env.WAVELENS_TRACES ?? path.join(REPOSITORY, "..", "shared", "traces");
const skip = !fs.existsSync(path.join(TRACES, "real")) && "needs the hardware captures";

const number = (text = "") => Number(text.replaceAll(",", ""));

/** The timeline's page, used through its keys, the mouse and its words. */
class Page {
  constructor(private readonly window: Window) {}

  part(selector: string) {
    return this.window.webview.locator(selector);
  }

  async read(selector: string, pattern: RegExp): Promise<RegExpExecArray> {
    return eventually(async () => {
      const text = await this.part(selector).innerText();
      return pattern.exec(text) ?? assert.fail(`${text} does not match ${String(pattern)}`);
    });
  }

  /** Presses a key, and waits for the frame that draws its effect. */
  async press(key: string): Promise<void> {
    await this.part("canvas").press(key);
    await this.drawn();
  }

  async pressUntil(key: string, pattern: RegExp): Promise<RegExpExecArray> {
    return eventually(async () => {
      await this.press(key);
      const text = await this.part(".what").innerText();
      return pattern.exec(text) ?? assert.fail(`${text} does not match ${String(pattern)}`);
    });
  }

  /** Moves the mouse along a row, given as a share of the height, and rests it where the readout matches. */
  async hoverUntil(height: number, pattern: RegExp): Promise<RegExpExecArray> {
    const box = await this.part("canvas").boundingBox();
    assert.ok(box);
    for (let x = box.x + 150; x < box.x + box.width; x += 13) {
      await this.window.page.mouse.move(x, box.y + 32 + (box.height - 32) * height);
      await this.drawn();
      const found = pattern.exec(await this.part(".what").innerText());
      if (found) return found;
    }
    return assert.fail(`no span matches ${String(pattern)}`);
  }

  async click(): Promise<void> {
    await this.window.page.mouse.down();
    await this.window.page.mouse.up();
  }

  picture(): Promise<string> {
    return this.part("canvas").evaluate((canvas: HTMLCanvasElement) => canvas.toDataURL());
  }

  async close(): Promise<void> {
    await this.window.page
      .locator(".part.panel")
      .getByRole("button", { name: /^Hide Panel/ })
      .click();
  }

  private async drawn(): Promise<void> {
    await this.part("canvas").evaluate(() => new Promise(requestAnimationFrame));
  }
}

function addCapture(name: string): void {
  if (!fs.existsSync(path.join(workspace, "traces", name)))
    copyRun(path.join(TRACES, "real", name), name);
}

async function showTimelineOf(window: Window, kernel: RegExp): Promise<void> {
  await window.sideBar(true);
  await eventually(async (soon) => {
    const row = window.row("Scopes", kernel);
    await row.hover(soon);
    await row.getByRole("button", { name: "Show Timeline" }).click(soon);
  });
  await window.sideBar(false);
}

export function timeline(): void {
  check(
    "the timeline follows the cursor, leads to the source, zooms, pans and measures",
    async (window) => {
      const page = new Page(window);
      await window.goTo(39);
      await window.command("wavelens: Show Timeline");
      await shows(page.part("h1"), /^Timeline of transpose_tiled/);
      const whole = number((await page.read(".detail", /traced waves, over ([\d,]+) cycles/))[1]);
      await shows(page.part(".cursor"), /^line 39,/);
      const lit = await page.picture();
      await window.source.locator(".tab.active").click();
      await window.goTo(2);
      await page.part(".cursor").waitFor({ state: "hidden" });
      await eventually(async () => assert.notEqual(await page.picture(), lit));

      const wait = await page.pressUntil(
        "Control+ArrowRight",
        /load wait · ([\d,]+) cycles .* s_waitcnt/,
      );
      const load = await page.read(".why", /^Waits for (\S+):(\d+) · 0x\w+ global_load/);
      await page.press("l");
      await window.cursorIsAt(number(load[2]), load[1]);

      await page.press("m");
      await page.press("z");
      await shows(page.part(".detail"), new RegExp(`^${wait[1] ?? ""} cycles, from`));
      await page.press("a");
      await shows(page.part(".detail"), /traced waves/);
      await page.press("+");
      const half = await page.read(".detail", /^([\d,]+) cycles, from ([\d,]+)/);
      assert.equal(number(half[1]), Math.round(whole / 2));
      await page.press("Shift+ArrowRight");
      await eventually(async () => {
        const [, from] = await page.read(".detail", /from ([\d,]+)/);
        assert.ok(Math.abs(number(from) - number(half[2]) - whole / 8) <= 1);
      });

      await page.part("button").getByText("Export…").click();
      await window.picker.getByPlaceholder(/^Export cycles \d+-\d+ of transpose_tiled/).waitFor();
      await shows(window.choice(/./), /^perfetto with instructions/);
      await window.page.keyboard.press("Escape");
      await page.close();
    },
  );
}

export function timelineOnHardware(): void {
  check(
    "a capture without wave files says that it has no timeline",
    async (window) => {
      const page = new Page(window);
      addCapture("hip-axpy");
      await showTimelineOf(window, /^axpy/);
      await shows(page.part(".missing"), /^A timeline needs wave files/);
      await page.close();
    },
    skip,
  );

  check(
    "triton-gemm opens on a typical pass, and a click goes to the span's line",
    async (window) => {
      const page = new Page(window);
      const file = path.join(workspace, "ops/triton/gemm_afp4wfp4.py");
      write(
        file,
        Array.from({ length: 200 }, (_, index) => `# stand-in line ${index + 1}\n`).join(""),
      );
      addCapture("triton-gemm");
      await window.open(file);
      await window.goTo(103);
      await window.label(103, /%/);
      await window.command("wavelens: Show Timeline");
      await shows(page.part(".detail"), /^A typical pass of the loop at gemm_afp4wfp4.py:89/);
      await shows(page.part(".cursor"), /^line 103,/);
      await screenshot(window, "timeline-triton", { top: 95 });

      const [, line] = await page.hoverUntil(
        0.04,
        /^SIMD 0 slot 0 · barrier .* gemm_afp4wfp4.py:(\d+) /,
      );
      await page.click();
      await window.cursorIsAt(number(line), "gemm_afp4wfp4.py");
      await page.press("s");
      await shows(page.part(".detail"), /^The slowest pass/);
      await page.close();
    },
    skip,
  );

  check(
    "kittens-gemm has no source, so a click goes to the span's row of the listing",
    async (window) => {
      const page = new Page(window);
      addCapture("kittens-gemm");
      await shows(window.status, /micro_tk/);
      await window.loaded();
      await showTimelineOf(window, /^micro_tk/);
      await shows(page.part(".detail"), /^A typical pass of the loop at 0x245c/);

      const [, address = ""] = await page.hoverUntil(
        0.2,
        /^SIMD 0 matrix · free .* before (0x\w+) v_mfma/,
      );
      await page.click();
      // The listing's cursor is what lights a span up.
      await shows(page.part(".cursor"), new RegExp(`^${address},`));
      await window.page
        .locator(".view-line", { hasText: new RegExp(`${address}\\s.*v_mfma`) })
        .waitFor();
      await screenshot(window, "timeline", {
        publish: true,
        part: window.page.locator(".part.panel"),
        height: 900,
        prepare: () => page.hoverUntil(0.12, /load wait · \d{3} cycles/),
      });
      await page.close();
    },
    skip,
  );
}
