//! What a user can do about an error or a notice.
//!
//! A library cannot know whether its caller types `--force` or `force=True`. So each [`Remedy`]'s sentence is written
//! once, here, around [`Term`]s, and each front end spells those with its own [`Wording`].

use std::fmt;

/// How a front end spells each term. [`Term::neutral`] is the wording of `Display`.
pub type Wording = fn(&Term) -> String;

/// A way forward that takes a setting or an operation. Advice that needs neither is part of the error's own message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the sentences say it")]
pub enum Remedy {
    Check(Term),
    LeaveOut(Term),

    // Outputs
    Overwrite,
    WriteUnchecked,
    AppendAgain,
    AppendAnyway,
    NameOutputFormat,
    WriteArrowStream,
    WriteArrowOrOmitColumn,

    // Tables
    ChooseTable,
    JoinOrChooseTable,
    ChooseTableOrFormat2,
    StartTable,

    // Folders
    Exclude,
    Replace,
    KeepVersionsOrReplace,
    Repack,
    ThawToFolder,
    ChooseTableOrDropFiles,

    // Reading inputs
    CorrectEncoding,
    CorrectHeaderLine,
    CorrectDialect,
    CorrectRowNames,
    ReadEscapes,
    KeepLines,
    ReadHeaderAsData,
    ReadAsJsonLines,
    StoreAsText { column: String },
    SettleDates { column: String },
    SettleNumbers { column: String },
    FreezeApart,

    // Writing archives
    UseFormat2,
    LargerChunks,
    SmallerChunks,
    RoundOtherwise,

    // Keys
    MakeKey,
    MakeRecipient,
    GiveAsRecipient,
    GiveKey,
    GiveKeyOrVariable,
    GiveToken,
    DecryptFirst,
    RekeyCopy,

    // Safekeeping
    CompareValues,
    KeepOriginal,
    RepairFirst,
    RepairOrSalvage,
    Salvage,
    AllowPartial,
    Restore,
    DespiteRetention,

    // JAZMIN
    ConvertToJazmin,
    WriteShared,
    SortOrUpdate,
    ExtractFiles,
}

impl Remedy {
    /// The advice, as a clause that follows the fact after a semicolon.
    pub fn worded(&self, wording: Wording) -> String {
        use Term::*;
        let say = |term| wording(&term);
        let typed = |column: &str, hint| say(TypeOf { column: column.to_owned(), hint });
        match self {
            Self::Check(term) => format!("check {}", wording(term)),
            Self::LeaveOut(term) => format!("leave out {}", wording(term)),

            Self::Overwrite => format!("choose another name, or overwrite it with {}", say(Force)),
            Self::WriteUnchecked => format!("to write it whatever is there, use {}", say(Force)),
            Self::AppendAgain => format!("to add its rows again, use {}", say(Force)),
            Self::AppendAnyway => format!("to add its rows all the same, use {}", say(Force)),
            Self::NameOutputFormat => format!("for another, use {}", say(OutputFormat)),
            Self::WriteArrowStream => "write an Arrow stream instead".to_owned(),
            Self::WriteArrowOrOmitColumn => {
                format!("write Arrow instead, or leave the column out with {}", say(Columns))
            }

            Self::ChooseTable => format!("choose one with {}", say(Table)),
            Self::JoinOrChooseTable => format!("join them or pick one with {}", say(Table)),
            Self::ChooseTableOrFormat2 => format!("choose one with {}, or use format 2", say(Table)),
            Self::StartTable => format!("to start a new table, name it with {}", say(Table)),

            Self::Exclude => format!("leave it out with {}", say(Exclude)),
            Self::Replace => format!("to store it as it is now, in place of that, use {}", say(Replace)),
            Self::KeepVersionsOrReplace => {
                format!("to keep both, use {}; to give up what is stored, {}", say(KeepVersions), say(Replace))
            }
            Self::Repack => format!("if equivalent files will do, use {}", say(Repack)),
            Self::ThawToFolder => format!("give {} a folder, ending in /", say(Output)),
            Self::ChooseTableOrDropFiles => format!("choose a table with {}, or use {}", say(Table), say(DropFiles)),

            Self::CorrectEncoding => format!("if that is wrong, use {}", say(Encoding)),
            Self::CorrectHeaderLine => format!("if that is wrong, use {}", say(HeaderLine)),
            Self::CorrectDialect => format!("if that is wrong, use {}", say(Dialect)),
            Self::CorrectRowNames => format!("if that is wrong, use {}", say(NoRowNames)),
            Self::ReadEscapes => format!("if it does, use {}", say(BackslashEscapes)),
            Self::KeepLines => format!("to make rows of those below the header, use {}", say(KeepLines)),
            Self::ReadHeaderAsData => format!("if it is, use {}", say(NoHeader)),
            Self::ReadAsJsonLines => format!("for JSON Lines, use {}", say(JsonLinesInput)),
            Self::StoreAsText { column } => format!("to store them as text, use {}", typed(column, "text")),
            Self::SettleDates { column } => format!("settle that with {} or month-first", typed(column, "day-first")),
            Self::SettleNumbers { column } => {
                format!("settle that with {} or decimal-point", typed(column, "decimal-comma"))
            }
            Self::FreezeApart => {
                format!(
                    "if the files differ in their date order or decimal mark, freeze them apart with {}",
                    say(Types)
                )
            }

            Self::UseFormat2 => "use format 2".to_owned(),
            Self::LargerChunks => format!("raise {}, or use format 2", say(ChunkRows)),
            Self::SmallerChunks => format!("lower {}, and freeze again", say(ChunkRows)),
            Self::RoundOtherwise => format!("choose another level for {}", say(Quant)),

            Self::MakeKey => format!("make one with {}", say(Keygen)),
            Self::MakeRecipient => format!("make one with {}", say(KeygenRecipient)),
            Self::GiveAsRecipient => {
                format!("give it with {} to write, or give its identity file to read", say(Recipient))
            }
            Self::GiveKey => format!("give its key with {} or {}", say(Secrets), say(Kms)),
            Self::GiveKeyOrVariable => format!("give its key with {}, {} or PERMAFROST_KEY", say(Secrets), say(Kms)),
            Self::GiveToken => format!("give its unlock token with {}", say(Token)),
            Self::DecryptFirst => format!("decrypt it first, by freezing it with {}", say(Decrypt)),
            Self::RekeyCopy => format!("write a copy with {}, verify it, and delete the old one", say(Output)),

            Self::CompareValues => format!("to compare those, add {}", say(Values)),
            Self::KeepOriginal => "keep the original file".to_owned(),
            Self::RepairFirst => format!("run {} before changing it", say(Repair)),
            Self::RepairOrSalvage => {
                format!("give {} a second copy with {}, or use {}", say(Repair), say(Copies), say(Salvage))
            }
            Self::Salvage => format!("{} saves what is left", say(Salvage)),
            Self::AllowPartial => format!("to read the rest, thaw it with {}", say(AllowPartial)),
            Self::Restore => format!("run {} on it, which takes from minutes to two days", say(Restore)),
            Self::DespiteRetention => format!("to do it all the same, add {}", say(DespiteRetention)),

            Self::ConvertToJazmin => format!("convert the archive, by freezing it with {}", say(JazminFormat)),
            Self::WriteShared => format!("write it with {}", say(Shared)),
            Self::SortOrUpdate => format!("sort them, or merge them in with {}", say(JazminUpdate)),
            Self::ExtractFiles => format!("save them with {}, then freeze with {}", say(JazminExtract), say(DropFiles)),
        }
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(Term::neutral))
    }
}

/// A whole message: the fact, and then its remedy.
pub fn word_message(fact: impl fmt::Display, remedy: Option<&Remedy>, wording: Wording) -> String {
    match remedy {
        Some(remedy) => format!("{fact}; {}", remedy.worded(wording)),
        None => fact.to_string(),
    }
}

/// A setting or an operation that a remedy names. The enum is closed, so that no front end can lack a spelling.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the neutral wording says it")]
pub enum Term {
    // Settings
    AllowPartial,
    BackslashEscapes,
    ChunkRows,
    Codec,
    ColumnGroups,
    Columns,
    CompactIndexes,
    Copies,
    Decrypt,
    Delimiter,
    DespiteRetention,
    Dialect,
    DropFiles,
    Encoding,
    Exclude,
    Force,
    HeaderLine,
    Indexes,
    JazminFormat,
    JsonLinesInput,
    KeepLines,
    Kms,
    Metadata,
    NoHeader,
    NoRowNames,
    Output,
    OutputFormat,
    Parity,
    Predictors,
    Quant,
    Recipient,
    Repack,
    Replace,
    KeepVersions,
    Secrets,
    Shared,
    SortedBy,
    Table,
    Token,
    TypeOf { column: String, hint: &'static str },
    Types,
    Values,

    // Operations
    JazminExtract,
    JazminUpdate,
    Keygen,
    KeygenRecipient,
    Repair,
    Restore,
    Salvage,
}

impl Term {
    /// Words that suit any caller, and name no flag.
    pub fn neutral(&self) -> String {
        let words = match self {
            Self::AllowPartial => "the option to allow a partial archive",
            Self::ChunkRows => "the number of rows in a chunk",
            Self::Codec => "the codec",
            Self::ColumnGroups => "the column groups",
            Self::Columns => "a list of columns",
            Self::CompactIndexes => "the option for compact indexes",
            Self::Copies => "its list of copies",
            Self::Decrypt => "the option to decrypt",
            Self::Delimiter => "the delimiter",
            Self::DespiteRetention => "the option to do so despite the retention",
            Self::Dialect => "the options for the delimiter, quote, escape and trimming",
            Self::BackslashEscapes => "the option for backslash escapes",
            Self::KeepLines => "the option to keep lines",
            Self::NoRowNames => "the option for row names",
            Self::DropFiles => "the option to drop files",
            Self::Encoding => "the encoding option",
            Self::Exclude => "a glob to exclude",
            Self::Force => "the option to force",
            Self::HeaderLine => "the option for the header's line",
            Self::Indexes => "the indexes",
            Self::JazminFormat => "JAZMIN as the format",
            Self::JsonLinesInput => "jsonl as the input's format",
            Self::Kms => "a key service",
            Self::Metadata => "the metadata",
            Self::NoHeader => "the option for no header",
            Self::Output => "another output",
            Self::OutputFormat => "the option for the output's format",
            Self::Parity => "the parity",
            Self::Predictors => "the predictors",
            Self::Quant => "the rounding",
            Self::Recipient => "the recipients",
            Self::Repack => "the option to repack",
            Self::Replace => "the option to replace",
            Self::KeepVersions => "the option to keep versions",
            Self::Secrets => "a key file, a password",
            Self::Shared => "the option to share",
            Self::SortedBy => "the sort order",
            Self::Table => "the table option",
            Self::Token => "the keys",
            Self::TypeOf { hint, .. } => return format!("the type hint {hint}"),
            Self::Types => "the type hints",
            Self::Values => "the option to compare values",

            Self::JazminExtract => "a JAZMIN extraction",
            Self::JazminUpdate => "a JAZMIN update",
            Self::Keygen => "keygen",
            Self::KeygenRecipient => "keygen, as an identity",
            Self::Repair => "repair",
            Self::Restore => "restore",
            Self::Salvage => "salvage",
        };
        words.to_owned()
    }
}
