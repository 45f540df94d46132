//! Any listing, on any path through it or with none, gives derived addresses or a reason why not.

use wavelens::analysis::addresses::derived::{
    DerivedAccesses, LaunchOrder, ReplayCache, ReplayInput, Workgroup, WorkgroupBasis,
};
use wavelens::analysis::launch::choose::{KernelLaunch, LaunchSource};
use wavelens::analysis::launch::duration::CuTime;
use wavelens::analysis::lines::costs::Costs;
use wavelens::analysis::registers::LiveRegisters;
use wavelens::analysis::schedule::wave_pass::Wave;
use wavelens::analysis::schedule::wave_paths::{Paths, WavePath};
use wavelens::findings::words::lanes;
use wavelens::gpu::Cycles;
use wavelens::trace::{Code, RowIndex, Slot, WaveId, WaveLaunch, WorkgroupSize};

use super::program::{self, Program};

const WORKGROUPS: [Option<[u32; 3]>; 8] = [
    Some([64, 1, 1]),
    Some([32, 8, 1]),
    Some([7, 3, 5]),
    Some([1024, 1, 1]),
    Some([1, 1, 1]),
    Some([0, 1, 1]),
    Some([u32::MAX, 2, 2]),
    None,
];

pub fn check(input: &[u8]) {
    let Some(Program { code, target, paths: walks }) = program::read(input) else { return };
    let mut paths = Paths::default();
    let mut waves = Vec::new();
    let mut launches = Vec::new();
    for (index, rows) in walks.iter().enumerate() {
        let mut path = WavePath::default();
        for &row in rows {
            path.push(row);
        }
        let slot = Slot { simd: index as u8, ..Slot::default() };
        let id = WaveId(index);
        let last_row = rows[rows.len() - 1];
        waves.push(Wave { id, slot, begin: 0, end: 1, first_row: 0, last_row, path: paths.add(path), cost: Cycles(1) });
        launches.push(WaveLaunch { slot, begin: 0, end: Some(1), kernel: 1 });
    }
    // A capture may have lost its wave files.
    if input[0] & 8 != 0 {
        waves.clear();
    }
    let size = WORKGROUPS[usize::from(input[1] % 8)].and_then(WorkgroupSize::new);
    let derived = DerivedAccesses::new(&ReplayInput {
        code: &code,
        kernel: &Costs::of_code(&code).kernels[0],
        target: target.as_ref(),
        waves: &waves.iter().collect::<Vec<_>>(),
        paths: &paths,
        order: &LaunchOrder::new(&launches, waves.iter().map(|wave| (wave.slot, wave.begin))),
        launch: &KernelLaunch { workgroup: size.map(|size| (size, LaunchSource::RawTrace)), ..KernelLaunch::default() },
        has_lost_packets: false,
        cu_time: Some(CuTime::of_whole_cus(Cycles(1000))),
        cache: Some(&ReplayCache::default()),
    });
    check_accesses(&code, &derived);

    let code = Code::unmeasured((*code.program).clone());
    let costs = Costs::of_code(&code);
    let workgroup = size.map(|size| Workgroup { size, basis: WorkgroupBasis::Given });
    check_accesses(&code, &DerivedAccesses::walk(&code, &costs.loops, &costs.kernels[0], workgroup));
    LiveRegisters::new(&code, &costs.kernels[0]);
}

fn check_accesses(code: &Code, derived: &DerivedAccesses) {
    assert!(derived.sites.is_sorted_by(|a, b| a.rows[0] < b.rows[0]));
    assert!(derived.sites.iter().all(|site| code.can_run(site.rows[0])), "only what can run is an access");
    let mut merged: Vec<RowIndex> = derived.merged.iter().flat_map(|access| access.rows.clone()).collect();
    merged.sort_unstable();
    assert!(merged.into_iter().eq(derived.sites.iter().map(|site| site.rows[0])), "each is merged just once");
    for group in derived.sites.iter().chain(&derived.merged).filter_map(|access| access.exact()) {
        assert!(derived.failure.is_none(), "a failed replay claims nothing");
        assert!(group.totals.ideal <= group.totals.requests);
        assert!(lanes::table(group).lines().len() <= 10);
        assert!(wavelens::view::grid(group).verdict.iter().all(|text| !text.contains(char::is_control)));
    }
}
