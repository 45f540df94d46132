import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import { check, home, screenshot, shows } from "../support/session";
import { eventually, PATIENCE_MS } from "../support/wait";
import { Window } from "../support/window";

export function firstUse(): void {
  check("a .hip file is C++, and the status bar says that there is no capture", async (window) => {
    await shows(window.page.locator('[id="status.editor.mode"]'), /C\+\+/);
    await shows(window.status, /no capture/);
    await eventually(async (soon) => {
      await window.page.mouse.move(640, 5);
      await window.status.hover(soon);
      await window.page
        .locator(".workbench-hover", { hasText: "rocprofv3 --att" })
        .first()
        .waitFor(soon);
    });
  });

  check("a view says how to make a capture", async (window) => {
    await window.command("wavelens: Go to Hot Line...");
    await window
      .notification(/rocprofv3/)
      .getByRole("button", { name: "Open the Example" })
      .waitFor();
  });

  check("the side bar opens the bundled example, and keeps edits to it", async (window) => {
    await window.status.click();
    await window.pick("How to make a capture");
    const welcome = window.page.locator(".part.sidebar .welcome-view-content").first();
    await shows(welcome, /rocprofv3 --att/);
    await screenshot(window, "welcome");

    const opening = window.page.context().waitForEvent("page");
    await welcome.getByRole("button", { name: "Open the Example" }).click();
    const example = new Window(await opening);
    try {
      await example.notification(/emulated/).waitFor({ timeout: 3 * PATIENCE_MS });
      await example.label(39, /31% .*32-way/);

      const copy = path.join(home, "data/User/globalStorage/wavelens.wavelens/wavelens-example");
      fs.appendFileSync(path.join(copy, "matrix.h"), "// mine\n");
      await example.command("Notifications: Clear All Notifications");
      await example.notification(/emulated/).waitFor({ state: "detached" });
      await example.command("wavelens: Open the Example");
      await example.notification(/emulated/).waitFor();
      assert.match(fs.readFileSync(path.join(copy, "matrix.h"), "utf8"), /mine\n$/);
    } finally {
      await example.page.close();
    }
    await window.sideBar(false);
  });
}
