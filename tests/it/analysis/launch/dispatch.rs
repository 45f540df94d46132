//! Constructs a gfx942 capture of two workgroups of a kernel without branches. Nothing here ran on a GPU.

use serde_json::json;
use tempfile::TempDir;

use crate::support::write;

const START: u64 = 0x1000;

pub struct Dispatch {
    pub code: String,
    pub size: [u32; 2],
    pub lds_blocks: u32,
    /// Four words to preload from s2 on, or none.
    pub arguments: Vec<u32>,
}

impl Dispatch {
    pub const CAPTURE: &str = "ui_output_agent_7_dispatch_1";
    pub const RAW_FILE: &str = "host/100_7_shader_engine_0_1.att";

    pub fn new(code: &str, size: [u32; 2]) -> Self {
        Self { code: code.to_owned(), size, lds_blocks: 8, arguments: Vec::new() }
    }

    fn waves(&self) -> u32 {
        (self.size[0] * self.size[1]).div_ceil(64)
    }

    /// An unrecorded launch leaves an empty raw file.
    pub fn write(&self, is_recorded: bool) -> TempDir {
        let run = TempDir::new().unwrap();
        let capture = run.path().join(Self::CAPTURE);
        let waves = 2 * self.waves();
        let mut rows = vec![json!(["; k", 0, 0, "k", 1, START, 0, 0, 0, 0])];
        let mut entry = START;
        if !self.arguments.is_empty() {
            rows.push(json!(["s_load_dwordx4 s[2:5], s[0:1], 0x0", 0, 1, "", 1, START, 0, 0, 0, 0]));
            entry += 256;
        }
        let mut steps = Vec::new();
        for (index, text) in (0..).zip(self.code.lines().chain(["s_endpgm"])) {
            steps.push(json!([100 + 4 * index, 6, 0, 4, rows.len()]));
            rows.push(json!([text, 0, rows.len(), "", 1, entry + 8 * index, waves, 4 * waves, 0, 0]));
        }
        let header = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle";
        write(&capture.join("code.json"), json!({ "code": rows, "header": header, "version": "3.0.0" }).to_string());

        let end = 100 + 4 * steps.len();
        let (mut starts, mut ends, mut files) = (Vec::new(), Vec::new(), json!({}));
        // The second workgroup goes to a CU that is not traced, and the third to the first one's.
        for (cu, first) in [(1, 0), (2, 0), (1, self.waves())] {
            for wave in first..first + self.waves() {
                let (simd, slot) = (wave % 4, wave / 4);
                starts.push(json!([100, cu, simd, slot, 1, 1]));
                ends.push(json!([end, cu, simd, slot, 0, 1]));
                let name = format!("se0_sm{simd}_sl{slot}_wv0.json");
                let content =
                    json!({ "begin": 100, "end": end, "cu": 1, "simd": simd, "slot": slot, "instructions": steps });
                write(&capture.join(&name), json!({ "wave": content }).to_string());
                files[simd.to_string()][slot.to_string()]["0"] = json!([name, 100, end]);
            }
        }
        let occupancy = json!({ "0": ([starts, ends].concat()), "dispatches": { "1": "k" } });
        write(&capture.join("occupancy.json"), occupancy.to_string());
        let index = json!({ "gfxip": 9, "gfxv": "vega", "version": "3.0.0", "wave_filenames": { "0": files } });
        write(&capture.join("filenames.json"), index.to_string());
        write(&run.path().join("host/100_agent_info.csv"), "Name\ngfx942\n");
        write(&run.path().join(Self::RAW_FILE), if is_recorded { self.raw_trace() } else { Vec::new() });
        run
    }

    /// A header, the register writes of queue 0, and the starts of the waves.
    pub fn raw_trace(&self) -> Vec<u8> {
        let scalars = [&[0, 0][..], &self.arguments].concat();
        let resources = self.lds_blocks << 15 | u32::from(self.size[1] > 1) << 11 | (scalars.len() as u32) << 1;
        let fixed = [(7, self.size[0]), (8, self.size[1]), (9, 1), (0xc, 0x10), (0xd, 0), (0x12, 2), (0x13, resources)];
        let mut bytes = 0xa011_u64.to_le_bytes().to_vec();
        for (address, value) in fixed.into_iter().chain((64..).zip(scalars)) {
            bytes.extend(&(0x85 | address << 9 | u64::from(value) << 16).to_le_bytes()[..6]);
        }
        bytes.extend(0x1000_0003_u32.to_le_bytes().repeat(3 * self.waves() as usize));
        bytes
    }
}
