use geoingest_filter::{Authorisations, check_label};

#[test]
fn a_label_is_visible_if_its_expression_holds() {
    let auths: Authorisations = r#"ops, eu,a.b:c/d-e_f,"x,\"y\\",Tromsø"#.parse().unwrap();
    let seen =
        ["ops", "ops&(eu|us)", "us|((eu))", "ops&eu&a.b:c/d-e_f", r#""x,\"y\\"&"ops""#, "\"Tromsø\"", "ops,,eu,"];
    let hidden = ["us", "OPS", "op", "ops&us", "(us&eu)|admin", "ops,us", "\"ops,eu\""];
    for label in seen.into_iter().chain(hidden) {
        assert_eq!(check_label(label), Ok(()));
        assert_eq!(auths.can_see(label), seen.contains(&label), "{label}");
        assert!(!"".parse::<Authorisations>().unwrap().can_see(label), "{label}");
    }
}

#[test]
fn nobody_sees_a_malformed_label() {
    let auths: Authorisations = "a,b,c".parse().unwrap();
    let deep = format!("{}a{}", "(".repeat(100_000), ")".repeat(100_000));
    for label in [
        "a|b&c", "a&b|c", "a|", "&a", "()", "(a", "a)", "a b", " a", "a||b", "(a,b)", "a(b)", "\"\"", "\"a",
        "\"a\\b\"", "é", &deep,
    ] {
        assert!(check_label(label).is_err() && !auths.can_see(label), "{label}");
    }
    let reason = check_label("a&b|c").unwrap_err().to_string();
    assert_eq!(reason, "the label \"a&b|c\" is malformed at character 4: & and | cannot be mixed without brackets");
    assert!("a&b".parse::<Authorisations>().is_err());
}
