//! Frames from a pipe or a file, straight into their buffers.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};

use common::input::read_on_all_threads;
use common::{Result, ensure};

/// What one thread reads of a file. One alone cannot copy a 4K frame as fast as a card filters it.
const PIECE_BYTES: usize = 1 << 20;
/// The longest header.
const MAX_LINE_BYTES: usize = 4096;

/// An input with no buffer of its own.
#[derive(Debug)]
pub struct FrameReader {
    file: File,
    is_regular: bool,
}

impl FrameReader {
    /// Reads `file` from where it stands.
    pub fn new(file: File) -> Self {
        Self { is_regular: file.metadata().is_ok_and(|about| about.is_file()), file }
    }

    /// Fills `buffer` as far as the input goes, and says how far that is.
    pub fn fill(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_regular && buffer.len() > PIECE_BYTES {
            let left = self.file.metadata()?.len().saturating_sub(self.file.stream_position()?);
            let len = left.min(buffer.len() as u64) as usize;
            return read_on_all_threads(&mut self.file, &mut buffer[..len], PIECE_BYTES)
                .map(|()| len);
        }
        // `read_exact` would not tell how much of a cut-off frame there was.
        let mut filled = 0;
        while filled < buffer.len() {
            match self.file.read(&mut buffer[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }

    /// The next line with its end, or nothing at the end of the input. `None` if it does not start with `magic`.
    pub fn line(&mut self, magic: &[u8]) -> Result<Option<Vec<u8>>> {
        let mut line = vec![0; magic.len() + 1];
        let len = self.fill(&mut line)?;
        line.truncate(len);
        if !line.iter().zip(magic).all(|(byte, expected)| byte == expected) {
            return Ok(None);
        }
        while line.last().is_some_and(|&last| last != b'\n') {
            let mut byte = [0];
            ensure!(self.fill(&mut byte)? == 1, "a y4m header is cut off");
            ensure!(
                line.len() < MAX_LINE_BYTES,
                "a y4m header is longer than {MAX_LINE_BYTES} bytes"
            );
            line.extend(byte);
        }
        Ok(Some(line))
    }
}
