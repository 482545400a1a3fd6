//! Memory for tables that are read at random.

use bytemuck::Zeroable;
use common::shutdown::ask_for_huge_pages;
use common::{Result, zeroed_vec};

/// `len` zeros, on huge pages where the system has them: with small ones, nearly every look-up also
/// misses the TLB.
pub fn zeroed_table<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let mut table = zeroed_vec::<T>(len)?;
    ask_for_huge_pages(table.as_mut_ptr().cast(), size_of_val(&table[..]));
    Ok(table)
}
