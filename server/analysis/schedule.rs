//! How waves spend their time together: waits, barriers, the matrix pipe and the passes of loops.

pub mod chart;
pub mod drains;
pub mod late_load;
pub(crate) mod loop_figures;
pub mod loop_mix;
pub mod loops;
pub mod matrix;
pub(crate) mod outline;
pub mod waitcnt_replay;
pub mod wave_pass;
pub mod wave_paths;
