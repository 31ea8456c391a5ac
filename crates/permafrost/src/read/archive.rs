//! An open archive of any format.

use std::sync::{Arc, OnceLock};

use permafrost_io::v2::files::Role;
use permafrost_model::{ArchiveReader, Damage, Error, Result, Summary};
use permafrost_store::{Access, CachedEnds, Object};

use super::table::{StoredTable, TableReader};
use crate::container::Reader;
use crate::tree::Tree;
use crate::{Keys, OperationError, Place, Resources, jzm};

/// An archive that is open for reading. Clones share it.
#[derive(Clone)]
pub struct Archive {
    contents: Arc<Contents>,
    place: Option<Place>,
    /// What errors call it.
    name: Option<Arc<str>>,
    pub(crate) resources: Resources,
    pub(crate) allows_partial: bool,
    /// Dropped with the last clone, for whoever lent the archive and wants to know when its use has ended.
    pub(crate) loan: Option<Arc<dyn Send + Sync>>,
}

struct Contents {
    reader: Reader,
    object: Arc<dyn Object>,
    /// All of them, also the two that hold its files.
    tables: OnceLock<Vec<Arc<StoredTable>>>,
    tree: OnceLock<Arc<Tree>>,
}

impl Archive {
    /// Reads an archive's description, and no rows. Without its key, an encrypted one gives only its summary.
    pub fn open(place: &Place, keys: &Keys) -> Result<Self> {
        Self::open_at(place, place.object()?, keys)
    }

    /// Opens the `object` that lies at `place`.
    pub(crate) fn open_at(place: &Place, object: Arc<dyn Object>, keys: &Keys) -> Result<Self> {
        let archive = Self::from_object(object, keys).map_err(|error| error.at(place))?;
        Ok(Self { place: Some(place.clone()), ..archive.named(&place.to_string()) })
    }

    /// Opens an archive in any storage, as [`open`](Self::open) does.
    pub fn from_object(object: Arc<dyn Object>, keys: &Keys) -> Result<Self> {
        let object = Arc::new(CachedEnds::new(object));
        let reader = Reader::open(object.clone(), &keys.ring)?;
        let contents = Arc::new(Contents { reader, object, tables: OnceLock::new(), tree: OnceLock::new() });
        let resources = Resources::default();
        let archive = Self { contents, place: None, name: None, resources, allows_partial: false, loan: None };
        if !archive.is_encrypted() && keys.insist_on_encryption() {
            return Err(OperationError::KeyForPlainArchive.into());
        }
        Ok(archive)
    }

    /// What messages call it.
    pub(crate) fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("the archive")
    }

    pub(crate) fn named(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets the memory that reading may use, and who hears of its progress.
    #[must_use]
    pub fn with_resources(self, resources: Resources) -> Self {
        Self { resources, ..self }
    }

    /// Lets the rows of a salvaged archive be read, although some are missing.
    #[must_use]
    pub fn allow_partial(self) -> Self {
        Self { allows_partial: true, ..self }
    }

    /// Where it was opened, unless it came from an object.
    pub fn place(&self) -> Option<&Place> {
        self.place.as_ref()
    }

    /// What can be said without a key.
    pub fn summary(&self) -> &Summary {
        self.reader().summary()
    }

    /// Whether it takes a key to read it.
    pub fn is_encrypted(&self) -> bool {
        !self.summary().key_slots.is_empty()
    }

    /// The widest permissions for a file that is made from its contents.
    pub fn access(&self) -> Access {
        if self.is_encrypted() { Access::PRIVATE } else { self.object().access() }
    }

    /// A reader for each table.
    pub fn tables(&self) -> Result<Vec<TableReader>> {
        let tables = self.stored_tables()?.iter().filter(|table| self.role_of(table).is_none());
        Ok(tables.map(|table| TableReader::new(self.clone(), table.clone())).collect())
    }

    /// The table of this name, or the only one.
    pub fn table(&self, name: Option<&str>) -> Result<TableReader> {
        let tables = self.tables()?;
        let names = || tables.iter().map(|table| &table.table().name);
        let table = match (name, &tables[..]) {
            (None, [only]) => only,
            (None, []) if self.has_tree()? => return Err(OperationError::OnlyFiles.into()),
            (None, []) => return Err(OperationError::NoTable.into()),
            (None, _) => return Err(OperationError::WhichTable(names().cloned().collect()).into()),
            (Some(name), _) => {
                let named = tables.iter().find(|table| table.table().name == name);
                named.ok_or_else(|| OperationError::unknown("table", name, names()))?
            }
        };
        Ok(table.clone())
    }

    /// The table at this position, if there is one.
    pub(crate) fn table_at(&self, index: usize) -> Result<Option<TableReader>> {
        Ok(self.stored_tables()?.get(index).map(|table| TableReader::new(self.clone(), table.clone())))
    }

    /// One of the tables that hold its files.
    pub(crate) fn own_table(&self, role: Role) -> Result<Option<TableReader>> {
        let table = self.stored_tables()?.iter().find(|table| self.role_of(table) == Some(role));
        Ok(table.map(|table| TableReader::new(self.clone(), table.clone())))
    }

    /// The stored bytes of its list of files, and of what no table holds of those files.
    pub fn bytes_beside_tables(&self) -> Result<u64> {
        let mut bytes = 0_u64;
        for table in [self.own_table(Role::List)?, self.own_table(Role::Bytes)?].iter().flatten() {
            bytes = table.usage()?.iter().filter_map(|column| column.bytes).fold(bytes, u64::saturating_add);
        }
        Ok(bytes)
    }

    fn role_of(&self, table: &StoredTable) -> Option<Role> {
        Role::of(&table.table.schema).filter(|_| matches!(self.container(), Reader::V2(_)))
    }

    pub(crate) fn tree_cell(&self) -> &OnceLock<Arc<Tree>> {
        &self.contents.tree
    }

    /// Whether both are clones of one open archive.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.contents, &other.contents)
    }

    fn stored_tables(&self) -> Result<&[Arc<StoredTable>]> {
        let tables = self.reader().tables().map_err(|error| self.locate(error))?.iter().enumerate();
        Ok(self.contents.tables.get_or_init(|| tables.map(|(index, table)| StoredTable::new(index, table)).collect()))
    }

    /// The reader of what only a JAZMIN file has.
    pub fn jazmin(&self) -> Result<&jzm::Reader> {
        match self.container() {
            Reader::Jazmin(reader) => Ok(reader),
            Reader::V2(_) | Reader::V1(_) => Err(self.locate(OperationError::NeedsJazmin)),
        }
    }

    /// The damage that reading has met and overcome so far.
    pub fn healed(&self) -> Vec<Damage> {
        self.reader().healed()
    }

    pub(crate) fn container(&self) -> &Reader {
        &self.contents.reader
    }

    pub(crate) fn reader(&self) -> &dyn ArchiveReader {
        self.container().as_reader()
    }

    pub(crate) fn object(&self) -> &dyn Object {
        self.contents.object.as_ref()
    }

    /// Fails before any output is begun, if no rows could be read.
    pub(crate) fn check_readable(&self) -> Result<()> {
        match self.summary() {
            Summary { locked: true, .. } => Err(self.locate(OperationError::Locked)),
            Summary { partial: true, .. } if !self.allows_partial => Err(self.locate(OperationError::Partial)),
            _ => Ok(()),
        }
    }

    pub(crate) fn locate(&self, error: impl Into<Error>) -> Error {
        self.name.iter().fold(error.into(), Error::at)
    }
}
