//! The units that files may name. The SI unit comes first.

use common::table::Units;

use crate::particle::{ELEMENTARY_CHARGE, LIGHT_SPEED};

const ELECTRONVOLT_MASS: f64 = ELEMENTARY_CHARGE / (LIGHT_SPEED * LIGHT_SPEED);
const ELECTRONVOLT_MOMENTUM: f64 = ELEMENTARY_CHARGE / LIGHT_SPEED;
const DALTON: f64 = 1.660_539_066_60e-27;

pub const LENGTH: Units =
    Units(&[("m", 1.0), ("km", 1e3), ("cm", 1e-2), ("mm", 1e-3), ("um", 1e-6), ("nm", 1e-9)]);
pub const SPEED: Units = Units(&[
    ("m/s", 1.0),
    ("km/s", 1e3),
    ("cm/s", 1e-2),
    ("mm/us", 1e3),
    ("mm/ns", 1e6),
    ("c", LIGHT_SPEED),
]);
pub const CHARGE: Units = Units(&[("C", 1.0), ("e", ELEMENTARY_CHARGE)]);
pub const MASS: Units = Units(&[
    ("kg", 1.0),
    ("g", 1e-3),
    ("u", DALTON),
    ("amu", DALTON),
    ("Da", DALTON),
    ("eV", ELECTRONVOLT_MASS),
    ("keV", 1e3 * ELECTRONVOLT_MASS),
    ("MeV", 1e6 * ELECTRONVOLT_MASS),
    ("GeV", 1e9 * ELECTRONVOLT_MASS),
]);
pub const MAGNETIC: Units = Units(&[
    ("T", 1.0),
    ("tesla", 1.0),
    ("mT", 1e-3),
    ("uT", 1e-6),
    ("nT", 1e-9),
    ("G", 1e-4),
    ("gauss", 1e-4),
    ("kG", 0.1),
    ("kgauss", 0.1),
]);
pub const ELECTRIC: Units = Units(&[
    ("V/m", 1.0),
    ("mV/m", 1e-3),
    ("kV/m", 1e3),
    ("MV/m", 1e6),
    ("V/cm", 1e2),
    ("kV/cm", 1e5),
    ("V/mm", 1e3),
    ("kV/mm", 1e6),
]);
pub const TIME: Units =
    Units(&[("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9), ("ps", 1e-12), ("fs", 1e-15)]);
pub const ENERGY: Units = Units(&[
    ("J", 1.0),
    ("eV", ELEMENTARY_CHARGE),
    ("keV", 1e3 * ELEMENTARY_CHARGE),
    ("MeV", 1e6 * ELEMENTARY_CHARGE),
    ("GeV", 1e9 * ELEMENTARY_CHARGE),
    ("TeV", 1e12 * ELEMENTARY_CHARGE),
]);
pub const MOMENTUM: Units = Units(&[
    ("kgm/s", 1.0),
    ("eV/c", ELECTRONVOLT_MOMENTUM),
    ("keV/c", 1e3 * ELECTRONVOLT_MOMENTUM),
    ("MeV/c", 1e6 * ELECTRONVOLT_MOMENTUM),
    ("GeV/c", 1e9 * ELECTRONVOLT_MOMENTUM),
    ("TeV/c", 1e12 * ELECTRONVOLT_MOMENTUM),
]);
