//! Builds marker captures word by word, for what no fixture shows. Nothing here ran on a GPU.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::write;
use serde_json::{Value, json};
use tempfile::TempDir;
use wavelens::trace::Slot;

pub const EXIT: u32 = 1;

pub const fn enter(id: u32) -> u32 {
    (id << 2) | 2
}

/// Leaves the current scope and enters another.
pub const fn fused(id: u32) -> u32 {
    (id << 2) | 3
}

pub const fn point(id: u32) -> u32 {
    id << 2
}

pub const fn slot(se: u32, cu: u8, simd: u8, slot: u8) -> Slot {
    Slot { se, cu, simd, slot }
}

/// The words of an address block with one word for each of 32 lanes.
pub fn lds_block(id: u32, exec: u32, address: impl Fn(u32) -> u32) -> Vec<u32> {
    [point(id), exec, 0].into_iter().chain((0..32).map(address)).collect()
}

/// A gfx1201 capture. Kernel ids count from 1, in the order of the calls to `kernel`.
#[derive(Clone, Default)]
pub struct Constructed {
    funcmaps: BTreeMap<u64, String>,
    kernels: Vec<(u64, String)>,
    code: Vec<Value>,
    /// By shader engine.
    changes: BTreeMap<u32, Vec<[i64; 6]>>,
    records: BTreeMap<u32, Vec<[i64; 6]>>,
    losses: Vec<(u32, i64)>,
    sources: Vec<(String, String)>,
    /// How many records a shaderdata file holds. 0 is all of them.
    pub records_per_file: usize,
    /// Leaves out the events, as format 3.0.0 does.
    pub old_format: bool,
}

pub struct Written {
    /// Holds the capture and its code objects, and goes away with this value.
    pub run: TempDir,
    pub path: PathBuf,
}

fn address(kernel: usize) -> u64 {
    0x1000 * (kernel as u64 + 1)
}

impl Constructed {
    /// One kernel `k` in code object 1, with these funcmap rows.
    pub fn with(rows: &str) -> Self {
        let mut capture = Self::default();
        capture.funcmap(1, &format!("K:k@k.hip:1\n{rows}\n\0")).kernel(1, "k");
        capture
    }

    pub fn funcmap(&mut self, codeobj: u64, section: &str) -> &mut Self {
        self.funcmaps.insert(codeobj, section.to_owned());
        self
    }

    pub fn kernel(&mut self, codeobj: u64, symbol: &str) -> &mut Self {
        self.kernels.push((codeobj, symbol.to_owned()));
        self
    }

    /// The latest kernel's instructions, as lines of `INSTRUCTION | SOURCE`.
    pub fn code(&mut self, listing: &str) -> &mut Self {
        let (codeobj, symbol) = self.kernels.last().unwrap();
        let start = address(self.kernels.len() - 1);
        self.code.push(json!([format!("; {symbol}"), 0, self.code.len(), "", codeobj, start, 0, 0, 0, 0]));
        for (line, vaddr) in listing.trim().lines().zip((start..).step_by(4)) {
            let (text, source) = line.split_once('|').unwrap_or((line, ""));
            self.code.push(json!([text.trim(), 0, self.code.len(), source.trim(), codeobj, vaddr, 1, 4, 0, 0]));
        }
        self
    }

    /// A copy of a file in the folder `/w`.
    pub fn source(&mut self, name: &str, text: &str) -> &mut Self {
        self.sources.push((name.to_owned(), text.to_owned()));
        self
    }

    /// A wave of kernel 1, and the times and values of its words.
    pub fn wave(&mut self, slot: Slot, begin: i64, end: i64, words: &[(i64, u32)]) -> &mut Self {
        self.launch(slot, 1, begin, Some(end)).words(slot, words)
    }

    pub fn launch(&mut self, at: Slot, kernel: u32, begin: i64, end: Option<i64>) -> &mut Self {
        let row = |time, starts| [time, at.cu.into(), at.simd.into(), at.slot.into(), starts, kernel.into()];
        self.changes.entry(at.se).or_default().extend([row(begin, 1)].into_iter().chain(end.map(|end| row(end, 0))));
        self
    }

    pub fn words(&mut self, at: Slot, words: &[(i64, u32)]) -> &mut Self {
        words.iter().fold(self, |capture, &(time, word)| capture.flagged(at, time, word, 0))
    }

    /// Words that follow each other, all in one cycle.
    pub fn burst(&mut self, at: Slot, time: i64, words: &[u32]) -> &mut Self {
        words.iter().fold(self, |capture, &word| capture.flagged(at, time, word, 0))
    }

    /// Flag 1 is the immediate form, and 2 the trap handler.
    pub fn flagged(&mut self, at: Slot, time: i64, word: u32, flags: i64) -> &mut Self {
        let record = [time, word.into(), at.cu.into(), at.simd.into(), at.slot.into(), flags];
        self.records.entry(at.se).or_default().push(record);
        self
    }

    pub fn packet_loss(&mut self, se: u32, time: i64) -> &mut Self {
        self.losses.push((se, time));
        self
    }

    pub fn write(&self) -> Written {
        let run = TempDir::new().unwrap();
        let path = run.path().join("ui_output_agent_7_dispatch_1");
        let put = |name: &str, value: Value| write(&path.join(name), value.to_string());
        write(&run.path().join("9_7_shader_engine_0_1.att"), "");
        for (codeobj, _) in &self.kernels {
            write(&run.path().join(format!("9_gfx1201_code_object_id_{codeobj}.out")), self.elf(*codeobj));
        }
        put("code.json", json!({ "code": (!self.code.is_empty()).then_some(&self.code) }));
        put("occupancy.json", self.occupancy());
        let mut listed: BTreeMap<u32, Vec<Value>> = BTreeMap::new();
        for (&se, records) in &self.records {
            let mut records = records.clone();
            records.sort_by_key(|record| record[0]);
            let size = if self.records_per_file == 0 { records.len() } else { self.records_per_file };
            for (number, part) in records.chunks(size).enumerate() {
                let name = format!("shaderdata_{se}_{number}.json");
                put(&name, json!({ "type": "shaderdata", "records": part }));
                listed.entry(se).or_default().push(json!([name, part[0][0], part[part.len() - 1][0]]));
            }
        }
        let listed = (!listed.is_empty()).then_some(listed);
        put("filenames.json", json!({ "gfxip": 12, "wave_filenames": null, "shaderdata_filenames": listed }));
        let mut copies = BTreeMap::new();
        for (number, (name, text)) in self.sources.iter().enumerate() {
            write(&path.join(copies.entry(name).or_insert(format!("source_{number}_{name}"))), text);
        }
        put("snapshots.json", json!({ "/": { "w": copies } }));
        Written { run, path }
    }

    fn occupancy(&self) -> Value {
        let mut document = json!({ "dispatches": { "0": "0 / 0x0" } });
        let mut events: BTreeMap<u32, Vec<Value>> = BTreeMap::new();
        for (index, (codeobj, symbol)) in self.kernels.iter().enumerate() {
            document["dispatches"][(index + 1).to_string()] = json!(symbol);
            let entry = json!({ "address": address(index), "code_object_id": codeobj });
            let event = json!({ "kind": "dispatch", "time": 0, "kernel_id": index + 1, "entry_point": entry });
            for &se in self.changes.keys() {
                events.entry(se).or_default().push(event.clone());
            }
        }
        for &(se, time) in &self.losses {
            events.entry(se).or_default().push(json!({ "kind": "event", "time": time, "type": 6 }));
        }
        for (se, changes) in &self.changes {
            let mut changes = changes.clone();
            changes.sort_by_key(|change| change[0]);
            document[se.to_string()] = json!(changes);
        }
        if !self.old_format {
            document["events"] = json!(events);
        }
        document
    }

    /// The least ELF file that has kernel symbols and a funcmap.
    fn elf(&self, codeobj: u64) -> Vec<u8> {
        fn fields(fields: &[(u64, usize)]) -> Vec<u8> {
            fields.iter().flat_map(|&(value, bytes)| value.to_le_bytes().into_iter().take(bytes)).collect()
        }
        let mut strings = b"\0.sqtt_funcmap\0".to_vec();
        let mut symbols = vec![0; 24];
        for (index, (_, symbol)) in self.kernels.iter().enumerate().filter(|(_, kernel)| kernel.0 == codeobj) {
            symbols.extend(fields(&[(strings.len() as u64, 4), (0x12, 2), (1, 2), (address(index), 8), (0x1000, 8)]));
            strings.extend(symbol.bytes().chain([0]));
        }
        let mut sections = vec![(0, 3, &strings[..]), (0, 2, &symbols[..])];
        sections.extend(self.funcmaps.get(&codeobj).map(|section| (1, 1, section.as_bytes())));
        let count = sections.len() as u64 + 1;
        let mut file = b"\x7fELF\x02\x01\x01\x40\0\0\0\0\0\0\0\0".to_vec();
        file.extend(fields(&[(3, 2), (224, 2), (1, 4), (0, 8), (0, 8), (64, 8), (0x4e, 4)]));
        file.extend(fields(&[(64, 2), (56, 2), (0, 2), (64, 2), (count, 2), (1, 2)]));
        file.extend([0; 64]);
        let mut offset = 64 * (count + 1);
        for &(name, kind, bytes) in &sections {
            let size = bytes.len() as u64;
            file.extend(fields(&[(name, 4), (kind, 4), (0, 8), (0, 8), (offset, 8), (size, 8)]));
            file.extend(fields(&[(1, 4), (1, 4), (1, 8), (if kind == 2 { 24 } else { 0 }, 8)]));
            offset += size;
        }
        for section in sections.iter() {
            file.extend(section.2);
        }
        file
    }
}
