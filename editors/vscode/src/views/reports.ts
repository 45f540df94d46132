// The views that are plain text: a loop's schedule, and unusable input.

import * as vscode from "vscode";
import { isMissing, type Missing, type Where } from "../protocol";
import type { Focus } from "./focus";
import { type Content, LiveView } from "./live";
import { Page } from "./page";

type Text = Content & { text: string };

export function scheduleView(focus: Focus): LiveView<Text> {
  return new Report(focus, "wavelens-schedule", "Schedule", async (where) => {
    const focused = await focus.server.ask("focus", where);
    if (isMissing(focused)) return focused;
    const { subject } = focused;
    const schedule = await focus.server.ask("schedule", { ...where, kernel: subject.kernel });
    if (isMissing(schedule)) return schedule;
    return { subject, text: `${subject.title}\n${schedule.title}\n\n${schedule.text}` };
  });
}

/** Shows problems in full, because a tree row or a tooltip cuts off the remedy. */
export function problemsView(focus: Focus): LiveView<Text> {
  const { server } = focus;
  return new Report(focus, "wavelens-problems", "Capture problems", () => {
    const text = (server.status?.problems ?? [])
      .map(({ path, message }) => `${path}\n  ${message}`)
      .join("\n\n");
    return Promise.resolve({
      subject: null,
      text: server.failure ?? (text || "No capture has a problem."),
    });
  });
}

class Report extends LiveView<Text> {
  private readonly page: Page;

  constructor(
    focus: Focus,
    scheme: string,
    name: string,
    protected readonly load: (where: Where) => Promise<Text | Missing>,
  ) {
    super(focus);
    this.page = new Page(scheme, name, "wavelens-report");
    this.owned.push(
      this.page,
      vscode.window.onDidChangeVisibleTextEditors(() => this.refresh()),
    );
  }

  protected draw(content: Text | Missing): Promise<void> {
    return this.page.set(isMissing(content) ? content.missing : content.text);
  }

  protected async reveal(): Promise<void> {
    await this.page.show();
  }

  visible(): boolean {
    return this.page.editors.length > 0;
  }
}
