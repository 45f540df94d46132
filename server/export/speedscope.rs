//! speedscope's own format: one weighted profile for each kernel, with source places.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::flame::Graph;
use crate::analysis::markers::stacks::{Frame, StackSource};

pub(super) fn write(graphs: &[Graph], out: &mut dyn Write) -> io::Result<()> {
    let mut frames: Vec<Value> = Vec::new();
    let mut indexes: BTreeMap<&Frame, usize> = BTreeMap::new();
    let mut profiles = Vec::new();
    for graph in graphs {
        let mut samples: Vec<Vec<usize>> = Vec::new();
        for stack in graph.stacks.keys() {
            let index = |frame| {
                *indexes.entry(frame).or_insert_with(|| {
                    frames.push(describe(frame));
                    frames.len() - 1
                })
            };
            samples.push([&graph.kernel].into_iter().chain(stack).map(index).collect());
        }
        // The format has no unit for cycles, so the name says it.
        let unit = match graph.basis {
            StackSource::Scopes | StackSource::Chains => "cycles, summed over waves",
            StackSource::DistortedScopes | StackSource::DistortedChains => "cycles, distorted by address tracing",
            StackSource::Samples => "samples",
        };
        profiles.push(json!({
            "type": "sampled",
            "name": format!("{} ({unit})", graph.kernel.name),
            "unit": "none",
            "startValue": 0,
            "endValue": graph.total(),
            "samples": samples,
            "weights": graph.stacks.values().collect::<Vec<_>>(),
        }));
    }
    let captures: BTreeSet<&PathBuf> = graphs.iter().flat_map(|graph| &graph.captures).collect();
    let name = match Vec::from_iter(captures)[..] {
        [only] => only.iter().skip(only.iter().count().saturating_sub(2)).collect::<PathBuf>().display().to_string(),
        ref several => format!("{} captures", several.len()),
    };
    let file = json!({
        "name": name,
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": concat!("wavelens@", env!("CARGO_PKG_VERSION")),
        "activeProfileIndex": 0,
        "shared": { "frames": frames },
        "profiles": profiles,
    });
    writeln!(out, "{file}")
}

fn describe(Frame { name, place }: &Frame) -> Value {
    match place {
        Some(place) => json!({ "name": name, "file": place.file, "line": place.line }),
        None => json!({ "name": name }),
    }
}
