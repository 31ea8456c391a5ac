//! The lines of a manifest, read and written.

use super::{Fidelity, ListedFile, ManifestError};

/// Opens the line of a file whose bytes are not kept. To other programs it is a comment.
const MARKS: [(Fidelity, &str); 2] = [(Fidelity::Repacked, "# repacked: "), (Fidelity::Rounded, "# rounded: ")];
/// The algorithm, as `sha256sum --tag` and OpenSSL 3 name it.
const TAGS: [&str; 2] = ["SHA256", "SHA2-256"];
/// The letter that follows a backslash, and what the two stand for.
const ESCAPES: [(u8, u8); 3] = [(b'\\', b'\\'), (b'n', b'\n'), (b'r', b'\r')];
/// The digits of MD5, SHA-1, SHA-224, SHA-384 and SHA-512.
const OTHER_DIGEST_LENGTHS: [usize; 5] = [32, 40, 56, 96, 128];

pub(super) fn parse(text: &[u8]) -> Result<Vec<ListedFile>, ManifestError> {
    // Windows PowerShell redirects as UTF-16. All else stays bytes, since a name need not be UTF-8.
    let decoded;
    let text = match encoding_rs::Encoding::for_bom(text) {
        Some((encoding, mark)) if encoding == encoding_rs::UTF_8 => &text[mark..],
        Some((encoding, mark)) => {
            decoded = encoding.decode_without_bom_handling(&text[mark..]).0;
            decoded.as_bytes()
        }
        None => text,
    };
    let mut files = Vec::new();
    for (number, line) in (1..).zip(text.split(|&byte| byte == b'\n')) {
        let line = line.strip_suffix(b"\r").unwrap_or(line).trim_ascii_start();
        let marked = MARKS.iter().find_map(|(fidelity, mark)| Some((*fidelity, line.strip_prefix(mark.as_bytes())?)));
        // After a lone carriage return, what looks like further lines would go unchecked as part of a comment.
        let is_comment = marked.is_none() && line.starts_with(b"#") && !line.contains(&b'\r');
        if !line.is_empty() && !is_comment {
            let (fidelity, rest) = marked.unwrap_or((Fidelity::Exact, line));
            files.push(parse_line(rest, fidelity).ok_or_else(|| explain(line, number))?);
        }
    }
    Ok(files)
}

fn parse_line(line: &[u8], fidelity: Fidelity) -> Option<ListedFile> {
    let (is_escaped, line) = line.strip_prefix(b"\\").map_or((false, line), |rest| (true, rest));
    let (digits, name) = match TAGS.iter().find_map(|tag| line.strip_prefix(tag.as_bytes())) {
        Some(rest) => split_tagged(rest)?,
        None => split_plain(line)?,
    };
    let mut sha256 = [0; 32];
    hex::decode_to_slice(digits, &mut sha256).ok()?;
    let path = if is_escaped { unescape(name)? } else { name.to_vec() };
    is_listable(&path).then_some(ListedFile { path, sha256, fidelity })
}

/// `DIGEST  NAME`, or `DIGEST *NAME` for binary mode, or with one space as `sha256 -r` has it.
fn split_plain(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (digits, rest) = line.split_at(line.iter().position(|byte| b" \t".contains(byte))?);
    match rest {
        [_, b' ' | b'*', name @ ..] | [_, name @ ..] => Some((digits, name)),
        [] => None,
    }
}

/// `(NAME) = DIGEST`, where the name may have brackets of its own.
fn split_tagged(rest: &[u8]) -> Option<(&[u8], &[u8])> {
    let rest = rest.trim_ascii_start().strip_prefix(b"(")?;
    let end = memchr::memrchr(b')', rest)?;
    Some((rest[end + 1..].trim_ascii().strip_prefix(b"=")?.trim_ascii(), &rest[..end]))
}

fn explain(line: &[u8], number: usize) -> ManifestError {
    let mut words = line.split(|byte| !byte.is_ascii_hexdigit());
    let is_other = |word: Option<&[u8]>| word.is_some_and(|word| OTHER_DIGEST_LENGTHS.contains(&word.len()));
    if line.starts_with(b"-----BEGIN PGP SIGNED") {
        ManifestError::Signed
    } else if is_other(words.next()) || is_other(words.next_back()) {
        ManifestError::OtherDigest(number)
    } else {
        ManifestError::BadLine(number)
    }
}

/// Whether a file could have this name.
pub(super) fn is_listable(path: &[u8]) -> bool {
    !path.is_empty() && !path.contains(&0)
}

fn unescape(name: &[u8]) -> Option<Vec<u8>> {
    let (mut path, mut bytes) = (Vec::with_capacity(name.len()), name.iter());
    while let Some(&byte) = bytes.next() {
        path.push(match byte {
            b'\\' => bytes.next().and_then(|next| ESCAPES.iter().find(|(letter, _)| letter == next))?.1,
            _ => byte,
        });
    }
    Some(path)
}

pub(super) fn escape(path: &[u8]) -> Vec<u8> {
    let mut name = Vec::with_capacity(path.len());
    for &byte in path {
        match ESCAPES.iter().find(|(_, meaning)| *meaning == byte) {
            Some(&(letter, _)) => name.extend([b'\\', letter]),
            None => name.push(byte),
        }
    }
    name
}

pub(super) fn print(file: &ListedFile) -> Vec<u8> {
    let name = escape(&file.path);
    let mark = MARKS.iter().find(|(fidelity, _)| *fidelity == file.fidelity).map_or("", |(_, mark)| mark);
    let backslash = if name == file.path { "" } else { "\\" };
    [format!("{mark}{backslash}{}  ", hex::encode(file.sha256)).as_bytes(), &name, b"\n"].concat()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::Manifest;
    use super::*;

    /// `@` stands for a digest.
    fn names(text: &[u8]) -> Result<Vec<Vec<u8>>, ManifestError> {
        let text = Vec::from_iter(text.split(|&byte| byte == b'@')).join("aB".repeat(32).as_bytes());
        let files = Manifest::parse(&text)?.files;
        assert!(files.iter().all(|file| file.sha256 == [0xAB; 32]));
        Ok(files.into_iter().map(|file| file.path).collect())
    }

    #[test]
    fn each_tools_form_is_read() {
        let cases: [(&[u8], &[u8]); _] = [
            (b"@  a b.csv\n", b"a b.csv"),
            (b"@ *a.csv", b"a.csv"),
            (b"@  *a ", b"*a "),
            (b"@   a", b" a"),
            (b"@ a.csv", b"a.csv"),
            (b"@\ta.csv", b"a.csv"),
            (b"\xEF\xBB\xBF# made today\r\n\r\n  @  ./a\r\n", b"./a"),
            (br"@  a\nb", br"a\nb"),
            (br"\@  a\nb\\c\r", b"a\nb\\c\r"),
            (b"@  caf\xE9", b"caf\xE9"),
            (b"SHA256 (a (1) = b) = @", b"a (1) = b"),
            (br"\SHA256 (a\n) = @", b"a\n"),
            (b"SHA2-256(a)= @", b"a"),
        ];
        for (text, name) in cases {
            assert_eq!(names(text), Ok(vec![name.to_vec()]), "{}", text.escape_ascii());
        }
        let wide = format!("\u{feff}{}  é\r\n", "ab".repeat(32));
        assert_eq!(names(&Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes))), Ok(vec!["é".into()]));
    }

    #[test]
    fn no_line_is_passed_over_that_might_list_a_file() {
        let bad: [&[u8]; _] =
            [b"@", b"@  ", b"@0  a", br"\@  a\t", br"\@  a\", b"@  a\0", b"a  @", b"# repacked: a", b"#\r@  a", b"\0"];
        for line in bad {
            assert_eq!(names(&[b"@  a\n", line].concat()), Err(ManifestError::BadLine(2)), "{}", line.escape_ascii());
        }
        assert_eq!(names(b"SHA512 (a) = @@"), Err(ManifestError::OtherDigest(1)));
        assert_eq!(names(b"d41d8cd98f00b204e9800998ecf8427e  a"), Err(ManifestError::OtherDigest(1)));
        assert_eq!(names(b"-----BEGIN PGP SIGNED MESSAGE-----\n"), Err(ManifestError::Signed));
        assert_eq!(names(b"\n# @  a\n"), Err(ManifestError::Empty));
    }

    fn files() -> impl Strategy<Value = Vec<ListedFile>> {
        let byte = prop_oneof![1..=u8::MAX, prop::sample::select(&b"\\\n\r *#n()"[..])];
        let fidelity = prop::sample::select(&[Fidelity::Exact, Fidelity::Repacked, Fidelity::Rounded][..]);
        let file = (prop::collection::vec(byte, 1..9), any::<[u8; 32]>(), fidelity);
        prop::collection::vec(file.prop_map(|(path, sha256, fidelity)| ListedFile { path, sha256, fidelity }), 1..5)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_name_comes_back(files in files()) {
            let manifest = Manifest { files };
            prop_assert_eq!(Manifest::parse(&manifest.to_text()), Ok(manifest));
        }

        #[test]
        fn damaged_text_is_refused_or_can_be_written_again(files in files(), at: prop::sample::Index, byte: u8) {
            let mut text = Manifest { files }.to_text();
            *at.get_mut(&mut text) = byte;
            if let Ok(manifest) = Manifest::parse(&text) {
                prop_assert_eq!(Manifest::parse(&manifest.to_text()), Ok(manifest));
            }
        }
    }
}
