//! Source text with the editor's hints, lenses and findings, for a terminal.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use unicode_width::UnicodeWidthStr;

use super::{file_argument, report, scopes, summary};
use crate::source::{Line, SourceStatus};
use crate::text::layout;
use crate::view::inline::diagnostics::{self, Diagnostic};
use crate::view::inline::{hints, lenses};
use crate::view::{Missing, View};

/// Unless a file was asked for, lines further than this from any number are left out.
const CONTEXT: u32 = 6;
const WIDEST_CODE: usize = 84;

/// Every file of the user's that has something to show, or only `wanted`.
pub fn annotate(view: View<'_>, wanted: Option<&Path>) -> Result<Vec<String>, Missing> {
    let mut diagnostics = diagnostics::diagnostics(view);
    diagnostics.extend(diagnostics::in_assembly(view));
    let files = match wanted {
        Some(wanted) => vec![file_argument::find(view, wanted)?],
        None => own_files(view),
    };
    let mut parts: Vec<Vec<String>> =
        files.iter().map(|path| file(view, path, &diagnostics, wanted.is_some())).collect();
    // Without its source, a kernel still has numbers.
    for profile in view.kernels().filter(|_| wanted.is_none()) {
        let mut own = profile.costs.sources.files.values().filter(|source| !source.is_system);
        let is_shown_there = !profile.is_build() || profile.costs.placement.lines.is_empty();
        let is_in_assembly = is_shown_there && is_in_assembly(view, &profile.id);
        let has_file = is_in_assembly || own.any(|source| view.snapshot.files.path(source).is_some());
        let is_lost =
            profile.is_build() && profile.costs.sources.files.values().any(|it| !it.is_system && it.is_lost());
        let has_file = has_file && !is_lost;
        let mut lines = if has_file { Vec::new() } else { report::hot_lines(view, profile, usize::MAX) };
        if !lines.is_empty() {
            lines.push("The source was not found. Say where it is with --source-root.".to_owned());
        }
        lines.extend(if has_file { Vec::new() } else { scopes::table(view, profile, usize::MAX, usize::MAX) });
        lines.extend(if profile.is_build() && !has_file { summary::lines(view, profile) } else { Vec::new() });
        // Assembly gives every finding a line, and makes up for missing line information.
        let homeless = diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.profile.id == profile.id && diagnostic.live_line.is_none())
            .filter(|_| !is_in_assembly);
        lines.extend(homeless.flat_map(|diagnostic| report::finding(view, diagnostic)));
        if !lines.is_empty() || !has_file {
            parts.push(
                [summary::headline(view, profile)]
                    .into_iter()
                    .chain(lines.iter().map(|line| format!("  {line}")))
                    .collect(),
            );
        }
    }
    parts.retain(|part| !part.is_empty());
    Ok(parts.join(&String::new()))
}

fn is_in_assembly(view: View<'_>, id: &str) -> bool {
    view.snapshot.assemblies.values().flat_map(|file| &file.kernels).any(|profile| profile.id == id)
}

/// Those that hold a kernel first.
fn own_files(view: View<'_>) -> Vec<PathBuf> {
    let mut files = BTreeSet::new();
    for capture in view.kernels().flat_map(|profile| profile.captures()) {
        let own = capture.sources.files.values().filter(|source| !source.is_system);
        files.extend(own.filter_map(|source| view.snapshot.files.path(source)));
    }
    let homes: Vec<PathBuf> = view
        .kernels()
        .filter_map(summary::home)
        .filter_map(|(capture, home)| Some(view.live_line(capture, &home)?.path))
        .collect();
    let mut files: Vec<PathBuf> = files.into_iter().map(Path::to_owned).collect();
    files.sort_by_key(|file| !homes.contains(file));
    // A cache holds many builds of a kernel. The others matter only when none is the traced one.
    for (path, file) in &view.snapshot.assemblies {
        // A build with lines is shown on its source.
        let has_lines = |id: &str| view.snapshot.kernel(id).is_some_and(|it| !it.costs.placement.lines.is_empty());
        if file.kernels.iter().any(|it| !it.is_build() || !has_lines(&it.id))
            || file.mismatches.iter().any(|(id, _)| !is_in_assembly(view, id))
        {
            files.push(path.clone());
        }
    }
    files
}

fn file(view: View<'_>, path: &Path, diagnostics: &[Diagnostic<'_>], is_whole: bool) -> Vec<String> {
    let Some(text) = view.text(path) else { return Vec::new() };
    let hints: BTreeMap<Line, String> =
        hints::hints(view, path).into_iter().map(|hint| (hint.line, hint.label)).collect();
    let lenses = lenses::lenses(view, path);
    let diagnostics: Vec<(Line, &Diagnostic<'_>)> =
        diagnostics.iter().filter_map(|diagnostic| Some((diagnostic.line_in(view, path)?, diagnostic))).collect();
    let marked: BTreeSet<u32> = hints
        .keys()
        .chain(lenses.iter().map(|lens| &lens.line))
        .chain(diagnostics.iter().map(|(line, _)| line))
        .map(|line| line.get())
        .collect();
    if marked.is_empty() && !is_whole {
        return Vec::new();
    }
    let code = |line: Line| text.line(line).unwrap_or("").trim_end().replace('\t', "    ");
    let width = hints.keys().map(|&line| code(line).width()).filter(|&width| width <= WIDEST_CODE).max().unwrap_or(0);
    let last = text.last_line().index() + usize::from(!code(text.last_line()).is_empty());
    let digits = last.to_string().len();

    let here = std::env::current_dir().unwrap_or_default();
    let mut lines = vec![path.strip_prefix(here).unwrap_or(path).display().to_string()];
    let sources: Vec<_> = view.kernels().flat_map(|profile| view.sources_at(&profile.costs, path)).collect();
    if sources.iter().any(|(_, source)| source.status == SourceStatus::Unverified) {
        lines[0] += " (unverified: a capture has neither a copy of it nor a checksum)";
    }
    if sources.iter().any(|(_, source)| source.local.is_none()) {
        lines[0] += " (the capture's copy: for your own file, give --source-root)";
    }
    let gap = format!("{:>digits$} ┊", "");
    for line in (0..last).map(Line::from_index) {
        if !is_whole
            && marked.range(line.get().saturating_sub(CONTEXT)..=line.get().saturating_add(CONTEXT)).next().is_none()
        {
            if lines.last() != Some(&gap) {
                lines.push(gap.clone());
            }
            continue;
        }
        let code = code(line);
        let margin = format!("{:digits$} │ {}", "", " ".repeat((code.len() - code.trim_start().len()).min(24)));
        lines.extend(lenses.iter().filter(|lens| lens.line == line).map(|lens| format!("{margin}▸ {}", lens.title)));
        let hint = hints.get(&line).map_or("", String::as_str);
        lines.push(format!("{:>digits$} │ {}  {hint}", line.get(), layout::pad(&code, width)).trim_end().to_owned());
        for (_, diagnostic) in diagnostics.iter().filter(|(at, _)| *at == line) {
            lines.extend(layout::wrap(&diagnostic.line(), &format!("{margin}╰ "), &format!("{margin}  ")));
        }
    }
    lines
}
