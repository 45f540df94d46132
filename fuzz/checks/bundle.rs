//! A binary gives its code objects, or a problem.

use std::io::Cursor;
use std::path::Path;

use wavelens::capture::build::binary::container::code_objects;
use wavelens::capture::object::disassembler::Excerpt;
use wavelens::capture::object::{ElfFile, machine_code};
use wavelens::gpu::{Address, Target};
use wavelens::trace::Job;

pub fn check(input: &[u8]) {
    let path = Path::new("library.so");
    let read = |wanted: Option<&Target>| {
        let mut objects = Vec::new();
        let mut keep = |bytes: &[u8]| {
            objects.push(bytes.to_vec());
            Ok(())
        };
        code_objects(path, Cursor::new(input), wanted, &Job::default(), &mut keep).map(|targets| (targets, objects))
    };
    let Ok((targets, objects)) = read(None) else { return };
    // Which GPUs a file holds does not depend on which is asked for, and each of them has code.
    for target in targets.iter().take(4) {
        if let Ok((again, objects)) = read(Some(target)) {
            assert!(again == targets && !objects.is_empty());
        }
    }
    for bytes in objects.iter().take(4) {
        let Ok(file) = ElfFile::parse(path, bytes) else { continue };
        let symbols: Vec<&str> = file.object.functions.keys().take(8).map(String::as_str).collect();
        let code = machine_code(&file.object, bytes, &symbols);
        assert_eq!(code.len(), symbols.len());
        let ranges = code.iter().map(|(start, code)| *start..Address(start.0.saturating_add(code.len() as u64)));
        if let Ok(excerpt) = Excerpt::new(bytes, ranges) {
            let elf = excerpt.to_elf();
            for (_, code) in code.iter().filter(|(_, code)| code.len() >= 4) {
                assert!(elf.windows(4).any(|word| word == &code[..4]));
            }
            excerpt.rows(&String::from_utf8_lossy(input));
        }
    }
}
