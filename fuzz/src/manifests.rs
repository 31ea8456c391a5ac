//! Lists of checksums, as `verify --manifest` reads them.

use permafrost::manifest::Manifest;

/// `@` stands for a digest.
const SEEDS: [&str; 4] = [
    "@  data/a.csv\n@ *./b c.csv\r\n",
    "\u{feff}# made today\n\n\\@  a\\nb\\\\c\n",
    "SHA256 (a (1).csv) = @\nSHA2-256(b)= @\n",
    "# repacked: @  a.parquet\n# rounded: @ b.csv",
];

pub fn run(input: &[u8]) -> bool {
    let Ok(manifest) = Manifest::parse(input) else { return false };
    assert!(!manifest.files().is_empty());
    assert_eq!(Manifest::parse(&manifest.to_text()), Ok(manifest));
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    SEEDS.iter().map(|text| text.replace('@', &"0f".repeat(32)).into()).collect()
}
