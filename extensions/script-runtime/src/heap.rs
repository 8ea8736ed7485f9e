//! Leaves the heap in the shape that makes instances cheap.
//!
//! An instance shares the snapshot's pages until it writes to them. Gaps between the glue's objects
//! would draw its first allocations to hundreds of those pages, so they are filled, and it
//! allocates from fresh ones.

use std::hint::black_box;

use rquickjs::{Ctx, qjs};

/// QuickJS keeps blocks up to this size in pools of its own.
const LARGEST_POOLED: usize = 504;

/// The size of this instance's memory.
pub fn size() -> usize {
    #[cfg(target_arch = "wasm32")]
    return core::arch::wasm32::memory_size::<0>() << 16;
    #[cfg(not(target_arch = "wasm32"))]
    0
}

pub fn fill_gaps(ctx: &Ctx<'_>) {
    let end = size();
    for length in (3..=20).rev().map(|power| 1 << power) {
        while black_box(Vec::<u8>::with_capacity(length).leak().as_ptr()).addr() < end {}
    }
    for length in (8..=LARGEST_POOLED).step_by(8) {
        // SAFETY: the context is alive, and the block is never used.
        let allocate = || unsafe { qjs::js_malloc(ctx.as_raw().as_ptr(), length as _) };
        while (1..end).contains(&allocate().addr()) {}
    }
}
