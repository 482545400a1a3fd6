//! Borrowed device memory: cudarc's, or another framework's.

use std::marker::PhantomData;
use std::ops::Range;

use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, SyncOnDrop};

use super::constant::Readers;
use crate::{Result, ensure};

/// Who will free a view's memory, and so must not overtake the work on it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Owner<'a> {
    /// A cudarc buffer, which is freed on the stream that made it.
    Stream(&'a CudaStream),
    /// A [`Constant`](super::Constant), with the stream that made it.
    Constant(&'a CudaStream, &'a Readers),
    /// Whoever made the view has promised to wait.
    Foreign,
}

/// What queued work must know of a buffer.
#[derive(Debug)]
pub(super) struct Loan<'a> {
    /// `None` for a view of nothing.
    pub device: Option<usize>,
    pub owner: Owner<'a>,
    /// Tells cudarc of the use, where it tracks events.
    _guard: Option<SyncOnDrop<'a>>,
}

/// Values on a device, to read.
#[derive(Debug)]
pub struct View<'a, T> {
    address: u64,
    len: usize,
    pub(super) loan: Loan<'a>,
    values: PhantomData<&'a [T]>,
}

/// Values on a device, to write.
#[derive(Debug)]
pub struct ViewMut<'a, T>(pub(super) View<'a, T>);

impl<'a, T> View<'a, T> {
    pub(super) fn new(address: u64, len: usize, device: Option<usize>, owner: Owner<'a>) -> Self {
        Self { address, len, loan: Loan { device, owner, _guard: None }, values: PhantomData }
    }

    fn of_buffer(
        (address, guard): (u64, SyncOnDrop<'a>),
        len: usize,
        home: &'a CudaStream,
    ) -> Self {
        let mut view = Self::new(address, len, Some(home.context().ordinal()), Owner::Stream(home));
        view.loan._guard = Some(guard);
        view
    }

    /// Another framework's memory, which is never freed here.
    ///
    /// # Safety
    ///
    /// `address` holds `len` aligned values on card `device`. They are ready on the streams that the
    /// view is used on, and are neither changed nor freed until that work is done.
    pub unsafe fn from_raw(address: u64, len: usize, device: usize) -> Self {
        Self::new(address, len, Some(device), Owner::Foreign)
    }

    /// No values, at the null address.
    pub fn empty() -> Self {
        Self::new(0, 0, None, Owner::Foreign)
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Refuses a start that is no multiple of `bytes`. `what` names it in the message.
    pub fn check_aligned(&self, what: &str, bytes: usize) -> Result<()> {
        ensure!(
            self.address.is_multiple_of(bytes as u64),
            "{what} must start at a multiple of {bytes} bytes"
        );
        Ok(())
    }

    pub(super) fn address(&self) -> u64 {
        self.address
    }

    /// The same values, for one more use.
    pub fn view(&self) -> View<'_, T> {
        self.slice(0..self.len)
    }

    /// Some of them. Panics if they are not all there.
    pub fn slice(&self, range: Range<usize>) -> View<'_, T> {
        assert!(
            range.start <= range.end && range.end <= self.len,
            "{range:?} is not within {}",
            self.len
        );
        let address = self.address + (range.start * size_of::<T>()) as u64;
        View::new(address, range.len(), self.loan.device, self.loan.owner)
    }

    /// As many values of another type as fit. Panics if they would be misaligned.
    pub fn cast<U: bytemuck::Pod>(self) -> View<'a, U>
    where
        T: bytemuck::Pod,
    {
        assert!(self.address.is_multiple_of(align_of::<U>() as u64), "the view is misaligned");
        let len = self.len * size_of::<T>() / size_of::<U>();
        View { address: self.address, len, loan: self.loan, values: PhantomData }
    }
}

impl<'a, T> ViewMut<'a, T> {
    /// Another framework's memory, which is never freed here.
    ///
    /// # Safety
    ///
    /// As for [`View::from_raw`], and nothing else reads the values until the work is done.
    pub unsafe fn from_raw(address: u64, len: usize, device: usize) -> Self {
        Self(View::new(address, len, Some(device), Owner::Foreign))
    }

    /// No values, for scratch space where none is needed.
    pub fn empty() -> Self {
        Self(View::empty())
    }

    /// The same values, for one more use.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.0.view())
    }

    /// Some of them. Panics if they are not all there.
    pub fn slice_mut(&mut self, range: Range<usize>) -> ViewMut<'_, T> {
        ViewMut(self.0.slice(range))
    }

    /// The first `len` values, and the rest.
    pub fn split_at_mut(&mut self, len: usize) -> [ViewMut<'_, T>; 2] {
        [0..len, len..self.len].map(|range| ViewMut(self.0.slice(range)))
    }

    /// As many values of another type as fit. Panics if they would be misaligned.
    pub fn cast<U: bytemuck::Pod>(self) -> ViewMut<'a, U>
    where
        T: bytemuck::Pod,
    {
        ViewMut(self.0.cast())
    }

    /// Refuses scratch space of fewer than `needed` values.
    pub fn check_room(&self, needed: usize) -> Result<()> {
        ensure!(
            self.len >= needed,
            "the scratch space has {} values, but {needed} are needed",
            self.len
        );
        Ok(())
    }
}

impl<'a, T> std::ops::Deref for ViewMut<'a, T> {
    type Target = View<'a, T>;

    fn deref(&self) -> &View<'a, T> {
        &self.0
    }
}

/// cudarc's buffers and their slices, as views.
pub trait AsView<T>: DevicePtr<T> {
    /// All of it, to read.
    fn view(&self) -> View<'_, T> {
        View::of_buffer(self.device_ptr(self.stream()), self.len(), self.stream())
    }

    /// All of it, to write.
    fn view_mut(&mut self) -> ViewMut<'_, T>
    where
        Self: DevicePtrMut<T>,
    {
        // SAFETY: the buffer holds a share of its stream, and is borrowed for as long as the view.
        let (len, home) = (self.len(), unsafe { &*std::sync::Arc::as_ptr(self.stream()) });
        ViewMut(View::of_buffer(self.device_ptr_mut(home), len, home))
    }
}

impl<T> AsView<T> for cudarc::driver::CudaSlice<T> {}
impl<T> AsView<T> for cudarc::driver::CudaView<'_, T> {}
impl<T> AsView<T> for cudarc::driver::CudaViewMut<'_, T> {}
