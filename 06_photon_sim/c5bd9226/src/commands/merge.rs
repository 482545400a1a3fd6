//! `merge`: the results of a whole run from its shards.

use std::path::PathBuf;

use common::output::declare;
use common::report::Log;
use common::{Result, report};

use super::as_paths;
use crate::files::outputs::Destination;
use crate::files::shard;

/// The flags of `merge`.
#[derive(clap::Args, Debug)]
pub struct Args {
    /// Every shard of the run, in any order
    #[arg(required = true)]
    shards: Vec<PathBuf>,
    /// The raw image for shards of `run`, or the folder for shards of `scene` and `scan`
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
}

/// Runs the command.
pub fn execute(args: &Args) -> Result<()> {
    let (results, projections) = shard::merge_scan(&args.shards)?;
    let outputs = Destination::paths(&args.output, results.legend.layout.scatters);
    declare(&as_paths(&args.shards), &as_paths(&outputs))?;
    let destination = Destination::create(&args.output, &results.legend)?;
    if let Some(mut file) = destination.projections(&results.legend)? {
        file.add_simulated(&projections).and_then(|()| file.commit())?;
    }
    destination.finish(&results)?;
    let mut log = Log::default();
    super::simulate::summarise(&results, &mut log);
    report::note(log);
    Ok(())
}
