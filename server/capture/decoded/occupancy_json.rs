//! `occupancy.json`: when each wave held its slot, on every CU of the traced shader engines.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::num::TryFromIntError;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::int_table::{Layout, Rows};
use crate::capture::file;
use crate::gpu::{Address, Time};
use crate::trace::{Dispatch, Job, LaunchLog, Problem, Slot, WaveLaunch, limits};

pub const FILE: &str = "occupancy.json";

/// The launch that holds each slot of one shader engine.
type SlotHolders = FxHashMap<u32, Option<usize>>;

pub fn read(folder: &Path) -> Result<LaunchLog, Problem> {
    let path = folder.join(FILE);
    let scanned = file::open_text(&path, limits::TABLE_BYTES).ok().and_then(|(input, _)| scan(&path, input));
    match scanned {
        Some(occupancy) => Ok(occupancy),
        None => file::read_json::<Document>(&path).map(|document| document.0),
    }
}

/// Short waves make this file as large as the marker stream, so its rows go through the fast scanner. A file
/// that is odd in any way gives `None`, and is left to serde_json, which names the damage.
pub fn scan(path: &Path, input: impl Read) -> Option<LaunchLog> {
    let mut rows = Rows::new(input, path, Layout { table: Layout::NUMBERED, unused: &[] }, &Job::default());
    let mut scanned = Document::default();
    let mut batch = Vec::new();
    while let Some(se) = rows.next_table().ok()? {
        scanned.0.engines.insert(se);
        let mut open = SlotHolders::default();
        while rows.next_batch(&mut batch).ok()? {
            for &row in &batch {
                scanned.add_change(se, WaveEvent::of_row(row).ok()?, &mut open);
            }
        }
    }
    let Document(mut rest) = rows.finish().ok()?;
    scanned.0.launches.append(&mut rest.launches);
    rest.engines.append(&mut scanned.0.engines);
    Some(LaunchLog { launches: scanned.0.launches, ..rest })
}

#[derive(Default)]
pub struct Document(pub LaunchLog);

impl Document {
    /// Where no symbol matched, the name is a code object and an address, such as `2 / 0x1900`.
    fn add_kernel(&mut self, id: u32, name: String) {
        let Some((codeobj, address)) = name.split_once(" / 0x") else {
            self.0.kernels.insert(id, name);
            return;
        };
        if let (Ok(codeobj), Ok(address)) = (codeobj.parse(), u64::from_str_radix(address, 16)) {
            self.0.entries.insert(id, (codeobj, Address(address)));
        }
    }

    /// File order decides between an end and a launch in the same cycle.
    #[inline]
    fn add_change(&mut self, se: u32, WaveEvent { time, slot, starts, kernel }: WaveEvent, open: &mut SlotHolders) {
        let open = open.entry(u32::from_le_bytes([slot.slot, slot.simd, slot.cu, 0])).or_default();
        if starts {
            *open = Some(self.0.launches.len());
            self.0.launches.push(WaveLaunch { slot: Slot { se, ..slot }, begin: time, end: None, kernel });
        } else if let Some(index) = open.take() {
            self.0.launches[index].end = Some(time);
        }
    }

    fn add_event(&mut self, se: u32, event: Event) {
        const CONTEXT_SAVE: u32 = 3;
        const PACKET_LOSS: u32 = 6;
        match (event.kind.as_deref(), event.r#type) {
            (Some("dispatch"), _) => self.0.dispatches.push(Dispatch {
                se,
                time: event.time,
                kernel: event.kernel_id.unwrap_or(0),
                entry: event.entry_point.map(|entry| (entry.code_object_id, Address(entry.address))),
                vgprs: event.vgprs,
                sgprs: event.sgprs,
                lds_bytes: event.lds_size,
                workgroup_size: match (event.thread_dim_x, event.thread_dim_y, event.thread_dim_z) {
                    (Some(x), Some(y), Some(z)) => Some([x, y, z]),
                    _ => None,
                },
            }),
            (_, Some(PACKET_LOSS)) => self.0.losses.push((se, event.time)),
            (_, Some(CONTEXT_SAVE)) => self.0.context_saves.push((se, event.time)),
            _ => {}
        }
    }
}

#[derive(Deserialize)]
struct Event {
    kind: Option<String>,
    #[serde(default)]
    time: Time,
    r#type: Option<u32>,
    kernel_id: Option<u32>,
    entry_point: Option<EntryPoint>,
    vgprs: Option<u32>,
    sgprs: Option<u32>,
    lds_size: Option<u32>,
    thread_dim_x: Option<u32>,
    thread_dim_y: Option<u32>,
    thread_dim_z: Option<u32>,
}

#[derive(Deserialize)]
struct EntryPoint {
    address: u64,
    code_object_id: u64,
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(DocumentVisitor)
    }
}

struct DocumentVisitor;

impl<'de> Visitor<'de> for DocumentVisitor {
    type Value = Document;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("wave events by shader engine")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Document, A::Error> {
        let mut occupancy = Document::default();
        while let Some(key) = map.next_key::<String>()? {
            if let Ok(se) = key.parse() {
                occupancy.0.engines.insert(se);
                let changes = map.next_value::<Option<Vec<WaveEvent>>>()?;
                let mut open = SlotHolders::default();
                for change in changes.into_iter().flatten() {
                    occupancy.add_change(se, change, &mut open);
                }
            } else if key == "dispatches" {
                for (id, name) in map.next_value::<Option<BTreeMap<u32, String>>>()?.unwrap_or_default() {
                    occupancy.add_kernel(id, name);
                }
            } else if key == "events" {
                let events: Option<BTreeMap<u32, Option<Vec<Event>>>> = map.next_value()?;
                for (se, events) in events.unwrap_or_default() {
                    for event in events.into_iter().flatten() {
                        occupancy.add_event(se, event);
                    }
                }
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(occupancy)
    }
}

/// A wave's launch or end.
struct WaveEvent {
    time: Time,
    slot: Slot,
    starts: bool,
    kernel: u32,
}

impl WaveEvent {
    #[inline]
    fn of_row([time, cu, simd, slot, starts, kernel]: [i64; 6]) -> Result<Self, TryFromIntError> {
        let slot = Slot { se: 0, cu: cu.try_into()?, simd: simd.try_into()?, slot: slot.try_into()? };
        Ok(Self { time, slot, starts: starts != 0, kernel: kernel.try_into()? })
    }
}

impl<'de> Deserialize<'de> for WaveEvent {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ChangeVisitor)
    }
}

struct ChangeVisitor;

impl<'de> Visitor<'de> for ChangeVisitor {
    type Value = WaveEvent;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a packed wave event, or a row of six or more numbers")
    }

    /// From the low end: 12 bits of kernel, 2 of SIMD, 4 of slot, 1 for a launch, 4 of CU, then
    /// the time in units of 8 cycles.
    fn visit_u64<E>(self, packed: u64) -> Result<WaveEvent, E> {
        let bits = |shift: u32, count: u32| ((packed >> shift) & ((1 << count) - 1)) as u32;
        Ok(WaveEvent {
            time: (packed >> 23) as Time * 8,
            slot: Slot { se: 0, cu: bits(19, 4) as u8, simd: bits(12, 2) as u8, slot: bits(14, 4) as u8 },
            starts: bits(18, 1) == 1,
            kernel: bits(0, 12),
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut cells: A) -> Result<WaveEvent, A::Error> {
        let mut row = [0i64; 6];
        for (index, cell) in row.iter_mut().enumerate() {
            *cell = cells.next_element()?.ok_or_else(|| de::Error::invalid_length(index, &self))?;
        }
        while cells.next_element::<IgnoredAny>()?.is_some() {}
        WaveEvent::of_row(row).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scanner_reads_every_layout_as_serde_json_does() {
        for (text, launches) in [
            (r#"{"0":[[-4,1,2,3,1,7],[9,1,2,3,0,7]],"1":null,"2":[],"10": [ [5,1,2,3,1,7,0,0,0,12,0]]}"#, 2),
            (r#"{"3":[8650753,16777217],"dispatches":{"1":"k"}}"#, 1),
            (r#"{"events":{"0":[{"type":6,"time":3}]},"other":{"1":[[5,1,2,3,1,7]]},"4":[[5,1,2,3,1,7]]}"#, 1),
        ] {
            let scanned = scan(Path::new(FILE), text.as_bytes()).unwrap();
            let parsed = serde_json::from_str::<Document>(text).unwrap().0;
            assert_eq!((format!("{scanned:?}"), scanned.launches.len()), (format!("{parsed:?}"), launches));
        }
    }
}
