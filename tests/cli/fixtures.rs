//! A small strict converter, and rows for it.

use std::fmt::Write;
use std::ops::Range;

use crate::sandbox::Sandbox;

pub const BUOYS: &str = r#"
geomesa.sfts.buoys.attributes = [
  { name = depth, type = Integer }
  { name = seen,  type = Date }
  { name = geom,  type = Point }
]
geomesa.converters.buoys {
  type = delimited-text
  format = CSV
  id-field = "$1"
  fields = [
    { name = depth, transform = "$2" }
    { name = seen,  transform = "dateTime($3)" }
    { name = geom,  transform = "point($4::double, $5::double)" }
  ]
}
"#;

/// A folder that holds `buoys.conf`.
pub fn buoys() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("buoys.conf", BUOYS);
    sandbox
}

/// Sound rows with the ids `b0`, `b1`..., spread over 28 days and the globe.
pub fn rows(numbers: Range<usize>) -> String {
    numbers.fold(String::new(), |mut text, n| {
        writeln!(text, "b{n},{n},2024-02-{:02}T10:00:00Z,{}.5,{}.25", n % 28 + 1, n * 7 % 179, n * 3 % 89).unwrap();
        text
    })
}

pub fn ids(numbers: Range<usize>) -> Vec<String> {
    numbers.map(|n| format!("b{n}")).collect()
}

/// Enough rows that a file of them is streamed through a transaction of its own.
pub const LARGE: usize = 40_000;

/// Its depth does not fit an Integer.
pub const BAD_ROW: &str = "bad,12m,2024-02-01T10:00:00Z,1,2\n";
