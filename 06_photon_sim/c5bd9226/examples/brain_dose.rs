//! Follows photons through the sample head in two launches, and prints what the brain absorbs.

use common::Result;
use common::gpu::{AsView, Gpu, Transfer};
use photon_sim::gpu::{DeviceModel, Kernel, TransportOp};
use photon_sim::results::{Legend, Results};
use photon_sim::tally::Tallies;
use photon_sim::{Model, samples};

fn main() -> Result<()> {
    let model = Model::new(&samples::head()?)?;
    let gpu = Gpu::open(0, None)?;
    let kernel = if gpu.runs_tuned() { Kernel::default() } else { Kernel::Portable };
    let mut transfer = Transfer::new(&gpu)?;
    let transport = TransportOp::new(&gpu, &DeviceModel::new(&mut transfer, &model)?, kernel)?;

    // A photon's path depends only on its number, so any split gives the same tallies.
    let mut words = transfer.stream().alloc_zeros(model.layout().words())?;
    for photons in [0..40_000, 40_000..100_000] {
        transport.queue(transfer.stream(), photons, words.view_mut())?;
    }

    let words = transfer.download(&words)?;
    let tallies = Tallies { layout: model.layout(), photons: 0..100_000, words };
    let results = Results { legend: Legend::new(&model)?, tallies };
    if let Some(brain) = results.deposit_in("brain") {
        println!("the brain absorbs {:.0} ± {:.0} eV a photon", brain.value, brain.error);
    }
    Ok(())
}
