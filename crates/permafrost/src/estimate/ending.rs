//! Ends the start of a text where that leaves a sound file of its format.

use permafrost_tables::Format;

/// Shortens `start` to its last whole record, and closes what is then open.
pub(super) fn end_soundly(start: &mut Vec<u8>, format: Format) {
    let (length, closing) = match format {
        Format::Json => shallowest(start.len(), json_ends(start)),
        Format::Xml => shallowest(start.len(), xml_ends(start)),
        _ => (lines_end(start, format), Vec::new()),
    };
    start.truncate(length);
    start.extend(closing);
}

/// Whether its records can be found from anywhere, by looking for the end of a line.
pub(super) fn is_made_of_lines(head: &[u8], format: Format) -> bool {
    let has_break_in_quotes = || head.split(|&byte| byte == b'\n').rev().skip(1).any(has_open_quote);
    match format {
        _ if head.contains(&0) => false,
        Format::Csv | Format::Tsv => !has_break_in_quotes(),
        _ => matches!(format, Format::JsonLines | Format::Log | Format::Lines),
    }
}

fn has_open_quote(line: &[u8]) -> bool {
    memchr::memchr_iter(b'"', line).count() % 2 == 1
}

fn lines_end(text: &[u8], format: Format) -> usize {
    let (mut end, mut last, mut outside_quotes, mut is_quoted) = (0, 0, 0, false);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        end += line.len();
        is_quoted ^= matches!(format, Format::Csv | Format::Tsv) && has_open_quote(line);
        if line.ends_with(b"\n") {
            (last, outside_quotes) = (end, if is_quoted { outside_quotes } else { end });
        }
    }
    // A stray quote, as in 5" disk, never closes.
    let end = [outside_quotes, last].into_iter().find(|&end| end > text.len() / 2).unwrap_or(text.len());
    // In UTF-16 with its low bytes first, a line's end has one more.
    if text.starts_with(b"\xFF\xFE") { (end + end % 2).min(text.len() & !1) } else { end }
}

/// Takes each place where a text could end, with what closes each thing that is open there, from the outermost.
type Ends<'a> = &'a mut dyn FnMut(usize, &[Vec<u8>]);

/// The last of the least deep ends in the second half, which is that of a record.
fn shallowest(length: usize, find: impl FnOnce(Ends<'_>)) -> (usize, Vec<u8>) {
    let mut best: Option<(usize, Vec<Vec<u8>>)> = None;
    find(&mut |at, open| {
        if at > length / 2 && best.as_ref().is_none_or(|(_, known)| open.len() <= known.len()) {
            best = Some((at, open.to_vec()));
        }
    });
    best.map_or((length, Vec::new()), |(at, open)| (at, open.into_iter().rev().flatten().collect()))
}

fn json_ends(text: &[u8]) -> impl FnOnce(Ends<'_>) {
    move |found| {
        let (mut open, mut is_in_string, mut bytes) = (Vec::new(), false, text.iter().enumerate());
        while let Some((at, byte)) = bytes.next() {
            match (byte, is_in_string) {
                (b'"', _) => is_in_string = !is_in_string,
                (b'\\', true) => drop(bytes.next()),
                (b'[', false) => open.push(b"]".to_vec()),
                (b'{', false) => open.push(b"}".to_vec()),
                (b']' | b'}', false) => {
                    open.pop();
                    found(at + 1, &open);
                }
                _ => {}
            }
        }
    }
}

fn xml_ends(text: &[u8]) -> impl FnOnce(Ends<'_>) {
    move |found| {
        let (mut open, mut at) = (Vec::new(), 0);
        while let Some(start) = memchr::memchr(b'<', &text[at..]).map(|offset| at + offset) {
            let terminator: &[u8] = match &text[start + 1..] {
                [b'!', b'-', ..] => b"-->",
                [b'!', b'[', ..] => b"]]>",
                _ => b">",
            };
            let Some(length) = memchr::memmem::find(&text[start..], terminator) else { return };
            at = start + length + terminator.len();
            match &text[start + 1..start + length] {
                [b'!' | b'?', ..] => continue,
                [b'/', ..] => drop(open.pop()),
                [.., b'/'] => {}
                tag => {
                    let name = tag.split(u8::is_ascii_whitespace).next().unwrap_or_default();
                    open.push([b"</", name, b">"].concat());
                    continue;
                }
            }
            found(at, &open);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn ended(start: &str, format: Format) -> String {
        let mut text = start.as_bytes().to_vec();
        end_soundly(&mut text, format);
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn a_text_ends_with_a_whole_record() {
        assert_eq!(ended("name,note\nann,1\nbob,\"a\nb", Format::Csv), "name,note\nann,1\n");
        assert_eq!(ended(r#"{"a":[{"b":"]\""},{"b":[1]},{"b":[2],"#, Format::Json), r#"{"a":[{"b":"]\""},{"b":[1]}]}"#);
        let rows = "<?xml?><r k='1'><!-- <x> --><a><b>1</b></a><a/>";
        assert_eq!(ended(&format!("{rows}<a><b>2</b><b"), Format::Xml), format!("{rows}</r>"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn at_least_half_of_any_text_stays(text in r#"[<>/!?\[\]{}"\\\n a-]{0,40}"#) {
            for format in [Format::Csv, Format::Json, Format::Xml, Format::Log] {
                prop_assert!(ended(&text, format).starts_with(&text[..text.len() / 2]));
            }
        }
    }
}
