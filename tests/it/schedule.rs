//! Loops, the matrix pipe, barriers and the causes of waits.

mod gemm;
mod hardware;
