// The flame graph's frames as rows, where even the narrow ones can be read.

import type { Node } from "../src/protocol";
import { element } from "./page";

/** Rows below half a percent would all read "0%". */
const LEAST_SHARE = 0.005;
const INDENT = 14;

export function frameTable(root: Node, onChoose: (node: Node) => void): HTMLElement {
  const rows = (node: Node, depth: number): HTMLElement[] =>
    node.share < LEAST_SHARE
      ? []
      : [row(node, depth, onChoose), ...node.children.flatMap((child) => rows(child, depth + 1))];
  return element("table", "", ...root.children.flatMap((child) => rows(child, 0)));
}

function row(node: Node, depth: number, onChoose: (node: Node) => void): HTMLElement {
  const link = element("a", "", node.name);
  link.href = "#";
  link.style.marginLeft = `${depth * INDENT}px`;
  const bar = element("div");
  bar.style.width = `${Math.min(node.share, 1) * 100}%`;
  bar.style.background = `var(--vscode-wavelens-heat${node.heat})`;

  const made = element(
    "tr",
    "",
    element("td", "name", link),
    element("td", "bar", bar),
    element("td", "detail", node.detail),
  );
  made.title = `${node.name}\n${node.detail}`;
  made.addEventListener("click", (event) => {
    // The web view's host would follow the link.
    event.preventDefault();
    event.stopPropagation();
    onChoose(node);
  });
  return made;
}
