use crate::{error, resolve};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn nesting_stops_at_256() {
    for (open, close) in [("{a=", "}"), ("[", "]"), ("${?unset} {a=", "}")] {
        let nested = |depth: usize| format!("a = {}1{}", open.repeat(depth - 1), close.repeat(depth - 1));
        assert!(resolve(&nested(256)).unwrap().canonical().contains('1'));
        assert!(error(&nested(257)).contains("more than 256 deep"));
        assert!(error(&nested(100_000)).contains("more than 256 deep"));
    }
    assert!(error(&format!("{}a = 1", "a.".repeat(100_000))).contains("more than 256 deep"));
    let wrapped = lines(300, |n| format!("k{n} = [${{?k{}}}]", n - 1));
    assert!(error(&wrapped).contains("more than 256 deep"));
}

#[test]
fn substitutions_cannot_blow_up() {
    for (first, doubled) in [("x", "@@"), ("[1]", "@ @"), ("[1]", "[@, @]"), ("{}", "{ a = @, b = @ }")] {
        let rest = lines(60, |n| format!("k{n} = {}", doubled.replace('@', &format!("${{k{}}}", n - 1))));
        assert!(error(&format!("k0 = {first}\n{rest}")).contains("substitutions expand"), "{doubled}");
    }
}

#[test]
fn long_chains_do_not_overflow_the_stack() {
    let backward = lines(5_000, |n| format!("k{n} = ${{k{}}}", n - 1));
    assert_eq!(resolve(&format!("k0 = 7\n{backward}")).unwrap().get("k5000").unwrap().integer().unwrap(), 7);
    assert!(error(&lines(5_000, |n| format!("k{n} = ${{k{}}}", n + 1))).contains("too long"));
    assert!(error(&"a = ${?a}x\n".repeat(5_000)).contains("too long"));
    assert!(error(&"a += ${?a}\na = ${?a}\n".repeat(5_000)).contains("too long"));
}

#[test]
fn wide_documents_fit_the_limits() {
    const COUNT: usize = 50_000;
    let keys = lines(COUNT, |n| format!("base.k{n} = {n}\nall.j{n} = ${{all.k{n}}}\nlist += ${{base.k{n}}}"));
    let root = resolve(&format!("all = ${{base}}\n{keys}")).unwrap();
    assert_eq!(root.get("all").unwrap().members().unwrap().len(), 2 * COUNT);
    assert_eq!(root.get("all.j50000").unwrap().integer().unwrap(), 50_000);
    let list = root.get("list").unwrap().list().unwrap();
    assert!(list.iter().map(|item| item.integer().unwrap()).eq(1..=50_000));
}
