//! Loops, the matrix pipe, barriers and the causes of waits.

mod causes;
mod drains;
mod gemm;
mod hardware;
mod passes;
mod waits;
