//! A code object gives its symbols, notes and inline chains, or a problem.

use std::path::Path;

use wavelens::capture::code::demangle;
use wavelens::capture::dwarf::DebugInfo;
use wavelens::capture::object::CodeObject;
use wavelens::gpu::Address;

pub fn check(input: &[u8]) {
    let Ok(object) = CodeObject::parse(Path::new("code_object.out"), input.to_vec()) else { return };
    if let Some(target) = &object.target {
        let _ = (target.family(), target.generation());
    }
    let mut addresses = Vec::new();
    for (symbol, range) in object.functions.iter().take(8) {
        demangle(symbol);
        addresses.extend((range.start.0..=range.end.0).step_by(60).take(16).map(Address));
    }
    if let Ok(info) = DebugInfo::read(&object, &addresses) {
        assert_eq!(info.chains.len(), addresses.len());
    }
}
