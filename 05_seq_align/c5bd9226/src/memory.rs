//! Memory for tables that are read at random.

use bytemuck::Zeroable;
use common::{Result, zeroed_vec};

/// `len` zeros, on huge pages where the system has them: with small ones, nearly every look-up also
/// misses the TLB.
pub fn zeroed_table<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let mut table = zeroed_vec::<T>(len)?;
    #[cfg(target_os = "linux")]
    {
        let (start, bytes) = (table.as_mut_ptr().cast::<u8>(), size_of_val(&table[..]));
        let skipped = start.align_offset(1 << 12).min(bytes);
        // SAFETY: the range is within the vector, and this advice changes no content.
        let _ = unsafe {
            let advice = rustix::mm::Advice::LinuxHugepage;
            rustix::mm::madvise(start.add(skipped).cast(), bytes - skipped, advice)
        };
    }
    Ok(table)
}
