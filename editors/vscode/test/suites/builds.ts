// Real Triton and clang made the products in fixtures/builds. Line 11 of both kernels conflicts.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import { check, FIXTURES, home, workspace } from "../support/session";
import { eventually } from "../support/wait";

const BUILDS = path.join(FIXTURES, "builds");
const CACHE = path.join(home, ".triton", "cache");
const FOLDER = path.join(workspace, "built");

/** Saves a kernel, and then puts its build in the cache. */
function runTriton(name: string): void {
  fs.cpSync(path.join(BUILDS, "triton", name, "flip.py"), path.join(FOLDER, "flip.py"));
  fs.cpSync(path.join(BUILDS, "triton", name, "cache"), CACHE, { recursive: true });
}

export function builds(): void {
  check("Triton's cache shows a conflict, and after a rebuild that it is gone", async (window) => {
    runTriton("gathered");
    await window.open("built/flip.py");
    await window.label(11, /32-way/);
    await window.lens(/flip #\d \(num_warps=4\) · build · gfx942/).waitFor();

    runTriton("swizzled");
    await window.lens(/flip · build · gfx942 · conflict gone/).waitFor();
    await eventually(async () => {
      const line = (await window.lines()).get(11);
      assert.match(line?.text ?? "", /tl\.trans/);
      assert.doesNotMatch(line?.label ?? "", /32-way|out of date/);
    });
  });

  check("a code action sets the workgroup's shape of a build", async (window) => {
    const settings = path.join(workspace, ".vscode", "settings.json");
    fs.cpSync(path.join(BUILDS, "hip", "tiled"), FOLDER, { recursive: true });
    await window.open("built/flip.hip");
    await window.lens(/needs the workgroup's shape/).waitFor();
    await window.goTo(11);
    await eventually(async (soon) => {
      await window.page.keyboard.press("Escape");
      await window.page.keyboard.press("Control+.");
      await window.page.locator(".action-widget").getByText("Set the workgroup").waitFor(soon);
    });
    await window.page.keyboard.press("Enter");
    await window.answer(/Threads in a workgroup of flip/, "32,8");
    await window.label(11, /32-way/);
    assert.match(fs.readFileSync(settings, "utf8"), /"flip": \[\s*32,\s*8\s*\]/);
  });
}
