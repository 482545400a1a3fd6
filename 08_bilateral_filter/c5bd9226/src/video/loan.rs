//! Values that other threads may still hold after their lender has gone.
//!
//! A thread that waits for input cannot be joined. If it woke and called the CUDA driver, if only to
//! free a buffer, while the process was exiting, the process could crash.

use std::mem;
use std::sync::{Arc, PoisonError, RwLock};

use common::{Result, invalid};

/// Makes loans. Dropping it waits for the uses under way, and forbids any more.
#[derive(Debug, Default)]
pub struct Lender {
    is_gone: Arc<RwLock<bool>>,
}

/// A value that is used and dropped only while its lender lives. After that it is leaked.
#[derive(Debug)]
pub struct Loan<T> {
    value: Option<T>,
    lender_is_gone: Arc<RwLock<bool>>,
}

impl Lender {
    /// Lends `value`.
    pub fn lend<T>(&self, value: T) -> Loan<T> {
        Loan { value: Some(value), lender_is_gone: self.is_gone.clone() }
    }
}

impl Drop for Lender {
    fn drop(&mut self) {
        *self.is_gone.write().unwrap_or_else(PoisonError::into_inner) = true;
    }
}

impl<T> Loan<T> {
    /// Calls `work`, which must not wait for input, or fails if the lender has gone.
    pub fn with<'a, R>(&'a mut self, work: impl FnOnce(&'a mut T) -> Result<R>) -> Result<R> {
        let is_gone = self.lender_is_gone.read().unwrap_or_else(PoisonError::into_inner);
        let value = self.value.as_mut().filter(|_| !*is_gone);
        work(value.ok_or_else(|| invalid!("the stream has ended"))?)
    }
}

impl<T> Drop for Loan<T> {
    fn drop(&mut self) {
        let is_gone = self.lender_is_gone.read().unwrap_or_else(PoisonError::into_inner);
        let value = self.value.take();
        if *is_gone { mem::forget(value) } else { drop(value) }
    }
}
