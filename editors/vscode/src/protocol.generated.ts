// Generated from the types of the server by `UPDATE_EXPECT=1 cargo test`. Do not edit.

export type Access = { title: string, verdict: Array<string>, axis: Axis,
/**
 * What each of an execution's `columns` is, such as `bank` or `run`.
 */
columnTitle: string, executions: Array<Execution>, };

export type Accesses = {
/**
 * The line or the instruction that they belong to.
 */
place: string,
/**
 * A line that several kernels share has none.
 */
subject: Subject | null, accesses: Array<Access>, };

export type Axis = "bank" | "line" | "lane";

/**
 * An instruction of a listing, by which to find it in another run's.
 */
export type Bookmark = {
/**
 * The `instruction` of each row that has one.
 */
instructions: Array<string>,
/**
 * Which of those is meant.
 */
position: number, };

export type Capture = { id: string, label: string, detail: string, path: string,
/**
 * No two runs have the same.
 */
run: string, kernel: string,
/**
 * The id of the kernel in use that it is a capture of.
 */
kernelId: string | null,
/**
 * What tells it from the other captures of its kernel in its run.
 */
distinction: string | null, hasLines: boolean, onDisk: boolean, dispatch: number | null, target: string | null, modified: number, cyclesPerWave: number | null,
/**
 * In cycles.
 */
duration: number | null,
/**
 * What runs are compared by, in words: the duration, unless that is unknown or distorted.
 */
figure: string | null, evidence: Array<Content>,
/**
 * How it differs from a plain thread trace with lines, in words.
 */
remarks: Array<string>, shown: boolean, pinned: boolean, baseline: boolean, baselinePinned: boolean, };

export type Captures = { captures: Array<Capture>, };

export type Cell = { text: string, style: CellStyle, };

export type CellStyle = "plain" | "marked" | "legend";

/**
 * Something that a capture holds.
 */
export type Content = "costs" | "samples" | "waits" | "scopes" | "addresses";

export type Execution = { label: string,
/**
 * What `collides` means here.
 */
legend: string, columns: Array<string>, lanes: Array<Lane>, };

export type ExportChoice = { id: string,
/**
 * `transpose_tiled · timing/ui_output_agent_1_dispatch_2`.
 */
label: string,
/**
 * `shown · 4,872 cycles`.
 */
detail: string,
/**
 * A file name without an extension, which names the kernel and the capture.
 */
fileStem: string,
/**
 * Whether the figures on the source come from it.
 */
shown: boolean, };

export type ExportChoices = { captures: Array<ExportChoice>, };

export type ExportChoicesParams = { format: string,
/**
 * The id of any capture of the kernel, which is then the only choice.
 */
capture?: string, textDocument?: TextDocument, line?: number, kernel?: string,
/**
 * The address of one of the kernel's instructions.
 */
vaddr?: number,
/**
 * A line by the name that an item or a listing gives it, such as `gemm.hip:88`. It needs no local file.
 */
source?: string,
/**
 * One of the kernel's instructions, by its `index` in a listing.
 */
index?: number,
/**
 * The id of the kernel in focus. It is chosen unless `kernel` or the document's line means another.
 */
focus?: string, };

export type ExportParams = { format: string, output: string, instructions?: boolean,
/**
 * These three keep a window of the timeline.
 */
se?: number, from?: number, to?: number,
/**
 * The id of one of the export choices. The default is the first.
 */
capture?: string, textDocument?: TextDocument, line?: number, kernel?: string,
/**
 * The address of one of the kernel's instructions.
 */
vaddr?: number,
/**
 * A line by the name that an item or a listing gives it, such as `gemm.hip:88`. It needs no local file.
 */
source?: string,
/**
 * One of the kernel's instructions, by its `index` in a listing.
 */
index?: number,
/**
 * The id of the kernel in focus. It is chosen unless `kernel` or the document's line means another.
 */
focus?: string, };

export type Exported = { path: string,
/**
 * The label of the capture that was written.
 */
capture: string, };

/**
 * `2.64M` and `cycles`. Either can be empty.
 */
export type Figure = { value: string, label: string, };

export type Flame = { title: string, subject: Subject, root: Node, };

export type FocusParams = {
/**
 * The id of the capture that the client has shown so far.
 */
shown?: string, textDocument?: TextDocument, line?: number, kernel?: string,
/**
 * The address of one of the kernel's instructions.
 */
vaddr?: number,
/**
 * A line by the name that an item or a listing gives it, such as `gemm.hip:88`. It needs no local file.
 */
source?: string,
/**
 * One of the kernel's instructions, by its `index` in a listing.
 */
index?: number,
/**
 * The id of the kernel in focus. It is chosen unless `kernel` or the document's line means another.
 */
focus?: string, };

export type Focused = { subject: Subject,
/**
 * What to tell the user, if the capture that was shown went away and an older one took its place.
 */
notice: string | null, };

/**
 * The standard hover in parts, for clients that style it or add to it.
 */
export type Hover = {
/**
 * A client's links go after the first.
 */
blocks: Array<HoverBlock>, hasLanes: boolean, hasQuickFix: boolean, hasTimeline: boolean, };

export type HoverBlock = { markdown: string,
/**
 * The rows of a block that needs a fixed-width font.
 */
table: Array<Array<Cell>> | null, };

export type HoverParams = {
/**
 * Whether the pointer rests on the line's hint.
 */
onHint?: boolean, textDocument?: TextDocument, line?: number, kernel?: string,
/**
 * The address of one of the kernel's instructions.
 */
vaddr?: number,
/**
 * A line by the name that an item or a listing gives it, such as `gemm.hip:88`. It needs no local file.
 */
source?: string,
/**
 * One of the kernel's instructions, by its `index` in a listing.
 */
index?: number,
/**
 * The id of the kernel in focus. It is chosen unless `kernel` or the document's line means another.
 */
focus?: string, };

export type Item = { label: string, detail: string, name: string,
/**
 * What the label says before the name, in columns, such as `44%` and `1.4k cyc`.
 */
figures: Array<string>,
/**
 * Why it costs, such as `load wait` or `32-way`.
 */
reason: string,
/**
 * What `figures` leave unsaid: the change and the reason.
 */
remark: string,
/**
 * The share and the remark, for a narrow row that shows `name`.
 */
brief: string,
/**
 * A sentence for the figure and for each part of the reason.
 */
explanation: Array<string>,
/**
 * Its costliest instruction, at which to open the listing.
 */
vaddr: number | null,
/**
 * It is an instruction that has no line, and its name is its address and mnemonic.
 */
isInstruction: boolean,
/**
 * The line's text as it was traced.
 */
source: string | null, kernel: string, kernelName: string, share: number, heat: number, location: Location | null, };

export type Items = {
/**
 * Kernel by kernel.
 */
items: Array<Item>, kernels: Array<KernelHeading>, };

export type KernelHeading = { id: string, name: string,
/**
 * The kernel's key figures.
 */
detail: string, };

export type Lane = { lane: number, address: string | null, columns: Array<number>, phase: number | null, collides: boolean, };

export type Lens = { line: number, title: string, kernel: string,
/**
 * The address of a traced loop's header, by which to ask for its schedule.
 */
header: number | null, };

export type LimitParams = { limit?: number, };

export type Line = { line: number, label: string,
/**
 * A sentence for each part of the label.
 */
explanation: Array<string>, share: number, heat: number, stale: boolean, };

export type Lines = { version: number | null, lines: Array<Line>, lenses: Array<Lens>, };

/**
 * It has at least one of the two.
 */
export type Link = {
/**
 * An index into `locations`.
 */
location: number | null,
/**
 * The instruction at which to open the listing.
 */
index: number | null, };

export type Listing = { title: string, kernel: string, subject: Subject, rows: Array<ListingRow>,
/**
 * The row that names the columns.
 */
header: number, focus: number,
/**
 * The `index` of each hot instruction of the whole kernel, ascending.
 */
hot: Array<number>, };

export type ListingParams = { follow?: Bookmark, textDocument?: TextDocument, line?: number, kernel?: string,
/**
 * The address of one of the kernel's instructions.
 */
vaddr?: number,
/**
 * A line by the name that an item or a listing gives it, such as `gemm.hip:88`. It needs no local file.
 */
source?: string,
/**
 * One of the kernel's instructions, by its `index` in a listing.
 */
index?: number,
/**
 * The id of the kernel in focus. It is chosen unless `kernel` or the document's line means another.
 */
focus?: string, };

export type ListingRow = { text: string,
/**
 * The instruction alone. A heading has none.
 */
instruction: string | null,
/**
 * What the row says about the instruction, such as `waits for global load at 0x1928`.
 */
notes: Array<string>,
/**
 * Its position among the kernel's instructions.
 */
index: number | null,
/**
 * The `index` of the instruction that the row points to, or of the nearest one that it stands for.
 */
target: number | null,
/**
 * Its recorded line, such as `gemm.hip:88`, which is known even without a `location`.
 */
source: string | null, heat: number, current: boolean, location: Location | null, vaddr: number | null,
/**
 * Whether it is an access, whose lanes can be asked for by `vaddr`.
 */
hasLanes: boolean, };

export type Location = {
/**
 * In the client's own spelling, which need not be a valid URI.
 */
uri: string, range: Range, };

export type Meter = { name: Phrase,
/**
 * Of the bar, from 0 to 1.
 */
length: number, figure: string,
/**
 * What the row is, where its name is only a place.
 */
what: string, note: Array<Phrase>,
/**
 * The name of a timeline's state, to choose a colour by.
 */
state: string | null, waiting: boolean,
/**
 * It is what the verdict is about.
 */
marked: boolean, };

/**
 * A table of bars. Without rows it is not shown.
 */
export type Meters = { title: Array<Phrase>,
/**
 * What follows the title.
 */
detail: string, rows: Array<Meter>, };

/**
 * Why there is nothing to show, and how to get it.
 */
export type Missing = { missing: string, };

export type Node = { id: string, name: string, detail: string, value: number, share: number, heat: number, location: Location | null,
/**
 * Where to open the listing: a loop's header, a scope's start, or a frame's costliest instruction.
 */
vaddr: number | null, children: Array<Node>, };

export type Overview = { subject: Subject, figures: Array<Figure>,
/**
 * The name of the bound, such as `Matrix-bound`.
 */
headline: string | null,
/**
 * The evidence and the next step, a sentence or two each.
 */
verdict: Array<Array<Phrase>>,
/**
 * What makes the figures partial or out of date.
 */
caveats: Array<Array<Phrase>>, utilisation: Meters,
/**
 * What the runs' figures are.
 */
runsDetail: string,
/**
 * Oldest first.
 */
runs: Array<OverviewRun>,
/**
 * The parts of one stacked bar.
 */
causes: Meters, findings: Array<OverviewFinding>, hottest: Meters, schedule: Meters,
/**
 * Marker scopes and loops.
 */
scopes: Meters, details: Array<Array<Phrase>>,
/**
 * What the links refer to.
 */
locations: Array<Location>, };

export type OverviewFinding = { severity: "warning" | "information" | "hint", code: string, place: Phrase | null, message: Array<Phrase>, };

export type OverviewRun = {
/**
 * The id to pin.
 */
capture: string, name: string,
/**
 * Its duration as a part of the longest.
 */
length: number, figure: string, note: string, fastest: boolean, shown: boolean, pinned: boolean, baseline: boolean, baselinePinned: boolean, };

/**
 * A part of a sentence.
 */
export type Phrase = { text: string, link: Link | null, };

export type Pin = { capture: string, name: string, baseline: boolean, };

export type PinParams = { capture?: string | null,
/**
 * Unpins `capture`, and leaves the other pins.
 */
remove?: boolean, };

export type Position = { line: number, character: number, };

export type Problem = {
/**
 * As much of the path as tells it from the others.
 */
name: string, path: string, message: string, };

export type Range = { start: Position, end: Position, };

export type Schedule = { kernel: string, title: string,
/**
 * The address of the loop's header. `None` for a wave's run through the whole kernel.
 */
header: number | null,
/**
 * Of one pass.
 */
cycles: number, rows: Array<ScheduleRow>, remarks: Array<string>,
/**
 * The rows and the remarks, for a fixed-width font.
 */
text: string, };

export type ScheduleRow = {
/**
 * Of its first instruction.
 */
vaddr: number, kind: StepKind, cycles: number,
/**
 * Of the pass.
 */
share: number, label: string, note: string,
/**
 * Its line, such as `gemm.hip:88`.
 */
source: string | null,
/**
 * It is a needless drain.
 */
isFlagged: boolean, };

export type Scopes = { kernels: Array<Node>, };

export type Selection = { text: string, share: number, };

export type SelectionParams = { range: Range, textDocument?: TextDocument, line?: number, kernel?: string,
/**
 * The address of one of the kernel's instructions.
 */
vaddr?: number,
/**
 * A line by the name that an item or a listing gives it, such as `gemm.hip:88`. It needs no local file.
 */
source?: string,
/**
 * One of the kernel's instructions, by its `index` in a listing.
 */
index?: number,
/**
 * The id of the kernel in focus. It is chosen unless `kernel` or the document's line means another.
 */
focus?: string, };

export type State = "loading" | "ready";

export type Status = { state: State, revision: number, text: string, detail: Array<string>, captures: number,
/**
 * The kernels that are shown from a build.
 */
builds: number,
/**
 * When the pinned capture was made, or else the newest that is shown, in seconds since 1970.
 */
modified: number | null, problems: Array<Problem>,
/**
 * The files that the shown captures name.
 */
files: Array<string>,
/**
 * The latest last. A client that restarts the server can set them again.
 */
pins: Array<Pin>,
/**
 * The baselines that are gone from disk and not pinned. A restart loses them.
 */
remembered: Array<string>, };

export type StepKind = "other" | "lds" | "matrix" | "global" | "wait" | "barrier" | "call" | "loop";

/**
 * The kernel and the run that a view is of.
 */
export type Subject = {
/**
 * The kernel's id.
 */
kernel: string,
/**
 * The id of the capture whose costs are shown.
 */
capture: string, name: string, run: string,
/**
 * `gemm · run7`.
 */
title: string, };

export type Summary = { title: string, text: string, };

export type TextDocument = { uri: string, };

export type Timeline = { title: string,
/**
 * What the window holds.
 */
detail: string,
/**
 * What the rows leave out.
 */
notes: Array<string>, kernel: string, subject: Subject,
/**
 * The id of the capture. A window means nothing in another.
 */
capture: string, se: number, engines: Array<TimelineEngine>, from: number, to: number,
/**
 * The first launch and the last end of the shader engine's traced waves.
 */
first: number, last: number,
/**
 * They can be fewer than were asked for.
 */
columns: number, passes: Array<TimelinePass>, states: Array<TimelineState>,
/**
 * For a text chart, the lines above the rows.
 */
ruler: Array<string>, rows: Array<TimelineRow>, instructions: Array<TimelineInstruction>, locations: Array<Location>, };

export type TimelineAwaited = { instruction: number, issued: number, };

export type TimelineEngine = { se: number, label: string, };

export type TimelineInstruction = { text: string, vaddr: number | null,
/**
 * Its recorded line, such as `gemm.hip:88`, which is known even without a `location`.
 */
source: string | null,
/**
 * These are indexes into `locations`: the line to go to, and every line of its inline chain.
 */
location: number | null, chain: Array<number>, };

/**
 * Both are `null` for a wave that was not traced.
 */
export type TimelineLastWave = { row: number | null, arrived: number | null, };

export type TimelineParams = {
/**
 * It counts only when neither `from` nor `to` is given.
 */
show?: TimelineShow, se?: number, from?: number, to?: number, columns?: number, textDocument?: TextDocument, line?: number, kernel?: string,
/**
 * The address of one of the kernel's instructions.
 */
vaddr?: number,
/**
 * A line by the name that an item or a listing gives it, such as `gemm.hip:88`. It needs no local file.
 */
source?: string,
/**
 * One of the kernel's instructions, by its `index` in a listing.
 */
index?: number,
/**
 * The id of the kernel in focus. It is chosen unless `kernel` or the document's line means another.
 */
focus?: string, };

export type TimelinePass = { kind: TimelineShow, label: string,
/**
 * Its wave's row, unless it ran in another shader engine.
 */
row: number | null, from: number, to: number, };

export type TimelineRow = { label: string, simd: number,
/**
 * Only a matrix pipe has it: the share of the window in which it is busy.
 */
busy: number | null,
/**
 * For a text chart, a character for each column.
 */
cells: string, spans: Array<TimelineSpan>, };

/**
 * A window that has a name.
 */
export type TimelineShow = "typical" | "slowest" | "all";

/**
 * Some columns, and the one execution of an instruction that stands for them.
 */
export type TimelineSpan = { column: number, width: number, state: string,
/**
 * The part of the columns that has this state. In a matrix pipe, the part that is busy.
 */
share: number, from: number, to: number, stall: number,
/**
 * An index into `instructions`. An `idle` span is the gap before it.
 */
instruction: number, waitsFor: TimelineAwaited | null,
/**
 * At a barrier, the wave that came last, where that is known.
 */
lastWave: TimelineLastWave | null, };

/**
 * Something that waves do in the window.
 */
export type TimelineState = { name: string, label: string, glyph: string, waiting: boolean,
/**
 * Its share of the window's wave time, as a fraction and in words.
 */
share: number, figure: string, };

/**
 * Says which kernel, line or instruction a request is about.
 */
export type Where = { textDocument?: TextDocument, line?: number, kernel?: string,
/**
 * The address of one of the kernel's instructions.
 */
vaddr?: number,
/**
 * A line by the name that an item or a listing gives it, such as `gemm.hip:88`. It needs no local file.
 */
source?: string,
/**
 * One of the kernel's instructions, by its `index` in a listing.
 */
index?: number,
/**
 * The id of the kernel in focus. It is chosen unless `kernel` or the document's line means another.
 */
focus?: string, };
