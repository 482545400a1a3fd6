//! Ending a program early, by a signal or for lack of memory, with no unfinished output left behind.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, ptr, thread};

use libc::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ, c_int};
use signal_hook::iterator::Signals;
use signal_hook::low_level;

use crate::Result;
use crate::output::{ledger, partial};

/// Starts a thread that tidies up before Ctrl-C, `kill` or a lost terminal ends the process.
pub(crate) fn watch_signals() -> Result<()> {
    // SAFETY: no handler is installed. A file past `ulimit -f` is then an error like a full disk.
    unsafe { libc::signal(SIGXFSZ, libc::SIG_IGN) };
    let mut signals =
        Signals::new([SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&s| !is_ignored(s)))?;
    thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            let _no_more_renames = ledger::lock();
            partial::remove_all();
            let _ = low_level::emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

/// Whether whoever started the program, such as `nohup`, wants it to outlive `signal`.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new one the call only reads the present one.
    unsafe {
        let mut present: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut present) == 0
            && present.sa_sigaction == libc::SIG_IGN
    }
}

thread_local! {
    /// Whether this thread's caller has its own message for a failed allocation.
    static MAY_FAIL: Cell<bool> = const { Cell::new(false) };
}

/// Runs `allocate`, which reports a lack of memory itself.
pub(crate) fn fallibly<T>(allocate: impl FnOnce() -> T) -> T {
    MAY_FAIL.set(true);
    let outcome = allocate();
    MAY_FAIL.set(false);
    outcome
}

/// The system's allocator. Where memory runs out, it ends the program with a message and exit code
/// 1, where Rust would abort. It asks for huge pages for large blocks, as NumPy does. Each program makes it its `#[global_allocator]`.
#[derive(Debug)]
pub struct Allocator;

// SAFETY: every call is passed on to the system's allocator, and none unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` needs.
        checked(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn checked(block: *mut u8, size: usize) -> *mut u8 {
    match block.is_null() {
        true if !MAY_FAIL.get() => out_of_memory(size),
        false if size >= LARGE_BLOCK_BYTES => ask_for_huge_pages(block, size),
        _ => (),
    }
    block
}

/// A block this large is a mapping of its own.
const LARGE_BLOCK_BYTES: usize = 32 << 20;

/// Asks for the pages of `size` bytes at `block` to be huge ones, where the system has them. With
/// small ones, faults take longer than filling the block does.
#[cold]
#[allow(
    clippy::not_unsafe_ptr_arg_deref,
    reason = "the address is only given to the system as advice"
)]
pub fn ask_for_huge_pages(block: *mut u8, size: usize) {
    let before = block.addr() % (1 << 12);
    // SAFETY: this advice changes no content, whatever the range.
    unsafe { libc::madvise(block.wrapping_sub(before).cast(), before + size, libc::MADV_HUGEPAGE) };
}

#[cold]
fn out_of_memory(size: usize) -> ! {
    static IS_ENDING: AtomicBool = AtomicBool::new(false);
    MAY_FAIL.set(true);
    // Other threads are likely to run out too, and one message is enough.
    while IS_ENDING.swap(true, Ordering::Relaxed) {
        // SAFETY: it only waits.
        unsafe { libc::pause() };
    }
    let _ = writeln!(std::io::stderr(), "error: not enough memory for {size} more bytes");
    partial::try_remove_all();
    low_level::exit(1)
}
