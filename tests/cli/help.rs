//! Help, completions and man pages cover every command.

use crate::sandbox::Sandbox;

fn commands(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.run("--help").exits(0).stdout.clone();
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<_> = names.filter(|name| !["", "help"].contains(name)).map(String::from).collect();
    assert!(names.len() > 15, "{help}");
    names
}

#[test]
fn every_command_has_an_example_whose_options_exist() {
    let sandbox = Sandbox::new();
    for command in commands(&sandbox) {
        let help = sandbox.run(&format!("{command} --help")).exits(0).stdout.clone();
        let example = help.split_once("Example").and_then(|(_, rest)| rest.split_once(&format!("geoingest {command}")));
        let (_, example) = example.unwrap_or_else(|| panic!("{command} has no example"));
        // Help is printed only if all that comes before the request for it parses.
        let options = example.lines().next().unwrap().split(" > ").next().unwrap();
        sandbox.run(&format!("{command} {options} --help")).exits(0);
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let sandbox = Sandbox::new();
    let complete = |words: &str| {
        let set_up = format!("source <(geoingest completions bash); COMP_WORDS=({words})");
        let call =
            r#"COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _geoingest geoingest "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}""#;
        sandbox.shell(&format!("{set_up}; {call}; echo ${{COMPREPLY[@]}}")).exits(0).stdout.clone()
    };
    assert_eq!(complete("geoingest repl"), "replay\n");
    assert_eq!(complete("geoingest put --dry"), "--dry-run\n");
}

#[test]
fn every_command_has_a_man_page() {
    let sandbox = Sandbox::new();
    sandbox.run("man-pages man/man1").exits(0);
    for command in commands(&sandbox) {
        assert!(sandbox.read(&format!("man/man1/geoingest-{command}.1")).contains(".SH SYNOPSIS"), "{command}");
    }
    assert!(sandbox.read("man/man1/geoingest-put.1").contains(r"\-\-converter"));
}

#[test]
fn a_misplaced_url_is_not_echoed() {
    for command in ["export postgresql://me:hush@127.0.0.1:1/db", "export -m=postgresql://me:hush@127.0.0.1:1/db"] {
        let ran = Sandbox::new().run(command);
        assert!(!ran.exits(2).says("postgresql://...").stderr.contains("hush"));
    }
}
