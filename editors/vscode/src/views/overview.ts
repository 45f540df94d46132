// The overview of the kernel in focus. Its page is webview/overview.ts.

import * as vscode from "vscode";
import type { Overview } from "../protocol";
import type { Focus } from "./focus";
import { PanelView } from "./panel";

export class OverviewView extends PanelView<Overview> {
  constructor(focus: Focus, extension: vscode.Uri) {
    super(focus, extension, {
      name: "overview",
      title: "Overview",
      load: (where, signal) => focus.server.ask("overview", where, signal),
    });
    // Captures with no source to put numbers on would otherwise leave the window empty.
    const first = this.server.onDidSettle(() => {
      const { status } = this.server;
      if (status?.state !== "ready" || status.captures === 0) return;
      first.dispose();
      const isIdle = vscode.window.visibleTextEditors.length === 0;
      if (isIdle && status.files.length === 0) void this.open({});
    });
    this.owned.push(first);
  }
}
