use geoingest_core::{Scratch, Value, date};
use geoingest_filter::{Filter, Key, Outline};

use crate::{check, feature_type, matches};

#[test]
fn logic_binds_as_in_ecql() {
    let cases = "
        + INCLUDE
        - exclude
        + n = 5 OR n = 6 AND n = 7
        - (n = 5 OR n = 6) AND n = 7
        - NOT n = 6 AND n = 7
        + NOT (n = 6 AND n = 7)
        + [n = 5] and not not (((n = 5)))
        + (n + 1) * 2 = 12
        + ((n) + 1 * 2 = 7)
        + n-1-1 = 3 AND n / 2 = 2.5 AND 2 * -3 < n
        + 4 < n AND 5 <= n AND 1 = 1
        + n EXISTS AND m DOES-NOT-EXIST
        - \"m\" EXISTS
        + IN ('a1', 'b') AND ID IN ('a1') AND NOT IN ('A1', 7)
        + \"n\" = 5 AND ns:n = 5";
    check("n:Integer", &[Some("5")], cases);
}

#[test]
fn a_test_of_null_is_false_and_its_negation_true() {
    let cases = "
        - n = 1
        - n < 1 OR n >= 1 OR n BETWEEN 1 AND 2 OR n IN (1) OR s LIKE '%' OR n + 1 > 0 OR n = n
        - t BEFORE 2024-01-01T00:00:00Z OR strLength(s) = 0
        - DISJOINT(g, POINT(0 0)) OR BEYOND(g, POINT(0 0), 1, feet) OR BBOX(g, -180, -90, 180, 90)
        + n <> 1 AND n != 1 AND NOT (n < 1) AND n NOT IN (1) AND s NOT LIKE 'x%' AND n NOT BETWEEN 1 AND 2
        + n IS NULL AND g IS NULL
        - n IS NOT NULL";
    check("n:Integer,s:String,t:Date,g:Point", &[None; 4], cases);
}

#[test]
fn numbers_compare_exactly() {
    let cases = "
        + big = 9007199254740993 AND big > 9007199254740992 AND big > 9007199254740992.0 AND big = '9007199254740993'
        - big = 9007199254740992.0 OR big IN (9007199254740992, 9007199254740994.0)
        + big - 1 = 9007199254740992 AND big * big > 8e31 AND big < 1e19
        + n < 2.5 AND n > 1.5 AND n < 3000000000 AND n = 2.0 AND n IN (3, 2.0, 1) AND n BETWEEN 2 AND 2
        - n = 2.5 OR n BETWEEN 3 AND 1
        + f = 0.1 AND f <= .1 AND f IN (0.1) AND f = '0.1' AND f < 1e300 AND f < n AND n IN (f, 2)
        + zero = 0 AND zero >= 0.0 AND zero IN (0) AND zero < 'Infinity'
        - nan = 1 OR nan < 1 OR nan >= 1 OR nan = nan OR nan IN (1, 2) OR nan IS NULL
        + nan <> 1";
    let cells = ["9007199254740993", "2", "0.1", "-0.0", "NaN"].map(Some);
    check("big:Long,n:Integer,f:Float,zero:Double,nan:Double", &cells, cases);
}

#[test]
fn text_compares_by_utf16_unit_and_matches_whole_patterns() {
    let cases = r"
        + s = 'Bodø''s 5%' AND s > 'Bodz' AND s < 'a' AND s IN ('x', 'Bodø''s 5%')
        - s = 'bodø''s 5%'
        + s LIKE 'Bod_''s%' AND s LIKE '%5\%' AND s ILIKE 'BODØ%' AND s LIKE '%%'
        - s LIKE 'Bod' OR s LIKE 'bod%' OR s LIKE 'Bod.%' OR s LIKE '%\_%' OR s LIKE 'Bod__''s%'
        + strToUpperCase(s) LIKE 'BODØ%' AND strLength(s) = 9 AND strConcat(code, 'x') = '007x'
        + code = 007 AND strMatches(code, '0+7') = true AND abs(-2) = 2
        - code = 7";
    check("s:String,code:String", &[Some("Bodø's 5%"), Some("007")], cases);
    assert!(matches("s:String", &[Some("🌍")], "s < '\u{ffff}' AND s > '\u{d7ff}' AND s LIKE '_'"));
    assert!(matches("s:String", &[Some("a\n\0b")], "s LIKE 'a%b'"));
}

#[test]
fn lists_json_booleans_and_uuids() {
    let cases = r#"
        + tags = 'b' AND tags IN ('x', 'a') AND tags LIKE 'b%' AND tags <> 'c'
        - tags = 'c' OR tags <> 'a'
        + "$.props.colour" = 'red' AND "$.props.size.n" > 2 AND "$.props.all[*]" = 2 AND "$.props.ok" = true
        + "$.props.none" IS NULL AND "$.props.colour" IN (1, 'red')
        - "$.props.colour" > 1
        + flag = TRUE AND flag <> false AND flag = 'true'
        + key = '00000001-0002-0003-0004-00000000000A'"#;
    let json = r#"{"colour": "red", "size": {"n": 3}, "all": [1, 2], "ok": true}"#;
    let cells = ["a|b", json, "true", "1-2-3-4-a"].map(Some);
    check("tags:List[String],props:String:json=true,flag:Boolean,key:UUID", &cells, cases);
}

#[test]
fn periods_exclude_their_ends() {
    let cases = "
        + t TEQUALS 2024-03-01T00:00:00.5Z AND t = 2024-03-01T01:00:00.500+01:00 AND t = 2024-03-01T00:00:00.500
        + t > 2024-03-01 AND t < 2024-03-01-01:00 AND t > '2024-03-01' AND t < '2024-03-01T00:01'
        + t BETWEEN 2024-03-01T00:00:00.500Z AND 2024-03-02T00:00:00Z
        - t DURING 2024-03-01T00:00:00.500Z/P1D OR t DURING T6H/2024-03-01T00:00:00.500Z
        + t DURING 2024-03-01T00:00:00Z/2024-03-01T00:00:01Z AND t DURING 2024-02-01T00:00:01Z/P1M
        - t DURING 2024-02-01T00:00:00Z/P1M
        + t DURING P1DT6H30M/2024-03-02T06:30:00Z AND t DURING 2024-02-29T23:00:00Z/PT2H
        + t BEFORE 2024-03-02T00:00:00Z AND t AFTER 2024-01-01T00:00:00Z/P1D AND 2024-01-01T00:00:00Z BEFORE t
        - t AFTER 2024-01-01T00:00:00Z/P1Y OR t BEFORE 2024-01-01T00:00:00Z/P1Y
        + t BEFORE OR DURING 2024-01-01T00:00:00Z/P1Y AND t DURING OR AFTER 2024-01-01T00:00:00Z/P1D
        - t BEFORE OR DURING 2024-01-01T00:00:00Z/P1D
        + t < currentDate() AND t BEFORE currentDate('-P1D') AND t > currentDate('-P500Y')";
    check("t:Date", &[Some("2024-03-01T00:00:00.500Z")], cases);
}

#[test]
fn a_standing_filter_follows_the_clock() {
    let own_type = feature_type("t:Date");
    let [stopped, running] =
        [Filter::parse, Filter::parse_standing].map(|parse| parse("t <= currentDate()", &own_type));
    let later = date::now() + 1;
    while date::now() < later {}
    let matches = |filter: Filter| filter.matches(None, &[Value::Date(later)], &Scratch::default());
    assert_eq!([stopped.unwrap(), running.unwrap()].map(matches), [false, true]);
}

#[test]
fn long_filters_and_hostile_patterns_finish() {
    let numbers = (0..50_000).map(|number| number.to_string()).collect::<Vec<_>>();
    for filter in [
        format!("n IN ({})", numbers.join(",")),
        format!("n = {}", numbers.join(" OR n = ")),
        format!("n + {} > 0", numbers.join(" + ")),
        format!("{}n = 49999{}", "(".repeat(256), ")".repeat(256)),
        format!("{}n = 49999", "NOT ".repeat(256)),
        format!("{}n{} = 49999", "abs(".repeat(256), ")".repeat(256)),
    ] {
        assert!(matches("n:Integer", &[Some("49999")], &filter));
    }
    assert!(!matches("s:String", &[Some(&"a".repeat(100_000))], &format!("s LIKE '{}%b'", "%a".repeat(50))));
}

#[test]
fn the_outline_joins_ranges_and_drops_what_an_index_cannot_use() {
    let own_type = feature_type("n:Integer,s:String");
    let outline = |filter| Filter::parse(filter, &own_type).unwrap().outline();
    let [least, most] = [3, 8].map(Key::Whole).map(Some);
    let range = Outline::Between { attribute: "n".into(), least, most };
    assert_eq!(outline("n > 2 AND s <> 'x' AND (n < 9 AND n >= 0)"), range);
    assert_eq!(outline("n = 1 OR s ILIKE 'x%'"), Outline::EVERYTHING);
}
