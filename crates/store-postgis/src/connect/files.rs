//! libpq's password file and service file.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::url::Parameters;

/// From the first line that matches the host, port, database and user. The error says why the file is passed over.
pub(super) fn password(file: &Path, wanted: [&str; 4]) -> Result<Option<String>, String> {
    let Ok(metadata) = fs::metadata(file) else { return Ok(None) };
    if metadata.permissions().mode() & 0o077 != 0 {
        return Err(format!("{} is ignored, because others can read it: run chmod 600 on it", file.display()));
    }
    let content = fs::read(file).map_err(|error| format!("{} cannot be read: {error}", file.display()))?;
    let matching = |line: &str| {
        let fields = fields(line);
        let matches = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(wanted.len()).filter(|_| matches)
    };
    Ok(String::from_utf8_lossy(&content).lines().filter(|line| !line.starts_with('#')).find_map(matching))
}

fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

/// The section with this name, if the file exists and has one.
pub(super) fn service(file: &Path, name: &str) -> Option<Parameters> {
    let (content, heading) = (fs::read_to_string(file).ok()?, format!("[{name}]"));
    let mut lines = content.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines.find(|line| *line == heading)?;
    let pairs = lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    Some(pairs.map(|(name, value)| (name.trim().into(), value.trim().into())).collect())
}
