//! A code object gives its symbols, notes and inline chains, or a problem.

use std::path::Path;

use wavelens::capture::object::ElfFile;
use wavelens::gpu::Address;
use wavelens::trace::demangle;

pub fn check(input: &[u8]) {
    let Ok(elf) = ElfFile::parse(Path::new("code_object.out"), input) else { return };
    let object = &elf.object;
    if let Some(target) = &object.target {
        let _ = (target.family(), target.generation());
    }
    let mut addresses = Vec::new();
    for (symbol, range) in object.functions.iter().take(8) {
        demangle(symbol);
        addresses.extend((range.start.0..=range.end.0).step_by(60).take(16).map(Address));
    }
    let Ok(forward) = elf.chains(&addresses) else { return };
    // An address's chain does not depend on which others are asked for, or in which order.
    addresses.reverse();
    let backward = elf.chains(&addresses).expect("the same addresses can be read again");
    assert!(forward.iter().eq(backward.iter().rev()));
}
