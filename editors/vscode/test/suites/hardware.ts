// Other people's captures, read from WAVELENS_TRACES. They hold no source, so files of the recorded
// names stand in for it.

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
    "a kernel with no line information has a listing",
    async (window) => {
      copyRun(path.join(TRACES, "real", "asm-no-source"), "asm-no-source");
      await shows(window.status, /nanobench_global_load/);
      await window.loaded();
      await window.sideBar(true);
      await eventually(async (soon) => {
        const kernel = window.row("Scopes", /^nanobench_global_load/);
        await kernel.hover(soon);
        await kernel.getByRole("button", { name: "Show Instructions" }).click(soon);
      });
      await window.showsBeside(/\d+% +[\d,.]+ .* global_load_dwordx[23] /);
      await shows(window.beside.locator(".sticky-widget"), /address.*instruction/);
      await window.sideBar(false);
      await screenshot(window, "asm-no-source");
    },
    skip,
  );
}
