//! From the paths on the command line to inputs. A path that is missing stops the run before anything is loaded.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use geoingest_core::did_you_mean;
use geoingest_ingest::{Input, remote_inputs, scheme_of, shapefile_of};

/// `own_files` are the run's store, output and rejects, which a folder or a pattern must not bring in.
pub fn gather(paths: &[PathBuf], own_files: &[&Path]) -> Result<Vec<Input>> {
    if paths.is_empty() {
        let is_device = |file: File| file.metadata().is_ok_and(|metadata| metadata.file_type().is_char_device());
        let is_unpiped =
            io::stdin().is_terminal() || io::stdin().as_fd().try_clone_to_owned().map(File::from).is_ok_and(is_device);
        ensure!(!is_unpiped, "there is no input: name a file or a folder, or pipe data in");
        return Ok(vec![standard_input()]);
    }
    let real_files = own_files.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut gatherer = Gatherer { inputs: Vec::new(), own_files: real_files, folders: Vec::new() };
    for path in paths {
        if scheme_of(path).is_some() {
            gatherer.inputs.append(&mut remote_inputs(path, own_files)?);
            continue;
        }
        let before = gatherer.inputs.len();
        gatherer.add_named(path)?;
        ensure!(gatherer.inputs.len() > before, "there are no files to load in {}", path.display());
    }
    Ok(without_side_files(gatherer.inputs))
}

/// A shapefile is one input, even if the shell spells out `roads.*`.
fn without_side_files(mut inputs: Vec<Input>) -> Vec<Input> {
    let names: HashSet<_> = inputs.iter().map(|input| input.name.to_lowercase()).collect();
    inputs.retain(|input| !shapefile_of(&input.name).is_some_and(|shapefile| names.contains(&shapefile)));
    inputs
}

/// The paths that some lists hold, one to a line. With no list, or with `-`, standard input is one.
pub fn listed_in(lists: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let standard_input = [PathBuf::from("-")];
    let mut paths = Vec::new();
    for list in if lists.is_empty() { &standard_input } else { lists } {
        ensure!(
            scheme_of(list).is_none(),
            "a list given with --src-list must be a local file, though it may name URLs"
        );
        let text = if *list == standard_input[0] { io::read_to_string(io::stdin()) } else { fs::read_to_string(list) };
        let text = text.with_context(|| unreadable(list))?;
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        paths.extend(lines.filter(|line| !line.is_empty()).map(PathBuf::from));
    }
    ensure!(!paths.is_empty(), "there is no input: the lists given with --src-list name no file");
    Ok(paths)
}

fn standard_input() -> Input {
    Input::stream("stdin".into(), Box::new(io::stdin()))
}

struct Gatherer {
    inputs: Vec<Input>,
    own_files: Vec<PathBuf>,
    /// The folders that are being walked, so that a link back to one ends the walk.
    folders: Vec<PathBuf>,
}

impl Gatherer {
    fn add_named(&mut self, path: &Path) -> Result<()> {
        match fs::metadata(path) {
            _ if path == Path::new("-") => self.inputs.push(standard_input()),
            Ok(found) if found.is_dir() => self.add_folder(path)?,
            Ok(found) => self.inputs.push(Input::file(path, &found).with_context(|| unreadable(path))?),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => self.add_pattern(path)?,
            Err(cause) => return Err(cause).with_context(|| unreadable(path)),
        }
        Ok(())
    }

    fn add_pattern(&mut self, path: &Path) -> Result<()> {
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let pattern = path.to_str().filter(|text| text.contains(['*', '?', '[']));
        let Some(matches) = pattern.and_then(|pattern| glob::glob_with(pattern, options).ok()) else {
            bail!("there is no file {}{}", path.display(), similar_name(path));
        };
        matches.into_iter().try_for_each(|found| self.add_found(&found?))
    }

    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let real = folder.canonicalize().with_context(|| unreadable(folder))?;
        if self.folders.contains(&real) {
            return Ok(());
        }
        let names = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let mut names: Vec<_> = names.with_context(|| unreadable(folder))?;
        names.retain(|name: &std::ffi::OsString| !name.as_encoded_bytes().starts_with(b"."));
        names.sort_unstable();
        self.folders.push(real);
        names.iter().try_for_each(|name| self.add_found(&folder.join(name)))?;
        self.folders.pop();
        Ok(())
    }

    fn add_found(&mut self, path: &Path) -> Result<()> {
        let is_own =
            |own: &PathBuf| own.file_name() == path.file_name() && path.canonicalize().is_ok_and(|real| real == *own);
        if self.own_files.iter().any(is_own) {
            return Ok(());
        }
        let found = fs::metadata(path).with_context(|| unreadable(path))?;
        if found.is_file() {
            self.inputs.push(Input::file(path, &found).with_context(|| unreadable(path))?);
        } else if found.is_dir() && path.extension().is_none_or(|extension| extension != "rejects") {
            self.add_folder(path)?;
        }
        Ok(())
    }
}

fn unreadable(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

fn similar_name(missing: &Path) -> String {
    let folder = missing.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let neighbours = fs::read_dir(folder).into_iter().flatten().flatten();
    let names: Vec<_> = neighbours.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    did_you_mean(&missing.file_name().unwrap_or_default().to_string_lossy(), names.iter().map(String::as_str))
}
