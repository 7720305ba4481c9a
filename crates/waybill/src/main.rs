use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `mi_option_purge_delay`. The bindings do not name it, so their version is pinned.
const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
/// With the default of a second, the buffers of a burst add up to more than all else that the broker holds.
const PURGE_AFTER_MS: std::ffi::c_long = 100;

fn main() -> ExitCode {
    #[allow(unsafe_code, reason = "it sets one number, before any other thread exists")]
    unsafe {
        libmimalloc_sys::mi_option_set(PURGE_DELAY, PURGE_AFTER_MS);
    }
    waybill::main()
}
