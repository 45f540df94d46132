//! Marker events folded into a tree of scopes for each kernel.

mod fold;
mod place;
mod spread;

use std::sync::Arc;

pub use self::fold::Fold;
pub use self::place::{Placer, Sites, TextLookup};
pub use self::spread::{Spread, Values};

use super::decode::Damage;
use crate::gpu::Cycles;
use crate::source::RecordedLine;
use crate::trace::RowIndex;

/// One capture's markers. Only durations are kept, since captures do not share a clock.
#[derive(Clone, Debug, Default)]
pub struct Scopes {
    /// Those whose waves wrote a word, with the most wave time first.
    pub kernels: Vec<KernelScopes>,
    /// That of all kernels, and the words that belong to none.
    pub damage: Damage,
}

#[derive(Clone, Debug, Default)]
pub struct KernelScopes {
    /// Mangled. Empty when nothing names the kernel.
    pub symbol: String,
    pub name: String,
    pub codeobj: Option<u64>,
    /// The kernel's definition.
    pub place: Option<RecordedLine>,
    /// Waves that wrote a marker. They come from more CUs than those with instructions do.
    pub waves: u64,
    /// Their summed lifetimes: the denominator of a scope's share.
    pub wave_time: Cycles,
    /// True when launches were missing, so that `waves` and `wave_time` are guesses.
    pub estimated: bool,
    /// The outermost scopes, in the order in which they were first entered.
    pub roots: Vec<Scope>,
    /// Points and data markers, by id.
    pub points: Vec<Point>,
    pub damage: Damage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Function,
    /// Named by the user.
    User,
    /// Given by number, without a funcmap row.
    Numeric,
    /// A point that the plugin adds, such as `barrier`.
    BuiltIn,
}

/// What a marker is called, and where it stands in the source.
#[derive(Clone, Debug)]
pub struct Label {
    pub id: u32,
    pub kind: Kind,
    /// As recorded: mangled for a function, and `#7` for a numeric marker.
    pub symbol: Arc<str>,
    /// For display.
    pub name: Arc<str>,
    pub sites: Sites,
    /// The first executed instruction that writes its word.
    pub row: Option<RowIndex>,
}

/// A scope within one particular stack of enclosing scopes. Sums are over all waves.
#[derive(Clone, Debug)]
pub struct Scope {
    pub label: Arc<Label>,
    pub entries: u64,
    pub total: Cycles,
    /// The part of `total` outside every child.
    pub own: Cycles,
    /// Entries that lasted until their wave ended, as after an early return.
    pub unclosed: u64,
    /// Entries that damage cut short. They count until the last good word.
    pub cut: u64,
    /// Cycles per entry. `None` when every entry was cut.
    pub spread: Option<Spread>,
    /// In the order in which they were first entered.
    pub children: Vec<Scope>,
}

#[derive(Clone, Debug)]
pub struct Point {
    pub label: Arc<Label>,
    pub count: u64,
    /// What a data marker carried.
    pub values: Option<Values>,
}

impl Scopes {
    /// Waves that wrote a marker, in all kernels.
    pub fn waves(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.waves).sum()
    }

    /// By mangled name.
    pub fn kernel(&self, symbol: &str) -> Option<&KernelScopes> {
        self.kernels.iter().find(|kernel| kernel.symbol == symbol)
    }
}

impl KernelScopes {
    /// The stack of every scope, outermost first and ending in the scope itself. Parents come
    /// before their children.
    pub fn stacks(&self) -> Vec<Vec<&Scope>> {
        let mut stacks = Vec::new();
        let mut waiting: Vec<Vec<&Scope>> = self.roots.iter().rev().map(|root| vec![root]).collect();
        while let Some(stack) = waiting.pop() {
            let children = stack.last().into_iter().flat_map(|scope| scope.children.iter().rev());
            waiting.extend(children.map(|child| [&stack[..], &[child]].concat()));
            stacks.push(stack);
        }
        stacks
    }

    /// A scope's share of the kernel's wave time, from 0 to 1.
    pub fn share(&self, scope: &Scope) -> f64 {
        scope.total.share_of(self.wave_time)
    }
}

impl Label {
    /// Where to jump to.
    pub fn place(&self) -> Option<&RecordedLine> {
        self.sites.places.first()
    }
}
