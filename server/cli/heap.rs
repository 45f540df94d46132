//! Spares a command most of its page faults, which are otherwise a tenth of a report's time.
//!
//! glibc's allocator gives each thread a heap that grows in small steps and shrinks at once. With another allocator,
//! this does no harm.

use std::hint::black_box;

const PAGE_BYTES: usize = 4096;
/// Once a block of this size has been freed, glibc keeps freed memory of up to twice as much.
const KEPT_BYTES: usize = 16 << 20;
/// About what a report takes in the command's own thread, and in another.
const OWN_BYTES: usize = 3 << 20;
const OTHER_BYTES: usize = 2 << 20;

/// Another thread, which would idle while the first files are read, fetches the pages of both heaps.
pub fn prepare() {
    drop(black_box(Vec::<u8>::with_capacity(KEPT_BYTES)));
    let own = Vec::with_capacity(OWN_BYTES);
    rayon::spawn(move || {
        touch(own);
        touch(Vec::with_capacity(OTHER_BYTES));
    });
}

fn touch(mut memory: Vec<u8>) {
    for page in memory.spare_capacity_mut().chunks_mut(PAGE_BYTES) {
        page[0].write(0);
    }
    black_box(memory);
}
