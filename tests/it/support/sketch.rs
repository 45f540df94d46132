//! Builds a capture of a straight run of instructions. Nothing here ran on a GPU.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::write;

/// Its waves all start at time 0, each on a SIMD of its own, and end with an `s_endpgm` of 4 cycles.
#[derive(Clone)]
pub struct Sketch {
    pub name: String,
    /// Empty for no line information.
    pub file: String,
    /// The text, the line, and the cycles in one wave.
    pub rows: Vec<(String, u32, u64)>,
    pub waves: u64,
    pub has_wave_files: bool,
    /// The begin and end of each wave in `occupancy.json`.
    pub launches: Vec<(u64, u64)>,
}

impl Sketch {
    pub fn new(name: &str) -> Self {
        let file = "/build/k.hip".to_owned();
        Self { name: name.into(), file, rows: Vec::new(), waves: 1, has_wave_files: true, launches: Vec::new() }
    }

    pub fn row(&mut self, text: &str, line: u32, cycles: u64) -> &mut Self {
        self.rows.push((text.to_owned(), line, cycles));
        self
    }

    pub fn write(&self, run: &Path, agent: u64, dispatch: u64) -> PathBuf {
        let capture = run.join(format!("ui_output_agent_{agent}_dispatch_{dispatch}"));
        let put = |name: &str, value: Value| write(&capture.join(name), value.to_string());
        let mut code = vec![json!([format!("; {}", self.name), 0, 0, self.name, 1, 256, 0, 0, 0, 0])];
        let mut steps = Vec::new();
        let mut time = 0;
        for (text, line, cycles) in self.rows.iter().chain([&("s_endpgm".to_owned(), 7, 4)]) {
            let source = if self.file.is_empty() { String::new() } else { format!("{}:{line}", self.file) };
            let row = code.len();
            let stall = if text.starts_with("s_waitcnt") { *cycles } else { 0 };
            code.push(json!([
                text,
                0,
                row,
                source,
                1,
                252 + 4 * row,
                self.waves,
                cycles * self.waves,
                stall * self.waves,
                0
            ]));
            steps.push(json!([time, 6, stall, cycles, row]));
            time += cycles;
        }
        if self.has_wave_files {
            let mut listed = json!({});
            for simd in 0..self.waves {
                let name = format!("se0_sm{simd}_sl0_wv0.json");
                let wave = json!({ "begin": 0, "cu": 1, "end": time, "id": 0, "instructions": steps, "simd": simd, "slot": 0 });
                put(&name, json!({ "duration": time, "num_insts": steps.len(), "wave": wave }));
                listed[simd.to_string()] = json!({ "0": { "0": [name, 0, time] } });
            }
            put("filenames.json", json!({ "gfxip": 9, "version": "3.0.0", "wave_filenames": { "0": listed } }));
        }
        if !self.launches.is_empty() {
            let mut changes = Vec::new();
            for (cu, &(begin, end)) in (1u64..).zip(&self.launches) {
                changes.extend([[begin, cu, 0, 0, 1, 1], [end, cu, 0, 0, 0, 1]]);
            }
            changes.sort_unstable();
            put("occupancy.json", json!({ "0": changes, "dispatches": { "0": "0 / 0x0", "1": self.name } }));
        }
        let header = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle";
        put("code.json", json!({ "code": code, "header": header, "version": "3.0.0" }));
        capture
    }
}
