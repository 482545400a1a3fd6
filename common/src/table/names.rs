//! Names that differ, but look as if one was meant.

use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

/// Two of `names` that differ only in case, width, spaces, characters that cannot be seen, a last
/// full stop, or the zeros of a number, as `2` and `2.0` do.
pub fn look_alikes(names: &[impl AsRef<str> + Sync]) -> Option<[&str; 2]> {
    let looks = names.par_iter().map(|name| (look(name.as_ref()), name.as_ref()));
    let mut looks: Vec<_> = looks.collect();
    looks.par_sort_unstable();
    looks.windows(2).find(|pair| pair[0].0 == pair[1].0).map(|pair| [pair[0].1, pair[1].1])
}

fn look(name: &str) -> String {
    let seen = visible(name).to_lowercase().replace(char::is_whitespace, "");
    let seen = seen.trim_end_matches(['.', '。']);
    let (whole, fraction) = seen.split_once('.').unwrap_or((seen, ""));
    let is_whole_number =
        whole.bytes().all(|b| b.is_ascii_digit()) && fraction.bytes().all(|b| b == b'0');
    if is_whole_number { whole.trim_start_matches('0') } else { seen }.to_owned()
}

/// `text` with full-width and other variant characters in their plain form, less those that take no room.
pub(super) fn visible(text: &str) -> String {
    if text.is_ascii() {
        return text.into();
    }
    let is_unseen = |c: &char| matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}');
    text.nfkc().filter(|c| !is_unseen(c)).collect()
}
