#![no_main]

#[path = "../checks/replay.rs"]
mod checks;
#[path = "../checks/program.rs"]
mod program;

libfuzzer_sys::fuzz_target!(|input: &[u8]| checks::check(input));
