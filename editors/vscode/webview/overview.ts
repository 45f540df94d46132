// A kernel's overview: what bounds it, where its time goes, and how its runs compare.

import type { Meter, Meters, Overview, OverviewRun, Phrase } from "../src/protocol";
import "./overview.css";
import { button, element, host, onContent, onOpened } from "./page";

const VIEWS = [
  { view: "showInstructions", label: "Instructions", key: "i" },
  { view: "showTimeline", label: "Timeline", key: "t" },
  { view: "showFlameGraph", label: "Flame graph", key: "f" },
  { view: "export", label: "Export…", key: "x" },
] as const;

const SEVERITIES = { warning: "Warning", information: "Note", hint: "Hint" };

let shown: Overview | undefined;
let areDetailsOpen = false;

onContent((overview: Overview) => {
  shown = overview;
  const focused = (document.activeElement as HTMLElement | null)?.dataset.key;
  document.body.replaceChildren(...page(overview));
  const same = stops().find(({ dataset }) => focused !== undefined && dataset.key === focused);
  same?.focus({ preventScroll: true });
});
onOpened(() => window.scrollTo(0, 0));

document.addEventListener("keydown", (event) => {
  if (!shown || event.ctrlKey || event.metaKey || event.altKey) return;
  const wanted = views(shown).find(({ key }) => key === event.key.toLowerCase());
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (wanted) {
    open(wanted.view);
  } else if (step) {
    const all = stops();
    const from = all.indexOf(document.activeElement as HTMLElement);
    // The first arrow skips the buttons, which have keys of their own.
    all[from < 0 ? views(shown).length : from + step]?.focus();
    event.preventDefault();
  }
});

/** What the arrows step through. */
function stops(): HTMLElement[] {
  const all = document.querySelectorAll<HTMLElement>("a, button, summary");
  return [...all].filter((stop) => stop.checkVisibility());
}

/** Without measurements there are only the instructions to look at. */
function views({ causes }: Overview): (typeof VIEWS)[number][] {
  return VIEWS.slice(0, causes.rows.length > 0 ? undefined : 1);
}

function open(view: (typeof VIEWS)[number]["view"]): void {
  host.postMessage({ type: "view", view, where: { kernel: shown?.subject.kernel } });
}

function page(overview: Overview): HTMLElement[] {
  const { utilisation, hottest, schedule, scopes } = overview;
  const column = (...parts: (HTMLElement | undefined)[]) =>
    element("div", "column", ...parts.filter((part) => part !== undefined));
  const columns = [
    column(
      meters("utilisation", utilisation),
      runs(overview),
      causes(overview),
      findings(overview),
    ),
    column(meters("hottest", hottest), meters("schedule", schedule), meters("scopes", scopes)),
  ];
  return [
    heading(overview),
    verdict(overview),
    element("main", "", ...columns.filter((part) => part.hasChildNodes())),
    details(overview),
  ];
}

function heading(overview: Overview): HTMLElement {
  const { subject, figures } = overview;
  const buttons = views(overview).map(({ view, label, key }) => {
    const made = button(label, () => open(view));
    made.title = `${label} (${key.toUpperCase()})`;
    made.dataset.key = view;
    return made;
  });
  const title = element("h1", "", subject.name, element("span", "run", ` · ${subject.run}`));
  const facts = figures.map(({ value, label }) =>
    element("span", "", element("b", "", value), label && ` ${label}`),
  );
  return element(
    "header",
    "",
    title,
    element("nav", "", ...buttons),
    element("p", "figures quiet", ...facts),
  );
}

function verdict({ headline, verdict, caveats, findings }: Overview): HTMLElement {
  const isFlawed = findings.some(({ severity }) => severity === "warning");
  const made = element("section", isFlawed ? "verdict flawed" : "verdict");
  if (headline !== null) made.append(element("h2", "", headline));
  made.append(...verdict.map((it) => sentence("", it)));
  made.append(...caveats.map((it) => sentence("caveat", it)));
  made.hidden = !made.hasChildNodes();
  return made;
}

function sentence(className: string, phrases: Phrase[]): HTMLElement {
  return element("p", className, ...phrases.map(phrase));
}

function phrase({ text, link }: Phrase): Node {
  if (!link) return new Text(text);
  const made = element("a", "", text);
  made.href = "#";
  made.dataset.key = text;
  const location = link.location === null ? undefined : shown?.locations[link.location];
  made.title = location
    ? "Go to the source. With Alt: to the instructions"
    : "Go to the instructions";
  made.addEventListener("click", (event) => {
    event.preventDefault();
    event.stopPropagation();
    const where = { kernel: shown?.subject.kernel, index: link.index ?? undefined };
    if (location && !event.altKey) host.postMessage({ type: "reveal", location });
    else host.postMessage({ type: "instructions", where });
  });
  return made;
}

type Heading = Pick<Meters, "title" | "detail">;

function section(name: string, { title, detail }: Heading, ...content: HTMLElement[]): HTMLElement {
  const heading = element("h3", "", ...title.map(phrase), " ", element("span", "quiet", detail));
  return element("section", name, heading, ...content);
}

function plain(text: string, detail = ""): Heading {
  return { title: [{ text, link: null }], detail };
}

/** A wait has its operation's hue, and is pale. */
function paint(part: HTMLElement, { state, waiting }: Meter): HTMLElement {
  if (state !== null) part.style.color = `var(--${state}, var(--other))`;
  part.classList.toggle("waiting", waiting);
  return part;
}

function bar(length: number, fill = element("i", "fill")): HTMLElement {
  fill.style.width = `${100 * Math.min(length, 1)}%`;
  return element("span", "track", fill);
}

function meters(name: string, { rows, ...title }: Meters): HTMLElement | undefined {
  if (rows.length === 0) return undefined;
  const row = (meter: Meter) =>
    element(
      "li",
      meter.marked ? "marked" : "",
      element("span", "name", phrase(meter.name)),
      bar(meter.length, paint(element("i", "fill"), meter)),
      element("span", "figure", meter.figure),
      element(
        "span",
        "about",
        meter.what && element("span", "what", `${meter.what} `),
        element("span", "quiet", ...meter.note.map(phrase)),
      ),
    );
  return section(name, title, element("ul", "meters", ...rows.map(row)));
}

function causes({ causes: { rows, ...title } }: Overview): HTMLElement | undefined {
  if (rows.length === 0) return undefined;
  const part = (meter: Meter) => {
    const made = paint(element("i", "fill"), meter);
    made.style.flexGrow = String(meter.length * 100);
    made.title = `${meter.name.text} ${meter.figure}`;
    return made;
  };
  const entry = (meter: Meter) =>
    element(
      "li",
      "",
      paint(element("i", "fill"), meter),
      element("b", "", meter.figure),
      " ",
      phrase(meter.name),
    );
  const stack = element("div", "stack", ...rows.map(part));
  stack.ariaHidden = "true";
  return section("causes", title, stack, element("ul", "legend", ...rows.map(entry)));
}

function runs({ runsDetail, runs }: Overview): HTMLElement | undefined {
  if (runs.length < 2) return undefined;
  return section("runs", plain("Runs", runsDetail), element("ul", "meters", ...runs.map(runRow)));
}

function runRow(run: OverviewRun): HTMLElement {
  const action = (label: string, title: string, method: "pin" | "pinBaseline", remove: boolean) => {
    const made = button(label, () =>
      host.postMessage({ type: "pin", method, capture: run.capture, remove }),
    );
    made.title = title;
    made.dataset.key = `${method} ${run.capture}`;
    return made;
  };
  const name = action(
    run.name,
    run.pinned ? "Follow the newest run" : "Show this run",
    "pin",
    run.pinned,
  );
  const track = bar(run.length);
  track.addEventListener("click", () => name.click());
  const roles = [
    run.fastest && "fastest",
    run.pinned ? "pinned" : run.shown && "shown",
    run.baseline && "baseline",
  ].flatMap((role) => (role ? [element("span", `role ${role}`, role)] : []));
  const about = element("span", "about", ...roles, element("span", "quiet", run.note));
  if (run.baselinePinned) {
    about.append(action("Unpin", "Compare with the previous run", "pinBaseline", true));
  } else if (!run.shown && !run.baseline) {
    about.append(action("Compare", `Compare with ${run.name}`, "pinBaseline", false));
  }
  const classes = [run.fastest && "best", run.shown && "current"].filter(Boolean).join(" ");
  const figure = element("span", "figure", run.figure);
  return element("li", classes, element("span", "name", name), track, figure, about);
}

function findings({ findings }: Overview): HTMLElement | undefined {
  if (findings.length === 0) return undefined;
  const rows = findings.map(({ severity, code, place, message }) =>
    element(
      "li",
      severity,
      element(
        "p",
        "",
        element("b", "", code),
        place ? " at " : "",
        place ? phrase(place) : "",
        element("span", "severity", ` · ${SEVERITIES[severity]}`),
      ),
      sentence("quiet", message),
    ),
  );
  return section("findings", plain("Findings"), element("ul", "", ...rows));
}

function details({ details }: Overview): HTMLElement {
  const summary = element("summary", "", "Details");
  summary.dataset.key = "details";
  const made = element("details", "", summary, ...details.map((it) => sentence("quiet", it)));
  made.open = areDetailsOpen;
  made.hidden = details.length === 0;
  made.addEventListener("toggle", () => (areDetailsOpen = made.open));
  return made;
}
