//! An input as a list of parts, so that a mutation may change a part's length without spoiling its neighbours.

const SEPARATOR: &[u8; 4] = b"\n<>\n";

pub fn split(mut input: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    while let Some(end) = input.array_windows().position(|window| window == SEPARATOR) {
        parts.push(&input[..end]);
        input = &input[end + SEPARATOR.len()..];
    }
    parts.push(input);
    parts
}

pub fn join(parts: &[Vec<u8>]) -> Vec<u8> {
    parts.join(&SEPARATOR[..])
}

/// `bytes` after a byte that says what they are.
pub fn tagged(tag: u8, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&[tag], bytes.as_ref()].concat()
}
