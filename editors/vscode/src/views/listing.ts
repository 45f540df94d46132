import * as vscode from "vscode";
import { HeatMarks } from "../editor/heat";
import { reveal } from "../places";
import { isMissing, type Listing, type Missing, type Where } from "../protocol";
import type { Server } from "../server";
import { LiveView } from "./live";
import { Page } from "./page";

/** The title and the line of help that come before the server's rows. */
const HEADER_LINES = 3;
const HELP = "Enter goes to an instruction's source.";

/** A kernel's instructions, with a jump back to the source of each. */
export class ListingView extends LiveView<Listing> {
  private readonly page = new Page("wavelens-listing", "Instructions", "wavelens-listing");
  private readonly heat = new HeatMarks();
  private readonly current = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.wordHighlightBackground"),
    outline: "1px dotted",
    outlineColor: new vscode.ThemeColor("contrastActiveBorder"),
  });
  private rows: Listing["rows"] = [];

  constructor(server: Server) {
    super(server);
    this.owned.push(
      this.page,
      this.heat,
      this.current,
      vscode.languages.registerDocumentSymbolProvider("wavelens-listing", {
        provideDocumentSymbols: stickyHeading,
      }),
      vscode.window.onDidChangeVisibleTextEditors(() => {
        this.decorate();
        this.refresh();
      }),
    );
  }

  async goToSource(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor || !this.page.is(editor.document)) return;
    const location = this.rows[editor.selection.active.line - HEADER_LINES]?.location;
    if (location) await reveal(location);
    else vscode.window.setStatusBarMessage("This row has no source line.", 3000);
  }

  protected load(where: Where): Promise<Listing | Missing> {
    return this.server.ask("instructions", where);
  }

  protected async draw(listing: Listing | Missing): Promise<void> {
    this.rows = isMissing(listing) ? [] : listing.rows;
    const header = isMissing(listing) ? [listing.missing] : [listing.title, HELP, ""];
    await this.page.set([...header, ...this.rows.map(({ text }) => text)].join("\n"));
    this.decorate();
  }

  protected async reveal({ focus }: Listing): Promise<void> {
    const selection = new vscode.Range(focus + HEADER_LINES, 0, focus + HEADER_LINES, 0);
    const editor = await this.page.show({ selection });
    editor.revealRange(selection, vscode.TextEditorRevealType.InCenter);
    this.decorate();
  }

  protected visible(): boolean {
    return this.page.editors.length > 0;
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

/** Sticky scroll keeps a symbol's first line in sight, which here is the row that names the columns. */
function stickyHeading({ lineCount }: vscode.TextDocument): vscode.DocumentSymbol[] {
  if (lineCount <= HEADER_LINES) return [];
  const rows = new vscode.Range(HEADER_LINES, 0, lineCount, 0);
  return [new vscode.DocumentSymbol("Instructions", "", vscode.SymbolKind.Function, rows, rows)];
}
