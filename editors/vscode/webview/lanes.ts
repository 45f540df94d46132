// The lane view: a line's accesses, one kept execution at a time.

import type { Access, Accesses, Execution, Lane } from "../src/protocol";
import { drawGrid, type Grid } from "./laneGrid";
import "./lanes.css";
import { button, element, mount, onContent, onOpened, onResize } from "./page";

/** Fuller names for the column titles that would be ambiguous beside source lines and lanes. */
const ROW_NAMES: Partial<Record<string, string>> = { line: "cache line", lane: "other lane" };

let accesses: Access[] = [];
let grid: Grid | undefined;
const at = { access: 0, execution: 0, lane: 0 };

const chooser = element("select");
const place = element("p", "place quiet");
const title = element("h1");
const verdict = element("div", "verdict");
const previous = button("Previous", () => stepExecution(-1));
const next = button("Next", () => stepExecution(1));
const position = element("span", "position");
const readout = element("p", "readout");
const picture = element("div", "picture");
const legend = element("p", "legend quiet");
const keys = element("p", "keys quiet");
const toolbar = element("div", "toolbar", previous, next, position);

chooser.ariaLabel = "Access";
previous.ariaLabel = "Previous execution";
next.ariaLabel = "Next execution";
position.ariaLive = readout.ariaLive = "polite";
picture.tabIndex = 0;
picture.role = "application";
picture.ariaLabel = "Lanes. The left and right arrows read one lane at a time.";

chooser.addEventListener("change", () => {
  at.access = chooser.selectedIndex;
  at.execution = 0;
  draw();
});

document.addEventListener("keydown", (event) => {
  if (event.target === chooser || event.altKey || event.ctrlKey || event.metaKey) return;
  const actions: Partial<Record<string, () => void>> = {
    ArrowLeft: () => goToLane(at.lane - 1),
    ArrowRight: () => goToLane(at.lane + 1),
    Home: () => goToLane(0),
    End: () => goToLane(Infinity),
    PageUp: () => stepExecution(-1),
    PageDown: () => stepExecution(1),
  };
  const action = actions[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

onResize(picture, draw);
onOpened(() => {
  at.access = at.execution = at.lane = 0;
  draw();
});
onContent((content: Accesses) => {
  accesses = content.accesses;
  place.textContent = content.place;
  if (!current().execution) at.execution = 0;
  if (!current().access) at.access = 0;
  chooser.replaceChildren(
    ...accesses.map(
      ({ title }, index) => new Option(`${index + 1} of ${accesses.length}: ${title}`),
    ),
  );
  chooser.hidden = accesses.length < 2;
  mount(place, chooser, title, verdict, toolbar, readout, picture, legend, keys);
  draw();
});

function current(): { access?: Access; execution?: Execution } {
  const access = accesses[at.access];
  return { access, execution: access?.executions[at.execution] };
}

function rowName({ columnTitle }: Access): string {
  return ROW_NAMES[columnTitle] ?? columnTitle;
}

function draw(): void {
  const { access, execution } = current();
  const kept = access?.executions.length ?? 0;
  title.textContent = access?.title ?? "This line has no traced access.";
  verdict.replaceChildren(...(access?.verdict ?? []).map((sentence) => element("p", "", sentence)));
  chooser.selectedIndex = at.access;
  previous.hidden = next.hidden = kept < 2;
  keys.textContent = `← → Home End: lanes${kept > 1 ? " · PgUp PgDn: executions with other addresses" : ""}`;
  keys.hidden = picture.hidden = !execution;
  const counter = kept > 1 ? `Example ${at.execution + 1} of ${kept} · ` : "";
  position.textContent = execution ? counter + execution.label : "";
  grid =
    access && execution && drawGrid(execution, rowName(access), picture.clientWidth, selectLane);
  picture.replaceChildren(grid?.svg ?? "");
  legend.replaceChildren(...(execution ? legendOf(execution) : []));
  selectLane(at.lane);
}

/** Explains only the marks that the picture has. */
function legendOf(execution: Execution): HTMLElement[] {
  const kinds: [string, string, (lane: Lane) => boolean][] = [
    ["collides", execution.legend, ({ collides }) => collides],
    ["touches", "active lane", ({ address, collides }) => address !== null && !collides],
    ["inactive", "inactive lane", ({ address }) => address === null],
  ];
  return kinds
    .filter(([, , isOfKind]) => execution.lanes.some(isOfKind))
    .map(([kind, meaning]) => element("span", `key ${kind}`, meaning));
}

function stepExecution(by: number): void {
  const kept = current().access?.executions.length || 1;
  at.execution = (at.execution + by + kept) % kept;
  draw();
}

function goToLane(index: number): void {
  selectLane(index);
  grid?.scrollToSelected(picture);
}

function selectLane(index: number): void {
  const { access, execution } = current();
  at.lane = Math.max(0, Math.min(index, (execution?.lanes.length ?? 0) - 1));
  const lane = execution?.lanes[at.lane];
  readout.textContent = access && lane ? describe(lane, access, execution) : "";
  grid?.select(at.lane);
}

function describe(
  { lane, address, columns, phase, collides }: Lane,
  access: Access,
  execution: Execution,
): string {
  if (address === null) return `lane ${lane} · inactive`;
  const parts = [`lane ${lane}`, address];
  const names = columns.map((column) => execution.columns[column]).join(", ");
  // The name of a run, such as "run A", already says what it is.
  if (names) parts.push(access.columnTitle === "run" ? names : `${rowName(access)} ${names}`);
  if (phase !== null) parts.push(`phase ${phase}`);
  if (collides) parts.push(execution.legend);
  return parts.join(" · ");
}
