//! Which code object, and so which funcmap, each launch belongs to.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::code::{MarkerCode, Write};
use super::table::{ObjectCode, WordTable};
use crate::gpu::{Flow, Generation};
use crate::source::Chain;
use crate::trace::{Code, Funcmaps, Function, LaunchLog};

#[derive(Debug)]
pub struct MarkedKernel {
    /// The position in [`MarkedKernels::all`].
    pub index: usize,
    /// Mangled, and empty when nothing names the kernel.
    pub symbol: String,
    pub codeobj: Option<u64>,
    /// From its `K` row.
    pub definition: Chain,
    pub table: Arc<WordTable>,
}

/// The kernels that a capture's waves can belong to.
#[derive(Debug)]
pub struct MarkedKernels {
    all: Vec<MarkedKernel>,
    by_id: BTreeMap<u32, usize>,
}

/// Everything that can tell a kernel's code object.
#[derive(Clone, Copy)]
pub struct KernelResolver<'a> {
    pub code: &'a Code,
    pub launch_log: &'a LaunchLog,
    pub funcmaps: &'a Funcmaps,
    pub generation: Option<Generation>,
    /// The function that a wave with this kernel id executed, by its wave file.
    pub executed: &'a dyn Fn(u32) -> Option<&'a Function>,
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

impl KernelResolver<'_> {
    fn identify(&self, id: u32) -> (String, Option<u64>) {
        let symbol = self.launch_log.symbol(id);
        let entry = self.launch_log.entry(id).filter(|&(codeobj, _)| codeobj != 0);
        let mut functions = self.code.functions.iter();
        match (symbol, entry) {
            (Some(symbol), Some((codeobj, _))) => (symbol.to_owned(), Some(codeobj)),
            (Some(symbol), None) => {
                let defining =
                    self.funcmaps.by_object.iter().filter(|(_, funcmap)| funcmap.module_of(symbol).is_some());
                let codeobj = only(functions.filter(|function| function.symbol == symbol))
                    .or_else(|| (self.executed)(id))
                    .map(|function| function.codeobj)
                    .or_else(|| only(defining.map(|(&codeobj, _)| codeobj)));
                (symbol.to_owned(), codeobj)
            }
            (None, Some((codeobj, address))) => {
                let listed = functions.find(|function| (function.codeobj, function.vaddr) == (codeobj, address));
                let symbol = listed.map(|function| &function.symbol).or_else(|| {
                    let mut functions = self.funcmaps.objects.get(&codeobj)?.functions.iter();
                    functions.find(|(_, range)| range.start == address).map(|(symbol, _)| symbol)
                });
                // Old writers give an address that no listing has.
                let symbol = symbol.or_else(|| (self.executed)(id).map(|function| &function.symbol));
                (symbol.cloned().unwrap_or_default(), Some(codeobj))
            }
            (None, None) => match (self.executed)(id) {
                Some(function) => (function.symbol.clone(), Some(function.codeobj)),
                None => self.sole_kernel(),
            },
        }
    }

    /// For waves that nothing names: the capture's kernel, as far as there is just one.
    fn sole_kernel(&self) -> (String, Option<u64>) {
        let functions = || self.code.functions.iter();
        let ends = |function: &&Function| self.code.with_flow(function, Flow::End).any(|row| self.code.ran(row));
        if let Some(function) = only(functions().filter(ends)).or_else(|| only(functions())) {
            return (function.symbol.clone(), Some(function.codeobj));
        }
        let Some((&codeobj, funcmap)) = only(self.funcmaps.by_object.iter()) else { return (String::new(), None) };
        let symbol = only(funcmap.modules.iter().flat_map(|module| module.kernels.keys()));
        (symbol.cloned().unwrap_or_default(), Some(codeobj))
    }

    fn table(&self, codeobj: Option<u64>, module: Option<usize>, code: &MarkerCode) -> WordTable {
        let Some(funcmap) = codeobj.and_then(|codeobj| self.funcmaps.get(codeobj)) else {
            // Numeric markers need no plugin, and so come without a funcmap.
            let is_plain =
                self.funcmaps.by_object.is_empty() || codeobj.is_some_and(|id| self.funcmaps.objects.contains_key(&id));
            let own = code
                .blocks
                .iter()
                .filter(|block| codeobj.is_none_or(|id| id == self.code.rows[block.rows.start].codeobj));
            return if is_plain { WordTable::plain(own.map(|block| block.id).collect()) } else { WordTable::unknown() };
        };
        let rows = &self.code.rows;
        let writes: Vec<Write> =
            code.writes.iter().filter(|write| Some(rows[write.row].codeobj) == codeobj).cloned().collect();
        let lanes = self.generation.map(|generation| if generation == Generation::Gfx9 { 64 } else { 32 });
        WordTable::new(funcmap, module, ObjectCode { rows, writes: &writes, lanes })
    }
}

impl MarkedKernels {
    pub fn new(resolver: KernelResolver<'_>) -> Self {
        let code = MarkerCode::find(&resolver.code.rows);
        let mut all: Vec<MarkedKernel> = Vec::new();
        let mut known = BTreeMap::new();
        let mut tables = BTreeMap::new();
        let mut add = |identity: (String, Option<u64>)| {
            *known.entry(identity.clone()).or_insert_with(|| {
                let (symbol, codeobj) = identity;
                let funcmap = codeobj.and_then(|codeobj| resolver.funcmaps.get(codeobj));
                let module = funcmap.and_then(|funcmap| funcmap.module_of(&symbol));
                let definition = funcmap.zip(module).map(|(funcmap, at)| funcmap.modules[at].kernels[&symbol].clone());
                let table = tables.entry((codeobj, module));
                let table = table.or_insert_with(|| Arc::new(resolver.table(codeobj, module, &code))).clone();
                all.push(MarkedKernel {
                    index: all.len(),
                    symbol,
                    codeobj,
                    definition: definition.unwrap_or_default(),
                    table,
                });
                all.len() - 1
            })
        };
        let ids = resolver.launch_log.launched_kernels();
        add(only(ids.iter()).map_or_else(|| resolver.sole_kernel(), |&id| resolver.identify(id)));
        let by_id = ids.into_iter().map(|id| (id, add(resolver.identify(id)))).collect();
        Self { all, by_id }
    }

    pub fn all(&self) -> &[MarkedKernel] {
        &self.all
    }

    /// The kernel of a launch's id, or the best guess for a wave without a launch.
    pub fn get(&self, id: Option<u32>) -> &MarkedKernel {
        &self.all[id.and_then(|id| self.by_id.get(&id)).copied().unwrap_or(0)]
    }

    /// Whether the stream must be read twice.
    pub fn are_packed(&self) -> bool {
        self.all.iter().any(|kernel| kernel.table.packing.is_some())
    }
}
