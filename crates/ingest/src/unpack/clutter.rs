//! Files that travel with data but are plainly not data. When in doubt a file is data, and fails loudly if it is not.

use super::archive::{Archive, Entry};

const DOCUMENT_EXTENSIONS: &[&str] = &[
    "md", "rst", "rtf", "pdf", "doc", "docx", "odt", "htm", "html", "png", "jpg", "jpeg", "gif", "svg", "xsd", "xsl",
    "avsc", "csvt", "sld", "qml", "lyr", "md5", "sha1", "sha256", "sig", "crc",
];
/// These are not data if they are plain text. `licences.csv` is.
pub(super) const NOTE_NAMES: &[&str] = &[
    "readme",
    "read_me",
    "read-me",
    "license",
    "licence",
    "copying",
    "copyright",
    "notice",
    "changelog",
    "changes",
    "authors",
    "citation",
    "version",
    "md5sums",
    "sha256sums",
    "_success",
];
/// The side files that a shapefile is read with.
pub(crate) const SHAPEFILE_PARTS: [&str; 4] = ["dbf", "shx", "prj", "cpg"];
const SHAPEFILE_SIDES: &[&str] = &[
    "shp.xml",
    "shp.iso.xml",
    "shp.ea.iso.xml",
    "shx",
    "dbf",
    "prj",
    "cpg",
    "cst",
    "qpj",
    "qix",
    "qmd",
    "sbn",
    "sbx",
    "fbn",
    "fbx",
    "fix",
    "ain",
    "aih",
    "ixs",
    "mxs",
    "atx",
    "idm",
    "ind",
];

/// If this is named as a shapefile's side files are, the name of that shapefile, in lower case.
pub fn shapefile_of(name: &str) -> Option<String> {
    let name = name.to_lowercase();
    SHAPEFILE_SIDES.iter().find_map(|side| Some(format!("{}.shp", name.strip_suffix(side)?.strip_suffix('.')?)))
}

/// The places of the entries that are data, and the names of those that nothing will read.
pub(super) fn sort_out(archive: &Archive) -> (Vec<usize>, Vec<&str>) {
    let (mut data, mut skipped) = (Vec::new(), Vec::new());
    for (index, Entry { name, length, .. }) in archive.entries.iter().enumerate() {
        let is_side_file = shapefile_of(name).is_some_and(|shapefile| archive.entry(&shapefile).is_some());
        if is_side_file && name.rsplit('.').next().is_some_and(|side| SHAPEFILE_PARTS.contains(&&*side.to_lowercase()))
        {
            continue;
        }
        if is_side_file || *length == 0 || is_clutter(&name.to_lowercase()) {
            skipped.push(name.as_str());
        } else {
            data.push(index);
        }
    }
    (data, skipped)
}

fn is_clutter(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let stem = name.strip_suffix(".txt").unwrap_or(name);
    let last_word = stem.rsplit('.').next().unwrap_or_default();
    path.split('/').any(|part| part == "__macosx" || (part.starts_with('.') && !matches!(part, "." | "..")))
        || matches!(name, "thumbs.db" | "desktop.ini")
        || name.rsplit_once('.').is_some_and(|(_, extension)| DOCUMENT_EXTENSIONS.contains(&extension))
        || NOTE_NAMES.contains(&last_word)
        || (stem.starts_with("readme") && !stem.contains('.'))
}

/// Nothing if there are no names.
pub(super) fn listed(lead: &str, names: &[&str]) -> String {
    const MOST: usize = 20;
    let shown: Vec<_> = names.iter().take(MOST).map(|name| name.replace(char::is_control, "?")).collect();
    match names.len() {
        0 => String::new(),
        1..=MOST => format!("{lead}{}", shown.join(", ")),
        all => format!("{lead}{} and {} more", shown.join(", "), all - MOST),
    }
}
