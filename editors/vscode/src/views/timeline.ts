// The wave timeline. It lies in the bottom panel, where it has the window's whole width and leaves the
// source and the listing in sight. Its page is webview/timeline.ts.

import * as vscode from "vscode";
import type { FromTimeline, Lit, ToTimeline, Wanted } from "../../webview/timeline/messages";
import { explain } from "../messages";
import { Latest } from "../pace";
import { reveal, sourceEditor } from "../places";
import { isMissing, type Missing, type Timeline, type Where } from "../protocol";
import type { Server } from "../server";
import type { Focus, Follower } from "./focus";
import { pageHtml } from "./html";

const VIEW = "wavelens.timeline";

/** The instruction under the cursor, while that is in a listing. */
type ListedInstruction = () => Pick<Where, "kernel" | "vaddr"> | undefined;

export class TimelineView implements Follower, vscode.WebviewViewProvider, vscode.Disposable {
  private readonly server: Server;
  private readonly requests = new Latest();
  /** The user asked for this kernel, so its answer takes the focus. */
  private isOpening = true;
  private readonly owned: vscode.Disposable[];
  private readonly assets: vscode.Uri;
  private view: vscode.WebviewView | undefined;
  private where: Where | undefined;
  private wanted: Wanted = {};
  private columns: number | undefined;
  private shown: Timeline | undefined;
  /** Counts the answers that were sent to the page. It may act on the one before the latest. */
  private serial = 0;
  private previous: Timeline | undefined;
  private isLoading = false;
  private isOutdated = false;

  constructor(
    private readonly focus: Focus,
    extension: vscode.Uri,
    private readonly listed: ListedInstruction,
  ) {
    this.server = focus.server;
    focus.add(this);
    this.assets = vscode.Uri.joinPath(extension, "dist", "webview");
    this.owned = [
      vscode.window.registerWebviewViewProvider(VIEW, this, {
        webviewOptions: { retainContextWhenHidden: true },
      }),
      this.server.onDidSettle(() => this.loadAnew()),
      vscode.window.onDidChangeTextEditorSelection(() => this.followCursor()),
      vscode.window.onDidChangeActiveTextEditor(() => this.followCursor()),
    ];
  }

  async open(where: Where): Promise<void> {
    // Without a capture the view is hidden, so it cannot say what is missing.
    const captures = this.server.status?.captures
      ? undefined
      : await this.server.ask("captures", {});
    if (isMissing(captures)) {
      explain(this.server, captures);
      return;
    }
    this.where = where;
    this.wanted = {};
    this.isOpening = true;
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    await this.loadAnew();
  }

  follow(kernel: string): void {
    if (!this.where || this.where.kernel === kernel) return;
    this.where = { kernel };
    this.wanted = {};
    void this.loadAnew();
  }

  visible(): boolean {
    return this.view?.visible ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.webview.options = {
      enableScripts: true,
      enableForms: false,
      localResourceRoots: [this.assets],
    };
    view.webview.onDidReceiveMessage((message: FromTimeline) => this.receive(message));
    view.onDidChangeVisibility(() => void this.load());
    view.onDidDispose(() => (this.view = this.columns = undefined));
    view.webview.html = pageHtml(view.webview, this.assets, "timeline", "Wave timeline");
  }

  dispose(): void {
    vscode.Disposable.from(...this.owned).dispose();
  }

  private async receive(message: FromTimeline): Promise<void> {
    switch (message.type) {
      case "ready":
        return;
      case "columns":
        this.columns = message.columns;
        return this.load();
      case "window":
        this.wanted = message.wanted;
        return this.load();
      case "go": {
        const timeline = [this.shown, this.previous][this.serial - message.serial];
        if (timeline) await this.go(timeline, message.instruction, message.toListing);
        return;
      }
      case "export": {
        const where = {
          kernel: this.shown?.kernel,
          capture: this.shown?.capture,
          ...message.wanted,
        };
        await vscode.commands.executeCommand("wavelens.export", { where });
      }
    }
  }

  /** The answer that is on its way would be of no use. */
  private loadAnew(): Promise<void> {
    this.requests.next();
    return this.load();
  }

  /** One request runs at a time. Of the wishes that come meanwhile, as in a drag, only the last is asked for. */
  private async load(): Promise<void> {
    this.isOutdated = true;
    if (this.isLoading) return;
    this.isLoading = true;
    while (this.isOutdated && this.view?.visible && this.columns !== undefined) {
      this.isOutdated = false;
      const where = (this.where ??= this.focus.aim());
      const { wanted, columns } = this;
      const signal = this.requests.next();
      const answer = await this.server.ask("timeline", { ...where, ...wanted, columns }, signal);
      if (where === this.where && !signal.aborted) this.accept(answer, wanted);
    }
    this.isLoading = false;
  }

  private accept(answer: Timeline | Missing, wanted: Wanted): void {
    const isOtherCapture = isMissing(answer) || answer.capture !== this.shown?.capture;
    if (isOtherCapture && wanted.se !== undefined) {
      // Another capture has another clock, and may have traced other CUs.
      this.wanted = {};
      this.isOutdated = true;
    } else if (isMissing(answer)) {
      this.send(answer);
    } else if (wanted === this.wanted || wanted.from !== undefined) {
      this.where = { kernel: answer.kernel };
      if (this.isOpening) this.focus.take(answer.subject);
      this.isOpening = false;
      [this.previous, this.shown] = [this.shown, answer];
      const moves = wanted.from === undefined;
      this.send({
        type: "timeline",
        serial: ++this.serial,
        timeline: answer,
        moves,
        lit: this.lit(answer),
      });
    }
  }

  private send(message: ToTimeline | Missing): void {
    void this.view?.webview.postMessage(message);
  }

  private followCursor(): void {
    if (this.shown && this.view?.visible) this.send({ type: "cursor", lit: this.lit(this.shown) });
  }

  /** The instruction under the listing's cursor, or else those of the source's line, inlined ones included. */
  private lit({ kernel, instructions, locations }: Timeline): Lit {
    const indexes = [...instructions.keys()];
    const listed = this.listed();
    if (listed?.vaddr !== undefined) {
      const isListed = (index: number) =>
        listed.kernel === kernel && instructions[index]?.vaddr === listed.vaddr;
      return { instructions: indexes.filter(isListed), name: `0x${listed.vaddr.toString(16)}` };
    }
    const editor = sourceEditor();
    const line = editor?.selection.active.line ?? 0;
    const isCursors = locations.map(
      ({ uri, range }) =>
        range.start.line === line &&
        vscode.Uri.parse(uri).toString() === editor?.document.uri.toString(),
    );
    const isOnLine = (index: number) =>
      instructions[index]?.chain.some((place) => isCursors[place]);
    return { instructions: indexes.filter(isOnLine), name: `line ${line + 1}` };
  }

  /** Goes to an instruction's source, or else to its row of the listing. The keys stay with the timeline. */
  private async go(timeline: Timeline, index: number, toListing: boolean): Promise<void> {
    const { location = null, vaddr = null } = timeline.instructions[index] ?? {};
    const source = location === null ? undefined : timeline.locations[location];
    if (source && !(toListing && vaddr !== null)) {
      await reveal(source, { preserveFocus: true });
    } else if (vaddr === null) {
      explain(this.server, {
        missing: "This instruction is another kernel's. Open that one's timeline.",
      });
    } else {
      const where = { kernel: timeline.kernel, vaddr };
      await vscode.commands.executeCommand("wavelens.showInstructions", { where });
      this.view?.show();
    }
  }
}
