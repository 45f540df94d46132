//! Holds the class of every opcode that LLVM can disassemble against the encoding that it came from.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use wavelens::gpu::{Class, Instruction};

const SCALAR: &[Class] = &[Class::Scalar];
const PROGRAM_CONTROL: &[Class] = &[Class::Scalar, Class::Wait, Class::Barrier, Class::Sleep, Class::End];
const VECTOR: &[Class] = &[Class::Vector, Class::Matrix];

/// An instruction's words with opcode 0, the opcode's position, how many there are, and their possible classes.
struct Encoding(&'static [u32], u32, u32, &'static [Class]);

/// From the "Microcode Formats" chapter of AMD's ISA manuals.
fn encodings(generation: u32) -> Vec<Encoding> {
    const SMEM: &[Class] = &[Class::ScalarMemory];
    const LDS: &[Class] = &[Class::Lds];
    const GLOBAL: &[Class] = &[Class::Global];
    const SCRATCH: &[Class] = &[Class::Scratch];
    let mut all = vec![
        Encoding(&[0x8000_0000], 23, 0x60, SCALAR),
        Encoding(&[0xb000_0000], 23, 0x1d, PROGRAM_CONTROL),
        Encoding(&[0xbe80_0000], 8, 256, PROGRAM_CONTROL),
        Encoding(&[0xbf00_0000], 16, 128, SCALAR),
        Encoding(&[0xbf80_0000], 16, 128, PROGRAM_CONTROL),
        Encoding(&[0x7e00_0100], 9, 256, VECTOR),
    ];
    all.extend(match generation {
        9 => vec![
            Encoding(&[0xc000_0000, 0], 18, 256, SMEM),
            Encoding(&[0xd000_0000, 0x0402_0100], 16, 1024, VECTOR),
            Encoding(&[0xd000_0000, 0x0002_0100], 16, 1024, VECTOR),
            Encoding(&[0xd800_0000, 0], 17, 256, LDS),
            Encoding(&[0xe000_0000, 0], 18, 128, GLOBAL),
            Encoding(&[0xdc00_0000, 0], 18, 128, GLOBAL),
            Encoding(&[0xdc00_8000, 0], 18, 128, GLOBAL),
            Encoding(&[0xdc00_4000, 0], 18, 128, SCRATCH),
        ],
        10 | 11 => vec![
            Encoding(&[0xf400_0000, 0], 18, 256, SMEM),
            Encoding(&[0xe000_0000, 0], 18, 256, GLOBAL),
            Encoding(if generation == 10 { &[0xdc00_8000, 0] } else { &[0xdc02_0000, 0] }, 18, 128, GLOBAL),
            Encoding(if generation == 10 { &[0xdc00_4000, 0] } else { &[0xdc01_0000, 0] }, 18, 128, SCRATCH),
        ],
        _ => vec![
            Encoding(&[0xf400_0000, 0], 13, 64, SMEM),
            Encoding(&[0xc400_0000, 0x0080_0000, 0], 14, 256, GLOBAL),
            Encoding(&[0xec00_007c, 0, 0], 14, 256, GLOBAL),
            Encoding(&[0xee00_007c, 0, 0], 14, 256, GLOBAL),
            Encoding(&[0xed00_007c, 0, 0], 14, 256, SCRATCH),
        ],
    });
    if generation > 9 {
        all.extend([
            Encoding(&[0xd400_0000, 0x0402_0100], 16, 1024, VECTOR),
            Encoding(&[0xd400_0000, 0x0002_0100], 16, 1024, VECTOR),
            Encoding(&[0xcc00_4000, 0x1c02_0100], 16, 256, VECTOR),
            Encoding(&[0xd800_0000, 0], 18, 256, LDS),
        ]);
    }
    all
}

fn disassemble(target: &str, Encoding(words, shift, opcodes, _): &Encoding) -> Vec<Instruction> {
    let mut input = String::new();
    for opcode in 0..*opcodes {
        let mut words = words.to_vec();
        words[0] |= opcode << shift;
        let bytes: Vec<String> =
            words.iter().flat_map(|word| word.to_le_bytes()).map(|it| format!("{it:#x}")).collect();
        // Brackets keep an invalid instruction from swallowing the next.
        input += &format!("[{}]\n", bytes.join(" "));
    }
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    let mut llvm = Command::new("llvm-mc-22");
    llvm.args(["--disassemble", "-triple=amdgcn-amd-amdhsa", &format!("-mcpu={target}")]).arg(file.path());
    let listing = String::from_utf8(llvm.stderr(Stdio::null()).output().unwrap().stdout).unwrap();
    listing.lines().filter(|line| !line.trim().starts_with('.')).map(Instruction::parse).collect()
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn every_opcode_has_the_class_of_its_encoding() {
    // The memory instructions that move no data to or from an address of the program's.
    const MOVE_NOTHING: &[&str] = &[
        "inv",
        "_wb",
        "prefetch",
        "dcache",
        "atc_probe",
        "time",
        "ds_nop",
        "ds_swizzle",
        "ds_gws",
        "ds_append",
        "ds_consume",
        "ds_ordered",
        "ds_bvh",
        "gs_reg",
        "tensor_save",
        "tensor_stop",
    ];
    let targets = [
        ("gfx908", 9),
        ("gfx90a", 9),
        ("gfx942", 9),
        ("gfx950", 9),
        ("gfx1030", 10),
        ("gfx1100", 11),
        ("gfx1151", 11),
        ("gfx1201", 12),
        ("gfx1250", 12),
    ];
    let mut wrong = BTreeSet::new();
    for (target, generation) in targets {
        for encoding in encodings(generation) {
            let instructions = disassemble(target, &encoding);
            assert!(instructions.len() >= 8, "{target} {:x?}", encoding.0);
            let is_memory = matches!(encoding.3, [Class::ScalarMemory | Class::Lds | Class::Global | Class::Scratch]);
            for instruction in instructions {
                let name = instruction.mnemonic();
                let moves_data = is_memory && !MOVE_NOTHING.iter().any(|part| name.contains(part));
                if !encoding.3.contains(&instruction.class) || instruction.memory.is_some() != moves_data {
                    wrong.insert(format!("{name} is {:?}", instruction.class));
                }
            }
        }
    }
    assert_eq!(wrong, BTreeSet::new());
}
