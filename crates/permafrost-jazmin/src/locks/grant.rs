//! What the owner of a shared file has granted, and the secrets that each grant yields.

use std::collections::BTreeSet;

use chrono::{DateTime, SecondsFormat};
use permafrost_crypto::{AccessKey, Key, UnlockToken};
use permafrost_model::Result;
use serde::{Deserialize, Serialize};

use super::derive;
use super::signature::{Signer, fingerprint};
use super::slots::{Bundle, slot_id};
use super::vault::{Vault, id_text};
use crate::JazminError;
use crate::error::{Malformed, Parsed};
use crate::layout::EVERYONE;
use crate::layout::json::Base64;
use crate::layout::section::Lock;

/// How far a clock may lag behind the writer's.
const CLOCK_SLACK_MS: i64 = 5 * 60 * 1000;

/// The partitions, column groups or file groups of a grant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "StoredScope", into = "StoredScope")]
pub enum Scope {
    /// Every one, now and later.
    All,
    /// Those with these names. The default column group, and the partition of an unpartitioned table, are `*`.
    Named(Vec<String>),
}

/// What one access key may read.
#[derive(Clone, Debug)]
pub struct Grant {
    /// The key.
    pub key: AccessKey,
    /// The partitions.
    pub rows: Scope,
    /// The column groups.
    pub columns: Scope,
    /// File groups beyond `*` and those that are named after the partitions.
    pub files: Scope,
    /// A name for people.
    pub label: Option<String>,
    /// When readers start to refuse the key, in milliseconds since 1970.
    pub expires_ms: Option<i64>,
    /// What an online grant needs besides its key.
    pub token: Option<UnlockToken>,
}

impl Grant {
    /// A new access key of this owner, which sees the default columns of no rows until the grant says more.
    pub fn generate(owner: &Key) -> Result<Self> {
        let key = AccessKey { secret: Key::generate()?, owner: fingerprint(&Signer::new(owner).public) };
        let (rows, columns, files) = (Scope::none(), Scope::Named(vec![EVERYONE.into()]), Scope::none());
        Ok(Self { key, rows, columns, files, label: None, expires_ms: None, token: None })
    }

    /// The key's id in hexadecimal, which is no secret.
    pub fn id(&self) -> String {
        hex::encode(slot_id(&self.key.secret))
    }

    /// Whether this is its id or its label.
    pub fn is_called(&self, name: &str) -> bool {
        self.id() == name || self.label.as_deref() == Some(name)
    }

    /// Whether its time is up.
    pub fn has_expired(&self) -> bool {
        self.expires_ms.is_some_and(|expires| expires <= super::now_ms())
    }

    /// The expiry as an ISO 8601 time.
    pub fn expires(&self) -> Option<String> {
        Some(DateTime::from_timestamp_millis(self.expires_ms?)?.to_rfc3339_opts(SecondsFormat::Millis, true))
    }

    /// Whether this allows all that `earlier` does, for as long.
    pub fn covers(&self, earlier: &Self) -> bool {
        let share = |grant: &Self| grant.token.as_ref().map(|token| *token.0.as_bytes());
        self.rows.covers(&earlier.rows)
            && self.columns.covers(&earlier.columns)
            && self.files.covers(&earlier.files)
            && self.expires_ms.unwrap_or(i64::MAX) >= earlier.expires_ms.unwrap_or(i64::MAX)
            && (self.token.is_none() || share(self) == share(earlier))
    }

    /// The secrets for the key's slot.
    pub(crate) fn bundle(&self, vault: &Vault, present: &OwnerDirectory, groups: &BTreeSet<String>) -> Result<Bundle> {
        let owner = vault.owner()?;
        let with_secret =
            |name: String, lock: fn(String) -> Lock| Some((name.clone(), Base64(vault.secret(&lock(name))?)));
        let id = |name: &String| id_text(&vault.id_of(name));
        let partitions: BTreeSet<&String> = present.partitions.iter().filter(|name| self.rows.has(name)).collect();
        let is_own = |name| partitions.contains(name) || (self.rows != Scope::All && self.rows.has(name));
        let files = present.file_groups.iter().filter(|&name| name == EVERYONE || self.files.has(name) || is_own(name));
        let columns = groups.iter().filter(|name| self.columns.has(name));
        Ok(Bundle {
            header: Base64(owner.header.clone()),
            partitions: partitions.iter().filter_map(|name| with_secret(id(name), Lock::Partition)).collect(),
            partition_names: partitions.iter().map(|&name| (id(name), name.clone())).collect(),
            columns: columns.filter_map(|name| with_secret(name.clone(), Lock::Columns)).collect(),
            files: files.filter_map(|name| with_secret(id(name), Lock::Files)).collect(),
            expires: self.expires(),
            online: self.token.as_ref().map(|_| true),
            submission: Some(Base64(submission_key(&owner.key, &self.id()))),
        })
    }
}

/// The key with which the holder of an access key locks the files that go back to the owner.
pub fn submission_key(owner: &Key, key_id: &str) -> Key {
    derive(&[owner], &[], &format!("submission/{key_id}"))
}

/// Refuses a key whose time is up, and a clock that was plainly turned back.
pub fn check_expiry(bundle: &Bundle, written_ms: i64, now_ms: i64) -> Result<()> {
    match &bundle.expires {
        Some(expires) if now_ms > parse_time(expires)? => {
            Err(JazminError::Expired(expires.escape_debug().to_string()).into())
        }
        Some(_) if now_ms < written_ms.saturating_sub(CLOCK_SLACK_MS) => Err(JazminError::ClockBehind.into()),
        _ => Ok(()),
    }
}

fn parse_time(text: &str) -> Parsed<i64> {
    Ok(DateTime::parse_from_rfc3339(text).map_err(|_| Malformed("a grant's expiry is no time"))?.timestamp_millis())
}

impl Scope {
    fn none() -> Self {
        Self::Named(Vec::new())
    }

    fn is_none(&self) -> bool {
        *self == Self::none()
    }

    fn has(&self, name: &String) -> bool {
        match self {
            Self::All => true,
            Self::Named(names) => names.contains(name),
        }
    }

    fn covers(&self, other: &Self) -> bool {
        match other {
            Self::All => *self == Self::All,
            Self::Named(names) => names.iter().all(|name| self.has(name)),
        }
    }
}

/// The names and grants that only the owner reads.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerDirectory {
    pub partitions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub file_groups: Vec<String>,
    pub grants: Vec<StoredGrant>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "GrantRecord", into = "GrantRecord")]
pub struct StoredGrant(pub Grant);

#[derive(Serialize, Deserialize)]
struct GrantRecord {
    key: String,
    rows: Scope,
    columns: Scope,
    #[serde(default = "Scope::none", skip_serializing_if = "Scope::is_none")]
    files: Scope,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires: Option<String>,
    mode: Option<Mode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    share: Option<Base64>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Offline,
    Online,
}

impl From<StoredGrant> for GrantRecord {
    fn from(StoredGrant(grant): StoredGrant) -> Self {
        let (key, expires) = (grant.key.to_text().to_string(), grant.expires());
        let mode = Some(if grant.token.is_some() { Mode::Online } else { Mode::Offline });
        let Grant { rows, columns, files, label, token, .. } = grant;
        Self { key, rows, columns, files, label, expires, mode, share: token.map(|token| Base64(token.0)) }
    }
}

impl TryFrom<GrantRecord> for StoredGrant {
    type Error = Malformed;

    fn try_from(GrantRecord { key, rows, columns, files, label, expires, mode, share }: GrantRecord) -> Parsed<Self> {
        let key = AccessKey::from_text(&key).map_err(|_| Malformed("a grant's key is malformed"))?;
        let share = (mode == Some(Mode::Online)).then(|| share.ok_or(Malformed("an online grant lacks its token")));
        let (expires_ms, token) = (expires.as_deref().map(parse_time).transpose()?, share.transpose()?);
        Ok(Self(Grant { key, rows, columns, files, label, expires_ms, token: token.map(|share| UnlockToken(share.0)) }))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredScope {
    Star(String),
    Names(Vec<String>),
}

impl From<Scope> for StoredScope {
    fn from(scope: Scope) -> Self {
        match scope {
            Scope::All => Self::Star(EVERYONE.into()),
            Scope::Named(names) => Self::Names(names),
        }
    }
}

impl TryFrom<StoredScope> for Scope {
    type Error = Malformed;

    fn try_from(stored: StoredScope) -> Parsed<Self> {
        match stored {
            StoredScope::Star(text) if text == EVERYONE => Ok(Self::All),
            StoredScope::Star(_) => Err(Malformed("a grant names neither all nor a list")),
            StoredScope::Names(names) => Ok(Self::Named(names)),
        }
    }
}
