//! The manual's commands run as they are printed.
//!
//! In a `console` block, a line that starts with `$ ` is run, and the lines after it are its output, in which `...`
//! stands for any text. A block whose first line is a comment holding only a file name is saved under that name first.

use std::fs;
use std::path::Path;

use crate::sandbox::Sandbox;

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once("...") else { return pattern == text };
    text.strip_prefix(start)
        .is_some_and(|text| (0..=text.len()).any(|skip| text.get(skip..).is_some_and(|text| matches(rest, text))))
}

/// Returns how many commands it ran.
fn run_page(page: &Path) -> usize {
    let sandbox = Sandbox::new();
    for example in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples")).unwrap().flatten() {
        sandbox.copy(&format!("examples/{}", example.file_name().display()));
    }
    let mut commands = 0;
    for block in fs::read_to_string(page).unwrap().split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap_or_default();
        let (first_line, rest) = body.split_once('\n').unwrap_or_default();
        if let Some(name) = first_line.strip_prefix("# ").filter(|name| name.contains('.') && !name.contains(' ')) {
            sandbox.write(name, rest);
        }
        for step in format!("\n{body}").split("\n$ ").skip(1).filter(|_| language == "console") {
            let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
            let output = sandbox.shell(&format!("exec 2>&1; {command}")).stdout;
            assert!(
                matches(expected.trim_end(), output.trim_end()),
                "{}: {command} printed:\n{output}",
                page.display()
            );
            commands += 1;
        }
    }
    commands
}

#[test]
#[cfg_attr(not(feature = "files"), ignore = "the manual describes the whole product")]
fn every_console_block_gives_the_output_that_it_shows() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    let commands: usize = pages.chain([root.join("README.md")]).map(|page| run_page(&page)).sum();
    assert!(commands > 0, "no command was found");
}
