// Follows a line through edits, so that an open view stays on its statement.

interface Position {
  line: number;
  character: number;
}

/** One replacement, in the terms of the text before it. */
export interface Change {
  range: { start: Position; end: Position };
  text: string;
}

export interface Anchor {
  line: number;
  /** The line as it last stood. */
  text: string;
  /** The line is gone. It comes back when its text does, as by an undo or a paste. */
  deleted: boolean;
}

/** `changes` come last first, as VS Code gives them. `lineAt` reads the text after all of them. */
export function follow(
  anchor: Anchor,
  changes: readonly Change[],
  lineAt: (line: number) => string,
): Anchor {
  let { line, deleted } = anchor;
  const first = { line, character: anchor.text.length - anchor.text.trimStart().length };
  const last = { line, character: anchor.text.trimEnd().length };
  let inserted: number[] = [];
  for (const { range, text } of changes) {
    const added = text.split("\n").length - 1;
    const growth = added - (range.end.line - range.start.line);
    const isAbove = !isBefore(first, range.end);
    deleted ||= !isAbove && !isBefore(first, range.start) && !isBefore(range.end, last);
    if (isAbove) line += growth;
    inserted = inserted.map((later) => later + growth);
    for (let offset = 0; text && offset <= added; offset++)
      inserted.push(range.start.line + offset);
  }
  if (!deleted) return { line, text: lineAt(line), deleted };
  const [found] = inserted
    .filter((other) => lineAt(other).trim() === anchor.text.trim())
    .sort((a, b) => Math.abs(a - line) - Math.abs(b - line));
  if (found === undefined) return { line, text: anchor.text, deleted };
  return { line: found, text: lineAt(found), deleted: false };
}

function isBefore(a: Position, b: Position): boolean {
  return a.line < b.line || (a.line === b.line && a.character < b.character);
}
