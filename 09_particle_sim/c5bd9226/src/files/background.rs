//! Writing a large file on a thread of its own, while the next records are computed.

use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::thread::{self, JoinHandle};

use common::Result;
use common::output::OutputFile;

const PIECE_BYTES: usize = 4 << 20;
/// The pieces that may wait, which keep the thread busy from one tile to the next.
const WAITING_PIECES: usize = 16;

/// Bytes, and where in the file they belong.
type Piece = (u64, Vec<u8>);

/// A file that can seek, and its thread. An error comes out of a later call than the one that it is about.
#[derive(Debug)]
pub struct BackgroundFile {
    running: Option<(SyncSender<Piece>, JoinHandle<Result<OutputFile>>)>,
    /// The buffers that have been written, to be used again.
    spare: Receiver<Vec<u8>>,
}

impl BackgroundFile {
    /// Takes over `file`.
    pub fn new(mut file: OutputFile) -> Result<Self> {
        let ((pieces, waiting), (recycle, spare)) =
            (sync_channel::<Piece>(WAITING_PIECES), channel());
        let thread = thread::Builder::new().spawn(move || {
            for (offset, bytes) in waiting {
                file.seek(offset)?;
                file.write(&bytes)?;
                let _ = recycle.send(bytes);
            }
            Ok(file)
        })?;
        Ok(Self { running: Some((pieces, thread)), spare })
    }

    /// Queues `bytes`, to be written from `offset` on.
    pub fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        for (offset, piece) in (offset..).step_by(PIECE_BYTES).zip(bytes.chunks(PIECE_BYTES)) {
            let mut buffer = self.spare.try_recv().unwrap_or_default();
            piece.clone_into(&mut buffer);
            if self
                .running
                .as_ref()
                .is_none_or(|(pieces, _)| pieces.send((offset, buffer)).is_err())
            {
                return self.wait().map(drop);
            }
        }
        Ok(())
    }

    /// Gives the file its name, once all is written.
    pub fn commit(mut self) -> Result<()> {
        self.wait()?.commit()
    }

    fn wait(&mut self) -> Result<OutputFile> {
        let (pieces, thread) =
            self.running.take().ok_or_else(|| common::invalid!("an earlier write has failed"))?;
        drop(pieces);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for BackgroundFile {
    /// An unfinished file must be gone before the program ends.
    fn drop(&mut self) {
        let _ = self.wait();
    }
}
