//! Any text is an instruction, with a meaning on every GPU.

use wavelens::gpu::semantics::Semantics;
use wavelens::gpu::{Instruction, Target, inference};

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let instruction = Instruction::parse(&text);
    assert_eq!(instruction.text(), text.trim());
    assert!(instruction.text().starts_with(instruction.mnemonic()));
    assert!(instruction.pieces().iter().all(|piece| !piece.is_empty()), "an access moves at least a byte");
    // Writers differ in the spaces around an instruction.
    let padded = Instruction::parse(&format!("\t {text} \r"));
    assert_eq!(format!("{padded:?}"), format!("{instruction:?}"));

    for target in ["gfx942", "gfx1030", "gfx1100", "gfx1201"] {
        let generation = Target::parse(target).and_then(|target| target.generation()).unwrap();
        let mut instruction = instruction.clone();
        instruction.set_generation(generation);
        Semantics::of(&instruction, generation);
        inference::wave_size(generation, [&instruction].into_iter());
        let families = inference::possible_families(generation, [&instruction].into_iter());
        inference::find_stack_accesses(&families, [&mut instruction].into_iter());
    }
}
