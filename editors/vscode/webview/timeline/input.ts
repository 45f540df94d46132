// The timeline's keys and mouse gestures.

import type { Chart } from "./chart";
import { type Range, RULER_HEIGHT } from "./geometry";

const ZOOM_STEP = 2;
/** A press that moves less than this is a click. */
const DRAG_PIXELS = 4;
const SNAP_PIXELS = 5;

export const HELP: [string, string] = [
  "Click or Enter: go there · I: instructions · L: a wait's load · Arrows: move, with Ctrl by state · T, S, A: windows",
  "Wheel, + or −: zoom · Drag or Shift+arrows: pan · Shift+drag or M: measure · Z: zoom to the measure · Esc: clear",
];

export function listenToKeys(chart: Chart): void {
  document.addEventListener("keydown", (event) => {
    const isArrow = event.key.startsWith("Arrow");
    const isModified = event.ctrlKey || event.metaKey || event.altKey;
    const isControl = event.target instanceof HTMLButtonElement && event.key === "Enter";
    // The editor's own shortcuts and the page's controls keep their keys.
    if ((isModified && !isArrow) || isControl || event.target instanceof HTMLSelectElement) return;
    const sideways = (direction: 1 | -1) =>
      event.shiftKey ? chart.pan(direction / 4) : chart.stepSpan(direction, isModified);
    const actions: Partial<Record<string, () => void>> = {
      arrowleft: () => sideways(-1),
      arrowright: () => sideways(1),
      arrowup: () => chart.stepRow(-1),
      arrowdown: () => chart.stepRow(1),
      "+": () => chart.zoom(1 / ZOOM_STEP),
      "=": () => chart.zoom(1 / ZOOM_STEP),
      "-": () => chart.zoom(ZOOM_STEP),
      enter: () => chart.go({}),
      i: () => chart.go({ toListing: true }),
      l: () => chart.go({ awaited: true }),
      m: () => chart.toggleMeasure(),
      z: () => chart.measured && chart.show(chart.measured),
      t: () => chart.ask({ show: "typical" }),
      s: () => chart.ask({ show: "slowest" }),
      a: () => chart.ask({ show: "all", se: chart.timeline.se }),
      escape: () => chart.clear(),
    };
    const action = actions[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  });
}

interface Drag {
  x: number;
  view: Range;
  /** The cycle that it measures from. Without one, it pans. */
  origin: number | undefined;
  hasMoved: boolean;
}

export function listenToMouse(chart: Chart): void {
  const { canvas, frame } = chart;
  let drag: Drag | undefined;

  const snapped = ({ offsetX, offsetY }: MouseEvent) => {
    const { geometry, view } = chart;
    const point = geometry.pointAt(offsetX, offsetY);
    const reach = (SNAP_PIXELS * (view.to - view.from)) / (geometry.right - geometry.left);
    return point ? chart.snap(point, reach) : Math.round(geometry.time(offsetX));
  };

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    const measures = event.shiftKey || event.offsetY < RULER_HEIGHT;
    drag = {
      x: event.offsetX,
      view: chart.view,
      origin: measures ? snapped(event) : undefined,
      hasMoved: false,
    };
  });

  canvas.addEventListener("pointermove", (event) => {
    const { geometry } = chart;
    if (drag) drag.hasMoved ||= Math.abs(event.offsetX - drag.x) >= DRAG_PIXELS;
    if (!drag?.hasMoved) {
      chart.hovered = geometry.pointAt(event.offsetX, event.offsetY);
    } else if (drag.origin === undefined) {
      const { from, to } = drag.view;
      const shift = ((drag.x - event.offsetX) * (to - from)) / (geometry.right - geometry.left);
      chart.show({ from: from + shift, to: to + shift });
    } else {
      const time = snapped(event);
      chart.measured = { from: Math.min(time, drag.origin), to: Math.max(time, drag.origin) };
    }
    chart.draw();
  });

  canvas.addEventListener("pointerup", (event) => {
    const isClick = drag?.hasMoved === false;
    drag = undefined;
    if (!isClick) return;
    const point = chart.geometry.pointAt(event.offsetX, event.offsetY);
    if (point) {
      chart.select(point);
      chart.go({ toListing: event.altKey });
    } else {
      chart.clear();
    }
  });

  canvas.addEventListener("pointercancel", () => (drag = undefined));
  canvas.addEventListener("pointerleave", () => {
    chart.hovered = undefined;
    chart.draw();
  });

  canvas.addEventListener(
    "wheel",
    (event) => {
      const { geometry } = chart;
      // Over the labels, the wheel scrolls rows that do not fit.
      if (event.offsetX < geometry.left && frame.scrollHeight > frame.clientHeight) return;
      event.preventDefault();
      const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
      if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY))
        chart.pan(sideways / (geometry.right - geometry.left));
      else chart.zoom(ZOOM_STEP ** (event.deltaY / 240), geometry.time(event.offsetX));
    },
    { passive: false },
  );
}
