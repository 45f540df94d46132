#![no_main]

#[path = "../checks/loops.rs"]
mod checks;
#[path = "../checks/program.rs"]
#[allow(dead_code, reason = "the replay uses the rest")]
mod program;

libfuzzer_sys::fuzz_target!(|input: &[u8]| checks::check(input));
