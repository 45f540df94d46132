//! Lane addresses that AMD's compiler pass wrote into the trace.
//!
//! A *site* is one operation as the pass numbered it. Neighbouring sites that only tracing keeps apart
//! are judged as one access.

mod collect;
mod disassembly;
mod gather;
mod site;

use std::collections::BTreeMap;

pub use self::collect::AccessCollector;
pub use self::disassembly::Disassembly;
pub use self::site::Site;

use super::model::group::AccessGroup;

#[derive(Debug, Default)]
pub struct Accesses {
    /// By mangled name. Only kernels that recorded a block are here.
    pub kernels: BTreeMap<String, RecordedAccesses>,
}

#[derive(Debug, Default)]
pub struct RecordedAccesses {
    /// By code object, then id.
    pub sites: Vec<Site>,
    /// In the order of their first sites.
    pub groups: Vec<AccessGroup>,
}

#[cfg(test)]
pub(crate) mod test_kernels;
#[cfg(test)]
mod tests;
