//! What users can set. `docs/settings.md` describes each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;
use strum::{IntoStaticStr, VariantArray};

use crate::findings::FindingCode;
use crate::gpu::Target;
use crate::trace::GivenWorkgroups;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub trace_dirs: Vec<String>,
    /// Build products, and folders of them.
    pub builds: Vec<String>,
    pub path_map: BTreeMap<String, String>,
    /// In percent.
    #[serde(deserialize_with = "percentage")]
    pub min_share: f64,
    pub rank_by: Rank,
    pub file_events: bool,
    /// The GPU of captures that do not name theirs. It is empty by default.
    #[serde(deserialize_with = "target_name")]
    pub target: String,
    /// For kernels whose captures do not record their shape.
    pub workgroups: GivenWorkgroups,
    /// The `llvm-objdump` to run. It is empty by default.
    pub objdump: String,
    pub compile_on_save: bool,
    pub findings: BTreeMap<String, bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Rank {
    #[default]
    Cost,
    Exposed,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            trace_dirs: Vec::new(),
            builds: Vec::new(),
            path_map: BTreeMap::new(),
            min_share: 1.0,
            rank_by: Rank::Cost,
            file_events: true,
            target: String::new(),
            workgroups: GivenWorkgroups::default(),
            objdump: String::new(),
            compile_on_save: false,
            findings: FindingCode::ALL.map(|code| (code.name().to_owned(), code.is_on_by_default())).into(),
        }
    }
}

impl Settings {
    /// Applies each usable key of `given`, and gives a complaint for each other. Unknown keys are
    /// the client's own.
    pub fn overlay(&mut self, given: &Value) -> Vec<String> {
        let given = given.get("wavelens").unwrap_or(given);
        let mut complaints = Vec::new();
        for (key, value) in given.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let results = match value.as_object() {
                Some(codes) if key == "findings" => {
                    codes.iter().map(|(code, value)| self.set_finding(code, value)).collect()
                }
                _ => vec![self.set(key, value)],
            };
            complaints.extend(results.into_iter().filter_map(Result::err));
        }
        complaints
    }

    /// The same for the configuration section, which editors and their plugins fill from files in the workspace. So it
    /// has no say in which programs run.
    pub fn overlay_section(&mut self, section: &Value) -> Vec<String> {
        let (compile_on_save, objdump) = (self.compile_on_save, self.objdump.clone());
        let mut complaints = self.overlay(section);
        let refused = [
            ("compileOnSave", self.compile_on_save && !compile_on_save),
            ("objdump", !self.objdump.is_empty() && self.objdump != objdump),
        ];
        (self.compile_on_save, self.objdump) = (compile_on_save, objdump);
        for (key, _) in refused.into_iter().filter(|(_, is_refused)| *is_refused) {
            let remedy = "Give it in your editor's own initializationOptions.";
            complaints.push(format!("The setting {key} is ignored where a workspace could have set it. {remedy}"));
        }
        complaints
    }

    /// Whether some of what a client pushed is ours. Clients push other servers' sections too.
    pub fn are_in(pushed: &Value) -> bool {
        let mut keys = pushed.as_object().into_iter().flatten().map(|(key, _)| key);
        keys.any(|key| key == "wavelens" || proper_spelling(key).is_some())
    }

    /// A complaint for each entry of `pathMap` that leads nowhere. It stays in force, since the folder may yet appear.
    pub fn missing_folders(&self, base: Option<&Path>) -> Vec<String> {
        let missing = self.path_map.iter().map(|(from, to)| (from, expand(to, base))).filter(|(_, to)| !to.exists());
        missing
            .map(|(from, to)| format!("The setting pathMap leads {from} to {}, which does not exist.", to.display()))
            .collect()
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<(), String> {
        if let Some(proper) = proper_spelling(key).filter(|proper| proper != key) {
            return Err(format!("The setting {key} is ignored: it is spelt {proper}."));
        }
        if let Some((outer, inner)) = key.split_once('.').filter(|(outer, _)| ["findings", "client"].contains(outer)) {
            return Err(format!("The setting {key} is ignored: nest it, as {{ \"{outer}\": {{ \"{inner}\": … }} }}."));
        }
        let mut merged = serde_json::json!(self);
        // Lua cannot tell an empty table from an empty list.
        let is_empty_table = merged[key].is_object() && value.as_array().is_some_and(Vec::is_empty);
        if !is_empty_table {
            merged[key] = value.clone();
        } else if key != "findings" {
            merged[key] = serde_json::json!({});
        }
        *self = serde_json::from_value(merged).map_err(|error| format!("The setting {key} is ignored: {error}."))?;
        Ok(())
    }

    /// Changes one code, and leaves the others as earlier settings had them.
    fn set_finding(&mut self, code: &str, value: &Value) -> Result<(), String> {
        let ignored = |why: &str| format!("The setting findings.{code} is ignored: {why}.");
        let Some(is_on) = self.findings.get_mut(code) else {
            return Err(ignored(&format!("the codes are {}", FindingCode::ALL.map(FindingCode::name).join(", "))));
        };
        *is_on = value.as_bool().ok_or_else(|| ignored("expected true or false"))?;
        Ok(())
    }

    pub fn reports(&self, code: FindingCode) -> bool {
        self.findings.get(code.name()).copied().unwrap_or(true)
    }
}

/// `minShare` for `min_share`, and for itself.
fn proper_spelling(key: &str) -> Option<String> {
    let letters = key.replace(['_', '-'], "");
    let defaults = serde_json::json!(Settings::default());
    defaults.as_object()?.keys().find(|known| known.eq_ignore_ascii_case(&letters)).cloned()
}

fn percentage<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    let number = f64::deserialize(input)?;
    if (0.0..=100.0).contains(&number) {
        Ok(number)
    } else {
        Err(de::Error::custom("expected a percentage from 0 to 100"))
    }
}

fn target_name<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let name = String::deserialize(input)?;
    if name.is_empty() || Target::parse(&name).is_some() {
        Ok(name)
    } else {
        Err(de::Error::custom("expected a GPU such as gfx942"))
    }
}

/// A path from the settings: `~` is the home folder, and a relative one starts at `base`.
pub fn expand(path: &str, base: Option<&Path>) -> PathBuf {
    let in_home = path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\']));
    match (in_home.zip(std::env::home_dir()), base) {
        (Some((rest, home)), _) => home.join(rest.trim_start_matches(['/', '\\'])),
        (None, Some(base)) => base.join(path.replace("${workspaceFolder}", &base.to_string_lossy())),
        (None, None) => path.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_findings_object_changes_only_its_own_codes() {
        let mut settings = Settings::default();
        settings.overlay(&serde_json::json!({ "findings": { "hot-line": false } }));
        let complaints =
            settings.overlay(&serde_json::json!({ "findings": { "memory-wait": false, "hotline": false } }));
        assert!(!settings.reports(FindingCode::HotLine));
        assert!(!settings.reports(FindingCode::MemoryWait));
        assert!(matches!(&complaints[..], [only] if only.contains("findings.hotline")), "{complaints:?}");
    }

    #[test]
    fn a_share_out_of_range_and_a_near_spelling_are_refused() {
        for given in [serde_json::json!({ "minShare": -1 }), serde_json::json!({ "min_share": 5 })] {
            let mut settings = Settings::default();
            let complaints = settings.overlay(&given);
            assert!(matches!(&complaints[..], [only] if only.contains("minShare")), "{complaints:?}");
            assert_eq!(settings, Settings::default());
        }
    }

    #[test]
    fn a_dotted_key_is_refused_with_its_nested_form() {
        let complaints = Settings::default().overlay(&serde_json::json!({ "findings.memory-wait": false }));
        assert!(
            matches!(&complaints[..], [only] if only.contains(r#"{ "findings": { "memory-wait""#)),
            "{complaints:?}"
        );
    }

    #[test]
    fn a_wrong_setting_costs_only_itself() {
        let mut settings = Settings::default();
        let given = serde_json::json!({"minShare": "5", "traceDirs": ["out"], "pathMap": [], "findings": {"hot-line": false}, "other": 1});
        let complaints = settings.overlay(&given);
        assert!(matches!(&complaints[..], [only] if only.contains("minShare")), "{complaints:?}");
        assert_eq!((settings.min_share, &settings.trace_dirs[..]), (1.0, &["out".to_owned()][..]));
        assert!(!settings.reports(FindingCode::HotLine));
        assert!(settings.reports(FindingCode::MemoryWait));
    }
}
