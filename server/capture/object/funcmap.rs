//! The `.sqtt_funcmap` section, and the tables in which `code.json` repeats it.

use std::collections::BTreeMap;

use crate::program::funcmap::{Funcmap, Marker, MarkerKind, Module, Packing, is_built_in};
use crate::source::{Chain, decode};

/// Reads the section. Rows that make no sense are passed over.
pub fn parse(bytes: &[u8]) -> Funcmap {
    let texts = bytes.split(|&byte| byte == 0).filter(|text| !text.is_empty());
    let modules = texts.map(|text| Module::parse(&decode(text)));
    Funcmap { modules: modules.filter(|module| *module != Module::default()).collect(), complete: true }
}

/// Names are not escaped, so a line that does not start like a row continues the name before it.
fn rows(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text.strip_suffix('\n').unwrap_or(text);
    std::iter::from_fn(move || {
        let is_named = rest.starts_with("U:") || rest.starts_with("P:");
        let starts_row = |at: &usize| matches!(rest.as_bytes()[at + 1..], [b'A'..=b'Z', b':', ..]);
        let end = rest.match_indices('\n').map(|(at, _)| at).find(|at| !is_named || starts_row(at));
        let (row, after) = end.map_or((rest, ""), |end| (&rest[..end], &rest[end + 1..]));
        (!std::mem::replace(&mut rest, after).is_empty()).then_some(row)
    })
}

/// The number after `key=` in a list such as `a=1;b=2`.
fn setting(text: &str, key: &str) -> Option<u32> {
    text.split(';').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('=')?.trim().parse().ok())
}

impl Module {
    fn parse(text: &str) -> Self {
        let mut module = Self::default();
        for row in rows(text) {
            module.add_row(row);
        }
        module
    }

    fn add_row(&mut self, row: &str) -> Option<()> {
        let (kind, rest) = row.split_once(':')?;
        let numbered = || rest.split_once(':').and_then(|(id, rest)| Some((id.parse::<u32>().ok()?, rest)));
        match kind {
            "M" => {
                let shift = setting(rest, "shader_clock_shift").unwrap_or(0);
                self.packing = Packing::new(setting(rest, "shader_clock_bits")?, shift);
            }
            "W" => self.wave_size = rest.trim().parse().ok().filter(|size| matches!(size, 32 | 64)),
            "K" => self.add(kind, 0, rest),
            "R" => {
                let (id, rest) = numbered()?;
                self.markers.get_mut(&id)?.payload = Some(setting(rest, "extra_payload_count")?);
            }
            _ => numbered().map(|(id, rest)| self.add(kind, id, rest))?,
        }
        Some(())
    }

    /// `text` is a name, with `@` and a location for the kinds that have one.
    fn add(&mut self, kind: &str, id: u32, text: &str) {
        let (name, location) = text.split_once('@').unwrap_or((text, ""));
        let (kind, name, location) = match kind {
            "K" => return drop(self.kernels.insert(name.to_owned(), Chain::parse(location))),
            "F" => (MarkerKind::Function, name, location),
            "P" if is_built_in(name) => (MarkerKind::Point, name, location),
            "P" => (MarkerKind::Point, text, ""),
            "U" => (MarkerKind::User, text, ""),
            _ => return,
        };
        if id != 0 {
            self.markers.insert(
                id,
                Marker {
                    id,
                    kind,
                    name: name.into(),
                    chain: Chain::parse(location),
                    location: location.into(),
                    payload: None,
                },
            );
        }
    }
}

/// What `code.json` repeats of the code objects' `.sqtt_funcmap` sections.
#[derive(Clone, Debug, Default)]
pub struct FuncmapTables {
    /// Code object, id, kind, name, location and address.
    pub rows: Vec<(u64, u32, String, String, String, u64)>,
    /// Code object, id and payload count.
    pub payloads: Vec<(u64, u32, u32)>,
    /// Code object, clock bits and clock shift.
    pub layouts: Vec<(u64, u32, u32)>,
}

pub fn from_tables(tables: &FuncmapTables) -> BTreeMap<u64, Funcmap> {
    let mut modules: BTreeMap<u64, Module> = BTreeMap::new();
    for (codeobj, id, kind, name, location, _) in &tables.rows {
        // The writer cuts every name at its first `@`.
        let text = if location.is_empty() { name.clone() } else { format!("{name}@{location}") };
        modules.entry(*codeobj).or_default().add(kind, *id, &text);
    }
    for (codeobj, id, count) in &tables.payloads {
        if let Some(marker) = modules.get_mut(codeobj).and_then(|module| module.markers.get_mut(id)) {
            marker.payload = Some(*count);
        }
    }
    for &(codeobj, bits, shift) in &tables.layouts {
        modules.entry(codeobj).or_default().packing = Packing::new(bits, shift);
    }
    modules.into_iter().map(|(codeobj, module)| (codeobj, Funcmap { modules: vec![module], complete: false })).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(funcmap: &Funcmap) -> Vec<&str> {
        funcmap.markers().map(|marker| &*marker.name).collect()
    }

    #[test]
    fn every_kind_of_row_is_read() {
        let funcmap = parse(
            b"M:shader_clock_bits=12;shader_clock_shift=4\nF:1:_Z3mixff@v@2/vec.h:8\nK:_Z4blurPf@blur.hip:20\n\
              U:2:load tile\nP:3:row\nR:3:extra_payload_count=1\nZ:4:from the future\nW:64\n\
              P:7:addr_trace_load@vec.h:12 -> blur.hip:31\n\0",
        );
        let [module] = &funcmap.modules[..] else { panic!("{funcmap:?}") };
        assert_eq!(names(&funcmap), ["_Z3mixff", "load tile", "row", "addr_trace_load"]);
        assert_eq!((module.packing, module.wave_size), (Packing::new(12, 4), Some(64)));
        assert_eq!(module.kernels["_Z4blurPf"], Chain::parse("blur.hip:20"));
        assert_eq!(module.markers[&1].chain, Chain::parse("v@2/vec.h:8"));
        assert_eq!(module.markers[&7].chain, Chain::parse("vec.h:12 -> blur.hip:31"));
        assert_eq!((module.markers[&2].payload, module.markers[&3].payload), (None, Some(1)));
    }

    #[test]
    fn odd_names_stay_whole() {
        let funcmap = parse(b"U:1:a@b.h:3\nP:2:x[0]: y@z\nU:3:two\nlines\nU:4:\nU:5:caf\xe9\n\0");
        assert_eq!(names(&funcmap), ["a@b.h:3", "x[0]: y@z", "two\nlines", "", "caf\u{fffd}"]);
    }

    #[test]
    fn each_kernel_of_linked_modules_keeps_its_own_ids() {
        let funcmap = parse(b"U:1:first\nK:a\nU:2:only here\n\0\0\0U:1:second\nK:b\n\0");
        let name = |kernel, id| funcmap.marker(kernel, id).map(|marker| &*marker.name);
        assert_eq!([name("a", 1), name("b", 1), name("c", 1)], [Some("first"), Some("second"), None]);
        assert_eq!(name("b", 2), Some("only here"));
        assert_eq!(funcmap.clashes(), [1]);
    }

    #[test]
    fn an_impossible_clock_layout_is_no_layout() {
        for row in ["M:shader_clock_bits=30;shader_clock_shift=0", "M:shader_clock_bits=12;shader_clock_shift=21"] {
            assert_eq!(parse(row.as_bytes()).modules, []);
        }
    }

    #[test]
    fn a_name_that_code_json_cut_in_two_is_joined_again() {
        let rows = vec![(2, 1, "U".into(), "me".into(), "home".into(), 0)];
        let funcmaps = from_tables(&FuncmapTables { rows, ..FuncmapTables::default() });
        assert_eq!(names(&funcmaps[&2]), ["me@home"]);
    }

    #[test]
    fn random_rows_never_panic() {
        let pieces = ["F:", "K:", "U:", "P:", "R:", "W:", "M:", "1", "4294967296", ":", "@", "\n", "\0", "é", "=", ";"];
        let mut random = fastrand::Rng::with_seed(3);
        let found = (0..2000).map(|_| {
            let text: String = (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            parse(text.as_bytes()).modules.len()
        });
        assert!(found.sum::<usize>() > 0);
    }
}
