//! The JSON of `report` and `diff`, which `docs/commands.md` describes. Keys are added, never changed.

use serde_json::{Value, json};

use crate::capture::Unit;
use crate::capture::code::STALL_REASONS;
use crate::gpu::{Cycles, Memory};
use crate::profile::accesses::recorded::Site;
use crate::profile::derived::{DerivedAccess, Knowledge};
use crate::profile::diff::Change;
use crate::profile::scopes::{KernelScopes, Point, Scope};
use crate::source::Place;
use crate::view::findings::{self, Notice};
use crate::view::lanes::{self, derived::Derived};
use crate::view::{View, change, terms};
use crate::workspace::shown::{Comparison, Found};
use crate::workspace::{Entry, Evidence, Shown};

const SCHEMA: u32 = 1;

/// Adds `file` and `line` to an object.
fn at(place: Option<&Place>, mut object: Value) -> Value {
    object["file"] = json!(place.map(|place| &place.file));
    object["line"] = json!(place.map(|place| place.line.get()));
    object
}

fn place(place: &Place) -> Value {
    at(Some(place), json!({}))
}

fn problems<'a>(views: impl IntoIterator<Item = View<'a>>) -> Value {
    let all = views.into_iter().flat_map(|view| &view.snapshot.problems);
    all.map(|problem| json!({ "path": problem.path.to_string_lossy(), "message": problem.message })).collect()
}

pub fn report(view: View<'_>) -> Value {
    // Copying resets the times that order captures elsewhere.
    let mut entries: Vec<&Entry> = view.snapshot.entries.iter().collect();
    entries.sort_by_key(|entry| (entry.summary.path.parent(), entry.summary.dispatch, &entry.summary.path));
    json!({
        "schema": SCHEMA,
        "captures": entries.into_iter().map(capture).collect::<Value>(),
        "findings": findings::notices(view).iter().map(finding).collect::<Value>(),
        "problems": problems([view]),
    })
}

fn capture(entry: &Entry) -> Value {
    let summary = &entry.summary;
    let kernels: Vec<Evidence> = (0..summary.kernels.len()).filter_map(|index| Evidence::new(entry, index)).collect();
    let sum = |part: fn(&Evidence) -> u64| kernels.iter().map(part).fold(0, u64::saturating_add);
    let marked: &[KernelScopes] = entry.detail.as_ref().map_or(&[], |detail| &detail.scopes.kernels);
    let sites = |kernel: &KernelScopes| {
        let accesses = entry.detail.as_ref().and_then(|detail| detail.accesses.kernels.get(&kernel.symbol));
        accesses.into_iter().flat_map(|accesses| &accesses.sites).map(|site| access(kernel, site)).collect::<Vec<_>>()
    };
    let has_waves = summary.unit == Unit::Cycles && sum(|evidence| evidence.kernel().traced_waves()) > 0;
    json!({
        "path": summary.path.to_string_lossy(),
        "dispatch": summary.dispatch,
        "kernels": summary.kernels.iter().map(|kernel| &kernel.name).collect::<Vec<_>>(),
        "target": summary.target.as_ref().map(|target| target.name()),
        "unit": if summary.unit == Unit::Cycles { "cycles" } else { "samples" },
        "waves": has_waves.then(|| sum(|evidence| evidence.kernel().traced_waves())),
        "marker_waves": (!marked.is_empty()).then(|| marked.iter().map(|kernel| kernel.waves).sum::<u64>()),
        "cost": sum(|evidence| evidence.kernel().cost.0),
        "unattributed": sum(|evidence| evidence.kernel().unattributed.0),
        "instrumentation": sum(|evidence| evidence.kernel().marker_cost.0),
        "summaries": kernels.iter().map(kernel).collect::<Value>(),
        "lines": kernels.iter().flat_map(lines).collect::<Value>(),
        "scopes": marked.iter().flat_map(|kernel| kernel.stacks().into_iter().filter_map(|stack| scope(kernel, &stack))).collect::<Value>(),
        "points": marked.iter().flat_map(|kernel| kernel.points.iter().map(|own| point(kernel, own))).collect::<Value>(),
        "accesses": marked.iter().flat_map(sites).collect::<Value>(),
    "derived_accesses": kernels.iter().flat_map(derived_accesses).collect::<Value>(),
    })
}

fn kernel(evidence: &Evidence) -> Value {
    let (kernel, timing) = (evidence.kernel(), evidence.timing());
    let (tally, metadata) = (timing.tally(&kernel.rows), kernel.metadata.as_ref());
    let causes: serde_json::Map<String, Value> =
        tally.split.ranked().into_iter().map(|(cause, cost)| (terms::cause(cause).to_owned(), json!(cost.0))).collect();
    json!({
            "kernel": kernel.name,
            "waves": (timing.code.unit == Unit::Cycles).then(|| kernel.traced_waves()),
            "waves_read": timing.wave_costs().count(),
            "cost": kernel.cost.0,
            "caused": timing.waits.map(|_| tally.caused.0),
            "hidden": timing.waits.map(|_| tally.hidden.0),
            "causes": causes,
            "vgprs": metadata.and_then(|metadata| metadata.vgprs),
            "sgprs": metadata.and_then(|metadata| metadata.sgprs),
            "lds_bytes": metadata.and_then(|metadata| metadata.lds_bytes),
    "lds": evidence.derived().and_then(|derived| {
    let lds = derived.lds?;
    Some(json!({ "busy": lds.busy, "extra": lds.extra, "cu_time": derived.cu_time, "complete": lds.is_whole }))
    }),
        })
}

fn lines(evidence: &Evidence) -> Vec<Value> {
    let timing = evidence.timing();
    let mut lines = Vec::new();
    for (place, line) in &timing.kernel.lines {
        let tally = timing.tally(&line.rows);
        let known = |is_known: bool, cost: Cycles| is_known.then_some(cost.0);
        let mut figures = json!({
            "kernel": timing.kernel.name,
            "self": line.own.0,
            "total": line.total.0,
            "stall": known(timing.code.has_stall, tally.stall),
            "idle": known(timing.code.has_idle, tally.idle),
            "caused": known(timing.waits.is_some(), tally.caused),
            "hidden": known(timing.waits.is_some(), tally.hidden),
        });
        for (samples, reason) in tally.reasons.into_iter().zip(STALL_REASONS).filter(|(samples, _)| *samples > 0) {
            figures["reasons"][reason] = json!(samples);
        }
        lines.push(at(Some(place), figures));
    }
    lines
}

fn scope(kernel: &KernelScopes, stack: &[&Scope]) -> Option<Value> {
    let scope = stack.last()?;
    let figures = json!({
        "kernel": kernel.name,
        "stack": stack.iter().map(|scope| &scope.label.name).collect::<Vec<_>>(),
        "entries": scope.entries,
        "total": scope.total.0,
        "self": scope.own.0,
        "unclosed": scope.unclosed,
        "min": scope.spread.map(|spread| spread.min.0),
        "median": scope.spread.map(|spread| spread.median.0),
        "max": scope.spread.map(|spread| spread.max.0),
    });
    Some(at(scope.label.place(), figures))
}

fn point(kernel: &KernelScopes, point: &Point) -> Value {
    let values = point.values.as_ref().map(|values| {
        values.seen().iter().map(|(value, count)| json!({ "value": value, "count": count })).collect::<Value>()
    });
    at(
        point.label.place(),
        json!({ "kernel": kernel.name, "name": point.label.name, "count": point.count, "values": values }),
    )
}

fn access(kernel: &KernelScopes, site: &Site) -> Value {
    json!({
        "kernel": kernel.name,
        "codeobj": site.codeobj,
        "id": site.id,
        "kind": site.kind.name(),
        "chain": site.chain.places().map(place).collect::<Value>(),
        "instruction": site.mnemonic,
        "executions": site.executions,
        "width": site.width,
        "stride": site.stride,
        "lds": site.lds,
        "global": site.global,
    })
}

fn derived_accesses(evidence: &Evidence) -> Vec<Value> {
    let Some(kernel) = evidence.derived() else { return Vec::new() };
    let code = evidence.timing().code;
    let describe = |access: &DerivedAccess| {
        let row = &code.rows[access.rows[0]];
        let derived = Derived { access, kernel, code };
        let group = access.exact().filter(|group| group.derivation.as_ref().is_some_and(|it| it.has_figures));
        let (known, stride, reason) = match &access.lanes {
            Knowledge::Exact(group) => {
                ("exact", group.pattern.stride().filter(|_| access.has_one_pattern && !lanes::is_permute(group)), None)
            }
            Knowledge::Inactive => ("exact", None, None),
            Knowledge::Runs(runs) => (if runs.is_symbolic() { "symbolic" } else { "runs" }, runs.stride, None),
            Knowledge::Unknown(blocker) => ("unknown", None, Some(derived.obstacle(*blocker, &|_| None))),
        };
        let runs = match &access.lanes {
            Knowledge::Runs(runs) => Some(json!({ "count": runs.masks.len(), "bytes": runs.bytes })),
            _ => None,
        };
        json!({
        "kernel": evidence.kernel().name,
        "vaddr": row.vaddr.0,
        "instruction": row.instruction.mnemonic(),
        "chain": row.chain.places().map(place).collect::<Value>(),
        "executions": access.executions,
        "width": row.instruction.memory.and_then(Memory::element_width),
        "stride": stride,
        "known": known,
        "assumptions": derived.assumptions(&|_| None),
        "lds": group.and_then(|group| group.totals.lds_figures(&group.model)),
        "global": group.and_then(|group| group.totals.global_figures(&group.model)),
        "runs": runs,
        "reason": reason,
        })
    };
    kernel.sites.iter().map(describe).collect()
}

fn finding(notice: &Notice<'_>) -> Value {
    let code = notice.evidence.timing().code;
    let fields = json!({
        "code": notice.code.name(),
        "severity": notice.severity,
        "kernel": notice.shown.costs.kernel().name,
        "vaddr": notice.row.filter(|_| code.has_addresses).map(|row| code.rows[row].vaddr.0),
    "message": notice.message,
        "related": notice.related.iter().map(|related| place(&related.place)).collect::<Value>(),
    });
    at(notice.place.as_ref(), fields)
}

pub fn diff(old: View<'_>, new: View<'_>, removed: &[&Shown]) -> Value {
    let name = |shown: &Shown| json!(shown.costs.kernel().name);
    json!({
        "schema": SCHEMA,
        "kernels": new.kernels().filter_map(|shown| Some(compared(shown, shown.comparison.as_ref()?))).collect::<Value>(),
        "added": new.kernels().filter(|shown| shown.comparison.is_none()).map(name).collect::<Value>(),
        "removed": removed.iter().copied().map(name).collect::<Value>(),
        "problems": problems([old, new]),
    })
}

fn compared(shown: &Shown, comparison: &Comparison) -> Value {
    let moved = |change: Change, mut object: Value| {
        (object["old"], object["new"], object["change"]) =
            (json!(change.old), json!(change.new), json!(change.ratio()));
        object
    };
    let lines = comparison.diff.lines.iter().map(|line| {
        let before = json!({ "old_file": line.old.as_ref().map(|old| &old.file), "old_line": line.old.as_ref().map(|old| old.line.get()) });
        at(line.new.as_ref(), moved(line.change, before))
    });
    let found = |found: &Found, place: Option<&Place>| at(place, json!({ "code": found.finding.code().name() }));
    let appeared = comparison.appeared.iter().map(|&index| &shown.findings[index]);
    let fields = json!({
        "kernel": shown.costs.kernel().name,
        "old_kernel": comparison.baseline.kernel().name,
        "path": shown.costs.summary.path.to_string_lossy(),
        "old_path": comparison.baseline.summary.path.to_string_lossy(),
        "unchanged": comparison.diff.kernel.is_noise(),
        "lines": lines.collect::<Value>(),
        "scopes": comparison.scopes.iter().map(|scope| moved(scope.change, json!({ "stack": scope.stack }))).collect::<Value>(),
        "cured": comparison.cured.iter().map(|(cured, now)| found(cured, now.as_ref())).collect::<Value>(),
        "appeared": appeared.map(|new| found(new, new.finding.place.as_ref())).collect::<Value>(),
        "warnings": change::warnings(shown, comparison),
    });
    moved(comparison.diff.kernel, fields)
}
