//! The requests that the page makes of one archive.

use std::sync::Arc;

use permafrost::audit::{Audit, type_name};
use permafrost::jzm::UnlockToken;
use permafrost::{Archive, Format, Keyring, Keys, Object, Password, Resources, Result, TableReader, verify_object};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::ViewerError;
use crate::files::Files;
use crate::host;
use crate::view::{Selection, View, Window};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(crate) enum Request {
    Open { secrets: Secrets },
    Columns { table: usize },
    Select { selection: Selection },
    Count,
    Rows(Window),
    List { folder: usize, skip: usize },
    Find { text: String, skip: usize },
    Storage,
    SaveFile { file: usize },
    SaveRows { selection: Selection, columns: Option<Vec<usize>>, format: Layout },
    Verify { secrets: Secrets },
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Layout {
    Csv,
    Jsonl,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Secrets {
    /// Empty for none.
    password: String,
    /// The text of each file with a key or an unlock token.
    key_files: Vec<String>,
}

impl Secrets {
    fn keys(self) -> Result<Keys> {
        let mut ring = Keyring::default();
        for text in &self.key_files {
            match UnlockToken::from_text(text) {
                Ok(token) => ring.add_token(token),
                Err(_) => ring.add_key_text(text)?,
            }
        }
        if !self.password.is_empty() {
            ring.add_password(Password::new(self.password)?);
        }
        Ok(ring.into())
    }
}

pub(crate) struct Session {
    object: Arc<dyn Object>,
    archive: Option<Archive>,
    view: Option<View>,
    files: Option<Files>,
}

impl Session {
    pub(crate) fn new(object: Arc<dyn Object>) -> Self {
        Self { object, archive: None, view: None, files: None }
    }

    pub(crate) fn answer(&mut self, request: Request) -> Result<Value> {
        match request {
            Request::Open { secrets } => {
                let archive = Archive::from_object(self.object.clone(), &secrets.keys()?)?.allow_partial();
                let overview = overview(&archive)?;
                *self = Self { archive: Some(archive), ..Self::new(self.object.clone()) };
                Ok(overview)
            }
            Request::Columns { table } => Ok(columns(&self.table(table)?)),
            Request::Select { selection } => {
                let view = View::new(self.table(selection.table)?, &selection)?;
                Ok(self.view.insert(view).tally())
            }
            Request::Count => self.view()?.count_more(),
            Request::Rows(window) => {
                let mut rows = self.view()?.rows(&window)?;
                rows["hasHealed"] = self.archive()?.healed().iter().any(|damage| damage.healable).into();
                Ok(rows)
            }
            Request::List { folder, skip } => self.files()?.list(folder, skip),
            Request::Find { text, skip } => self.files()?.find(&text, skip),
            Request::Storage => storage(self.archive()?),
            Request::SaveFile { file } => self.files()?.save(file, host::output()).map(|()| Value::Null),
            Request::SaveRows { selection, columns, format } => {
                let format = match format {
                    Layout::Csv => Format::Csv,
                    Layout::Jsonl => Format::JsonLines,
                };
                let scan = selection.scan(&self.table(selection.table)?, columns.as_deref())?;
                scan.export(format, host::output()).map(Value::from)
            }
            Request::Verify { secrets } => self.verify(&secrets.keys()?),
        }
    }

    fn archive(&self) -> Result<&Archive> {
        Ok(self.archive.as_ref().ok_or(ViewerError::NoSuch("archive"))?)
    }

    fn table(&self, position: usize) -> Result<TableReader> {
        Ok(self.archive()?.tables()?.into_iter().nth(position).ok_or(ViewerError::NoSuch("table"))?)
    }

    fn view(&mut self) -> Result<&mut View> {
        Ok(self.view.as_mut().ok_or(ViewerError::NoSuch("selection"))?)
    }

    fn files(&mut self) -> Result<&Files> {
        let files = self.files.take().map_or_else(|| Files::of(self.archive()?), Ok)?;
        Ok(self.files.insert(files))
    }

    /// It needs no open archive, since one that is too damaged to open can still be told where.
    fn verify(&self, keys: &Keys) -> Result<Value> {
        let verdict = verify_object(self.object.clone(), keys, &Resources::default())?;
        let damage = verdict.damage.iter().map(|damage| json!({ "place": damage.place, "isHealed": damage.healable }));
        Ok(json!({
            "damage": Value::from_iter(damage),
            "isTorn": verdict.torn,
            "isPartial": verdict.partial,
            "rows": verdict.rows,
            "files": verdict.files,
        }))
    }
}

fn overview(archive: &Archive) -> Result<Value> {
    let summary = archive.summary();
    let tables = if summary.locked { Vec::new() } else { archive.tables()? };
    let tables = tables.iter().map(TableReader::table).map(|table| json!({ "name": table.name, "rows": table.rows }));
    Ok(json!({
        "format": summary.format,
        "keySlots": summary.key_slots,
        "isLocked": summary.locked,
        "isPartial": summary.partial,
        "tables": Value::from_iter(tables),
    }))
}

fn columns(reader: &TableReader) -> Value {
    let table = reader.table();
    let columns = table.schema.fields().iter().map(|field| {
        json!({
            "name": field.name(),
            "type": type_name(field),
            "isNumeric": field.data_type().is_numeric(),
            "isRounded": table.losses.iter().any(|loss| loss.column == *field.name()),
        })
    });
    columns.collect()
}

fn storage(archive: &Archive) -> Result<Value> {
    let audit = Audit::of(archive.clone())?.to_json(true, None)?;
    Ok(json!({ "audit": audit, "fileBytes": archive.bytes_beside_tables()? }))
}
