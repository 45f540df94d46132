//! `occupancy.json`: when each wave held its slot, on every CU of the traced shader engines.

use std::collections::BTreeMap;
use std::fmt;
use std::num::TryFromIntError;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::rows::{Layout, Rows};
use super::{Job, Problem, file, limits};
use crate::gpu::{Address, Time};

/// A hardware wave position. On gfx10 and later, `cu` is a WGP with the shader array in bit 7.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub se: u32,
    pub cu: u8,
    pub simd: u8,
    pub slot: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    pub slot: Slot,
    pub begin: Time,
    /// `None` when the trace stops first, or lost the event.
    pub end: Option<Time>,
    /// A key of [`Occupancy::kernels`]. It names an entry point, which repeated dispatches share.
    pub kernel: u32,
}

/// A dispatch event, which format 3.1.0 added.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatch {
    pub se: u32,
    pub time: Time,
    pub kernel: u32,
    /// The code object's id, and the address in it.
    pub entry: Option<(u64, Address)>,
    pub vgprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub lds_bytes: Option<u32>,
    pub workgroup_size: Option<[u32; 3]>,
}

impl Dispatch {
    /// Threads in a workgroup.
    pub fn threads(&self) -> Option<u32> {
        self.workgroup_size?.into_iter().try_fold(1u32, u32::checked_mul)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Occupancy {
    /// In launch order within each shader engine.
    pub launches: Vec<Launch>,
    /// Mangled symbols, or `"2 / 0x1900"` (code object and address) where none matched. The table
    /// can name kernels of earlier captures too.
    pub kernels: BTreeMap<u32, String>,
    pub dispatches: Vec<Dispatch>,
    /// The shader engine and time of each packet loss.
    pub losses: Vec<(u32, Time)>,
    /// The same for each context save, after which a slot can hold another wave.
    pub context_saves: Vec<(u32, Time)>,
}

/// The launch that holds each slot of one shader engine.
type Open = FxHashMap<u32, Option<usize>>;

impl Occupancy {
    pub fn read(folder: &Path) -> Result<Self, Problem> {
        let path = folder.join("occupancy.json");
        Self::scan(&path).map_or_else(|| file::read_json(&path), Ok)
    }

    /// Short waves make this file as large as the marker stream. Whatever is odd about one is left
    /// to serde_json, which is several times slower.
    fn scan(path: &Path) -> Option<Self> {
        let (input, _) = file::open_text(path, limits::TABLE_BYTES).ok()?;
        let mut rows = Rows::new(input, path, Layout { table: Layout::NUMBERED, unused: &[] }, &Job::default());
        let (mut scanned, mut batch) = (Self::default(), Vec::new());
        while let Some(se) = rows.next_table().ok()? {
            let mut open = Open::default();
            while rows.next_batch(&mut batch).ok()? {
                for &row in &batch {
                    scanned.add_change(se, Change::of_row(row).ok()?, &mut open);
                }
            }
        }
        let mut rest: Self = rows.finish().ok()?;
        scanned.launches.append(&mut rest.launches);
        Some(Self { launches: scanned.launches, ..rest })
    }

    /// The code object and address at which a kernel starts, where the file gives them.
    pub fn entry(&self, kernel: u32) -> Option<(u64, Address)> {
        let event = self.dispatches.iter().find(|dispatch| dispatch.kernel == kernel);
        event.and_then(|dispatch| dispatch.entry).or_else(|| {
            let (codeobj, address) = self.kernels.get(&kernel)?.split_once(" / 0x")?;
            Some((codeobj.parse().ok()?, Address(u64::from_str_radix(address, 16).ok()?)))
        })
    }

    /// A kernel's mangled name, where the file gives it.
    pub fn symbol(&self, kernel: u32) -> Option<&str> {
        self.kernels.get(&kernel).map(String::as_str).filter(|name| !name.contains(" / 0x"))
    }

    /// File order decides between an end and a launch in the same cycle.
    #[inline]
    fn add_change(&mut self, se: u32, Change { time, slot, starts, kernel }: Change, open: &mut Open) {
        let open = open.entry(u32::from_le_bytes([slot.slot, slot.simd, slot.cu, 0])).or_default();
        if starts {
            *open = Some(self.launches.len());
            self.launches.push(Launch { slot: Slot { se, ..slot }, begin: time, end: None, kernel });
        } else if let Some(index) = open.take() {
            self.launches[index].end = Some(time);
        }
    }

    fn add_event(&mut self, se: u32, event: Event) {
        const CONTEXT_SAVE: u32 = 3;
        const PACKET_LOSS: u32 = 6;
        match (event.kind.as_deref(), event.r#type) {
            (Some("dispatch"), _) => self.dispatches.push(Dispatch {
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
            (_, Some(PACKET_LOSS)) => self.losses.push((se, event.time)),
            (_, Some(CONTEXT_SAVE)) => self.context_saves.push((se, event.time)),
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

impl<'de> Deserialize<'de> for Occupancy {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(DocumentVisitor)
    }
}

struct DocumentVisitor;

impl<'de> Visitor<'de> for DocumentVisitor {
    type Value = Occupancy;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("wave events by shader engine")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Occupancy, A::Error> {
        let mut occupancy = Occupancy::default();
        while let Some(key) = map.next_key::<String>()? {
            if let Ok(se) = key.parse() {
                let (changes, mut open) = (map.next_value::<Option<Vec<Change>>>()?, Open::default());
                changes.into_iter().flatten().for_each(|change| occupancy.add_change(se, change, &mut open));
            } else if key == "dispatches" {
                occupancy.kernels = map.next_value::<Option<_>>()?.unwrap_or_default();
            } else if key == "events" {
                let events: Option<BTreeMap<u32, Option<Vec<Event>>>> = map.next_value()?;
                for (se, events) in events.unwrap_or_default() {
                    events.into_iter().flatten().for_each(|event| occupancy.add_event(se, event));
                }
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(occupancy)
    }
}

/// A wave's launch or end.
struct Change {
    time: Time,
    slot: Slot,
    starts: bool,
    kernel: u32,
}

impl Change {
    #[inline]
    fn of_row([time, cu, simd, slot, starts, kernel]: [i64; 6]) -> Result<Self, TryFromIntError> {
        let slot = Slot { se: 0, cu: cu.try_into()?, simd: simd.try_into()?, slot: slot.try_into()? };
        Ok(Self { time, slot, starts: starts != 0, kernel: kernel.try_into()? })
    }
}

impl<'de> Deserialize<'de> for Change {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ChangeVisitor)
    }
}

struct ChangeVisitor;

impl<'de> Visitor<'de> for ChangeVisitor {
    type Value = Change;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a packed wave event, or a row of six or more numbers")
    }

    /// From the low end: 12 bits of kernel, 2 of SIMD, 4 of slot, 1 for a launch, 4 of CU, then
    /// the time in units of 8 cycles.
    fn visit_u64<E>(self, packed: u64) -> Result<Change, E> {
        let bits = |shift: u32, count: u32| ((packed >> shift) & ((1 << count) - 1)) as u32;
        Ok(Change {
            time: (packed >> 23) as Time * 8,
            slot: Slot { se: 0, cu: bits(19, 4) as u8, simd: bits(12, 2) as u8, slot: bits(14, 4) as u8 },
            starts: bits(18, 1) == 1,
            kernel: bits(0, 12),
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut cells: A) -> Result<Change, A::Error> {
        let mut row = [0i64; 6];
        for (index, cell) in row.iter_mut().enumerate() {
            *cell = cells.next_element()?.ok_or_else(|| de::Error::invalid_length(index, &self))?;
        }
        while cells.next_element::<IgnoredAny>()?.is_some() {}
        Change::of_row(row).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scanner_reads_every_layout_as_serde_json_does() {
        let folder = tempfile::TempDir::new().unwrap();
        let path = folder.path().join("occupancy.json");
        for (text, launches) in [
            (r#"{"0":[[-4,1,2,3,1,7],[9,1,2,3,0,7]],"1":null,"2":[],"10": [ [5,1,2,3,1,7,0,0,0,12,0]]}"#, 2),
            (r#"{"3":[8650753,16777217],"dispatches":{"1":"k"}}"#, 1),
            (r#"{"events":{"0":[{"type":6,"time":3}]},"other":{"1":[[5,1,2,3,1,7]]},"4":[[5,1,2,3,1,7]]}"#, 1),
        ] {
            std::fs::write(&path, text).unwrap();
            let (scanned, parsed) = (Occupancy::scan(&path).unwrap(), serde_json::from_str::<Occupancy>(text).unwrap());
            assert_eq!((format!("{scanned:?}"), scanned.launches.len()), (format!("{parsed:?}"), launches));
        }
    }
}
