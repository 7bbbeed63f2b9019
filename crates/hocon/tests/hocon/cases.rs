//! Runs the tables of cases, whose format `java.txt` explains.

use crate::resolve;

const JAVA: &str = include_str!("java.txt");
const DIFFERENCES: &str = include_str!("differences.txt");

fn cases(table: &str) -> Vec<(String, &str)> {
    let visible = |text: &str| text.replace('⏎', "\n").replace('␍', "\r").replace('⇥', "\t").replace('␣', "\u{feff}");
    let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with(';'));
    lines.map(|line| line.split_once(" ⇒ ").unwrap()).map(|(text, answer)| (visible(text), answer)).collect()
}

fn check(table: &str) {
    for (text, expected) in cases(table) {
        let answer = resolve(&text).map_or_else(|_| "error".to_owned(), |root| root.canonical());
        assert_eq!(answer, expected, "{text}");
    }
}

#[test]
fn answers_agree_with_java() {
    check(JAVA);
}

#[test]
fn known_differences_from_java_hold() {
    check(DIFFERENCES);
}

#[test]
fn mutated_texts_give_a_value_or_an_error_with_a_place() {
    let texts: Vec<Vec<char>> = cases(JAVA).iter().map(|(text, _)| text.chars().collect()).collect();
    let alphabet: Vec<char> = "{}[]\"\\$?+=:,.#/ \nabu01é🌍\u{feff}\0".chars().collect();
    let mut random = fastrand::Rng::with_seed(7);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut characters = random.choice(&texts).unwrap().clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..=characters.len());
            match random.u8(..4) {
                0 => characters.insert(at, *random.choice(&alphabet).unwrap()),
                1 if at < characters.len() => drop(characters.remove(at)),
                2 => characters.truncate(at),
                _ => characters.extend(['\n'].iter().chain(random.choice(&texts).unwrap())),
            }
        }
        let text = String::from_iter(characters);
        match resolve(&text) {
            Ok(root) => {
                accepted += 1;
                assert_eq!(resolve(&root.canonical()).unwrap().canonical(), root.canonical(), "{text}");
                for member in root.members().unwrap() {
                    let origin = member.node.origin_within(random.usize(..8)..random.usize(..8));
                    assert!(text.get(origin.span).is_some(), "{text}");
                }
            }
            Err(error) => assert!(text.get(error.origin.unwrap().span).is_some(), "{text}"),
        }
    }
    assert!(accepted > 2_000, "only {accepted} texts were valid");
}
