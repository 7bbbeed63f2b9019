//! A folder of `.avsc` files. A file whose name is a number, such as `42.avsc`, gives its schema that id.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::LookupError;
use super::references::Definitions;
use crate::Schema;
use crate::plain::json_of;

pub(super) fn id_in(file_stem: &str) -> Option<u32> {
    file_stem.parse().ok().filter(|_| !file_stem.starts_with('+'))
}

/// Each file's stem and schema. A file may use the types that the others define.
pub(super) fn load(folder: &Path) -> Result<Vec<(String, Schema)>, LookupError> {
    let unreadable = |path: &Path, cause| LookupError::Unavailable(format!("cannot read {}: {cause}", path.display()));
    let invalid = |path: &Path, reason| LookupError::Invalid(format!("{}: {reason}", path.display()));
    let mut paths: Vec<_> = match fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect()) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
        paths => paths.map_err(|cause| unreadable(folder, cause))?,
    };
    paths.sort();
    let (mut definitions, mut files) = (Definitions::default(), Vec::new());
    for path in paths {
        let stem = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".avsc"));
        let Some(stem) = stem.filter(|stem| !stem.starts_with('.')).map(String::from) else { continue };
        let text = fs::read_to_string(&path).map_err(|cause| unreadable(&path, cause))?;
        let json = json_of(&text).map_err(|reason| invalid(&path, reason))?;
        definitions.add(&json, "");
        files.push((path, stem, json));
    }
    let complete = |(path, stem, json): (std::path::PathBuf, _, _)| {
        Ok((stem, definitions.complete(json).map_err(|reason| invalid(&path, reason))?))
    };
    files.into_iter().map(complete).collect()
}

/// Writes the file durably. Returns false, having changed nothing, if it exists.
pub(super) fn save(folder: &Path, stem: &str, schema: &Schema) -> Result<bool, LookupError> {
    let write = || {
        let folder = std::path::absolute(folder)?;
        let new_folders = folder.ancestors().take_while(|folder| !folder.exists()).count();
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(&folder)?;
        writeln!(file, "{}", schema.text())?;
        file.as_file().sync_all()?;
        let is_new = match file.persist_noclobber(folder.join(format!("{stem}.avsc"))) {
            Err(refused) if refused.error.kind() == io::ErrorKind::AlreadyExists => false,
            moved => moved.map(|_| true)?,
        };
        folder.ancestors().take(new_folders + 1).try_for_each(|folder| File::open(folder)?.sync_all())?;
        Ok(is_new)
    };
    write().map_err(|cause: io::Error| {
        LookupError::Unavailable(format!("cannot keep the schema in {}: {cause}", folder.display()))
    })
}

/// Saves the schema under the first free id above `last`. Another process may have taken some.
pub(super) fn save_after(folder: &Path, last: u32, schema: &Schema) -> Result<u32, LookupError> {
    for id in (last..u32::MAX).map(|id| id + 1) {
        if save(folder, &id.to_string(), schema)? {
            return Ok(id);
        }
    }
    Err(LookupError::Conflict(format!("{}: there is no free schema id", folder.display())))
}
