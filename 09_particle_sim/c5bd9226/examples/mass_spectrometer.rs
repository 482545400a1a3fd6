//! Sends three isotopes through a uniform field on the card, and prints how far apart they land.

use common::Result;
use common::gpu::Gpu;
use particle_sim::engine::{Backend, Delivery, Recording};
use particle_sim::gpu::Kernel;
use particle_sim::particle::{ELEMENTARY_CHARGE, PROTON_MASS};
use particle_sim::{Particle, Settings, Simulation, vec3};

const MASS_NUMBERS: [f64; 3] = [12.0, 13.0, 14.0];

fn main() -> Result<()> {
    let ion = |number: f64| {
        Particle::from_row([0.0, 0.0, 0.0, 1e5, 0.0, 0.0, ELEMENTARY_CHARGE, number * PROTON_MASS])
    };
    let settings = Settings::new(1e-9, 2000, 1);
    let simulation = Simulation::new(MASS_NUMBERS.map(ion).into(), vec3(0.0, 0.0, 0.5), settings);

    let gpu = Gpu::open(0, None)?;
    let kernel = if gpu.runs_tuned() { Kernel::default() } else { Kernel::Portable };
    let backend = Backend { gpu: Some(&gpu), kernel, verify: false };
    let recording: Recording = Recording::of(&simulation, backend, Delivery::default())?;
    for (index, number) in MASS_NUMBERS.iter().enumerate() {
        let diameter = recording.path(index).iter().map(|at| at.length()).fold(0.0, f64::max);
        println!("mass {number} lands {:.1} mm from the slit", 1e3 * diameter);
    }
    Ok(())
}
