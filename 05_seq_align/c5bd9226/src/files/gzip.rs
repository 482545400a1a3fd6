//! The text of a file of reads, unzipped in the quickest way that it allows.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rapidgzip_core::{Decoder, ReadAt};

use super::bgzf::{self, Unzipper};

/// One thread unzips less than this before more have started.
const LEAST_SHARED_BYTES: u64 = 1 << 20;

/// Adds to `progress` as far as the file has been read.
struct Counted {
    file: File,
    reached: AtomicU64,
    progress: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&count| _ = self.progress.fetch_add(count as u64, Relaxed))
    }
}

impl ReadAt for Counted {
    fn len(&self) -> io::Result<u64> {
        ReadAt::len(&self.file)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let count = FileExt::read_at(&self.file, buffer, offset)?;
        let end = offset + count as u64;
        self.progress.fetch_add(end.saturating_sub(self.reached.fetch_max(end, Relaxed)), Relaxed);
        Ok(count)
    }
}

/// Whether `file` is a large gzip file whose members do not say how long they are. Threads must
/// then guess where its blocks start, which they cannot do in a pipe.
fn is_large_gzip(mut file: &File) -> bool {
    let mut header = [0; bgzf::HEADER_BYTES];
    file.metadata().is_ok_and(|about| about.is_file() && about.len() >= LEAST_SHARED_BYTES)
        && file.stream_position().is_ok_and(|offset| offset == 0)
        && file.read_exact_at(&mut header, 0).is_ok()
        && header.starts_with(&[0x1f, 0x8b])
        && bgzf::member_bytes(&header).is_none()
}

/// The text of `file`, plain or zipped, by up to so many `threads`. Bytes taken are added to `progress`.
pub fn text_of(
    file: File,
    threads: usize,
    progress: Arc<AtomicU64>,
) -> io::Result<Box<dyn Read + Send>> {
    let (is_shared, counted) =
        (threads > 2 && is_large_gzip(&file), Counted { file, reached: 0.into(), progress });
    if !is_shared {
        return Ok(Box::new(Unzipper::new(counted)));
    }
    let decoder = Decoder::builder().decoder_threads(threads).build().map_err(io::Error::other)?;
    let reader = decoder.reader(counted).map_err(io::Error::other)?;
    // Left to itself it starts with few threads, and a short job is over before it has added more.
    reader.handle().request_workers(threads).map_err(io::Error::other)?;
    Ok(Box::new(reader))
}
