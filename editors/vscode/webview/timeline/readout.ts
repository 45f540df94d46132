// What is said of the span under the mouse or the keyboard's cursor.

import type { Timeline, TimelineInstruction, TimelineSpan } from "../../src/protocol";
import { extent, type Point, spanAt } from "./geometry";

export function grouped(number: number): string {
  return Math.round(number).toLocaleString("en-US");
}

export function cycles(number: number): string {
  return `${grouped(number)} ${number === 1 ? "cycle" : "cycles"}`;
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** Two lines: what the row is doing at that point, and why. */
export function describe(timeline: Timeline, point: Point): [string, string] {
  const row = timeline.rows[point.row];
  const span = spanAt(timeline, point);
  if (!row) return ["", ""];
  const isPipe = row.busy !== null;
  if (!span) return [`${row.label} · ${isPipe ? "free" : "no wave"} at ${grouped(point.time)}`, ""];

  const isGap = span.state === "idle";
  const label = timeline.states.find(({ name }) => name === span.state)?.label ?? span.state;
  const state = isPipe ? (isGap ? "free" : "busy") : label;
  const stall = span.stall > 0 ? ` (${grouped(span.stall)} stalled)` : "";
  const time = `${cycles(span.to - span.from)}${stall} from ${grouped(span.from)}`;
  const instruction = `${isGap ? "before " : ""}${name(timeline.instructions[span.instruction])}`;
  const more = [
    awaited(timeline, span),
    lastWave(timeline, span, point.row),
    mixture(timeline, span, isPipe ? "busy" : label),
  ];
  return [
    [row.label, state, time, instruction].join(" · "),
    more.filter((text) => text !== "").join(" "),
  ];
}

/** The place comes before the operands, which a narrow view cuts off. */
function name(instruction: TimelineInstruction | undefined): string {
  if (!instruction) return "";
  const { vaddr, source, text } = instruction;
  const address = vaddr === null ? "another kernel" : `0x${vaddr.toString(16)}`;
  return `${source === null ? "" : `${source} · `}${address} ${text}`;
}

function awaited(timeline: Timeline, { waitsFor, to }: TimelineSpan): string {
  if (!waitsFor) return "";
  const operation = name(timeline.instructions[waitsFor.instruction]);
  return `Waits for ${operation}, issued ${cycles(to - waitsFor.issued)} before the wait ended.`;
}

function lastWave(timeline: Timeline, { lastWave, from }: TimelineSpan, own: number): string {
  if (!lastWave) return "";
  const { row, arrived } = lastWave;
  if (row === null || arrived === null) return "The wave that came last was not traced.";
  if (row === own) return "This wave came last.";
  const label = timeline.rows[row]?.label ?? "";
  return `${label} came last, ${cycles(Math.max(arrived - from, 0))} after this wave.`;
}

/** Says so when the columns hold much more than the one instruction that stands for them. */
function mixture(timeline: Timeline, span: TimelineSpan, label: string): string {
  const { from, to } = extent(timeline, span);
  const own = Math.min(to, span.to) - Math.max(from, span.from);
  if (2 * own >= to - from) return "";
  return `It stands for ${cycles(to - from)}, which are ${percent(span.share)} ${label}. Zoom in for the rest.`;
}
