// The wave timeline's page: a heading, the chart, a readout and a legend.

import type { Timeline, TimelineState } from "../src/protocol";
import { button, element, host, mount, onContent } from "./page";
import "./timeline.css";
import { Chart } from "./timeline/chart";
import { FIGURES_WIDTH, LABELS_WIDTH } from "./timeline/geometry";
import { HELP, listenToKeys, listenToMouse } from "./timeline/input";
import type { Lit, ToTimeline } from "./timeline/messages";
import { describe } from "./timeline/readout";

let chart: Chart | undefined;
let columns = 0;

const title = element("h1");
const detail = element("p", "detail");
const engines = element("select");
const typical = button("Typical pass", () => chart?.ask({ show: "typical" }));
const slowest = button("Slowest pass", () => chart?.ask({ show: "slowest" }));
const all = button("All waves", () => chart?.ask({ show: "all", se: chart.timeline.se }));
const exporter = button("Export…", () => {
  if (!chart) return;
  const { from, to } = chart.view;
  host.postMessage({ type: "export", wanted: { se: chart.timeline.se, from, to } });
});
const heading = element("div", "heading", title, engines, typical, slowest, all, exporter);
const notes = element("p", "notes");
const what = element("p", "readout what");
const why = element("p", "readout why");
const states = element("span", "states");
const cursor = element("span", "cursor");
const footer = element("div", "", what, why, element("p", "legend", states, cursor));

typical.title = "A pass of the hottest loop that took about the median time (T)";
slowest.title = "The longest pass of the hottest loop (S)";
all.title = "All traced waves of this CU (A)";
exporter.title = "Export the cycles that are in sight";
engines.ariaLabel = "Traced CU";
engines.addEventListener("change", () => chart?.ask({ show: "all", se: Number(engines.value) }));
what.ariaLive = "polite";

onContent((message: ToTimeline) => {
  if (message.type === "timeline") {
    chart ??= create(message.timeline, message.serial);
    chart.receive(message.timeline, message.serial, message.moves);
    surround(message.timeline);
    const isNew = !chart.frame.isConnected;
    mount(heading, detail, notes, chart.frame, footer);
    if (isNew && document.hasFocus()) chart.canvas.focus();
  }
  light(message.lit);
});
// The page can start while its panel has no width yet.
new ResizeObserver(() => {
  if (!chart?.frame.isConnected) tellColumns(document.body.clientWidth);
}).observe(document.body);

function create(timeline: Timeline, serial: number): Chart {
  const made = new Chart(timeline, serial, readOut);
  made.canvas.tabIndex = 0;
  made.canvas.role = "application";
  made.canvas.ariaLabel = "Wave timeline. The arrow keys move between its spans.";
  listenToKeys(made);
  listenToMouse(made);
  new ResizeObserver(() => {
    tellColumns(made.frame.clientWidth);
    made.draw();
  }).observe(made.frame);
  // A new theme changes the body's class and the root's colours, and a canvas does not follow by itself.
  const themes = new MutationObserver(() => made.draw());
  for (const watched of [document.body, document.documentElement])
    themes.observe(watched, { attributes: true });
  return made;
}

/** Asks for a column for each pixel. */
function tellColumns(width: number): void {
  const wanted = width - LABELS_WIDTH - FIGURES_WIDTH;
  if (wanted < 1 || wanted === columns) return;
  columns = wanted;
  host.postMessage({ type: "columns", columns });
}

function surround(timeline: Timeline): void {
  title.textContent = title.title = timeline.title;
  detail.textContent = detail.title = timeline.detail;
  notes.textContent = timeline.notes.join(" ");
  notes.hidden = timeline.notes.length === 0;
  typical.hidden = slowest.hidden = timeline.passes.length === 0;
  engines.hidden = timeline.engines.length < 2;
  engines.replaceChildren(
    ...timeline.engines.map(({ se, label }) => new Option(label, String(se))),
  );
  engines.value = String(timeline.se);
  states.replaceChildren(
    element("span", "quiet", "Wave time in sight:"),
    ...timeline.states.map(legendEntry),
  );
}

function legendEntry({ name, label, figure, waiting }: TimelineState): HTMLElement {
  const swatch = element("i", waiting ? "swatch waiting" : "swatch");
  swatch.style.color = `var(--${name}, var(--other))`;
  return element("span", "", swatch, `${label} ${figure}`);
}

function light({ instructions, name }: Lit): void {
  if (!chart) return;
  chart.lit = new Set(instructions);
  cursor.hidden = instructions.length === 0;
  cursor.replaceChildren(element("i", "swatch lit"), `${name}, at the cursor`);
  chart.draw();
}

function readOut(): void {
  const point = chart?.point;
  const [first, second] = chart && point ? describe(chart.timeline, point) : HELP;
  // A screen reader would repeat a text that is set again.
  if (what.textContent !== first) what.textContent = what.title = first;
  why.textContent = why.title = second;
  for (const line of [what, why]) line.classList.toggle("quiet", !point);
}
