//! Which funcmap serves each code object of a capture.

use std::collections::BTreeMap;

use super::{Code, Problem};
use crate::program::funcmap::{Funcmap, Marker};
use crate::program::metadata::Objects;

/// The funcmaps of one capture, by code object id. They are never merged: every one counts from 1.
#[derive(Clone, Debug, Default)]
pub struct Funcmaps {
    pub by_object: BTreeMap<u64, Funcmap>,
    /// The code objects at hand, with or without a funcmap.
    pub objects: Objects,
}

impl Funcmaps {
    /// Takes each code object's own section, and the capture's tables for those that are gone.
    pub fn new(code: &Code, objects: &Objects, problems: &mut Vec<Problem>) -> Self {
        let mut funcmaps = code.funcmaps.clone();
        for (&codeobj, object) in objects {
            let Some(funcmap) = object.funcmap.clone() else { continue };
            if let [first, rest @ ..] = &funcmap.clashes()[..] {
                let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
                problems.push(Problem::new(
                    &object.path,
                    format!(
                        "Separately instrumented modules were linked together, and clash on marker id {first}{more}. \
                         Each kernel takes the names of its own module, so markers in code from another module can \
                         be misnamed. Build without -fgpu-rdc, or instrument one module only."
                    ),
                ));
            }
            funcmaps.insert(codeobj, funcmap);
        }
        Self { by_object: funcmaps, objects: objects.clone() }
    }

    pub fn get(&self, codeobj: u64) -> Option<&Funcmap> {
        self.by_object.get(&codeobj)
    }

    /// What an id means in a kernel, given by its mangled name.
    pub fn marker(&self, codeobj: u64, kernel: &str, id: u32) -> Option<&Marker> {
        self.get(codeobj)?.marker(kernel, id)
    }
}
