//! Include statements, and the files that they bring in.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::parse::{Place, parse};
use crate::scan::Scanner;
use crate::tree::Tree;
use crate::{Error, Origin, Source, limits};

/// What is tried after a name that has none of these endings. Where several files exist, the later ones win.
const EXTENSIONS: [&str; 3] = [".properties", ".json", ".conf"];

/// Java takes a plain name that starts with one of these for a URL.
const URL_SCHEMES: [&str; 5] = ["http:", "https:", "ftp:", "file:", "jar:"];

pub struct Include {
    pub origin: Origin,
    path: PathBuf,
    required: bool,
}

impl Include {
    /// Takes an include statement if one comes next.
    pub fn scan(scanner: &mut Scanner) -> Result<Option<Include>, Error> {
        let start = scanner.position;
        if !scanner.eat("include") || scanner.at_word() {
            scanner.position = start;
            return Ok(None);
        }
        let mut opens = |function: &&str| {
            scanner.skip_lines();
            scanner.eat(function)
        };
        let required = opens(&"required(");
        let function = ["file(", "classpath(", "url("].into_iter().find(opens);
        scanner.skip_lines();
        if scanner.peek() != Some('"') {
            return Err(scanner.expected("a file name in double quotes (a key named include needs quotes too)"));
        }
        let name = scanner.quoted()?;
        for _ in 0..usize::from(required) + usize::from(function.is_some()) {
            scanner.skip_lines();
            if !scanner.eat(")") {
                return Err(scanner.expected("`)`"));
            }
        }
        let origin = scanner.origin_from(start);
        let folder = origin.source.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let path = match function {
            // Java looks for this one in the current folder, wherever the including file is.
            Some("file(") => PathBuf::from(&*name),
            Some("classpath(") => folder.join(name.trim_start_matches('/')),
            None if !URL_SCHEMES.iter().any(|scheme| name.starts_with(scheme)) => folder.join(&*name),
            _ => return Err(origin.error("a URL cannot be included; save the file and include it by its path")),
        };
        Ok(Some(Include { origin, path, required }))
    }

    fn candidates(&self) -> Vec<PathBuf> {
        if EXTENSIONS.iter().any(|extension| has_extension(&self.path, extension)) {
            return vec![self.path.clone()];
        }
        let with_extension = |extension| {
            let mut name = self.path.clone().into_os_string();
            name.push(extension);
            PathBuf::from(name)
        };
        EXTENSIONS.map(with_extension).into()
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(extension.as_bytes())
}

/// Reads the files of one document.
#[derive(Default)]
pub struct Loader {
    pub warnings: Vec<Error>,
    /// The real paths of the files being parsed, outermost first.
    open_files: Vec<PathBuf>,
    includes: usize,
    bytes: u64,
}

impl Loader {
    /// The root objects of the files that a statement names, in the order in which they merge.
    pub fn include(&mut self, include: &Include, place: &Place) -> Result<Vec<Arc<Tree>>, Error> {
        let origin = &include.origin;
        self.includes += 1;
        if self.includes > limits::INCLUDES {
            return Err(origin.error(format!("there are more than {} includes", limits::INCLUDES)));
        }
        if self.open_files.len() > limits::INCLUDE_DEPTH {
            return Err(origin.error(format!("includes are nested more than {} deep", limits::INCLUDE_DEPTH)));
        }
        let candidates = include.candidates();
        let mut roots = Vec::new();
        // A file that cannot be examined is not taken for missing: reading it gives the reason.
        for path in candidates.iter().filter(|path| path.try_exists().unwrap_or(true)) {
            if has_extension(path, ".properties") {
                let message = format!("{} is a Java properties file; rewrite it as a .conf file", path.display());
                return Err(origin.error(message));
            }
            roots.push(self.load(path, Some(origin), place.clone())?);
        }
        if roots.is_empty() {
            let endings = if candidates.len() > 1 { ".conf or .json" } else { "" };
            let missing = format!("there is no file {}{endings}", include.path.display());
            if include.required {
                return Err(origin.error(format!("this include is required, but {missing}")));
            }
            self.warnings.push(origin.error(format!("this include is skipped: {missing}")));
        }
        Ok(roots)
    }

    /// Parses a file, which the statement at `origin` asked for if there is one.
    pub fn load(&mut self, path: &Path, origin: Option<&Origin>, place: Place) -> Result<Arc<Tree>, Error> {
        let name = path.display().to_string();
        let error = |message| Error { origin: origin.cloned(), message };
        // A pipe has no real path.
        let real_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if self.open_files.contains(&real_path) {
            return Err(error(format!("{name} ends up including itself; remove one include of the cycle")));
        }
        let bytes = self.read(path).map_err(|cause| error(format!("cannot read {name}: {cause}")))?;
        let source = |text| Arc::new(Source { name, path: Some(path.to_owned()), text });
        let source = match String::from_utf8(bytes) {
            Ok(text) => source(text),
            Err(invalid) => {
                let source = source(String::from_utf8_lossy(invalid.as_bytes()).into_owned());
                let origin = Scanner::new(&source).origin_at(invalid.utf8_error().valid_up_to());
                return Err(origin.error("this is not UTF-8 text; save the file as UTF-8"));
            }
        };
        self.open_files.push(real_path);
        let root = parse(&source, place, self);
        self.open_files.pop();
        root
    }

    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.bytes += File::open(path)?.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)? as u64;
        if self.bytes > limits::FILE_BYTES {
            let megabytes = limits::FILE_BYTES >> 20;
            return Err(io::Error::other(format!("a configuration and its includes are limited to {megabytes} MiB")));
        }
        Ok(bytes)
    }
}
