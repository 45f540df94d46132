import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import {
  check,
  editor,
  fixtureRun,
  home,
  screenshot,
  shows,
  workspace,
  workspaceServer,
  workspaceSettings,
  write,
} from "../support/session";
import { eventually } from "../support/wait";

const serverPid = () => Number(fs.readFileSync(workspaceServer.pid, "utf8"));
const argumentsFile = path.join(home, "rocprofv3.args");
const profilerArguments = () => fs.readFileSync(argumentsFile, "utf8").trimEnd().split("\n");

export function programs(): void {
  check("a workspace chooses the server only once it is trusted", async (window) => {
    assert.equal(fs.existsSync(workspaceServer.pid), false);
    await window.command("Workspaces: Manage Workspace Trust");
    await window.page
      .getByRole("button", { name: /^Trust\b/ })
      .first()
      .click();
    await eventually(() => assert.ok(serverPid() > 0));
    const dialog = window.page.locator(".monaco-modal-editor-block");
    await dialog
      .getByRole("button", { name: /^Close/ })
      .first()
      .click();
    await dialog.waitFor({ state: "detached" });
    await window.status.locator(".codicon-loading").waitFor();
    write(workspaceServer.gate, "");
    await window.label(19, /70%/);
  });

  check(
    "a crashed server is restarted, and one that keeps crashing is left stopped",
    async (window) => {
      for (let crash = 1; crash <= 2; crash++) {
        const pid = serverPid();
        process.kill(pid, "SIGKILL");
        await window.notification(/crashed \(SIGKILL\) and was restarted/).waitFor();
        assert.notEqual(serverPid(), pid);
        await window.label(19, /70%/);
        await window.tidy();
        await window.notification(/crashed/).waitFor({ state: "detached" });
      }
      process.kill(serverPid(), "SIGKILL");
      await shows(window.status, /wavelens stopped/);
      await window.label(19, /^$/);
      await window
        .notification(/crashed 3 times/)
        .getByRole("button", { name: "Restart" })
        .click();
      await window.label(19, /70%/);
    },
  );

  check("a server that is missing, or that ends at once, gets a clear message", async (window) => {
    workspaceSettings({ "wavelens.server.path": "tools/absent" });
    await window
      .notification(/wavelens\.server\.path names tools\/absent, which is missing/)
      .waitFor();
    await shows(window.status, /wavelens stopped/);
    await screenshot(window, "missing-server");

    write(
      path.join(workspace, "tools", "absent"),
      "#!/bin/sh\necho 'libc is too old' >&2\nexit 3\n",
      0o755,
    );
    await window.status.click();
    await window.notification(/exit status 3.*libc is too old/).waitFor();

    workspaceSettings({});
    await window.label(19, /70%/);
  });

  check("tracing runs rocprofv3, and its capture appears", async (window) => {
    const standIn = path.join(home, "rocprofv3");
    editor.configure({ "wavelens.rocprofv3.path": standIn });
    // The setting takes a moment to arrive.
    await eventually(async (soon) => {
      if (await window.picker.isVisible()) await window.page.keyboard.press("Escape");
      await window.command("wavelens: Trace a Program...");
      await window.notification(/wavelens\.rocprofv3\.path names/).waitFor(soon);
    });

    const run = fixtureRun("reduce", "markers");
    write(
      standIn,
      `#!/bin/sh\nprintf '%s\\n' "$@" > '${argumentsFile}'\necho "GPU $HIP_VISIBLE_DEVICES"\ncp -R '${run}' ../run\nmv ../run traces/reduce\n`,
      0o755,
    );
    await window.command("wavelens: Trace a Program...");
    await window.answer("(1/2)", `HIP_VISIBLE_DEVICES=1 ~/reduce --title "two words" > log`);
    await window.answer("(2/2)", "reduce_.*");
    await shows(window.status, /reduce_sum/);
    assert.deepEqual(profilerArguments(), [
      ...["--att", "--kernel-include-regex", "reduce_.*", "-d", "traces"],
      ...["--", path.join(home, "reduce"), "--title", "two words"],
    ]);
    assert.equal(fs.readFileSync(path.join(workspace, "log"), "utf8"), "GPU 1\n");
  });

  check("with no local file, the capture's copy of the source is annotated", async (window) => {
    await eventually(async (soon) => {
      await window.command("wavelens: Go to Hot Line...");
      await window.choice(/reduce\.hip:\d+/).click(soon);
    });
    await window.source.locator(".tab.active", { hasText: /source_\d+_reduce\.hip/ }).waitFor();
    await eventually(async () => {
      const line = Number(await window.source.locator(".active-line-number").first().innerText());
      assert.match((await window.lines()).get(line)?.label ?? "", /\d% .* cyc/);
    });
  });

  check("a task in tasks.json sets the options", async (window) => {
    const task = {
      label: "trace it",
      type: "wavelens",
      program: "./app",
      output: "out",
      rocprofv3Args: ["--att-target-cu", "0"],
    };
    write(
      path.join(workspace, ".vscode", "tasks.json"),
      JSON.stringify({ version: "2.0.0", tasks: [{ ...task, problemMatcher: [] }] }),
    );
    await eventually(async (soon) => {
      await window.command("Tasks: Run Task");
      await window.choice("trace it").click(soon);
    });
    await eventually(() =>
      assert.deepEqual(profilerArguments(), [
        "--att",
        "-d",
        "out",
        "--att-target-cu",
        "0",
        "--",
        "./app",
      ]),
    );
  });
}
