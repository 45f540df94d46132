import * as vscode from "vscode";
import { HeatMarks } from "../editor/heat";
import { reveal, sourceEditor } from "../places";
import {
  isMissing,
  type Accesses,
  type Listing,
  type ListingRow,
  type Missing,
  type Where,
} from "../protocol";
import type { Server } from "../server";
import { noIcons } from "../text";
import { wideColumn } from "./layout";
import { LiveView } from "./live";
import { Page } from "./page";

/** The title and the line of help that come before the server's rows. */
const HEADER_LINES = 3;
const HELP =
  "Enter: source · Shift+Enter: lanes · F12: follow a branch or wait · F8, Shift+F8: next, previous hot";
const NOTICE_MS = 6000;

/** An instruction, and its row's text when it was chosen. */
interface ListedAccess extends Where {
  text?: string;
}

/** The lanes of a source line or of a listed instruction. */
export async function loadLanes(
  server: Server,
  { text, ...where }: ListedAccess,
): Promise<Accesses | Missing> {
  if (where.vaddr !== undefined) {
    // After a rebuild, the address may be another instruction's.
    const now = await server.ask("instructions", where);
    if (isMissing(now)) return now;
    if (!now.rows.some((row) => row.vaddr === where.vaddr && row.text === text))
      return { missing: "The listing has changed. Show the lanes from there again." };
  } else if (where.line === undefined) {
    return { missing: "Put the cursor on a load or a store first." };
  }
  return server.ask("lanes", where);
}

/** A kernel's instructions, with a jump back to the source of each. */
export class ListingView extends LiveView<Listing> {
  private readonly page = new Page("wavelens-listing", "Instructions", "wavelens-listing");
  private readonly heat = new HeatMarks();
  private readonly current = highlight();
  private readonly followed = highlight();
  private kernel: string | undefined;
  private rows: ListingRow[] = [];
  private hot: number[] = [];
  private columnNames = 0;

  constructor(server: Server) {
    super(server);
    this.owned.push(
      this.page,
      this.heat,
      this.current,
      this.followed,
      vscode.languages.registerDocumentSymbolProvider("wavelens-listing", {
        provideDocumentSymbols: (document) => this.stickyHeading(document),
      }),
      vscode.languages.registerHoverProvider("wavelens-listing", {
        provideHover: (_, { line }) => this.hover(line),
      }),
      vscode.window.onDidChangeTextEditorSelection(() => this.followCursor()),
      vscode.window.onDidChangeActiveTextEditor(() => this.followCursor()),
      vscode.window.onDidChangeVisibleTextEditors(() => {
        this.decorate();
        this.refresh();
      }),
    );
  }

  /** Goes to the row's source, or opens the instructions that the row stands for. */
  async goToSource(): Promise<void> {
    const row = this.rowOfCursor();
    if (row?.location) await reveal(row.location);
    else if (row?.instruction === null && row.target !== null) await this.goTo(row.target);
    else if (row?.source) notice(`${row.source} is not on this computer. Set wavelens.pathMap.`);
    else notice("This row has no source line.");
  }

  /** Goes to a branch's target, to the load that a wait is for, or to the wait for a load. */
  async goToTarget(): Promise<void> {
    const target = this.rowOfCursor()?.target ?? null;
    if (target === null) notice("This row points to no other instruction.");
    else await this.goTo(target);
  }

  /** Moves to the next or previous hot instruction, and wraps at the ends of the kernel. */
  async stepHot(direction: 1 | -1): Promise<void> {
    const cursor = Math.max(
      (vscode.window.activeTextEditor?.selection.active.line ?? 0) - HEADER_LINES,
      0,
    );
    // A heading or a fold has no index, so the instruction behind the cursor stands in for it.
    const behind =
      direction > 0 ? this.rows.slice(0, cursor + 1).reverse() : this.rows.slice(cursor);
    const from = behind.find(({ index }) => index !== null)?.index ?? -direction * Infinity;
    const stops = direction > 0 ? this.hot : [...this.hot].reverse();
    const stop = stops.find((index) => (index - from) * direction > 0) ?? stops[0];
    if (stop === undefined) notice("No instruction has a cost.");
    else await this.goTo(stop);
  }

  /** Whether the cursor is in the listing. */
  get hasCursor(): boolean {
    const editor = vscode.window.activeTextEditor;
    return editor !== undefined && this.page.is(editor.document);
  }

  /** The instruction under the cursor. */
  get instruction(): Where | undefined {
    const vaddr = this.rowOfCursor()?.vaddr ?? undefined;
    return vaddr === undefined ? undefined : { kernel: this.kernel, vaddr };
  }

  /** The load or store under the cursor. */
  accessOfCursor(): ListedAccess | undefined {
    const row = this.rowOfCursor();
    if (!row?.hasLanes || row.vaddr === null) return undefined;
    return { kernel: this.kernel, vaddr: row.vaddr, text: row.text };
  }

  /** The listed kernel, while the cursor is in it or no source is in sight. */
  get subject(): Where | undefined {
    const isMeant = this.hasCursor || (this.visible() && !sourceEditor());
    return isMeant ? { kernel: this.kernel } : undefined;
  }

  protected load(where: Where): Promise<Listing | Missing> {
    return this.server.ask("instructions", where);
  }

  protected async draw(listing: Listing | Missing): Promise<void> {
    this.kernel = isMissing(listing) ? undefined : listing.kernel;
    this.rows = isMissing(listing) ? [] : listing.rows;
    this.hot = isMissing(listing) ? [] : listing.hot;
    this.columnNames = isMissing(listing) ? 0 : listing.header;
    const header = isMissing(listing) ? [listing.missing] : [listing.title, HELP, ""];
    await this.page.set([...header, ...this.rows.map(({ text }) => text)].join("\n"));
    this.decorate();
  }

  protected async reveal({ focus }: Listing): Promise<void> {
    await this.showRow(focus);
    this.decorate();
  }

  protected visible(): boolean {
    return this.page.editors.length > 0;
  }

  /** Asks for the instruction if it is folded, or lies outside the part that is listed. */
  private async goTo(index: number): Promise<void> {
    const row = this.rows.findIndex((row) => row.index === index);
    if (row >= 0) await this.showRow(row);
    else await this.open({ kernel: this.kernel, index });
  }

  private async showRow(row: number): Promise<void> {
    const selection = new vscode.Range(row + HEADER_LINES, 0, row + HEADER_LINES, 0);
    let editor = vscode.window.activeTextEditor;
    // Set directly, the cursor is already in place for a key that follows at once.
    if (editor && this.hasCursor) {
      editor.selection = new vscode.Selection(selection.start, selection.end);
    } else {
      const viewColumn = this.page.editors[0]?.viewColumn ?? (await this.place());
      editor = await this.page.show({ selection, viewColumn });
    }
    editor.revealRange(selection, vscode.TextEditorRevealType.InCenter);
  }

  /** The group that has the listing's tab, or else one as wide as the window. */
  private async place(): Promise<vscode.ViewColumn> {
    const isListing = ({ input }: vscode.Tab) =>
      input instanceof vscode.TabInputText && input.uri.scheme === this.page.uri.scheme;
    const own = vscode.window.tabGroups.all.find(({ tabs }) => tabs.some(isListing));
    return own?.viewColumn ?? wideColumn();
  }

  private rowOfCursor(): ListingRow | undefined {
    const editor = vscode.window.activeTextEditor;
    if (!editor || !this.page.is(editor.document)) return undefined;
    return this.rows[editor.selection.active.line - HEADER_LINES];
  }

  /** Marks the source line of the instruction under the cursor, where its file is in sight. */
  private followCursor(): void {
    const location = this.rowOfCursor()?.location;
    const file = location && vscode.Uri.parse(location.uri).toString();
    for (const editor of vscode.window.visibleTextEditors) {
      const line = editor.document.uri.toString() === file ? location?.range.start.line : undefined;
      const ranges = line === undefined ? [] : [new vscode.Range(line, 0, line, 0)];
      editor.setDecorations(this.followed, ranges);
      if (ranges[0])
        editor.revealRange(ranges[0], vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    }
  }

  /** Repeats the instruction and its source, since a narrow editor cuts off those columns. */
  private hover(line: number): vscode.Hover | undefined {
    const row = this.rows[line - HEADER_LINES];
    if (!row || row.instruction === null) return undefined;
    const parts = [row.instruction, ...row.notes, row.source].filter((text) => text !== null);
    return new vscode.Hover(
      new vscode.MarkdownString().appendCodeblock(parts.join("\n"), "wavelens-listing"),
    );
  }

  /** Sticky scroll keeps a symbol's first line in sight, which here names the columns. */
  private stickyHeading({ lineCount }: vscode.TextDocument): vscode.DocumentSymbol[] {
    const line = HEADER_LINES + this.columnNames;
    if (line >= lineCount) return [];
    const rows = new vscode.Range(line, 0, lineCount - 1, 0);
    const start = new vscode.Range(rows.start, rows.start);
    return [new vscode.DocumentSymbol("Instructions", "", vscode.SymbolKind.Function, rows, start)];
  }

  private decorate(): void {
    const editors = this.page.editors;
    if (editors.length === 0) return;
    const lines = this.rows.map(({ heat, current }, row) => ({
      heat,
      current,
      line: row + HEADER_LINES,
    }));
    const current = lines
      .filter(({ current }) => current)
      .map(({ line }) => new vscode.Range(line, 0, line, 0));
    for (const editor of editors) {
      this.heat.draw(editor, lines);
      editor.setDecorations(this.current, current);
    }
  }
}

function notice(message: string): void {
  vscode.window.setStatusBarMessage(noIcons(message), NOTICE_MS);
}

function highlight(): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.wordHighlightBackground"),
    outline: "1px dotted",
    outlineColor: new vscode.ThemeColor("contrastActiveBorder"),
  });
}
