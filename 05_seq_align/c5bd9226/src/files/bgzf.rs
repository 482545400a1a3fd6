//! BGZF, the gzip of bgzip and of Illumina's converters. Its members say how long they are, so
//! they can be unzipped side by side.

use std::io::{self, Cursor, Read};

use common::input::unzipped;
use flate2::bufread::GzDecoder;
use rayon::prelude::*;

pub const HEADER_BYTES: usize = 18;
/// The most that a member holds.
const MAX_MEMBER_BYTES: usize = 1 << 16;
const READ_BYTES: usize = 1 << 20;
/// Bounds the memory that well-zipped members take.
const MEMBERS_AT_ONCE: usize = 128;

/// The length of the BGZF member with this header, if it is one.
pub fn member_bytes(header: &[u8; HEADER_BYTES]) -> Option<usize> {
    match *header {
        [0x1f, 0x8b, 8, 4, .., 6, 0, b'B', b'C', 2, 0, low, high] => {
            Some(usize::from(u16::from_le_bytes([low, high])) + 1)
        }
        _ => None,
    }
}

/// The unzipped bytes of any input. From the first that are no whole BGZF member on, they are left
/// to the reader of plain text and gzip, which also says what is wrong with them.
pub struct Unzipper<R> {
    source: Option<R>,
    zipped: Vec<u8>,
    ready: std::vec::IntoIter<Vec<u8>>,
    current: Box<dyn Read + Send>,
    /// Whether the last member held text. BGZF ends in an empty one, so that a cut shows.
    is_unfinished: bool,
}

impl<R: Read + Send + 'static> Unzipper<R> {
    pub fn new(source: R) -> Self {
        Self {
            source: Some(source),
            zipped: Vec::new(),
            ready: Default::default(),
            current: Box::new(io::empty()),
            is_unfinished: false,
        }
    }

    /// Unzips the members that have arrived, as far as they are sound. Says whether to wait for more.
    fn unzip_members(&mut self) -> bool {
        let (mut members, mut rest) = (Vec::new(), &self.zipped[..]);
        while members.len() < MEMBERS_AT_ONCE
            && let Some((member, after)) = rest
                .first_chunk()
                .and_then(member_bytes)
                .and_then(|bytes| rest.split_at_checked(bytes))
        {
            members.push(member);
            rest = after;
        }
        let unzip = |member: &&[u8]| {
            let (mut text, mut decoder) =
                (Vec::with_capacity(MAX_MEMBER_BYTES), GzDecoder::new(*member));
            decoder.by_ref().take(MAX_MEMBER_BYTES as u64 + 1).read_to_end(&mut text).ok()?;
            (text.len() <= MAX_MEMBER_BYTES && decoder.into_inner().is_empty()).then_some(text)
        };
        let texts: Vec<_> = members.par_iter().map(unzip).collect();
        let texts: Vec<_> = texts.into_iter().map_while(|text| text).collect();
        let may_become_member = members.is_empty()
            && rest
                .first_chunk()
                .map_or(rest.first().is_none_or(|&first| first == 0x1f), |header| {
                    member_bytes(header).is_some()
                });
        let used: usize = members[..texts.len()].iter().map(|member| member.len()).sum();
        self.zipped.drain(..used);
        self.is_unfinished = texts.last().map_or(self.is_unfinished, |text| !text.is_empty());
        self.ready = texts.into_iter();
        may_become_member
    }

    /// Moves on to the next bytes, if there are any.
    fn advance(&mut self) -> io::Result<bool> {
        while self.ready.len() == 0 {
            let Some(mut source) = self.source.take() else { return Ok(false) };
            let mut goes_on = self.unzip_members();
            if goes_on {
                let start = self.zipped.len();
                self.zipped.resize(start + READ_BYTES, 0);
                let count = source.read(&mut self.zipped[start..])?;
                self.zipped.truncate(start + count);
                goes_on = count > 0;
            }
            if !goes_on && self.ready.len() == 0 {
                if self.is_unfinished && self.zipped.is_empty() {
                    return Err(io::Error::other(
                        "the BGZF data is cut short: its end-of-file block is missing",
                    ));
                }
                self.current =
                    unzipped(Cursor::new(std::mem::take(&mut self.zipped)).chain(source))?;
                return Ok(true);
            }
            self.source = Some(source);
        }
        self.current = Box::new(Cursor::new(self.ready.next().unwrap_or_default()));
        Ok(true)
    }
}

impl<R: Read + Send + 'static> Read for Unzipper<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.current.read(buffer)?;
            if count > 0 || buffer.is_empty() || !self.advance()? {
                return Ok(count);
            }
        }
    }
}
