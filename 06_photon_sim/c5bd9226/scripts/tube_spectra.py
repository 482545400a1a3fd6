# /// script
# requires-python = ">=3.11"
# dependencies = ["spekpy==2.5.4"]
# ///
"""Prints data/tube_spectra.csv: SpekPy's tungsten spectrum at every whole kVp from 40 to 150."""

import spekpy

ANODE_DEGREES, ALUMINIUM_MM = 12, 2.5
LOWEST_KEV, BIN_KEV = 5, 0.5


def row(kvp: int) -> str:
    """The voltage, and the photons per cm2 and mAs at 1 m in each bin."""
    tube = spekpy.Spek(kvp=kvp, th=ANODE_DEGREES, dk=BIN_KEV).filter("Al", ALUMINIUM_MM)
    energies, fluences = tube.get_spectrum(diff=False)
    counts = (f"{f:.0f}" for e, f in zip(energies, fluences, strict=True) if e > LOWEST_KEV)
    return f"{kvp},{' '.join(counts)}"


if __name__ == "__main__":
    print("kvp,photons_per_cm2_mAs_at_1_m")
    for voltage in range(40, 151):
        print(row(voltage))
