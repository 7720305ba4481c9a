//! The parts of the limits that need `unsafe`: QuickJS's allocator and its stack bound.
//!
//! QuickJS's own memory limit cannot tell us that it was hit, and a script can catch the error.
#![allow(unsafe_code)]

use std::rc::Rc;
use std::{mem, ptr};

use rquickjs::allocator::{Allocator, RustAllocator};
use rquickjs::{Context, Ctx, Runtime, qjs};

use crate::watch::{SCRIPT_STACK, Watch};

/// What a script may take past a limit. The interrupt usually comes first, and is the safer way to
/// stop it: not all of QuickJS survives a failed allocation.
const GRACE: usize = 4 << 20;
/// What it may take after a refusal, so that its error gets a stack trace.
const RESERVE: usize = 256 << 10;

pub(crate) fn watched_context(watch: &Rc<Watch>) -> rquickjs::Result<Context> {
    let runtime =
        Runtime::new_with_alloc(Heap { watch: watch.clone(), grace: GRACE, reserve: RESERVE })?;
    runtime.set_max_stack_size(SCRIPT_STACK);
    let context = Context::full(&runtime)?;
    let (watch, raw) = (watch.clone(), context.get_runtime_ptr());
    runtime.set_interrupt_handler(Some(Box::new(move || {
        if watch.allows(0) {
            return false;
        }
        // `new Promise(...)` swallows even an uncatchable error. With no stack, nothing more is called.
        // SAFETY: the runtime owns this handler, and calls it on its own thread.
        unsafe { qjs::JS_SetMaxStackSize(raw, 1) };
        true
    })));
    Ok(context)
}

/// Lets code run again after an interrupt.
pub(crate) fn restore_stack(ctx: &Ctx) {
    // SAFETY: a `Ctx` proves that its runtime is alive and ours to use.
    unsafe { qjs::JS_SetMaxStackSize(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), SCRIPT_STACK as _) }
}

struct Heap {
    watch: Rc<Watch>,
    grace: usize,
    reserve: usize,
}

impl Heap {
    /// Runs `allocate`, which trades a block of `old` bytes for one of `new`, if the limits allow.
    fn resize(&mut self, old: usize, new: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let more = new.saturating_sub(old);
        if !self.watch.allows(more) {
            let Some(left) = self.grace.checked_sub(more) else {
                self.grace = mem::take(&mut self.reserve);
                return ptr::null_mut();
            };
            self.grace = left;
        }
        let block = allocate();
        if !block.is_null() {
            // SAFETY: `RustAllocator` has just made this block.
            self.watch.heap_changed(old, unsafe { RustAllocator::usable_size(block) });
        }
        block
    }
}

// SAFETY: every block comes from `RustAllocator` and goes back to it; a refusal is a null pointer.
unsafe impl Allocator for Heap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.resize(0, size, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let Some(total) = count.checked_mul(size) else { return ptr::null_mut() };
        self.resize(0, total, || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller passes a live block of ours.
        unsafe {
            self.watch.heap_changed(RustAllocator::usable_size(block), 0);
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        // SAFETY: the caller passes a live block of ours.
        unsafe {
            let old = RustAllocator::usable_size(block);
            self.resize(old, size, || RustAllocator.realloc(block, size))
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller passes a live block of ours.
        unsafe { RustAllocator::usable_size(block) }
    }
}
