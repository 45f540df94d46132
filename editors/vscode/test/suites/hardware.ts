// Other people's captures, read from WAVELENS_TRACES. They hold no source, so files of the recorded
// names stand in for it.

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

const CASES = [
  // 384,072 of 758,092 cycles, all of them inside ROCm's headers.
  { capture: "hip-chains-csv", file: "shaderdata.cpp", comment: "//", line: 55, share: 51 },
  // 1,434,496 of 6,167,428 cycles.
  {
    capture: "triton-gemm",
    file: "ops/triton/gemm_afp4wfp4.py",
    comment: "#",
    line: 103,
    share: 23,
  },
];

/** Opens the lanes of an instruction from the listing beside the source. */
async function lanesAt(window: Window, address: string): Promise<void> {
  const { keyboard } = window.page;
  await window.showsBeside(/0x\w+ /);
  await keyboard.press("Control+f");
  await window.beside.getByRole("textbox", { name: "Find", exact: true }).fill(` ${address} `);
  await shows(window.beside.locator(".matchesCount"), /^1 of /);
  await keyboard.press("Escape");
  await window.beside.getByRole("button", { name: /^Show Lanes/ }).click();
}

async function openListing(window: Window, kernel: RegExp): Promise<void> {
  await window.loaded();
  await window.sideBar(true);
  await eventually(async (soon) => {
    const row = window.row("Scopes", kernel);
    await row.hover(soon);
    await row.getByRole("button", { name: "Show Instructions" }).click(soon);
  });
}

export function hardware(): void {
  for (const { capture, file, comment, line, share } of CASES) {
    const from = path.join(TRACES, "real", capture);
    check(
      `${capture} puts cost on ${path.basename(file)}`,
      async (window) => {
        const text = Array.from(
          { length: 200 },
          (_, index) => `${comment} stand-in line ${index + 1}\n`,
        );
        write(path.join(workspace, file), text.join(""));
        await window.open(path.join(workspace, file));
        await window.goTo(line);
        copyRun(from, capture);
        await window.label(line, new RegExp(`^\\S* ?${share}% `));
        await window.hover(line, new RegExp(`${share}%`));
        await window.loaded();
        await screenshot(window, capture, {
          top: line - 10,
          prepare: () => window.hover(line, /%/),
        });
      },
      skip,
    );
  }

  check(
    "Triton's loop has a lens",
    async (window) => {
      await window.open(path.join(workspace, "ops/triton/gemm_afp4wfp4.py"));
      await window.goTo(89);
      // Each of its instructions has 1,488 hits in 48 waves.
      await window.lens(/^loop.*\b31.passes.*matrix.pipe/).waitFor();
      await screenshot(window, "triton-loop", { top: 80 });
    },
    skip,
  );

  check(
    "runs of lanes are drawn a row each",
    async (window) => {
      await openListing(window, /^_gemm_afp4/);
      await lanesAt(window, "0x1d04");
      const view = window.webview;
      await shows(view.locator("h1"), /^Buffer load in 4 runs of 256 B/);
      await shows(view.locator(".readout"), /^lane 0 · 0x\w+ · run \w$/);
      assert.deepEqual(await view.locator(".count").allTextContents(), ["16", "16", "16", "16"]);
      assert.equal(await view.locator(".heading.end").textContent(), "run");
      await window.sideBar(false);
      await screenshot(window, "lanes-runs");
    },
    skip,
  );

  check(
    "an access with no source line opens its lanes from the listing",
    async (window) => {
      copyRun(path.join(TRACES, "real", "counters"), "counters");
      await shows(window.status, /gemm_prefetch/);
      await openListing(window, /gemm_prefetch/);
      await lanesAt(window, "0x191c");
      await shows(window.webview.locator("h1"), /^4-way LDS bank conflict · ds_read_b128/);
      await window.webview.locator(".mark.collides").first().waitFor();
      await window.sideBar(false);
      await screenshot(window, "lanes-counters");
    },
    skip,
  );

  check(
    "a kernel with no line information has a listing",
    async (window) => {
      copyRun(path.join(TRACES, "real", "asm-no-source"), "asm-no-source");
      await shows(window.status, /nanobench_global_load/);
      await openListing(window, /^nanobench_global_load/);
      await window.showsBeside(/\d+% █.* global_load_dwordx[23] /);
      await shows(window.beside.locator(".sticky-widget"), /address.*instruction/);
      await window.sideBar(false);
      await screenshot(window, "asm-no-source");
    },
    skip,
  );

  check(
    "with no source open, hot instructions and kernels lead to the listing, and views share a column",
    async (window) => {
      const groups = window.page.locator(".editor-group-container");
      await window.closeAll();
      await window.sideBar(true);
      const row = window.row("Hottest Lines", /^0x\w+ global_load/);
      const address = /0x\w+/.exec(await row.innerText())?.[0] ?? "";
      await row.click();
      await window.source.locator(".tab.active", { hasText: "Instructions" }).waitFor();
      assert.equal(await groups.count(), 1);
      await screenshot(window, "no-source");
      await window.page.keyboard.press("Shift+Enter");
      await shows(window.webview.locator(".place"), new RegExp(`^${address} in nanobench`));
      for (const view of ["Overview", "Flame Graph"]) {
        await window.command(`wavelens: Show ${view}`);
        await window.beside.locator(".tab.active", { hasText: view }).waitFor();
      }
      assert.equal(await groups.count(), 2);

      await window.closeAll();
      await window
        .row("Scopes", /^nanobench_global_load/)
        .locator(".label-name")
        .click();
      await window.source.locator(".tab.active", { hasText: "Overview: nanobe" }).waitFor();

      // A command means the kernel in focus, although another is the newest.
      await window
        .row("Scopes", /^gemm_prefetch/)
        .locator(".label-name")
        .click();
      await window.source.locator(".tab.active", { hasText: "Overview: gemm_prefetch" }).waitFor();
      await window.command("wavelens: Show Flame Graph");
      await window.page.locator(".tab.active", { hasText: "Flame graph: gemm_prefetch" }).waitFor();
      await window.sideBar(false);
      await window.closeAll();
      await window.open(path.join(workspace, "transpose.hip"));
    },
    skip,
  );
}
