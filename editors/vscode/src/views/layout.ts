import * as vscode from "vscode";

/** The argument of `vscode.setEditorLayout`. Each level of groups turns the orientation. */
interface Layout {
  orientation?: number;
  size?: number;
  groups?: Layout[];
}

const ROWS = 1;

/** A column as wide as the window: the only one if that is empty, or else a new one below all. */
export async function wideColumn(): Promise<vscode.ViewColumn> {
  // A reload leaves the groups of views that it could not restore.
  const { tabGroups } = vscode.window;
  const empty = tabGroups.all.filter(({ tabs }) => tabs.length === 0);
  const spare = empty.slice(empty.length === tabGroups.all.length ? 1 : 0);
  for (const group of spare.reverse()) await tabGroups.close(group);
  const groups = tabGroups.all;
  const count = groups.length;
  if (count === 1 && groups[0]?.tabs.length === 0) return vscode.ViewColumn.One;

  const now = await vscode.commands.executeCommand<Layout>("vscode.getEditorLayout");
  const above = now.groups ?? [{}];
  const isStacked = now.orientation === ROWS || above.length === 1;
  const rows = isStacked ? above.map(({ groups }) => ({ groups })) : [{ groups: above }];
  await vscode.commands.executeCommand("vscode.setEditorLayout", {
    orientation: ROWS,
    groups: [...rows, {}],
  });
  // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- columns are numbered
  return count + 1;
}
