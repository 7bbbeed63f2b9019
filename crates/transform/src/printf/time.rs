//! The letters that follow `%t`.

use bumpalo::collections::String as ArenaString;
use geoingest_core::date::Civil;

use crate::date_pattern::DateWriter;

pub(super) enum Time {
    Pattern(DateWriter),
    /// A count of units of this many milliseconds since 1970.
    Epoch(i64),
    /// `am` or `pm`.
    HalfOfDay,
}

impl Time {
    pub fn named(letter: char) -> Option<Self> {
        let pattern = match letter {
            's' => return Some(Self::Epoch(1000)),
            'Q' => return Some(Self::Epoch(1)),
            'p' => return Some(Self::HalfOfDay),
            'H' => "HH",
            'I' => "hh",
            'k' => "H",
            'l' => "h",
            'M' => "mm",
            'S' => "ss",
            'L' => "SSS",
            'N' => "SSSSSSSSS",
            'z' => "Z",
            'Z' => "'UTC'",
            'B' => "MMMM",
            'b' | 'h' => "MMM",
            'A' => "EEEE",
            'a' => "EEE",
            'Y' => "yyyy",
            'y' => "yy",
            'j' => "DDD",
            'm' => "MM",
            'd' => "dd",
            'e' => "d",
            'R' => "HH:mm",
            'T' => "HH:mm:ss",
            'r' => "hh:mm:ss a",
            'D' => "MM/dd/yy",
            'F' => "yyyy-MM-dd",
            'c' => "EEE MMM dd HH:mm:ss 'UTC' yyyy",
            _ => return None,
        };
        DateWriter::new(pattern).ok().map(Self::Pattern)
    }

    pub fn write(&self, millis: i64, out: &mut ArenaString<'_>) {
        match self {
            Self::Pattern(writer) => writer.write(millis, out),
            Self::Epoch(unit) => out.push_str(itoa::Buffer::new().format(millis / unit)),
            Self::HalfOfDay => out.push_str(if Civil::at(millis).hour < 12 { "am" } else { "pm" }),
        }
    }
}
