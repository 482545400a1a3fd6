//! Seeded sample problems whose electric fields oscillate, as the files that describe them.

use std::f64::consts::{PI, TAU};

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;

use crate::particle::{ELEMENTARY_CHARGE, LIGHT_SPEED, PROTON_MASS};
use crate::settings::Settings;

/// That of a proton in 1 T, in Hz.
const CYCLOTRON_FREQUENCY: f64 = ELEMENTARY_CHARGE / PROTON_MASS / TAU;
const GUN_FREQUENCY: f64 = 2.856e9;

/// A problem that shows one thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Driven {
    /// Protons that gain 100 keV a turn in 1 T, across a gap at their own frequency
    Cyclotron,
    /// Electrons from a cathode in a 1.5-cell cavity at 100 MV/m, and a solenoid after it
    #[value(alias = "rf_gun", alias = "gun")]
    RfGun,
    /// Calcium ions in a linear Paul trap at q = 0.3
    #[value(alias = "paul_trap", alias = "trap")]
    PaulTrap,
}

impl Driven {
    /// The number of particles that shows it best.
    pub fn usual_count(self) -> usize {
        if self == Self::RfGun { 1000 } else { 12 }
    }

    /// Its steps.
    pub fn settings(self) -> Settings {
        match self {
            Self::Cyclotron => Settings::new(1e-11, 66_000, 60),
            Self::RfGun => Settings { relativistic: true, ..Settings::new(2e-13, 12_000, 40) },
            Self::PaulTrap => Settings::new(5e-9, 6000, 3),
        }
    }

    /// The names and texts of its files but the settings, with `count` particles. The `.txt` files
    /// are named after their flags.
    pub fn files(self, count: usize, seed: u64) -> Vec<(&'static str, String)> {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut particles = |header: &str, row: fn([f64; 6]) -> String| {
            let rows = (0..count).map(|_| row([(); 6].map(|()| rng.sample(StandardNormal))) + "\n");
            ("particles.txt", format!("{header}\n{}", rows.collect::<String>()))
        };
        match self {
            Self::Cyclotron => vec![
                particles("x(mm) y(mm) z(mm) energy(keV) dx dy dz species", |[_, y, z, ..]| {
                    format!("0 {:.4} {:.4} 50 1 0 0 proton", 38.0 + 0.3 * y, 2.0 * z)
                }),
                ("field.txt", "0 0 1\n".into()),
                ("efield.txt", format!("grid gap.csv frequency={CYCLOTRON_FREQUENCY}\n")),
                ("geometry.txt", "detector plane name=probe axis=y at=0.1,0,0 outer=0.1\n".into()),
                ("gap.csv", gap()),
            ],
            Self::RfGun => vec![
                particles(
                    "x(mm) y(mm) z(mm) px(eV/c) py(eV/c) pz(eV/c) t(ps) species",
                    |[x, y, px, py, t, _]| {
                        format!(
                            "{:.5} {:.5} 0 {:.2} {:.2} 500 {t:.4} electron",
                            0.3 * x,
                            0.3 * y,
                            400.0 * px,
                            400.0 * py
                        )
                    },
                ),
                ("field.txt", "solenoid B=0.2 radius=0.04 length=0.2 at=0,0,0.3\n".into()),
                (
                    "efield.txt",
                    format!("grid cavity.csv peak=-100e6 frequency={GUN_FREQUENCY} phase=-55\n"),
                ),
                (
                    "geometry.txt",
                    (1..=7)
                        .map(|place| {
                            format!(
                                "detector plane name=screen{place} at=0,0,0.{place} outer=0.02\n"
                            )
                        })
                        .collect(),
                ),
                ("cavity.csv", cavity()),
            ],
            Self::PaulTrap => vec![
                particles("x(mm) y(mm) z(mm) vx vy vz q(e) m(u)", |[x, y, z, vx, vy, _]| {
                    format!(
                        "{:.5} {:.5} {:.5} {:.3} {:.3} 20 1 40",
                        0.2 * x,
                        0.2 * y,
                        0.2 * z,
                        100.0 * vx,
                        100.0 * vy
                    )
                }),
                (
                    "efield.txt",
                    "quadrupole gradient=2.455e6 length=0.004 radius=0.002 frequency=1e6\n".into(),
                ),
            ],
        }
    }
}

/// 50 kV across the plane x = 0, by a field that falls to nothing 3 mm from it.
fn gap() -> String {
    let rows = [-50, 50].into_iter().flat_map(|z| [-300, 300].map(|y| (y, z)));
    let rows = rows.flat_map(|(y, z)| {
        [(-3, 0.0), (0, 50.0 / 3.0), (3, 0.0)]
            .map(|(x, field)| format!("{x},{y},{z},{field},0,0\n"))
    });
    format!("x(mm),y(mm),z(mm),Ex(kV/mm),Ey(kV/mm),Ez(kV/mm)\n{}", rows.collect::<String>())
}

/// A standing wave on the axis, which fades at the end of the full cell.
fn cavity() -> String {
    let cell = LIGHT_SPEED / GUN_FREQUENCY / 2.0;
    let rows = (0..=240).map(|row| {
        let cells = f64::from(row) / 100.0;
        let field = (PI * cells).cos() / (1.0 + (10.0 * (cells - 1.5)).exp());
        format!("{:.7},{field:.7}\n", cells * cell)
    });
    format!("z,Ez\n{}", rows.collect::<String>())
}
