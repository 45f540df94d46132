//! `realtime.json`: each shader engine's clock against the GPU's steady reference clock.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::capture::file;
use crate::trace::{Problem, ProblemKind, Realtime};

#[derive(Deserialize)]
struct Document {
    metadata: Option<Metadata>,
    #[serde(flatten)]
    rest: BTreeMap<String, serde_json::Value>,
}

#[derive(Deserialize)]
struct Metadata {
    frequency: Option<u64>,
}

/// `None` when the file is absent or does not give a rate, as is common.
pub fn read(folder: &Path) -> Result<Option<Realtime>, Problem> {
    match file::read_json(&folder.join("realtime.json")) {
        Ok(document) => Ok(convert(document)),
        Err(problem) if problem.kind == ProblemKind::Missing => Ok(None),
        Err(problem) => Err(problem),
    }
}

fn convert(document: Document) -> Option<Realtime> {
    let engine = |(key, pairs): (String, serde_json::Value)| {
        Some((key.strip_prefix("SE")?.parse().ok()?, serde_json::from_value(pairs).ok()?))
    };
    Realtime::new(document.metadata?.frequency?, document.rest.into_iter().filter_map(engine).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<Realtime> {
        convert(serde_json::from_str(text).unwrap())
    }

    #[test]
    fn engines_are_aligned_and_a_change_of_rate_is_followed() {
        let clock = parse(
            r#"{"metadata": {"frequency": 100000000},
                "SE0": [[1000, 9007199254740993], [3000, 9007199254741093], [4000, 9007199254741193]],
                "SE1": [[200, 9007199254740993], [2200, 9007199254741093]], "SE2": [[5, 5]]}"#,
        )
        .unwrap();
        let times = [(0, 0), (0, 2000), (1, 1200), (0, 3500), (0, 5000)].map(|(se, time)| clock.nanoseconds(se, time));
        assert_eq!(times, [-500.0, 500.0, 500.0, 1500.0, 3000.0].map(Some));
        assert!(!clock.covers(2));
    }

    #[test]
    fn an_unknown_frequency_gives_no_clock() {
        assert_eq!(parse(r#"{"metadata": {"frequency": 0}, "SE0": [[1, 1], [9, 9]]}"#), None);
    }
}
