//! The words that findings share with each other and with the views. All of it is plain text.

pub(crate) mod advice;
pub(crate) mod labels;
pub mod lanes;
pub(crate) mod places;
pub(crate) mod toolchain;

use super::Finding;
use crate::kernel::profile::KernelProfile;
use crate::source::RecordedLine;
use crate::text::format::{clip, percent};
use crate::trace::RowIndex;

/// What a finding's message is made from, beside its own figures.
pub(super) struct Words<'a> {
    pub profile: &'a KernelProfile,
    pub finding: &'a Finding,
    pub kernel: String,
    pub name_line: &'a dyn Fn(&RecordedLine) -> String,
}

impl Words<'_> {
    pub fn place(&self, row: RowIndex) -> String {
        places::name(self.profile, row, self.name_line)
    }

    /// Names what a finding without a line is about: `buffer_load_dwordx4 at 0x247c`.
    pub fn instruction(&self, row: RowIndex) -> String {
        let mnemonic = clip(self.profile.costs.code().rows[row].instruction.mnemonic(), 40);
        format!("{mnemonic} at {}", places::address(self.profile, row))
    }

    /// `32 instructions like ds_read_b128 at 0x2cbc`.
    pub fn instructions(&self, row: RowIndex, alike: usize) -> String {
        if alike > 1 { format!("{alike} instructions like {}", self.instruction(row)) } else { self.instruction(row) }
    }
}

pub(super) fn hidden_part(hidden: f64) -> String {
    if hidden >= 0.1 { format!(" Other work hides {} of it.", percent(hidden)) } else { String::new() }
}
