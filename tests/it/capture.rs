//! Reading captures: whole, odd and broken ones.

mod archives_and_copies;
mod binaries;
mod broken_streams;
mod disassembler;
mod easily_misread;
mod faults;
mod fuzzed;
mod raw;
mod unusual_captures;
