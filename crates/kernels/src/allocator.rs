//! An allocator for programs that fill large arrays.

use std::alloc::{GlobalAlloc, Layout, System};

/// The system's allocator, which also asks Linux to back each large block with huge pages, as NumPy does.
///
/// Fresh memory otherwise costs a page fault for every 4 KiB, which can take longer than the work that fills it.
/// The command and the Python package use it, and so can any program:
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: schuss_kernels::allocator::HugePages = schuss_kernels::allocator::HugePages;
/// ```
#[derive(Clone, Copy, Debug)]
pub struct HugePages;

#[cfg(target_os = "linux")]
#[inline]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    const LARGE: usize = 4 << 20;
    if size >= LARGE && !block.is_null() {
        // SAFETY: the range is the pages that hold the block, and this advice changes neither their content nor
        // who may use them. If it is refused, the block merely keeps its small pages.
        unsafe {
            let before = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(block.wrapping_sub(before).cast(), before + size, libc::MADV_HUGEPAGE);
        }
    }
    block
}

#[cfg(not(target_os = "linux"))]
#[inline]
fn advised(block: *mut u8, _: usize) -> *mut u8 {
    block
}

/// The bytes of memory in the machine, where the system tells.
pub fn installed_memory() -> Option<usize> {
    #[cfg(unix)]
    // SAFETY: these only read two settings.
    let [pages, size] = unsafe { [libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)] };
    #[cfg(not(unix))]
    let [pages, size] = [-1_i64; 2];
    Some(usize::try_from(pages).ok()?.saturating_mul(usize::try_from(size).ok()?))
}

/// Gives the system back what has been freed, which the C library would keep for blocks of the same sizes.
pub fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches no block that is in use.
    unsafe {
        libc::malloc_trim(0);
    }
}

// SAFETY: every block comes from the system's allocator and goes back to it, under the caller's own promises.
unsafe impl GlobalAlloc for HugePages {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
