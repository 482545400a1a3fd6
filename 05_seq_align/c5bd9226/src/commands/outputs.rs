//! The files that a job writes.

use std::path::PathBuf;

use common::Result;
use common::output::OutputFile;

use super::request::Request;

/// The outputs, which appear only when all is done.
pub struct Files {
    main: OutputFile,
    extended: Option<OutputFile>,
    summary: Option<OutputFile>,
}

impl Files {
    pub fn create(Request { options, .. }: &Request) -> Result<Self> {
        let optional = |path: &Option<PathBuf>| path.as_deref().map(OutputFile::create).transpose();
        let (extended, summary) = (optional(&options.extended)?, optional(&options.summary)?);
        Ok(Self { main: OutputFile::create(&options.output)?, extended, summary })
    }

    pub fn write(&mut self, main: &[u8], extended: &[u8]) -> Result<()> {
        self.main.write(main)?;
        self.extended.as_mut().map_or(Ok(()), |file| file.write(extended))
    }

    pub fn commit(self, summary: impl FnOnce() -> String) -> Result<()> {
        self.summary.map_or(Ok(()), |file| file.finish(summary().as_bytes()))?;
        self.extended.map_or(Ok(()), OutputFile::commit)?;
        self.main.commit()
    }
}
