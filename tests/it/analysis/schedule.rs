//! Loops, the matrix pipe, barriers and the causes of waits.

mod causes;
mod gemm;
mod hardware;
mod passes;
mod waits;
