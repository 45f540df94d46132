//! A summary's time, utilisations and bound.

use serde::Serialize;
use strum::VariantArray;

use super::{Map, map};
use crate::analysis::utilisation::Resource;
use crate::kernel::capture::KernelCapture;
use crate::view::View;
use crate::view::words;

#[derive(Serialize)]
pub struct Speed {
    clock_hz: Option<f64>,
    seconds: Option<f64>,
    gb_per_s: Option<f64>,
    tflop_per_s: Option<f64>,
    utilization: Map,
    bound: Option<Bound>,
}

#[derive(Serialize)]
struct Bound {
    id: &'static str,
    text: String,
    vaddr: Option<u64>,
    ceiling: Option<f64>,
}

impl Speed {
    pub fn new(view: View<'_>, capture: &KernelCapture) -> Self {
        let bound = capture.bound();
        let table = bound.as_ref().map(|bound| bound.table.clone()).unwrap_or_default();
        Self {
            clock_hz: capture.clock_hz(),
            seconds: capture.seconds(),
            gb_per_s: table.gb_per_s,
            tflop_per_s: table.tflop_per_s,
            utilization: map(Resource::VARIANTS.iter().map(|&resource| (resource.key(), table.get(resource)))),
            bound: bound.map(|bound| Bound {
                id: bound.id(),
                text: words::bound::of_capture(view, capture, &bound),
                vaddr: bound.row().map(|row| capture.code().rows[row].vaddr.0),
                ceiling: bound.ceiling,
            }),
        }
    }
}
