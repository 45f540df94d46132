// The web views: the overview, lanes and the flame graph. Their scripts are in webview/.

import * as vscode from "vscode";
import { type FromPanel, OPENED, OTHER_VIEWS } from "../../webview/messages";
import { explain } from "../messages";
import { besideSource, reveal, sourceEditor } from "../places";
import { isMissing, type Missing, type Where } from "../protocol";
import { abridge } from "../text";
import type { Focus } from "./focus";
import { pageHtml } from "./html";
import { type Content, LiveView } from "./live";

/** These many characters of a kernel's name and of a run's keep a tab narrow. */
const TAB_NAME = 20;

export interface PanelKind<T> {
  /** Names the script and the style sheet in dist/webview. */
  name: "overview" | "lanes" | "flame";
  title: string;
  /** It is about one line, and not about the kernel around it. */
  needsItsLine?: boolean;
  load(where: Where, signal?: AbortSignal): Promise<T | Missing>;
}

export class PanelView<T extends Content> extends LiveView<T> {
  private panel: vscode.WebviewPanel | undefined;
  private content: T | Missing | undefined;
  private readonly assets: vscode.Uri;

  constructor(
    focus: Focus,
    extension: vscode.Uri,
    private readonly kind: PanelKind<T>,
  ) {
    super(focus);
    this.assets = vscode.Uri.joinPath(extension, "dist", "webview");
  }

  override dispose(): void {
    this.panel?.dispose();
    super.dispose();
  }

  visible(): boolean {
    return this.panel?.visible ?? false;
  }

  protected load(where: Where, signal?: AbortSignal): Promise<T | Missing> {
    return this.kind.load(where, signal);
  }

  protected draw(content: T | Missing): Promise<void> {
    this.content = content;
    this.send();
    return Promise.resolve();
  }

  protected reveal(): void {
    void this.panel?.webview.postMessage(OPENED);
    if (this.panel) this.panel.reveal();
    else this.panel = this.create();
  }

  protected override withoutLine(): Missing | undefined {
    const missing = "This view's line was deleted. Undo that, or open the view on another line.";
    return this.kind.needsItsLine ? { missing } : undefined;
  }

  private title(): string {
    const subject = this.content && !isMissing(this.content) ? this.content.subject : null;
    if (!subject) return this.kind.title;
    return `${this.kind.title}: ${abridge(subject.name, TAB_NAME)} · ${abridge(subject.run, TAB_NAME)}`;
  }

  private send(): void {
    if (this.panel) this.panel.title = this.title();
    void this.panel?.webview.postMessage(this.content);
  }

  private async receive(message: FromPanel): Promise<void> {
    switch (message.type) {
      // The page is rebuilt when its tab moves to another window, and then asks again.
      case "ready":
        this.send();
        return;
      case "reveal": {
        const beside = sourceEditor() ? {} : { viewColumn: vscode.ViewColumn.Beside };
        return reveal(message.location, { preserveFocus: true, ...beside });
      }
      case "instructions":
        return vscode.commands.executeCommand("wavelens.showInstructions", message);
      case "view":
        if (OTHER_VIEWS.includes(message.view))
          await vscode.commands.executeCommand(`wavelens.${message.view}`, message);
        return;
      case "pin": {
        const { method, capture, remove } = message;
        const result = await this.server.ask(method, { capture, remove });
        if (isMissing(result)) explain(this.server, result);
      }
    }
  }

  private create(): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel(
      `wavelens.${this.kind.name}`,
      this.title(),
      besideSource(),
      {
        enableScripts: true,
        enableForms: false,
        // A page that was rebuilt after a switch of tabs would lose its selection and its zoom.
        retainContextWhenHidden: true,
        localResourceRoots: [this.assets],
      },
    );
    panel.webview.onDidReceiveMessage((message: FromPanel) => this.receive(message));
    panel.onDidChangeViewState(() => this.refresh());
    panel.onDidDispose(() => (this.panel = undefined));
    panel.webview.html = pageHtml(panel.webview, this.assets, this.kind.name, this.kind.title);
    return panel;
  }
}
