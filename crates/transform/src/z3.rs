//! GeoMesa's Z3 UUIDs, whose first half sorts by time and place.

use geoingest_core::date::{Civil, MILLIS_PER_DAY, days_since_epoch};
use geoingest_core::did_you_mean;
use geoingest_core::text::quoted;
use uuid::Uuid;

#[derive(Clone, Copy)]
pub(crate) enum Period {
    Day,
    Week,
    Month,
    Year,
}

impl Period {
    pub fn named(name: &str) -> Result<Self, String> {
        const ALL: [(&str, Period); 4] =
            [("day", Period::Day), ("week", Period::Week), ("month", Period::Month), ("year", Period::Year)];
        let found = ALL.iter().find(|(spelling, _)| *spelling == name).map(|(_, period)| *period);
        found.ok_or_else(|| {
            format!("{} is not day, week, month or year{}", quoted(name), did_you_mean(name, ALL.map(|(name, _)| name)))
        })
    }

    /// The whole periods since 1970, the time within this one, and the greatest such time.
    fn split(self, millis: i64) -> Option<(i64, i64, f64)> {
        let Civil { year, month, .. } = Civil::at(millis);
        let since = |month| Some(millis - days_since_epoch(year, month, 1)? * MILLIS_PER_DAY);
        let years = i64::from(year) - 1970;
        Some(match self {
            Self::Day => (millis / MILLIS_PER_DAY, millis % MILLIS_PER_DAY, 86_400_000.0),
            Self::Week => (millis / (7 * MILLIS_PER_DAY), millis % (7 * MILLIS_PER_DAY) / 1000, 604_800.0),
            Self::Month => (years * 12 + i64::from(month) - 1, since(month)? / 1000, 2_678_400.0),
            Self::Year => (years, since(1)? / 60_000, 527_050.0),
        })
    }
}

/// `None` if the place or the time is outside what the curve covers.
pub(crate) fn uuid((x, y): (f64, f64), millis: i64, period: Period) -> Option<Uuid> {
    let (bin, time, longest) = (millis >= 0 && x.abs() <= 180.0 && y.abs() <= 90.0).then(|| period.split(millis))??;
    let bin = i16::try_from(bin).ok()?.cast_unsigned();
    let time = f64::from(i32::try_from(time).ok()?);
    let z = spread(x + 180.0, 360.0) | spread(y + 90.0, 180.0) << 1 | spread(time, longest) << 2;
    let key = u128::from(bin) << 64 | u128::from(z);
    // The seed is the one that Scala hashes arrays with.
    let shard = (murmur3::murmur3_32_of_slice(&key.to_be_bytes()[6..], 0x3c07_4a61).cast_signed() % 16).unsigned_abs();
    let first_half = u128::from(shard) << 60 | (key >> 36) << 16 | 0x4000 | (key >> 24) & 0xfff;
    Some(Uuid::from_u128(first_half << 64 | Uuid::new_v4().as_u128() & u128::from(u64::MAX)))
}

/// Scales to 21 bits, and puts two zero bits after each.
fn spread(value: f64, range: f64) -> u64 {
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it is within 21 bits")]
    let cell = ((value * (2_097_152.0 / range)) as u64).min(2_097_151);
    (0..21).fold(0, |spread, bit| spread | (cell >> bit & 1) << (3 * bit))
}
