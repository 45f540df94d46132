// The flame graph. A frame jumps to its source, by mouse or by keyboard.

import flamegraph, { type FlameGraph, type Frame } from "d3-flame-graph";
import { select } from "d3-selection";
import type { Flame, Node } from "../src/protocol";
import "./flame.css";
import { button, element, host, mount, onContent, onResize } from "./page";

const FRAME_HEIGHT = 26;

let flame: Flame | undefined;
let chart: FlameGraph<Node> | undefined;

const title = element("h1");
const picture = element("div", "picture");
const readout = element("p", "readout");
const toolbar = element(
  "div",
  "toolbar",
  button("Reset zoom", draw),
  element(
    "span",
    "quiet",
    "Click or Enter: go to source · Double-click or Space: zoom · Arrows: move",
  ),
);

// The library zooms on any click, which would move the picture under someone who is reading it.
picture.addEventListener(
  "click",
  (event) => {
    event.stopPropagation();
    const frame = frameOf(event.target);
    if (frame) goToSource(frame);
  },
  { capture: true },
);
picture.addEventListener("dblclick", ({ target }) => zoom(frameOf(target)));
picture.addEventListener("focusin", ({ target }) => describe(frameOf(target)));
picture.addEventListener("keydown", (event) => {
  const frame = frameOf(event.target);
  if (!frame) return;
  const siblings = frame.parent?.children ?? [];
  const keys: Partial<Record<string, () => void>> = {
    Enter: () => goToSource(frame),
    " ": () => zoom(frame),
    ArrowUp: () => focus(frame.parent),
    ArrowDown: () => focus(frame.children?.[0]),
    ArrowLeft: () => focus(siblings[siblings.indexOf(frame) - 1]),
    ArrowRight: () => focus(siblings[siblings.indexOf(frame) + 1]),
  };
  const action = keys[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

onResize(picture, draw);
onContent((content: Flame) => {
  flame = content;
  title.textContent = content.title;
  readout.textContent = label(content.root);
  mount(title, toolbar, picture, readout);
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
    .setColorMapper(({ data }) => `var(--vscode-wavelens-heat${data.heat})`)
    .onHover(describe);
  picture.replaceChildren();
  // The library writes its zoom into the data, so it gets a copy.
  select(picture).datum(structuredClone(flame.root)).call(chart);
  frames()
    .attr("tabindex", ({ parent }) => (parent ? -1 : 0))
    .attr("role", "button")
    .attr("aria-label", ({ data }) => label(data));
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
  if (frame) chart?.zoomTo(frame);
}

function describe(frame: Frame<Node> | undefined): void {
  if (frame) readout.textContent = label(frame.data);
}

function goToSource({ data }: Frame<Node>): void {
  if (data.location) host.postMessage({ type: "reveal", location: data.location });
  else readout.textContent = `${data.name} has no source on this computer.`;
}

function label({ name, detail }: Node): string {
  return `${name} · ${detail}`;
}

function depth({ children }: Node): number {
  return 1 + children.reduce((deepest, child) => Math.max(deepest, depth(child)), 0);
}
