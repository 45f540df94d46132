//! A report's `accesses` and `derived_accesses`.

use serde::Serialize;

use super::Location;
use crate::analysis::addresses::derived::Knowledge;
use crate::analysis::addresses::model::{GlobalFigures, LdsFigures};
use crate::analysis::addresses::recorded::Site;
use crate::gpu::Memory;
use crate::kernel::capture::KernelCapture;
use crate::view::words::lanes::derived::Derived;

#[derive(Serialize)]
pub struct RecordedAccess {
    kernel: String,
    codeobj: u64,
    id: u32,
    kind: &'static str,
    chain: Vec<Location>,
    instruction: Option<String>,
    executions: u64,
    width: Option<u32>,
    stride: Option<i64>,
    lds: Option<LdsFigures>,
    global: Option<GlobalFigures>,
}

#[derive(Serialize)]
pub struct DerivedAccess {
    kernel: String,
    vaddr: u64,
    instruction: String,
    chain: Vec<Location>,
    executions: u64,
    width: Option<u16>,
    stride: Option<i64>,
    known: Known,
    assumptions: Vec<String>,
    lds: Option<LdsFigures>,
    global: Option<GlobalFigures>,
    runs: Option<Runs>,
    reason: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Known {
    Exact,
    Symbolic,
    Runs,
    Unknown,
}

#[derive(Serialize)]
struct Runs {
    count: usize,
    bytes: Option<u64>,
}

impl RecordedAccess {
    pub fn new(kernel: &str, site: &Site) -> Self {
        Self {
            kernel: kernel.to_owned(),
            codeobj: site.codeobj,
            id: site.id,
            kind: site.kind.name(),
            chain: Location::chain(&site.chain),
            instruction: site.mnemonic.as_ref().map(ToString::to_string),
            executions: site.executions,
            width: site.width,
            stride: site.stride,
            lds: site.lds,
            global: site.global,
        }
    }
}

impl DerivedAccess {
    pub fn all(capture: &KernelCapture) -> Vec<Self> {
        let Some(kernel) = capture.derived() else { return Vec::new() };
        let sites = kernel.sites.iter().map(|access| Derived { access, kernel, code: capture.code() });
        sites.map(|derived| Self::new(&capture.kernel().name, derived)).collect()
    }

    pub fn new(kernel: &str, derived: Derived<'_>) -> Self {
        let access = derived.access;
        let row = &derived.code.rows[access.rows[0]];
        let mut json = Self {
            kernel: kernel.to_owned(),
            vaddr: row.vaddr.0,
            instruction: row.instruction.mnemonic().to_owned(),
            chain: Location::chain(&row.chain),
            executions: access.executions,
            width: row.instruction.memory.and_then(Memory::element_width),
            stride: None,
            known: Known::Exact,
            assumptions: derived.assumptions(&|_| None),
            lds: None,
            global: None,
            runs: None,
            reason: None,
        };
        match &access.lanes {
            Knowledge::Exact(group) => {
                if access.has_one_pattern && !group.is_permute() {
                    json.stride = group.pattern.stride();
                }
                if let Some(derivation) = group.derivation.as_ref().filter(|derivation| derivation.has_figures) {
                    json.lds = group.totals.lds_figures(&group.model);
                    json.global = derivation.alone.or(group.totals.global_figures(&group.model));
                }
            }
            Knowledge::Inactive => {}
            Knowledge::Runs(runs) => {
                json.known = if runs.is_symbolic() { Known::Symbolic } else { Known::Runs };
                json.stride = runs.stride;
                json.runs = Some(Runs { count: runs.masks.len(), bytes: runs.bytes });
            }
            Knowledge::Unknown(blocker) => {
                json.known = Known::Unknown;
                json.reason = Some(derived.obstacle(*blocker, &|_| None));
            }
        }
        json
    }
}
