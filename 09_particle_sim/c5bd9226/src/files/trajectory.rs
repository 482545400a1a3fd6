//! Arrays of shape (particles, records, 3): the course's layout, or NumPy's.

use std::marker::PhantomData;
use std::path::Path;

use common::input::has_extension;
use common::output::OutputFile;
use common::tensors::{Entry, npy};
use common::{InFile, Result, invalid};

use super::background::BackgroundFile;
use crate::real::Real;
use crate::vector::Vec3;

/// Smaller arrays are written as they come.
const LARGE_BYTES: usize = 1 << 22;

#[derive(Debug)]
enum Writer {
    Direct(OutputFile),
    Background(BackgroundFile),
}

/// An array of `S` that is being written.
#[derive(Debug)]
pub struct TrajectoryFile<S> {
    writer: Writer,
    header_bytes: u64,
    /// The place of the record after the last one written.
    next: usize,
    len: usize,
    stored: PhantomData<S>,
}

impl<S: Real> TrajectoryFile<S> {
    /// Starts a `.npy` file if the name says so, and else one in the course's layout.
    pub fn create(path: &Path, particles: usize, records: usize) -> Result<Self> {
        let len = particles.checked_mul(records).filter(|len| *len < 1 << 56);
        let len = len.ok_or_else(|| invalid!("the trajectory is larger than any file can be"))?;
        let header = if has_extension(path, "npy") {
            let shape = vec![particles, records, 3];
            npy::header(&Entry { name: String::new(), dtype: S::DTYPE, shape })?
        } else if let (true, Ok(particles), Ok(records)) =
            (S::IS_SINGLE, i32::try_from(particles), i32::try_from(records))
        {
            [particles.to_le_bytes(), records.to_le_bytes()].concat()
        } else {
            let cause =
                invalid!("the course's layout holds f32 and 32-bit counts; write a .npy file");
            return Err(cause).in_file(path);
        };
        let mut file = OutputFile::create(path)?;
        file.reserve((header.len() + len * size_of::<Vec3<S>>()) as u64)?;
        file.write(&header)?;
        // Outputs that share a pipe must keep their order.
        let writer = match file.can_seek() && len * size_of::<Vec3<S>>() >= LARGE_BYTES {
            true => Writer::Background(BackgroundFile::new(file)?),
            false => Writer::Direct(file),
        };
        Ok(Self { writer, header_bytes: header.len() as u64, next: 0, len, stored: PhantomData })
    }

    /// Whether records may come out of order.
    pub fn can_seek(&self) -> bool {
        !matches!(&self.writer, Writer::Direct(file) if !file.can_seek())
    }

    /// The size of the finished file.
    pub fn bytes(&self) -> u64 {
        self.offset(self.len)
    }

    fn offset(&self, place: usize) -> u64 {
        self.header_bytes + (place * size_of::<Vec3<S>>()) as u64
    }

    /// Writes `records` from place `first` on.
    pub fn write(&mut self, first: usize, records: &[Vec3<S>]) -> Result<()> {
        let (offset, bytes) = (self.offset(first), bytemuck::cast_slice(records));
        let follows = first == std::mem::replace(&mut self.next, first + records.len());
        match &mut self.writer {
            Writer::Background(file) => file.write_at(offset, bytes),
            Writer::Direct(file) if follows => file.write(bytes),
            Writer::Direct(file) => file.seek(offset).and_then(|()| file.write(bytes)),
        }
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<()> {
        match self.writer {
            Writer::Direct(file) => file.commit(),
            Writer::Background(file) => file.commit(),
        }
    }
}
