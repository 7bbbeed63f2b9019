//! `completions` and `man-pages`, which are made from the definitions that parse the command line.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Exit;
use crate::arguments::Arguments;

#[derive(Args)]
pub struct Completions {
    pub shell: Shell,
}

#[derive(Args)]
pub struct ManPages {
    /// Where to write them. It is made if need be
    pub folder: PathBuf,
}

pub fn completions(Completions { shell }: &Completions) -> Result<Exit> {
    // The generator panics if it cannot write, as when a pipe closes.
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut Arguments::command(), "geoingest", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Exit::Success)
}

pub fn man_pages(ManPages { folder }: &ManPages) -> Result<Exit> {
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Arguments::command(), folder))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(Exit::Success)
}
