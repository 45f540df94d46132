//! Runs the state's tasks to the end, for commands that answer once.

use std::sync::Arc;

use rayon::prelude::*;

use super::load::replay::ReplayTask;
use super::load::tasks::{AnalysisTask, ReadTask, Reading};
use super::settings::Settings;
use super::snapshot::Snapshot;
use super::state::{SearchRoots, State};
use crate::analysis::Analysis;
use crate::analysis::addresses::derived::ReplayCache;
use crate::analysis::replays::Replayed;
use crate::trace::Job;

/// Loads summaries and line costs, without the big streams.
pub fn survey(search: SearchRoots, settings: Settings) -> State {
    survey_for(search, settings, &Job::default())
}

/// The same, with the decoding of raw traces counted in `job`.
pub fn survey_for(search: SearchRoots, settings: Settings, job: &Job) -> State {
    let mut state = State::new(search, settings, Arc::default());
    state.count_reads_in(job);
    state.scan(true);
    read_all(&mut state);
    state
}

pub fn read_all(state: &mut State) {
    loop {
        state.settle();
        let tasks = state.read_tasks();
        if tasks.is_empty() {
            return;
        }
        let readings: Vec<Reading> = tasks.into_par_iter().map(ReadTask::run).collect();
        for reading in readings {
            state.finish_reading(reading);
        }
    }
}

/// Runs all stages. `announce` is told of bytes before the job reads them.
pub fn complete(state: &mut State, job: &Job, announce: &(dyn Fn(u64) + Sync)) -> Snapshot {
    analyse_all(state, job, announce);
    let (tasks, cache): (Vec<ReplayTask>, _) = (state.replay_tasks().collect(), ReplayCache::default());
    let replayed: Vec<Replayed> = tasks.par_iter().map(|task| task.run(&cache, job)).collect();
    for (task, replayed) in tasks.iter().zip(replayed) {
        state.finish_replay(task, replayed);
    }
    state.snapshot()
}

/// The same for a command that shows no lane addresses.
pub fn complete_without_replays(state: &mut State, job: &Job, announce: &(dyn Fn(u64) + Sync)) -> Snapshot {
    analyse_all(state, job, announce);
    Snapshot { is_loading: false, ..state.snapshot() }
}

fn analyse_all(state: &mut State, job: &Job, announce: &(dyn Fn(u64) + Sync)) {
    state.count_reads_in(job);
    loop {
        read_all(state);
        state.release_outlines();
        let tasks: Vec<AnalysisTask> = state.analysis_tasks().collect();
        if tasks.is_empty() {
            return;
        }
        let analyses: Vec<Analysis> = tasks.par_iter().map(|task| task.run(job, announce)).collect();
        for (task, analysis) in tasks.iter().zip(analyses) {
            state.finish_analysis(task, analysis);
        }
    }
}
