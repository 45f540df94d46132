// A window of its own, on a project with no capture. The compiler is the real one.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import {
  check,
  copySources,
  editor,
  FIXTURES,
  home,
  openWindow,
  shows,
  write,
} from "../support/session";
import { eventually } from "../support/wait";
import type { Window } from "../support/window";

const project = path.join(home, "compiled");
const log = path.join(home, "programs.log");
const ran = () => (fs.existsSync(log) ? fs.readFileSync(log, "utf8") : "");

function logged(name: string, program: string): string {
  const file = path.join(project, "tools", name);
  write(file, `#!/bin/sh\necho ${name} >> '${log}'\nexec '${program}' "$@"\n`, 0o755);
  return file;
}

/** The workspace asks for programs in every spelling, and then for a visible effect. */
function wish(visible: Record<string, unknown>): void {
  const programs = { compileOnSave: true, objdump: logged("objdump", "false") };
  const settings = {
    wavelens: { ...programs, wavelens: programs },
    "wavelens.compileOnSave": true,
    "wavelens.objdump": programs.objdump,
    ...visible,
  };
  write(path.join(project, ".vscode", "settings.json"), JSON.stringify(settings));
}

function create(): void {
  copySources("transpose", project);
  fs.cpSync(path.join(FIXTURES, "compiled", "scale.co"), path.join(project, "scale.co"));
  const include = `-I${path.join(FIXTURES, "compiled", "include")}`;
  const flags = ["-xhip", "-O3", "--offload-arch=gfx942", "-nogpulib", "-nogpuinc", include];
  const entry = {
    directory: project,
    file: "transpose.hip",
    arguments: [logged("cc", "clang-22"), ...flags, "-c", "transpose.hip"],
  };
  write(path.join(project, "compile_commands.json"), JSON.stringify([entry]));
  wish({ "wavelens.server": { path: logged("server", "false") } });
}

async function trust(window: Window): Promise<void> {
  await window.command("Workspaces: Manage Workspace Trust");
  const dialog = window.page.locator(".monaco-modal-editor-block");
  await dialog
    .getByRole("button", { name: /^Trust\b/ })
    .first()
    .click();
  await dialog.getByText("You trust this folder").waitFor();
  await dialog
    .getByRole("button", { name: /^Close/ })
    .first()
    .click();
  await dialog.waitFor({ state: "detached" });
}

/** Saves in a new server, which has read the code object by the end. */
async function restartAndSave(window: Window): Promise<void> {
  const object = path.join(project, "scale.co");
  fs.renameSync(object, `${object}.away`);
  await window.command("wavelens: Restart Server");
  await shows(window.status, /no capture/);
  await window.command("File: Save");
  fs.renameSync(`${object}.away`, object);
  await shows(window.status, /scale|reverse/);
  await window.loaded();
}

export function compiling(): void {
  let window: Window;

  check("a workspace cannot start a compiler or choose the disassembler", async (first) => {
    create();
    // Not even the user's word counts until the workspace is trusted.
    editor.configure({ "wavelens.compileOnSave": true });
    window = await openWindow(first.page.context(), project);
    await shows(window.status, /scale|reverse/);
    await restartAndSave(window);
    assert.equal(ran(), "");

    editor.configure({ "wavelens.compileOnSave": undefined, "window.title": "switched off" });
    wish({ "wavelens.workgroups": { transpose_tiled: [32, 8] } });
    await eventually(async () => assert.match(await window.page.title(), /switched off/));
    await trust(window);
    await restartAndSave(window);
    assert.equal(ran(), "");
  });

  check("with no capture, a save shows that the quick fix has cured the conflict", async () => {
    try {
      await window.command("wavelens: Toggle Compiling on Save");
      await window.label(39, /32-way/);
      await window.goTo(39);
      await window.page.keyboard.press("End");
      await eventually(async (soon) => {
        await window.page.keyboard.press("Escape");
        await window.page.keyboard.press("Control+.");
        await window.page.locator(".action-widget").getByText("tile[TILE][TILE + 1]").waitFor(soon);
      });
      await window.page.keyboard.press("Enter");
      await eventually(async () =>
        assert.match((await window.lines()).get(24)?.text ?? "", /TILE \+ 1/),
      );
      await window.page.keyboard.press("Control+s");
      await window.lens(/transpose_tiled.*conflict gone/).waitFor();
      await window.label(39, /^(?!.*32-way)/);
      assert.equal(ran(), "cc\ncc\n");
    } finally {
      editor.configure({ "window.title": undefined });
      await window.page.close();
    }
  });
}
