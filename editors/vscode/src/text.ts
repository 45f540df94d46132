// VS Code finds icons and links in some strings. These keep a capture's names as plain text.

/** Escapes text for pickers, the status bar and code lenses, where `$(name)` is an icon. */
export function noIcons(text: string): string {
  return text.replace(/\$\([\w~-]+\)/g, "\\$&");
}

/** Breaks up `[text](command:…)`, which a notification would link and offers no escape for. */
export function noLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

/** Cuts the middle out of a name, since its end has the line number or the template arguments. */
export function abridge(name: string, most: number): string {
  if (name.length <= most) return name;
  const head = Math.floor(most / 3);
  return `${name.slice(0, head)}…${name.slice(head + 1 - most)}`;
}

/** Cuts the end off a name that says most at its start. */
export function clip(name: string, most: number): string {
  return name.length <= most ? name : `${name.slice(0, most - 1)}…`;
}

export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

/** Words an age as the server's `age` does, since both appear in the same window. */
export function age(seconds: number): string {
  if (seconds < 60) return "just now";
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ago`;
  if (seconds < 2 * 86400) return `${Math.floor(seconds / 3600)} h ago`;
  return `${Math.floor(seconds / 86400)} days ago`;
}

export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
