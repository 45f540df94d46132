//! Runs the state's tasks to the end, for commands that answer once.

use std::sync::Arc;

use rayon::prelude::*;

use super::load::tasks::{AnalysisTask, ReadTask, Reading};
use super::settings::Settings;
use super::snapshot::Snapshot;
use super::state::{SearchRoots, State};
use crate::analysis::Analysis;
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

/// Analyses the streams too. `announce` is told of bytes before the job reads them.
pub fn complete(state: &mut State, job: &Job, announce: &(dyn Fn(u64) + Sync)) -> Snapshot {
    state.count_reads_in(job);
    loop {
        read_all(state);
        state.release_outlines();
        let tasks: Vec<AnalysisTask> = state.analysis_tasks().collect();
        if tasks.is_empty() {
            return state.snapshot();
        }
        let analyses: Vec<Analysis> = tasks.par_iter().map(|task| task.run(job, announce)).collect();
        for (task, analysis) in tasks.iter().zip(analyses) {
            state.finish_analysis(task, analysis);
        }
    }
}
