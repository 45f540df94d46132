//! Which of a work-item's x, y and z a kernel is given, and which it reads.

use std::cell::Cell;

use crate::analysis::addresses::derived::footprint::{Footprint, LaneFacts};
use crate::analysis::addresses::derived::prepared::Prepared;
use crate::analysis::addresses::derived::replay::{Replayer, WaveStart};
use crate::analysis::addresses::derived::symbolic::known::Known;

/// Whether y and z take part. The hardware provides only the ids that a kernel asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct IdUse {
    pub y: bool,
    pub z: bool,
}

/// In the probe, lane n holds bit n of the packed ids. Of the other two, one holds no bit and one all of x.
const ZERO_LANE: usize = 30;
const ALL_X_LANE: usize = 31;
const FIRST_Y: usize = 10;
const FIRST_Z: usize = 20;

/// What a run of each instruction on the probe's ids has shown.
#[derive(Clone, Copy, Default)]
struct Signs {
    /// Some value holds this id alone.
    x: bool,
    y: bool,
    z: bool,
    y_and_z: bool,
    /// Some value holds all of y and none of z, as `x + 1024 * y` does when it is taken from the packed ids.
    ends_after_y: bool,
    /// Some address takes the packed ids for one number. That is how compilers use x when they asked for no other.
    is_unmasked: bool,
}

impl IdUse {
    /// The ids that the hardware provides, or where nothing tells that, those that the code reads.
    pub fn provided(program: &Prepared<'_>) -> Self {
        program.id_dimensions.map_or_else(|| Self::find(program), |count| Self { y: count >= 2, z: count >= 3 })
    }

    /// The ids that the code reads. Kernels are often given more, and those do not make the shape matter.
    pub fn find(program: &Prepared<'_>) -> Self {
        if program.id_dimensions == Some(1) {
            return Self::default();
        }
        let signs = probe(program);
        let y = signs.y || signs.ends_after_y;
        match program.id_dimensions {
            Some(count) => Self {
                y: y || signs.y_and_z || signs.is_unmasked,
                z: count >= 3 && (signs.z || signs.y_and_z || signs.is_unmasked),
            },
            None if signs.is_unmasked => Self::default(),
            // Upper bits that run on to the word's end are a field only if x too is cut from that word.
            None => Self { y: y || (signs.y_and_z && signs.x), z: signs.z },
        }
    }
}

fn probe(program: &Prepared<'_>) -> Signs {
    let packed = Known::from_fn(|lane| match lane % 32 {
        ZERO_LANE => 0,
        ALL_X_LANE => 0x3ff,
        bit => 1 << bit,
    });
    let field = |index: u32| packed.map(|ids| ids >> (10 * index) & 0x3ff);
    let ids = if program.packs_ids { vec![packed.clone()] } else { (0..3).map(field).collect() };
    let signs = Cell::new(Signs::default());
    let observer = |value: &Known| signs.set(signs.get().with_value(value));
    let mut replayer = Replayer::new(program, &WaveStart { ids, active: program.wave_size, size: None });
    replayer.machine.observer = Some(&observer);
    let mut is_unmasked = false;
    for row in program.rows() {
        replayer.machine.activate_all();
        replayer.step(row, |_, footprint| is_unmasked |= program.packs_ids && runs_through_all_ids(&footprint));
    }
    Signs { is_unmasked, ..signs.get() }
}

/// What one bit of the ids adds to a value.
fn weight(value: &Known, bit: usize) -> u32 {
    value.lane(bit).wrapping_sub(value.lane(ZERO_LANE))
}

/// Whether a bit of the ids counts twice as much as the one below it, as in a plain number.
fn follows_on(value: &Known, bit: usize) -> bool {
    weight(value, bit) != 0 && weight(value, bit) == weight(value, bit - 1) << 1
}

fn runs_through_all_ids(footprint: &Footprint) -> bool {
    let (LaneFacts::Absolute(address)
    | LaneFacts::Relative { offsets: address, .. }
    | LaneFacts::Runs { offsets: address, .. }) = &footprint.lanes
    else {
        return false;
    };
    (FIRST_Y..=FIRST_Z).all(|bit| follows_on(address, bit))
}

impl Signs {
    fn with_value(mut self, value: &Known) -> Self {
        let counts = |lane: usize| weight(value, lane) != 0;
        let has_x = (0..FIRST_Y).chain([ALL_X_LANE]).any(counts);
        match (has_x, (FIRST_Y..FIRST_Z).any(counts), (FIRST_Z..ZERO_LANE).any(counts)) {
            (true, false, false) => self.x |= counts(FIRST_Y - 1),
            (true, true, false) => {
                // A shift or a narrow product can lose z too, and that masks nothing.
                let last = weight(value, FIRST_Z - 1);
                let is_cut = last.is_power_of_two() && last << 1 != 0;
                self.ends_after_y |= is_cut && (FIRST_Y..FIRST_Z).all(|bit| follows_on(value, bit));
            }
            (false, true, false) => self.y = true,
            (false, true, true) => self.y_and_z = true,
            (false, false, true) => self.z = true,
            _ => {}
        }
        self
    }
}
