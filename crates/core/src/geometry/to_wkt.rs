//! Writing well-known text, in the dialect of JTS.

use std::fmt::{self, Write};

use super::{Dimensions, Event, Geometry, Position};
use crate::GeometryType;

impl Geometry<'_> {
    /// WKT with every ordinate.
    pub fn wkt(self) -> String {
        let mut text = String::new();
        // Writing to memory cannot fail.
        let _ = self.write_wkt(&mut text);
        text
    }

    /// Writes what [`Self::wkt`] returns.
    pub fn write_wkt(self, out: &mut impl Write) -> fmt::Result {
        self.write_ordinates(self.dimensions(), out)
    }

    /// What JTS prints for a geometry: X and Y alone.
    pub(crate) fn write_wkt_2d(self, out: &mut impl Write) -> fmt::Result {
        self.write_ordinates(Dimensions::default(), out)
    }

    fn write_ordinates(self, shown: Dimensions, out: &mut impl Write) -> fmt::Result {
        if let Some((x, y)) = self.xy().filter(|_| shown == Dimensions::default()) {
            write_number("POINT (", x, out)?;
            write_number(" ", y, out)?;
            return out.write_char(')');
        }
        let tag = ["", "Z ", "M ", "ZM "][usize::from(shown.z) + 2 * usize::from(shown.m)];
        let mut open: Vec<(GeometryType, usize)> = Vec::new();
        let mut separator = "";
        let mut write = |event| {
            if !matches!(event, Event::End) {
                out.write_str(separator)?;
            }
            separator = ", ";
            let parent = open.last().map(|(kind, _)| *kind);
            match event {
                Event::Begin { kind, parts, .. } => {
                    if matches!(parent, None | Some(GeometryType::GeometryCollection)) {
                        write!(out, "{} {tag}", kind.name().to_uppercase())?;
                    }
                    open.push((kind, parts));
                    separator = "";
                    out.write_str(if parts == 0 { "EMPTY" } else { "(" })
                }
                Event::Positions(positions) if positions.iter().len() == 0 => out.write_str("EMPTY"),
                Event::Positions(positions) => {
                    let is_ring = parent == Some(GeometryType::Polygon);
                    out.write_str(if is_ring { "(" } else { "" })?;
                    for (index, Position { x, y, z, m }) in positions.iter().enumerate() {
                        write_number(if index > 0 { ", " } else { "" }, x, out)?;
                        for ordinate in [Some(y), shown.z.then_some(z), shown.m.then_some(m)].into_iter().flatten() {
                            write_number(" ", ordinate, out)?;
                        }
                    }
                    out.write_str(if is_ring { ")" } else { "" })
                }
                Event::End => out.write_str(if open.pop().is_some_and(|(_, parts)| parts > 0) { ")" } else { "" }),
            }
        };
        let mut result = Ok(());
        self.walk(|event| result = result.and_then(|()| write(event)));
        result
    }
}

/// The shortest digits, never with an exponent.
fn write_number(before: &str, number: f64, out: &mut impl Write) -> fmt::Result {
    out.write_str(before)?;
    if !(1e-3..1e7).contains(&number.abs()) {
        return write!(out, "{number}");
    }
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(number);
    out.write_str(text.strip_suffix(".0").unwrap_or(text))
}
