// What the web views share: the link to the extension, and building elements from plain text.

import { isMissing, type Missing } from "../src/protocol";
import { type FromPanel, OPENED } from "./messages";
import type { FromTimeline } from "./timeline/messages";

declare function acquireVsCodeApi(): { postMessage(message: FromPanel | FromTimeline): void };

export const host = acquireVsCodeApi();

/** Calls `draw` for each answer that the extension sends, or shows why there is none. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- it names the message's type
export function onContent<T>(draw: (content: T) => void): void {
  window.addEventListener("message", ({ data, origin }: MessageEvent<T | Missing>) => {
    if (origin !== window.origin || data === OPENED) return;
    if (isMissing(data)) document.body.replaceChildren(element("p", "missing", data.missing));
    else draw(data);
  });
  host.postMessage({ type: "ready" });
}

/** Calls `reset` when the user opens the view again. Until then it keeps its place. */
export function onOpened(reset: () => void): void {
  window.addEventListener("message", ({ data, origin }) => {
    if (origin === window.origin && data === OPENED) reset();
  });
}

/** Calls `draw` when the width changes. A change of height may be the drawing's own doing. */
export function onResize(watched: HTMLElement, draw: () => void): void {
  let width = 0;
  new ResizeObserver(() => {
    if (watched.clientWidth === 0 || watched.clientWidth === width) return;
    width = watched.clientWidth;
    draw();
  }).observe(watched);
}

export function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className = "",
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function button(text: string, onClick: () => void): HTMLButtonElement {
  const made = element("button", "", text);
  made.addEventListener("click", onClick);
  return made;
}

/** Fills the page, unless it holds these parts already: replacing them would drop the focus. */
export function mount(...parts: HTMLElement[]): void {
  if (!parts.every((part) => part.isConnected)) document.body.replaceChildren(...parts);
}
