// The flame graph. A frame jumps to its source, by mouse or by keyboard.

import flamegraph, { type FlameGraph, type Frame } from "d3-flame-graph";
import { select } from "d3-selection";
import type { Flame, Node } from "../src/protocol";
import "./flame.css";
import { frameTable } from "./frameTable";
import { button, element, host, mount, onContent, onOpened, onResize } from "./page";

const FRAME_HEIGHT = 26;

let flame: Flame | undefined;
let chart: FlameGraph<Node> | undefined;
/** The id of the frame that fills the width. */
let zoomed: string | undefined;

const title = element("h1");
const picture = element("div", "picture");
const readout = element("p", "readout");
const reset = button("Reset zoom", resetZoom);
const heading = element("div", "heading", title, reset);
const table = element("div");
const keys = element(
  "p",
  "keys quiet",
  "Click or Enter: source · Double-click or Space: zoom · Arrows: move",
);

// The library zooms on any click, which would move the picture under someone who is reading it.
picture.addEventListener(
  "click",
  (event) => {
    event.stopPropagation();
    const frame = frameOf(event.target);
    if (frame) goToSource(frame.data);
  },
  { capture: true },
);
picture.addEventListener("dblclick", ({ target }) => zoom(frameOf(target)));
picture.addEventListener("focusin", ({ target }) => describe(frameOf(target)));
picture.addEventListener("keydown", (event) => {
  const frame = frameOf(event.target);
  if (!frame) return;
  const siblings = frame.parent?.children ?? [];
  const actions: Partial<Record<string, () => void>> = {
    Enter: () => goToSource(frame.data),
    " ": () => zoom(frame),
    ArrowUp: () => focus(frame.parent),
    ArrowDown: () => focus(frame.children?.[0]),
    ArrowLeft: () => focus(siblings[siblings.indexOf(frame) - 1]),
    ArrowRight: () => focus(siblings[siblings.indexOf(frame) + 1]),
  };
  const action = actions[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

onResize(picture, draw);
onOpened(resetZoom);
onContent((content: Flame) => {
  flame = content;
  title.textContent = content.title;
  readout.textContent = label(content.root);
  table.replaceChildren(frameTable(content.root, goToSource));
  mount(heading, keys, picture, readout, table);
  draw();
});

function draw(): void {
  if (!flame) return;
  const focused = frameOf(document.activeElement)?.data.id;
  chart = flamegraph<Node>()
    .width(picture.clientWidth)
    .height(depth(flame.root) * FRAME_HEIGHT)
    .cellHeight(FRAME_HEIGHT)
    .inverted(true)
    .transitionDuration(0)
    .getName(({ data }) => `${data.name} ${Math.round(data.share * 100)}%`)
    .setLabelHandler(({ data }) => label(data))
    .setColorMapper(({ data }) => color(data))
    .onHover(describe);
  picture.replaceChildren();
  // The library writes its zoom into the data, so it gets a copy.
  select(picture).datum(structuredClone(flame.root)).call(chart);
  frames()
    .attr("tabindex", ({ parent }) => (parent ? -1 : 0))
    .attr("role", "button")
    .attr("aria-label", ({ data }) => label(data));
  zoom(
    frames()
      .data()
      .find(({ data }) => data.id === zoomed),
  );
  frames()
    .filter(({ data }) => data.id === focused)
    .node()
    ?.focus();
}

function frames() {
  return select(picture).selectAll<SVGGElement, Frame<Node>>("g");
}

function frameOf(target: EventTarget | null): Frame<Node> | undefined {
  const group = target instanceof Element ? target.closest("g") : null;
  return group ? select<SVGGElement, Frame<Node>>(group).datum() : undefined;
}

function focus(frame: Frame<Node> | null | undefined): void {
  frames()
    .filter((other) => other === frame)
    .node()
    ?.focus();
}

function zoom(frame: Frame<Node> | undefined): void {
  if (!frame) return;
  zoomed = frame.data.id;
  chart?.zoomTo(frame);
}

function resetZoom(): void {
  zoomed = undefined;
  draw();
}

function describe(frame: Frame<Node> | undefined): void {
  if (frame) readout.textContent = label(frame.data);
}

/** A frame that no local file has leads to its instructions. */
function goToSource(node: Node): void {
  readout.textContent = label(node);
  const where = { kernel: flame?.root.id, vaddr: node.vaddr ?? undefined };
  const { location } = node;
  host.postMessage(location ? { type: "reveal", location } : { type: "instructions", where });
}

/** The frame's heat, greyer the more of its cost lies in its children. */
function color({ heat, value, children }: Node): string {
  const inner = children.reduce((sum, child) => sum + child.value, 0);
  const own = value > inner ? 1 - inner / value : 0;
  const strength = Math.round(20 + 80 * own);
  return `color-mix(in srgb, var(--vscode-wavelens-heat${heat}) ${strength}%, var(--vscode-wavelens-heat0))`;
}

function label({ name, detail }: Node): string {
  return `${name} · ${detail}`;
}

function depth({ children }: Node): number {
  return 1 + children.reduce((deepest, child) => Math.max(deepest, depth(child)), 0);
}
