// The canvas and its state: what is in sight, pointed at and measured. The mouse and the keys act on this.

import type { Timeline, TimelineSpan } from "../../src/protocol";
import { element, host } from "../page";
import { bounded, clamp, extent, Geometry, type Point, type Range, spanAt } from "./geometry";
import type { Wanted } from "./messages";
import { paint } from "./paint";

export class Chart {
  readonly canvas = element("canvas");
  readonly frame = element("div", "chart", this.canvas);
  lit: ReadonlySet<number> = new Set();
  /** The mouse's point goes before the keyboard's. */
  hovered: Point | undefined;
  selected: Point | undefined;
  measured: Range | undefined;
  /** What the keyboard measures from. */
  private anchor: Range | undefined;
  private isDrawDue = false;

  constructor(
    public timeline: Timeline,
    private serial: number,
    private readonly onDraw: () => void,
    public view: Range = timeline,
  ) {}

  get geometry(): Geometry {
    return new Geometry(this.timeline, this.view, this.frame.clientWidth, this.frame.clientHeight);
  }

  get point(): Point | undefined {
    return this.hovered ?? this.selected;
  }

  receive(timeline: Timeline, serial: number, moves: boolean): void {
    const { kernel, capture, se, from, to } = this.timeline;
    if (timeline.kernel !== kernel || timeline.capture !== capture || timeline.se !== se)
      this.clear();
    // A measure outlasts a zoom or a pan, but not a jump to another window.
    if (moves && (timeline.from !== from || timeline.to !== to))
      this.measured = this.anchor = undefined;
    this.timeline = timeline;
    this.serial = serial;
    if (moves) {
      this.view = timeline;
      if (this.selected && !this.isInSight(this.selected.time)) this.selected = undefined;
    }
    this.draw();
  }

  draw(): void {
    if (this.isDrawDue) return;
    this.isDrawDue = true;
    requestAnimationFrame(() => {
      this.isDrawDue = false;
      const { lit, point, measured } = this;
      paint(this.canvas, this.geometry, { lit, point, measured });
      this.onDraw();
    });
  }

  clear(): void {
    this.hovered = this.selected = this.measured = this.anchor = undefined;
    this.draw();
  }

  ask(wanted: Wanted): void {
    host.postMessage({ type: "window", wanted });
  }

  /** The spans at hand are stretched at once, and replaced when the server has answered. */
  show(range: Range): void {
    this.view = bounded(this.timeline, range);
    this.ask({ se: this.timeline.se, ...this.view });
    this.draw();
  }

  /** A factor below 1 zooms in. `pivot` stays where it is. */
  zoom(factor: number, pivot = this.pivot()): void {
    const { from, to } = this.view;
    this.show({ from: pivot - (pivot - from) * factor, to: pivot + (to - pivot) * factor });
  }

  /** Moves by a share of what is in sight. */
  pan(share: number): void {
    const { from, to } = this.view;
    const shift = Math.sign(share) * Math.max(1, Math.abs(share) * (to - from));
    this.show({ from: from + shift, to: to + shift });
  }

  stepRow(direction: number): void {
    const { row, time } = this.start();
    const step = this.selected ? direction : 0;
    this.select({ row: clamp(row + step, 0, this.timeline.rows.length - 1), time });
    const { geometry, frame } = this;
    const top = geometry.top(this.selected?.row ?? 0);
    frame.scrollTop = clamp(
      frame.scrollTop,
      top + geometry.rowHeight - frame.clientHeight,
      row + step > 0 ? top : 0,
    );
  }

  /** Goes to the row's next span, or with `byState` to the next that has another state. */
  stepSpan(direction: 1 | -1, byState: boolean): void {
    const point = this.start();
    const here = spanAt(this.timeline, point);
    const spans = this.timeline.rows[point.row]?.spans ?? [];
    const next = (direction > 0 ? spans : spans.toReversed()).find((span) => {
      const isBeyond = (this.middle(span) - point.time) * direction > 0 && span !== here;
      return isBeyond && !(byState && (span.state === here?.state || span.state === "idle"));
    });
    if (next) this.select({ row: point.row, time: this.middle(next) });
    else this.pan(direction / 4);
  }

  /** Starts to measure from the current span to wherever the keys go next, or stops. */
  toggleMeasure(): void {
    const point = this.point ?? this.start();
    this.anchor = this.anchor ? undefined : this.rangeAt(point);
    this.select(point);
  }

  /** Opens the current span's instruction, or with `awaited` the operation that it waits for. */
  go({ toListing = false, awaited = false }): void {
    const span = this.point && spanAt(this.timeline, this.point);
    const instruction = awaited ? span?.waitsFor?.instruction : span?.instruction;
    if (instruction !== undefined)
      host.postMessage({ type: "go", serial: this.serial, instruction, toListing });
  }

  /** The time of a span's edge if one is within `reach` of `time`, so that measures come out exact. */
  snap({ row, time }: Point, reach: number): number {
    const edges = (this.timeline.rows[row]?.spans ?? []).flatMap(({ from, to }) => [from, to]);
    const distance = (edge: number) => Math.abs(edge - time);
    const near = edges.filter((edge) => distance(edge) <= reach);
    return near.sort((a, b) => distance(a) - distance(b))[0] ?? Math.round(time);
  }

  select(point: Point): void {
    this.selected = point;
    this.hovered = undefined;
    if (this.anchor) {
      const { from, to } = this.rangeAt(point);
      this.measured = { from: Math.min(from, this.anchor.from), to: Math.max(to, this.anchor.to) };
    }
    this.draw();
  }

  private rangeAt(point: Point): Range {
    const time = Math.round(point.time);
    const { from, to } = spanAt(this.timeline, point) ?? { from: time, to: time };
    return { from, to };
  }

  private middle(span: TimelineSpan): number {
    const { from, to } = extent(this.timeline, span);
    return (from + to) / 2;
  }

  private isInSight(time: number): boolean {
    return this.view.from <= time && time < this.view.to;
  }

  private pivot(): number {
    const time = this.point?.time;
    return time !== undefined && this.isInSight(time) ? time : (this.view.from + this.view.to) / 2;
  }

  /** Where the keys move from: the selection, else the start of a pass in sight, else the left edge. */
  private start(): Point {
    const { from, to } = this.view;
    if (this.selected) return { ...this.selected, time: clamp(this.selected.time, from, to - 1) };
    const pass = this.timeline.passes.find(
      (pass) => pass.row !== null && this.isInSight(pass.from),
    );
    return { row: pass?.row ?? 0, time: pass?.from ?? from };
  }
}
