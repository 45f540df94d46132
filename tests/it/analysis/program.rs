//! Code that nothing measured has control flow, loops, kernels and lines.

use std::sync::Arc;

use wavelens::analysis::lines::costs::Costs;
use wavelens::gpu::Address;
use wavelens::program::metadata::{CodeObject, KernelMetadata};
use wavelens::program::{Program, Row};
use wavelens::source::Chain;
use wavelens::trace::Code;

/// Two loops, one inside the other, and after the end a third that nothing leads to.
const NESTED: [&str; 7] = [
    "s_mov_b32 s0, 0",
    "s_mov_b32 s1, 0",
    "ds_read_b32 v0, v1",
    "s_cbranch_scc1 65534",
    "s_cbranch_scc1 65532",
    "s_endpgm",
    "s_branch 65535",
];

/// Each instruction takes four bytes, and has a line of its own.
fn program(listing: &[&str]) -> Program {
    let row = |(index, text): (u64, &&str)| {
        let mut row = Row::new(text, 1, Address(4 * index));
        row.chain = Chain::parse(&format!("k.hip:{}", index + 1));
        row
    };
    Program::new([("k", (0..).zip(listing).map(row).collect())], |_| None)
}

#[test]
fn instructions_alone_give_the_loops() {
    let program = program(&NESTED);
    assert_eq!([3, 4, 5, 6].map(|row| program.branch_target(row)), [Some(2), Some(1), None, Some(6)]);
    let loops = program.graph(&program.functions[0]).loops(|_| None);
    let found: Vec<_> = loops.into_iter().map(|it| (it.depth, it.rows, it.branch)).collect();
    assert_eq!(found, [(1, vec![1, 2, 3, 4], 4), (2, vec![2, 3], 3)]);
}

#[test]
fn what_can_run_has_not_run() {
    let can_run = |listing: &[&str]| {
        let code = Code::unmeasured(program(listing));
        assert!(!(0..listing.len()).any(|row| code.ran(row)));
        (0..listing.len()).filter(|&row| code.can_run(row)).collect::<Vec<_>>()
    };
    assert_eq!(can_run(&NESTED), [0, 1, 2, 3, 4, 5]);
    assert_eq!(can_run(&["s_branch 1", "s_nop 0", "s_endpgm"]), [0, 2]);
    assert_eq!(can_run(&["s_setpc_b64 s[30:31]", "s_endpgm"]), [0], "a return");
    assert_eq!(can_run(&["s_setpc_b64 s[4:5]", "s_endpgm"]), [0, 1], "a long branch");
    assert_eq!(can_run(&["s_branch elsewhere", "s_endpgm"]), [0, 1], "an unknown target");
}

#[test]
fn kernels_lines_and_loops_need_no_totals() {
    let costs = Costs::of_code(&Code::unmeasured(program(&NESTED)));
    let [kernel] = &costs.kernels[..] else { panic!("{:?}", costs.kernels) };
    assert_eq!((kernel.name.as_str(), kernel.traced_waves(), kernel.cost.0), ("k", 0, 0));
    assert_eq!(Vec::from_iter(kernel.compiled.lines.values().flat_map(|line| line.rows.clone())), Vec::from_iter(0..7));
    let loops: Vec<_> = costs.loops.all.iter().map(|it| (it.header, it.parent, it.entries)).collect();
    assert_eq!(loops, [(1, None, None), (2, Some(0), None)]);
}

#[test]
fn labels_serve_where_there_are_no_addresses() {
    let rows = |listing: &[&str]| Vec::from_iter(listing.iter().map(|text| Row::new(text, 1, Address(0))));
    let functions = [
        ("_Z1av", rows(&["s_swappc_b64 s[30:31], s[0:1]", "s_endpgm"])),
        ("_Z1fv", rows(&["s_cbranch_scc0 .Lbody", "s_cbranch_scc0 65535", "s_setpc_b64 s[30:31]"])),
        ("_Z1bv", rows(&["s_branch .Ltest", "v_mov_b32 v0, 0", "s_cbranch_scc1 .Lbody", "s_endpgm"])),
    ];
    let labels = [(".Lbody", 6), (".Ltest", 7)];
    let mut program = Program::new(functions, |name| Some(labels.iter().find(|label| label.0 == name)?.1));
    assert_eq!([2, 3, 5, 7].map(|row| program.branch_target(row)), [None, None, Some(7), Some(6)]);

    let kernel =
        |symbol: &str, vgprs| KernelMetadata { symbol: symbol.into(), vgprs: Some(vgprs), ..Default::default() };
    let object = CodeObject {
        path: "k.s".into(),
        target: None,
        functions: [].into(),
        kernels: vec![kernel("_Z1av", 40), kernel("_Z1bv", 12)],
        funcmap: None,
        has_debug_info: false,
    };
    program.objects.insert(1, Arc::new(object));
    let costs = Costs::of_code(&Code::unmeasured(program));
    let kernels =
        costs.kernels.iter().map(|it| (&*it.name, it.rows.len(), it.metadata.as_ref().and_then(|it| it.vgprs)));
    // The code does not say where the call leads, so `f` belongs to neither.
    assert_eq!(Vec::from_iter(kernels), [("a()", 2, Some(40)), ("b()", 4, Some(12))]);
    assert_eq!(Vec::from_iter(costs.loops.all.iter().map(|it| (it.header, it.rows.clone()))), [(7, vec![6, 7])]);
}
