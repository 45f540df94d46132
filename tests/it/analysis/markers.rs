//! Marker words into scopes, points, data and blocks.

mod damage;
mod expected;
mod placing;
mod random;
mod traps;

use std::path::Path;

use crate::support;
use crate::support::marker_capture::Constructed;
use wavelens::analysis::filter::Filter;
use wavelens::analysis::markers::decode::Block;
use wavelens::analysis::markers::scopes::{KernelScopes, Scope, Scopes};
use wavelens::analysis::open_trace::OpenTrace;
use wavelens::source::FileName;
use wavelens::trace::{Job, Problem};

pub use self::expected::runs;

pub struct Loaded {
    pub scopes: Scopes,
    pub blocks: Vec<Block>,
    pub problems: Vec<Problem>,
}

/// With the capture's own copies as the source text.
pub fn load(path: &Path) -> Loaded {
    let mut problems = Vec::new();
    let mut blocks = Vec::new();
    let input = support::load(path, &mut problems);
    let texts = |file: &FileName| input.sources.content(file);
    let job = Job::default();
    let open = OpenTrace::new(&input.loaded, &texts, &job, &mut problems);
    let mut keep = |_: &str, block: &Block| blocks.push(block.clone());
    let (scopes, _) = open.fold_markers(&Filter::default(), &|_| {}, &mut keep, &mut problems);
    Loaded { scopes, blocks, problems }
}

fn decode(capture: &Constructed) -> Loaded {
    load(&capture.write().path)
}

fn path_of(stack: &[&Scope]) -> String {
    stack.iter().map(|scope| &*scope.label.symbol).collect::<Vec<_>>().join("/")
}

impl Loaded {
    fn kernel(&self) -> &KernelScopes {
        assert_eq!(self.scopes.kernels.len(), 1, "{:?}", self.scopes);
        &self.scopes.kernels[0]
    }

    /// `outer/inner ENTRIESxTOTAL` for every stack of every kernel.
    fn totals(&self) -> Vec<String> {
        let stacks = self.scopes.kernels.iter().flat_map(KernelScopes::stacks);
        let line = |stack: Vec<&Scope>| {
            let scope = stack[stack.len() - 1];
            format!("{} {}x{}", path_of(&stack), scope.entries, scope.total.0)
        };
        stacks.map(line).collect()
    }

    fn scope(&self, path: &str) -> &Scope {
        let mut stacks = self.scopes.kernels.iter().flat_map(KernelScopes::stacks);
        stacks.find(|stack| path_of(stack) == path).and_then(|mut stack| stack.pop()).expect(path)
    }

    fn mentions(&self, words: &str) -> bool {
        self.problems.iter().any(|problem| problem.to_string().contains(words))
    }
}
