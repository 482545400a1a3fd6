//! Walker's alias method: a draw from any discrete distribution with one word and one lookup.

/// The table for `weights`, whose number is a power of two, 2^b.
///
/// The top b bits of a random word pick an entry. If the word's other bits are below the entry's
/// top 32 - b bits, the pick stands. Otherwise the entry's low b bits replace it.
pub fn table(weights: &[f64]) -> Vec<u32> {
    let count = weights.len();
    let sum: f64 = weights.iter().sum();
    let mut shares: Vec<_> = weights.iter().map(|weight| weight * count as f64 / sum).collect();
    let (mut short, mut tall): (Vec<_>, Vec<_>) = (0..count).partition(|&bin| shares[bin] < 1.0);
    // A bin that is never paired is its own alias.
    let mut entries: Vec<u32> = (0..count as u32).collect();
    let levels = (1u64 << 32) as f64 / count as f64;
    while let (Some(bin), Some(&donor)) = (short.pop(), tall.last()) {
        let kept = (shares[bin] * levels).round().min(levels - 1.0) as u32;
        entries[bin] = kept * count as u32 + donor as u32;
        shares[donor] -= 1.0 - shares[bin];
        if shares[donor] < 1.0 {
            short.extend(tall.pop());
        }
    }
    entries
}
