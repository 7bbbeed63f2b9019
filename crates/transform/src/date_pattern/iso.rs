//! The layouts that have a function of their own.

use super::{DateReader, Item, OffsetStyle, letters};

#[derive(Clone, Copy)]
pub(crate) enum Layout {
    DateTime,
    DateHourMinuteSecondMillis,
    IsoDateTime,
    IsoLocalDateTime,
    IsoOffsetDateTime,
    IsoDate,
    IsoLocalDate,
    BasicIsoDate,
    BasicDateTime,
    BasicDateTimeNoMillis,
}

impl Layout {
    pub fn reader(self) -> Result<DateReader, String> {
        let then = |pattern, rest: &[Item]| letters::parse(pattern).map(|items| [&items, rest].concat());
        let offset = |colon, fewest| Item::Offset(OffsetStyle { zulu: true, colon, fewest, most: 3 });
        let maybe = |item| Item::Optional(vec![item]);
        let (to_minute, to_second) = ("uuuu-MM-dd'T'HH:mm", "yyyy-MM-dd'T'H:m:s");
        let seconds = Item::Optional(then(":ss", &[Item::AnyFraction])?);
        let (description, items) = match self {
            Self::DateTime => {
                ("yyyy-MM-ddTH:m:s[.f][Z|+hh[:mm]]", then(to_second, &[Item::AnyFraction, maybe(offset(true, 1))]))
            }
            Self::DateHourMinuteSecondMillis => ("yyyy-MM-ddTH:m:s[.f]", then(to_second, &[Item::AnyFraction])),
            Self::IsoDateTime => {
                let zone = Item::Optional(letters::parse("XXXXX['['VV']']")?);
                ("yyyy-MM-ddTHH:mm[:ss[.f]][Z|+hh:mm]", then(to_minute, &[seconds, zone]))
            }
            Self::IsoLocalDateTime => ("yyyy-MM-ddTHH:mm[:ss[.f]]", then(to_minute, &[seconds])),
            Self::IsoOffsetDateTime => {
                ("yyyy-MM-ddTHH:mm[:ss[.f]](Z|+hh[:mm])", then(to_minute, &[seconds, offset(true, 1)]))
            }
            Self::IsoDate => ("yyyy-MM-dd[Z]", letters::parse("uuuu-MM-dd[XXXXX]")),
            Self::IsoLocalDate => ("yyyy-MM-dd", letters::parse("uuuu-MM-dd")),
            Self::BasicIsoDate => ("yyyyMMdd[Z]", then("uuuuMMdd", &[maybe(offset(false, 1))])),
            Self::BasicDateTime => ("yyyyMMddTHHmmss.SSS[Z|+hh:mm]", letters::parse("yyyyMMdd'T'HHmmss.SSS[XXXXX]")),
            Self::BasicDateTimeNoMillis => ("yyyyMMddTHHmmss[Z|+hh:mm]", letters::parse("yyyyMMdd'T'HHmmss[XXXXX]")),
        };
        Ok(DateReader::of(description, items?, true))
    }
}
