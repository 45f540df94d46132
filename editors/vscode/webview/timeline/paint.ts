// Paints the timeline. Work is a solid block and waiting a pale one, so the two differ in more than hue.

import type { TimelineRow, TimelineSpan } from "../../src/protocol";
import { extent, type Geometry, type Point, type Range, RULER_HEIGHT, spanAt } from "./geometry";
import { cycles, grouped, percent } from "./readout";

export interface Marks {
  /** The instructions of the editor's cursor. */
  lit: ReadonlySet<number>;
  point: Point | undefined;
  measured: Range | undefined;
}

const TICK_SPACING = 110;
/** Instructions that are at least this wide are set apart from each other. */
const SEPARATE_FROM = 9;
const PALE = 0.22;
/** A column of this many cycles holds several instructions, so its main cause may be a small part of it. */
const MIXED_FROM = 32;
const LIT_BAR = { height: 3, leastWidth: 6 };

export function paint(canvas: HTMLCanvasElement, geometry: Geometry, marks: Marks): void {
  const { width, height } = geometry;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  if (!context) return;
  context.scale(devicePixelRatio, devicePixelRatio);
  new Painter(context, geometry, getComputedStyle(canvas)).all(marks);
}

class Painter {
  private readonly colors = new Map<string, string>();

  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly at: Geometry,
    private readonly style: CSSStyleDeclaration,
  ) {
    context.font = `${Math.min(11, at.rowHeight)}px ${style.fontFamily}`;
    context.textBaseline = "middle";
  }

  all({ lit, point, measured }: Marks): void {
    const { context, at } = this;
    const rows = at.timeline.rows;
    rows.forEach((row, index) => this.margins(row, index, index === point?.row));
    context.beginPath();
    context.rect(at.left, 0, at.right - at.left, at.height);
    context.clip();
    this.ticks();
    for (const [index, row] of rows.entries()) {
      if (row.busy === null) {
        this.slot(row, at.top(index));
        this.light(row, at.top(index), lit);
      } else {
        this.pipe(row, at.top(index));
      }
    }
    this.passes();
    if (measured) this.measure(measured);
    if (point) this.point(point);
  }

  /** A colour of timeline.css. A state that it does not know gets the plain one. */
  private color(name: string): string {
    let color = this.colors.get(name);
    if (color === undefined) {
      color = this.style.getPropertyValue(`--${name}`) || this.style.getPropertyValue("--other");
      this.colors.set(name, color);
    }
    return color;
  }

  private box(color: string, x: number, y: number, width: number, height: number, alpha = 1): void {
    this.context.globalAlpha = alpha;
    this.context.fillStyle = this.color(color);
    this.context.fillRect(x, y, width, height);
    this.context.globalAlpha = 1;
  }

  private text(color: string, text: string, x: number, y: number, align: CanvasTextAlign): void {
    this.context.fillStyle = this.color(color);
    this.context.textAlign = align;
    this.context.fillText(text, x, y);
  }

  /** Whole pixels, cut to just beyond the plot so that a label is centred on what is in sight. */
  private pixels({ from, to }: Range): [left: number, width: number] {
    const left = Math.max(Math.round(this.at.x(from)), this.at.left - 4);
    const right = Math.min(Math.round(this.at.x(to)), this.at.right + 4);
    return [left, Math.max(right - left, 1)];
  }

  private place(span: TimelineSpan): [left: number, width: number] {
    return this.pixels(extent(this.at.timeline, span));
  }

  private margins({ label, busy }: TimelineRow, index: number, isCurrent: boolean): void {
    const { at } = this;
    const middle = at.top(index) + at.rowHeight / 2;
    this.text(isCurrent ? "ink" : "quiet", label, 0, middle, "left");
    if (busy === null) return;
    this.text("ink", percent(busy), at.width, middle, "right");
    if (at.timeline.rows.findIndex((row) => row.busy !== null) === index)
      this.text("quiet", "busy", at.width, RULER_HEIGHT - 8, "right");
  }

  private ticks(): void {
    const { view, left, right, height } = this.at;
    const least = Math.max(1, ((view.to - view.from) * TICK_SPACING) / (right - left));
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    for (let tick = Math.ceil(view.from / step); tick * step < view.to; tick++) {
      const x = Math.round(this.at.x(tick * step));
      this.box("quiet", x, 2, 1, height, 0.3);
      const label = grouped(tick * step);
      if (this.context.measureText(label).width < right - x - 4)
        this.text("quiet", label, x + 4, 8, "left");
    }
  }

  private slot({ spans }: TimelineRow, top: number): void {
    const { timeline, rowHeight } = this.at;
    const height = rowHeight - 1;
    const waits = new Map(
      timeline.states.filter(({ waiting }) => waiting).map((it) => [it.name, it.label]),
    );
    const isMixed = (timeline.to - timeline.from) / timeline.columns >= MIXED_FROM;
    for (const span of spans) {
      const [x, whole] = this.place(span);
      const width = whole >= SEPARATE_FROM ? whole - 1 : whole;
      const others = isMixed && whole < SEPARATE_FROM ? Math.floor((1 - span.share) * height) : 0;
      this.box("idle", x, top, width, others, PALE);
      const wait = waits.get(span.state);
      if (wait === undefined) {
        this.box(span.state, x, top + others, width, height - others);
      } else {
        this.box(span.state, x, top + others, width, height - others, PALE);
        this.box(span.state, x, top + height - 2, width, 2);
      }
      const label = wait ?? timeline.instructions[span.instruction]?.text.split(" ", 1)[0] ?? "";
      if (width > 24 && this.context.measureText(label).width + 6 < width)
        this.text(
          wait === undefined ? "ground" : "ink",
          label,
          x + width / 2,
          top + height / 2,
          "center",
        );
    }
  }

  private pipe({ spans }: TimelineRow, top: number): void {
    const { left, right, rowHeight } = this.at;
    const height = rowHeight - 3;
    this.box("pipe", left, top + height, right - left, 1, 0.6);
    for (const span of spans) {
      const [x, whole] = this.place(span);
      const busy = span.share > 0 ? Math.max(1, Math.round(span.share * height)) : 0;
      const isApart = whole >= SEPARATE_FROM && busy > 0;
      this.box("pipe", x, top + 1 + height - busy, isApart ? whole - 1 : whole, busy);
      if (busy > 0 || whole <= 24) continue;
      const length = grouped(span.to - span.from);
      const fits = (text: string) => this.context.measureText(text).width + 6 < whole;
      const gap = [`${length} free`, length].find(fits);
      if (gap) this.text("quiet", gap, x + whole / 2, top + height / 2 + 1, "center");
    }
  }

  /** A bar over the cursor's instructions. Frames would cover the colours where there are many. */
  private light({ spans }: TimelineRow, top: number, lit: ReadonlySet<number>): void {
    for (const span of spans.filter(({ instruction }) => lit.has(instruction))) {
      const [left, whole] = this.place(span);
      const width = Math.max(whole, LIT_BAR.leastWidth);
      const x = left - Math.floor((width - whole) / 2);
      this.box("lit", x, top, width, LIT_BAR.height);
      this.box("ground", x, top + LIT_BAR.height, width, 2);
    }
  }

  private passes(): void {
    const { timeline, view, rowHeight } = this.at;
    for (const pass of timeline.passes) {
      if (pass.row === null || pass.to <= view.from || pass.from >= view.to) continue;
      const [x, width] = this.pixels(pass);
      const bottom = this.at.top(pass.row) + rowHeight;
      for (const edge of [x, x + width])
        this.box("ink", edge, RULER_HEIGHT - 13, 1, bottom - RULER_HEIGHT + 13, 0.8);
      this.bracket(
        "ink",
        x,
        width,
        `${pass.label}, in ${timeline.rows[pass.row]?.label ?? ""}`,
        pass.kind,
      );
    }
  }

  private measure(range: Range): void {
    const [x, width] = this.pixels(range);
    const top = RULER_HEIGHT - 15;
    this.box("ground", this.at.left, top, this.at.right - this.at.left, 15);
    this.box("focus", x, top, width, this.at.height, 0.16);
    for (const edge of [x, x + width]) this.box("focus", edge, top, 1, this.at.height);
    this.bracket("focus", x, width, cycles(range.to - range.from));
  }

  /** A line in the ruler, with its label inside if that fits, and else a short one beside it. */
  private bracket(color: string, x: number, width: number, long: string, short = long): void {
    const middle = RULER_HEIGHT - 8;
    this.box(color, x, middle, width, 1);
    const room = (text: string) => this.context.measureText(text).width + 10;
    const label = room(long) < width ? long : short;
    let center = x + width / 2;
    if (room(label) >= width)
      center =
        x + width + room(label) < this.at.right
          ? x + width + room(label) / 2 + 1
          : x - room(label) / 2;
    this.box("ground", center - room(label) / 2, middle - 6, room(label), 13);
    this.text("ink", label, center, middle + 0.5, "center");
  }

  /** Frames the span, and for a wait draws the way back to its operation's issue. */
  private point(point: Point): void {
    const span = spanAt(this.at.timeline, point);
    const top = this.at.top(point.row);
    const [x, width] = span ? this.place(span) : [Math.round(this.at.x(point.time)), 1];
    if (span?.waitsFor) {
      const [issue] = this.pixels({ from: span.waitsFor.issued, to: span.to });
      const middle = top + Math.floor(this.at.rowHeight / 2) - 1;
      this.box("ground", issue, middle - 1, x - issue, 4);
      this.box("ink", issue, middle, x - issue, 2);
      this.box("ground", issue - 3, top, 6, this.at.rowHeight - 1);
      this.box("ink", issue - 2, top, 4, this.at.rowHeight - 1);
    }
    this.context.strokeStyle = this.color("ink");
    this.context.lineWidth = 2;
    this.context.strokeRect(x, top + 0.5, width, this.at.rowHeight - 2);
  }
}
