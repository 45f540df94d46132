import * as vscode from "vscode";
import { HeatMarks } from "../editor/heat";
import { reveal } from "../places";
import {
  isMissing,
  type Accesses,
  type Bookmark,
  type Listing,
  type ListingRow,
  type Missing,
  type Where,
} from "../protocol";
import type { Server } from "../server";
import { noIcons } from "../text";
import type { Focus } from "./focus";
import { wideColumn } from "./layout";
import { LiveView } from "./live";
import { Page } from "./page";

/** The title and the line of help that come before the server's rows. */
const HEADER_LINES = 3;
const HELP =
  "Enter: source · Shift+Enter: lanes · F12: follow a branch or wait · F8, Shift+F8: next, previous hot";
const NOTICE_MS = 6000;

/** An instruction, and what it takes to find it in another run. */
interface ListedAccess extends Where {
  origin?: { capture: string; follow: Bookmark };
}

/** A listing, and the row that the cursor is to be on. */
type Placed = Listing & { cursor?: number };

/** The instruction of a row, or the one after a heading, as a request that finds it in another run. */
function bookmark({ rows }: Listing, row: number): { index?: number; follow: Bookmark } {
  const listed = rows.filter(({ instruction }) => instruction !== null);
  const before = rows.slice(0, row).filter(({ instruction }) => instruction !== null).length;
  const position = Math.max(Math.min(before, listed.length - 1), 0);
  const instructions = listed.map(({ instruction }) => instruction ?? "");
  return { index: listed[position]?.index ?? undefined, follow: { instructions, position } };
}

/** The lanes of a source line or of a listed instruction. */
export async function loadLanes(
  server: Server,
  { origin, ...where }: ListedAccess,
  signal?: AbortSignal,
): Promise<Accesses | Missing> {
  if (where.vaddr === undefined && where.line === undefined)
    return { missing: "Put the cursor on a load or a store, and show its lanes." };
  const lanes = await server.ask("lanes", where, signal);
  if (!origin || (!isMissing(lanes) && lanes.subject?.capture === origin.capture)) return lanes;
  // In another run, the address may be another instruction's.
  const now = await server.ask("instructions", { ...where, follow: origin.follow }, signal);
  if (isMissing(now)) return now;
  const vaddr = now.rows.find(({ current }) => current)?.vaddr ?? undefined;
  if (vaddr === undefined) return { missing: `This access is not in ${now.subject.title}.` };
  return server.ask("lanes", { kernel: now.kernel, vaddr }, signal);
}

/** A kernel's instructions, with a jump back to the source of each. */
export class ListingView extends LiveView<Placed> {
  private readonly page = new Page("wavelens-listing", "Instructions", "wavelens-listing");
  private readonly heat = new HeatMarks();
  private readonly current = highlight();
  private readonly followed = highlight();
  private kernel: string | undefined;
  private rows: ListingRow[] = [];
  private hot: number[] = [];
  private columnNames = 0;
  /** The last listing that had rows, and the cursor's row in it. They outlast a gap between runs. */
  private shown: Listing | undefined;
  private cursor = 0;

  constructor(focus: Focus) {
    super(focus);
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
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => {
        if (this.page.is(textEditor.document) && this.rows.length > 0)
          this.cursor = Math.max(textEditor.selection.active.line - HEADER_LINES, 0);
        this.followCursor();
      }),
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
    if (!row?.hasLanes || row.vaddr === null || !this.shown) return undefined;
    const { index, follow } = bookmark(this.shown, this.rows.indexOf(row));
    const origin = { capture: this.shown.subject.capture, follow };
    return { kernel: this.kernel, vaddr: row.vaddr, index, origin };
  }

  override follow(kernel: string, isSuccessor: boolean): void {
    if (!isSuccessor && kernel !== this.where?.kernel) this.shown = undefined;
    super.follow(kernel, isSuccessor);
  }

  visible(): boolean {
    return this.page.editors.length > 0;
  }

  protected load(where: Where, signal?: AbortSignal): Promise<Listing | Missing> {
    return this.server.ask("instructions", where, signal);
  }

  /** In another run, the cursor stays on its instruction, wherever that now is. */
  protected override async reload(where: Where, signal: AbortSignal): Promise<Placed | Missing> {
    const now = await this.load(where, signal);
    if (isMissing(now) || now.subject.capture === this.shown?.subject.capture) return now;
    if (!this.shown) return { ...now, cursor: now.focus };
    const { kernel } = now;
    const request = { kernel, ...bookmark(this.shown, this.cursor) };
    const found = await this.server.ask("instructions", request, signal);
    if (isMissing(found) || signal.aborted) return found;
    const index = found.rows[found.focus]?.index ?? undefined;
    const cursor = now.rows.findIndex((row) => row.index === index);
    // A line's instructions stay marked. An address means nothing any more.
    if (where.line !== undefined && cursor >= 0) return { ...now, cursor };
    this.where = { ...this.where, vaddr: undefined, index };
    return { ...found, cursor: found.focus };
  }

  protected async draw(listing: Placed | Missing): Promise<void> {
    if (!isMissing(listing)) this.shown = listing;
    // When many rows change, VS Code moves the cursor to the end of the last.
    const row = isMissing(listing) ? undefined : (listing.cursor ?? this.cursor);
    this.kernel = isMissing(listing) ? undefined : listing.kernel;
    this.rows = isMissing(listing) ? [] : listing.rows;
    this.hot = isMissing(listing) ? [] : listing.hot;
    this.columnNames = isMissing(listing) ? 0 : listing.header;
    const header = isMissing(listing) ? [listing.missing] : [listing.title, HELP, ""];
    const text = [...header, ...this.rows.map(({ text }) => text)].join("\n");
    const hasChanged = this.page.editors.some(({ document }) => document.getText() !== text);
    await this.page.set(text);
    for (const editor of this.page.editors) {
      const isOther = row !== undefined && (hasChanged || row !== this.cursor);
      if (isOther) this.select(editor, row, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    }
    this.decorate();
  }

  /** The listing can be the active editor while the side bar has the keys, so it is always shown anew. */
  protected async reveal({ focus }: Listing): Promise<void> {
    const viewColumn = this.page.editors[0]?.viewColumn ?? (await this.place());
    const selection = new vscode.Range(focus + HEADER_LINES, 0, focus + HEADER_LINES, 0);
    this.select(await this.page.show({ selection, viewColumn }), focus);
    this.decorate();
  }

  /** Asks for the instruction if it is folded, or lies outside the part that is listed. */
  private async goTo(index: number): Promise<void> {
    const row = this.rows.findIndex((row) => row.index === index);
    const editor = vscode.window.activeTextEditor;
    // Set directly, the cursor is already in place for a key that follows at once.
    if (row >= 0 && editor && this.hasCursor) this.select(editor, row);
    else await this.open({ kernel: this.kernel, index });
  }

  private select(
    editor: vscode.TextEditor,
    row: number,
    how = vscode.TextEditorRevealType.InCenter,
  ): void {
    this.cursor = row;
    editor.selection = new vscode.Selection(row + HEADER_LINES, 0, row + HEADER_LINES, 0);
    editor.revealRange(editor.selection, how);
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

  /** Sticky scroll keeps a symbol's first line in sight: here the title, and the names of the columns. */
  private stickyHeading({ lineCount }: vscode.TextDocument): vscode.DocumentSymbol[] {
    const line = HEADER_LINES + this.columnNames;
    if (line >= lineCount) return [];
    const from = (first: number, name: string) => {
      const rows = new vscode.Range(first, 0, lineCount - 1, 0);
      const start = new vscode.Range(rows.start, rows.start);
      return new vscode.DocumentSymbol(name, "", vscode.SymbolKind.Function, rows, start);
    };
    const title = from(0, this.shown?.subject.title ?? "Kernel");
    title.children = [from(line, "Instructions")];
    return [title];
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
