// The views that are plain text: a kernel's summary, and the input that could not be used.

import * as vscode from "vscode";
import { isMissing, type Missing, type Where } from "../protocol";
import type { Server } from "../server";
import { LiveView } from "./live";
import { Page } from "./page";

export function summaryView(server: Server): LiveView<string> {
  return new Report(server, "wavelens-summary", "Kernel summary", async (where) => {
    const summary = await server.ask("summary", where);
    return isMissing(summary) ? summary : `${summary.title}\n\n${summary.text}`;
  });
}

/** Shows problems in full, because a tree row or a tooltip cuts off the remedy. */
export function problemsView(server: Server): LiveView<string> {
  return new Report(server, "wavelens-problems", "Capture problems", () => {
    const text = (server.status?.problems ?? [])
      .map(({ path, message }) => `${path}\n  ${message}`)
      .join("\n\n");
    return Promise.resolve(server.failure ?? (text || "No capture has a problem."));
  });
}

class Report extends LiveView<string> {
  private readonly page: Page;

  constructor(
    server: Server,
    scheme: string,
    name: string,
    protected readonly load: (where: Where) => Promise<string | Missing>,
  ) {
    super(server);
    this.page = new Page(scheme, name, "wavelens-report");
    this.owned.push(
      this.page,
      vscode.window.onDidChangeVisibleTextEditors(() => this.refresh()),
    );
  }

  protected draw(text: string | Missing): Promise<void> {
    return this.page.set(isMissing(text) ? text.missing : text);
  }

  protected async reveal(): Promise<void> {
    await this.page.show();
  }

  protected visible(): boolean {
    return this.page.editors.length > 0;
  }
}
