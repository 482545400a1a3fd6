//! `gen`: the samples, with the one that is too large to keep among them.

use std::path::PathBuf;

use common::Result;
use common::output::OutputFolder;

use crate::samples;

const CT_NAME: &str = "head_ct.nii";

/// The flags of `gen`.
#[derive(clap::Args, Debug)]
pub struct Args {
    /// A new folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

/// Runs the command.
pub fn execute(args: &Args) -> Result<()> {
    // No file is named as replaceable, since the user may have edited a sample.
    let folder = OutputFolder::create(&args.output, &[] as &[&str])?;
    for (name, text) in samples::FILES.into_iter().chain(samples::SCAN_FILES) {
        folder.write(name, text)?;
    }
    folder.write(CT_NAME, samples::head_ct()?)?;
    folder.commit()
}
