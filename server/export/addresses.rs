//! Every address block as a JSON object, with the keys of AMD's `sqtt_memory_trace.py` and more.

use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::timeline::WriteFailure;
use super::{Exporter, Request};
use crate::analysis::addresses::recorded::Disassembly;
use crate::analysis::filter::Filtered;
use crate::analysis::markers::decode::{Block, Damage, Ending, MarkedKernel, MarkedWave, Sink};
use crate::analysis::open_trace::{OpenTrace, Outcome, kernel_name};
use crate::analysis::window::Window;
use crate::gpu::{AccessKind, Space};
use crate::program::funcmap::{Funcmap, Marker};
use crate::trace::Problem;

const NO_BLOCKS: &str = "The capture holds no recorded lane addresses. Compile with AMD's marker plugin and \
                         SQTT_TRACE_ADDRESSES=memory,lds, then capture again with `rocprofv3 --att`.";

pub(super) struct Addresses<'w> {
    pub out: &'w mut dyn Write,
    pub written: u64,
}

#[derive(Serialize)]
struct BlockRecord<'a> {
    kind: &'static str,
    marker_id: u32,
    time: i64,
    shader_engine: u32,
    cu: u8,
    simd: u8,
    /// The wave's slot, as in AMD's scripts.
    wave: u8,
    exec_mask: Hex,
    active_lanes: usize,
    lanes: Vec<usize>,
    addresses: Vec<Hex>,
    /// Bytes per lane.
    width: Option<u32>,
    source: Option<&'a str>,
    kernel: &'a str,
    codeobj: u64,
    capture: &'a str,
}

/// A number and how many digits it takes. JSON readers lose the low bits of a large number.
struct Hex(u64, usize);

impl Serialize for Hex {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut text = [b'0'; 18];
        text[1] = b'x';
        for (place, digit) in text[2..2 + self.1].iter_mut().rev().enumerate() {
            *digit = b"0123456789abcdef"[(self.0 >> (4 * place)) as usize & 15];
        }
        serializer.serialize_str(str::from_utf8(&text[..2 + self.1]).unwrap_or_default())
    }
}

impl Exporter for Addresses<'_> {
    fn add(
        &mut self,
        open: &mut OpenTrace<'_>,
        request: &Request<'_>,
        problems: &mut Vec<Problem>,
    ) -> io::Result<Outcome> {
        let funcmaps = &open.launches.funcmaps;
        let mut markers = funcmaps.by_object.values().flat_map(Funcmap::markers);
        if !markers.any(|row| AccessKind::from_marker(&row.name).is_some()) {
            return Ok(Outcome::Lacks(NO_BLOCKS));
        }
        let stream = open.marker_stream();
        let before = self.written;
        (request.announce)(stream.bytes());
        let mut listing = Listing {
            file: self,
            capture: open.trace.path.display().to_string(),
            names: stream.kernels.all().iter().map(|kernel| kernel_name(&kernel.symbol)).collect(),
            disassembly: Disassembly::new(&open.trace.code, funcmaps),
            widths: FxHashMap::default(),
            window: request.filter.window,
            damage: Damage::default(),
            failure: WriteFailure::default(),
        };
        let mut filtered = Filtered::new(&request.filter, &stream.kernels, &mut listing);
        let stray_words = stream.decode(&mut filtered, &request.job, problems);
        let is_narrowed = filtered.refused > 0 || request.filter.window.is_bounded();
        let nothing = if is_narrowed { Outcome::FilteredOut } else { Outcome::Lacks(NO_BLOCKS) };
        open.report(Damage { stray_words, ..listing.damage }, problems);
        listing.failure.into_result()?;
        Ok(if self.written > before { Outcome::Found } else { nothing })
    }

    fn finish(self: Box<Self>, _: &mut Vec<Problem>) -> io::Result<()> {
        self.out.write_all(b"\n]\n")
    }
}

struct Listing<'l, 'w> {
    file: &'l mut Addresses<'w>,
    capture: String,
    /// By kernel.
    names: Vec<String>,
    disassembly: Disassembly<'l>,
    /// By kernel and marker id.
    widths: FxHashMap<(usize, u32), Option<u32>>,
    window: Window,
    damage: Damage,
    failure: WriteFailure,
}

impl<'a> Sink<'a> for Listing<'_, '_> {
    type State = &'a MarkedKernel;

    fn begin(&mut self, wave: MarkedWave<'a>) -> &'a MarkedKernel {
        wave.kernel
    }

    fn block(&mut self, kernel: &mut &'a MarkedKernel, site: &'a Marker, block: &Block) {
        if !self.window.contains(block.time) {
            return;
        }
        let width = *self.widths.entry((kernel.index, block.id)).or_insert_with(|| {
            let instruction =
                self.disassembly.recover(&kernel.symbol, block.codeobj, block.id, block.kind).instruction?;
            instruction.pieces.iter().map(|piece| piece.end - piece.start).reduce(|a, b| a + b)
        });
        let digits = if matches!(block.kind.space, Space::Lds | Space::Lanes) { 8 } else { 16 };
        let (lanes, addresses): (Vec<_>, Vec<_>) = block.active().map(|(lane, at)| (lane, Hex(at.0, digits))).unzip();
        let entry = BlockRecord {
            kind: block.kind.name(),
            marker_id: block.id,
            time: block.time,
            shader_engine: block.slot.se,
            cu: block.slot.cu,
            simd: block.slot.simd,
            wave: block.slot.slot,
            exec_mask: Hex(block.exec, 16),
            active_lanes: lanes.len(),
            lanes,
            addresses,
            width,
            source: Some(&*site.location).filter(|location| !location.is_empty()),
            kernel: &self.names[kernel.index],
            codeobj: block.codeobj,
            capture: &self.capture,
        };
        let file = &mut *self.file;
        self.failure.guard(|| {
            file.out.write_all(if file.written == 0 { b"[\n" } else { b",\n" })?;
            Ok(serde_json::to_writer(&mut file.out, &entry)?)
        });
        file.written += 1;
    }

    fn end(&mut self, _: &'a MarkedKernel, ending: Ending) {
        self.damage += ending.damage;
    }

    fn is_done(&self) -> bool {
        self.failure.has_happened()
    }
}
