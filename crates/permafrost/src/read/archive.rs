//! An open archive of any format.

use std::sync::Arc;

use permafrost_model::{ArchiveReader, Damage, Error, Result, Summary, Table};
use permafrost_store::{CachedEnds, Object};

use super::TableReader;
use crate::{Keys, OperationError, Place, Resources, jzm};

/// An archive that is open for reading. Clones share it.
#[derive(Clone)]
pub struct Archive {
    pub(crate) reader: Arc<dyn ArchiveReader>,
    /// The same reader, where the archive is a JAZMIN file.
    pub(crate) jazmin: Option<Arc<jzm::Reader>>,
    pub(crate) object: Arc<dyn Object>,
    pub(crate) place: Option<Place>,
    pub(crate) resources: Resources,
    pub(crate) allows_partial: bool,
}

impl Archive {
    /// Reads an archive's description, and no rows. Without its key, an encrypted one gives only its summary.
    pub fn open(place: &Place, keys: &Keys) -> Result<Self> {
        let archive = Self::from_object(place.object()?, keys).map_err(|error| error.at(place))?;
        Ok(Self { place: Some(place.clone()), ..archive })
    }

    /// The same, from any storage.
    pub fn from_object(object: Arc<dyn Object>, keys: &Keys) -> Result<Self> {
        let object = Arc::new(CachedEnds::new(object));
        // Format 2 may open although its first bytes cannot be read.
        let is_jazmin = object.read(0..object.size().min(4)).is_ok_and(|start| permafrost_jazmin::is_jazmin(&start));
        let jazmin = is_jazmin.then(|| jzm::Reader::open(object.clone(), &keys.ring).map(Arc::new)).transpose()?;
        let reader: Arc<dyn ArchiveReader> = match &jazmin {
            Some(reader) => reader.clone(),
            None => permafrost_io::open(object.clone(), &keys.ring)?.into(),
        };
        if reader.summary().key_slots.is_empty() && !keys.for_archive(false).is_empty() {
            return Err(OperationError::KeyForPlainArchive.into());
        }
        Ok(Self { reader, jazmin, object, place: None, resources: Resources::default(), allows_partial: false })
    }

    /// Whether these first bytes are an archive's, and not a table's.
    pub(crate) fn has_magic(head: &[u8]) -> bool {
        matches!(head, [b'P', b'R', b'M', b'S', ..=8, ..] | [b'J', b'Z', b'M', b'1' | b'N', _, 0, ..])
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
        self.reader.summary()
    }

    /// A reader for each table.
    pub fn tables(&self) -> Result<Vec<TableReader>> {
        let tables = self.reader.tables().map_err(|error| self.locate(error))?;
        Ok((0..)
            .zip(tables)
            .map(|(index, table)| TableReader::new(self.clone(), index, table.clone().into()))
            .collect())
    }

    /// The table of this name, or the only one.
    pub fn table(&self, name: Option<&str>) -> Result<TableReader> {
        let tables = self.reader.tables().map_err(|error| self.locate(error))?;
        let index = choose_table(tables, name)?;
        Ok(TableReader::new(self.clone(), index, tables[index].clone().into()))
    }

    /// The reader of what only a JAZMIN file has.
    pub fn jazmin(&self) -> Result<&jzm::Reader> {
        self.jazmin.as_deref().ok_or_else(|| self.locate(OperationError::NeedsJazmin.into()))
    }

    /// The damage that reading has met and overcome so far.
    pub fn healed(&self) -> Vec<Damage> {
        self.reader.healed()
    }

    /// Fails before any output is begun, if no rows could be read.
    pub(crate) fn check_readable(&self) -> Result<()> {
        match self.summary() {
            Summary { locked: true, .. } => Err(self.locate(OperationError::Locked.into())),
            Summary { partial: true, .. } if !self.allows_partial => Err(self.locate(OperationError::Partial.into())),
            _ => Ok(()),
        }
    }

    pub(crate) fn locate(&self, error: Error) -> Error {
        match &self.place {
            Some(place) => error.at(place),
            None => error,
        }
    }
}

fn choose_table(tables: &[Table], name: Option<&str>) -> Result<usize, OperationError> {
    let known = || tables.iter().map(|table| table.name.clone()).collect();
    match name {
        None if tables.len() == 1 => Ok(0),
        None => Err(OperationError::WhichTable(known())),
        Some(name) => tables.iter().position(|table| table.name == name).ok_or_else(|| OperationError::UnknownName {
            what: "table",
            name: name.to_owned(),
            known: known(),
        }),
    }
}
