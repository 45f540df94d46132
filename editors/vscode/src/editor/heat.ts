// Draws heat as colours, gutter bars and overview-ruler marks.

import * as vscode from "vscode";
import { contributes } from "../../package.json";
import { appearance } from "../settings";

export function heatColor(heat: number): vscode.ThemeColor {
  return new vscode.ThemeColor(`wavelens.heat${heat}`);
}

export class HeatMarks implements vscode.Disposable {
  private readonly levels = [1, 2, 3, 4].map((heat) => ({
    heat,
    gutter: vscode.window.createTextEditorDecorationType({
      gutterIconSize: "contain",
      dark: { gutterIconPath: bar(heat, "dark") },
      light: { gutterIconPath: bar(heat, "light") },
    }),
    ruler: vscode.window.createTextEditorDecorationType({
      overviewRulerColor: heatColor(heat),
      // Git has the left lane and diagnostics the right one.
      overviewRulerLane: vscode.OverviewRulerLane.Center,
    }),
  }));

  draw(editor: vscode.TextEditor, lines: { line: number; heat: number }[]): void {
    const wanted = appearance();
    for (const { heat, gutter, ruler } of this.levels) {
      const ranges = lines
        .filter((line) => line.heat === heat)
        .map(({ line }) => new vscode.Range(line, 0, line, 0));
      editor.setDecorations(gutter, wanted.gutter ? ranges : []);
      editor.setDecorations(ruler, wanted.overviewRuler ? ranges : []);
    }
  }

  dispose(): void {
    for (const { gutter, ruler } of this.levels) vscode.Disposable.from(gutter, ruler).dispose();
  }
}

/**
 * A gutter icon cannot use theme colours, so it takes their defaults. A hotter bar is also wider,
 * so that heat can be read without colour.
 */
function bar(heat: number, theme: "dark" | "light"): vscode.Uri {
  const color = contributes.colors.find(({ id }) => id === `wavelens.heat${heat}`)?.defaults[theme];
  const svg =
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">` +
    `<rect x="3" y="1" width="${heat * 3}" height="14" rx="1" fill="${color ?? "gray"}"/></svg>`;
  return vscode.Uri.parse(`data:image/svg+xml;base64,${Buffer.from(svg).toString("base64")}`);
}
