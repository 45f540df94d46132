// One execution as a picture: a column for each lane, and a row for each bank or cache line.

import type { Execution } from "../src/protocol";

const ROW = 13;
const CHARACTER = 6.2;
const NARROWEST_LANE = 5.5;
const WIDEST_LANE = 18;
const COUNT_WIDTH = 40;

export interface Grid {
  svg: SVGSVGElement;
  /** Outlines the lane at this index of the execution's lanes. */
  select(index: number): void;
  /** Scrolls sideways until the outline is in sight, with the labels or the counts beside it. */
  scrollToSelected(frame: HTMLElement): void;
}

export function drawGrid(
  execution: Execution,
  rowName: string,
  width: number,
  onPoint: (index: number) => void,
): Grid {
  const { lanes, columns } = execution;
  const phased =
    new Set(lanes.map(({ phase }) => phase).filter((phase) => phase !== null)).size > 1;
  const left = Math.max(rowName.length, ...columns.map(({ length }) => length)) * CHARACTER + 8;
  const top = (phased ? 2 : 1) * ROW + 6;
  const fitting = (width - left - COUNT_WIDTH - 1) / lanes.length;
  const step = Math.max(NARROWEST_LANE, Math.min(WIDEST_LANE, fitting));
  const x = (index: number) => left + index * step;
  const y = (row: number) => top + row * ROW;
  const right = x(lanes.length);
  const height = Math.max(1, columns.length) * ROW;

  const svg = shape("svg", "", { width: right + COUNT_WIDTH, height: top + height + 2 });
  svg.append(
    text("heading end", left - 6, top - 5, rowName),
    text("heading", right + 6, top - 5, "lanes"),
  );

  columns.forEach((name, row) => {
    const users = lanes.filter((lane) => lane.columns.includes(row));
    const state = users.some(({ collides }) => collides)
      ? "collides"
      : users.length > 0
        ? "used"
        : "";
    svg.append(text(`end ${state}`, left - 6, y(row + 1) - 3, name));
    if (row % 2 === 0)
      svg.append(shape("rect", "stripe", { x: left, y: y(row), width: right - left, height: ROW }));
    if (users.length > 0)
      svg.append(text(`count ${state}`, right + 6, y(row + 1) - 3, String(users.length)));
  });

  let phase: number | null = null;
  let labelled = -Infinity;
  lanes.forEach((lane, index) => {
    if (lane.lane % 8 === 0) {
      svg.append(
        text("", x(index) + 3, top - 5, index === 0 ? `lane ${lane.lane}` : String(lane.lane)),
        shape("line", "rule", { x1: x(index), x2: x(index), y1: top, y2: top + height }),
      );
    }
    if (phased && lane.phase !== null && lane.phase !== phase) {
      phase = lane.phase;
      svg.append(shape("line", "phase", { x1: x(index), x2: x(index), y1: 0, y2: top + height }));
      // Phases can interleave every four lanes, where there is room for the number alone.
      const length = lanes
        .slice(index)
        .findIndex((other) => other.phase !== null && other.phase !== phase);
      const room = (length < 0 ? lanes.length - index : length) * step;
      if (x(index) - labelled > 2 * CHARACTER) {
        svg.append(
          text(
            "heading",
            x(index) + 3,
            ROW - 3,
            room > 8 * CHARACTER ? `phase ${phase}` : String(phase),
          ),
        );
        labelled = x(index);
      }
    }
    if (lane.address === null) {
      svg.append(shape("rect", "inactive", { x: x(index), y: top, width: step, height }));
    }
    for (const row of lane.columns) {
      // A collision fills its cell and any other touch is a dot, so colour is not the only cue.
      svg.append(
        lane.collides
          ? shape("rect", "mark collides", {
              x: x(index) + 0.5,
              y: y(row) + 1,
              width: step - 1,
              height: ROW - 2,
            })
          : shape("circle", "mark", {
              cx: x(index) + step / 2,
              cy: y(row) + ROW / 2,
              r: Math.min(step, ROW) / 2 - 0.5,
            }),
      );
    }
  });

  const cursor = shape("rect", "cursor", { x: left, y: top, width: step, height });
  svg.append(shape("rect", "border", { x: left, y: top, width: right - left, height }), cursor);
  svg.addEventListener("mousemove", ({ clientX }) => {
    const index = Math.floor((clientX - svg.getBoundingClientRect().left - left) / step);
    if (index >= 0 && index < lanes.length) onPoint(index);
  });
  return {
    svg,
    select: (index) => cursor.setAttribute("x", String(x(index))),
    scrollToSelected: (frame) => {
      const start = cursor.x.baseVal.value;
      const least = start + step + COUNT_WIDTH - frame.clientWidth;
      frame.scrollLeft = Math.min(Math.max(frame.scrollLeft, Math.ceil(least)), start - left);
    },
  };
}

function shape<K extends keyof SVGElementTagNameMap>(
  tag: K,
  className: string,
  attributes: Record<string, number>,
): SVGElementTagNameMap[K] {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  made.setAttribute("class", className);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

function text(className: string, x: number, y: number, content: string): SVGTextElement {
  const made = shape("text", className, { x, y });
  made.textContent = content;
  return made;
}
