// Where rows, cycles and spans lie on the canvas. Lengths are in CSS pixels.

import type { Timeline, TimelineSpan } from "../../src/protocol";

export interface Range {
  from: number;
  to: number;
}

/** A row, and a cycle in it. Unlike a span, this still means something after a zoom. */
export interface Point {
  row: number;
  time: number;
}

export const RULER_HEIGHT = 32;
export const LABELS_WIDTH = 104;
export const FIGURES_WIDTH = 38;
const SIMD_GAP = 4;
const ROW_HEIGHT = { least: 10, most: 24 };
const FEWEST_CYCLES = 16;

export class Geometry {
  readonly left = LABELS_WIDTH;
  readonly right: number;
  readonly rowHeight: number;
  readonly height: number;
  private readonly tops: number[] = [];

  /** `view` is what is in sight. While the next answer is on its way, it is not the timeline's window. */
  constructor(
    readonly timeline: Timeline,
    readonly view: Range,
    readonly width: number,
    room: number,
  ) {
    const { rows } = timeline;
    this.right = Math.max(this.left + 1, width - FIGURES_WIDTH);
    const gaps = (new Set(rows.map(({ simd }) => simd)).size - 1) * SIMD_GAP;
    const fitting = Math.floor((room - RULER_HEIGHT - gaps) / rows.length);
    this.rowHeight = clamp(fitting, ROW_HEIGHT.least, ROW_HEIGHT.most);
    let top = RULER_HEIGHT;
    for (const [index, { simd }] of rows.entries()) {
      if (index > 0 && rows[index - 1]?.simd !== simd) top += SIMD_GAP;
      this.tops.push(top);
      top += this.rowHeight;
    }
    this.height = top;
  }

  top(row: number): number {
    return this.tops[row] ?? 0;
  }

  x(time: number): number {
    const { from, to } = this.view;
    return this.left + ((time - from) / (to - from)) * (this.right - this.left);
  }

  time(x: number): number {
    const { from, to } = this.view;
    return (
      from +
      ((clamp(x, this.left, this.right) - this.left) / (this.right - this.left)) * (to - from)
    );
  }

  pointAt(x: number, y: number): Point | undefined {
    const row = this.tops.findIndex((top) => top <= y && y < top + this.rowHeight);
    return row < 0 || x < this.left || x >= this.right ? undefined : { row, time: this.time(x) };
  }
}

/** The cycles of a span's columns. */
export function extent({ from, to, columns }: Timeline, span: TimelineSpan): Range {
  const start = (column: number) => from + Math.ceil(((to - from) * column) / columns);
  return { from: start(span.column), to: start(span.column + span.width) };
}

export function spanAt(timeline: Timeline, { row, time }: Point): TimelineSpan | undefined {
  return timeline.rows[row]?.spans.find((span) => {
    const { from, to } = extent(timeline, span);
    return from <= time && time < to;
  });
}

/** Keeps a range of whole cycles within the traced waves. */
export function bounded({ first, last }: Timeline, { from, to }: Range): Range {
  const cycles = Math.min(Math.max(Math.round(to - from), FEWEST_CYCLES), last - first);
  const start = clamp(Math.round((from + to - cycles) / 2), first, last - cycles);
  return { from: start, to: start + cycles };
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}
