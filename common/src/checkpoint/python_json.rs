//! JSON as Python writes it, in which a number may be `Infinity` or `NaN`. Each such word is held as
//! a marked string, and written back as it was.

const WORDS: [&str; 3] = ["-Infinity", "Infinity", "NaN"];

/// No real setting starts with this control character.
fn marked(word: &str) -> String {
    format!(r#""\u0000{word}""#)
}

/// `text` as strict JSON.
pub fn to_strict(text: &str) -> String {
    let (mut strict, mut rest) = (String::new(), text);
    let (mut in_string, mut is_escaped) = (false, false);
    while let Some(next) = rest.chars().next() {
        if !in_string && let Some(word) = WORDS.iter().find(|word| rest.starts_with(**word)) {
            strict += &marked(word);
            rest = &rest[word.len()..];
            continue;
        }
        in_string ^= next == '"' && !is_escaped;
        is_escaped = next == '\\' && !is_escaped;
        strict.push(next);
        rest = &rest[next.len_utf8()..];
    }
    strict
}

/// The reverse.
pub fn from_strict(text: String) -> String {
    WORDS.iter().fold(text, |text, word| text.replace(&marked(word), word))
}
