//! Reading, writing and counting dates.

use geoingest_core::Value;
use geoingest_core::text::{describe, java_text};

use super::{Family, Function};
use crate::call::Call;
use crate::cursor::Loaded;
use crate::date_pattern::{DateReader, DateWriter, Layout};
use crate::failure::failure;
use crate::{Program, cast, java_string, operand};

pub(super) const FAMILY: Family = Family {
    title: "Dates",
    introduction: "A reader gives null for null, and must take the whole text. A time with no offset is UTC. Digits \
                   finer than a millisecond are dropped, and counted in the summary. A day that its month lacks \
                   rejects the record, and so does an offset other than zero on a date with no time. Below, `[...]` \
                   may be left out, and `f` is up to nine digits.",
    ignores_surplus: true,
    functions: &[
        Function {
            names: &["date"],
            params: &["'pattern'", "text"],
            returns: "Date",
            summary: "Reads by a [date pattern](#date-patterns).",
            examples: &[
                (r#"date("yyyy-MM-dd'T'HH:mm:ssX", '2024-03-09T14:30:00Z')"#, "2024-03-09T14:30:00.000Z"),
                ("date('d MMM yy h:mm a', '9 Mar 24 2:30 PM')", "2024-03-09T14:30:00.000Z"),
                ("date('yyyyMMdd HHmm VV', '20240309 1530 Europe/Oslo')", "2024-03-09T14:30:00.000Z"),
            ],
            bind: |call| {
                let reader = call.literal(0, DateReader::new)?;
                read(call, reader)
            },
        },
        Function {
            names: &["dateTime", "datetime"],
            params: &["text"],
            returns: "Date",
            summary: "Reads `yyyy-MM-ddTH:m:s[.f]`, then maybe `Z`, `+hh` or `+hh:mm`.",
            examples: &[("dateTime('2024-03-09T15:30:00.25+01')", "2024-03-09T14:30:00.250Z")],
            bind: |call| read_layout(call, Layout::DateTime),
        },
        Function {
            names: &["dateHourMinuteSecondMillis"],
            params: &["text"],
            returns: "Date",
            summary: "Reads `yyyy-MM-ddTH:m:s[.f]`.",
            examples: &[("dateHourMinuteSecondMillis('2024-03-09T14:30:00.250')", "2024-03-09T14:30:00.250Z")],
            bind: |call| read_layout(call, Layout::DateHourMinuteSecondMillis),
        },
        Function {
            names: &["isoDateTime"],
            params: &["text"],
            returns: "Date",
            summary: "Reads `yyyy-MM-ddTHH:mm[:ss[.f]]`, then maybe `Z` or `+hh:mm`, which a region in square \
                      brackets may follow.",
            examples: &[("isoDateTime('2024-03-09T14:30:00Z')", "2024-03-09T14:30:00.000Z")],
            bind: |call| read_layout(call, Layout::IsoDateTime),
        },
        Function {
            names: &["isoLocalDateTime"],
            params: &["text"],
            returns: "Date",
            summary: "Reads `yyyy-MM-ddTHH:mm[:ss[.f]]`.",
            examples: &[("isoLocalDateTime('2024-03-09T14:30')", "2024-03-09T14:30:00.000Z")],
            bind: |call| read_layout(call, Layout::IsoLocalDateTime),
        },
        Function {
            names: &["isoOffsetDateTime"],
            params: &["text"],
            returns: "Date",
            summary: "Reads `yyyy-MM-ddTHH:mm[:ss[.f]]`, then `Z`, `+hh` or `+hh:mm`.",
            examples: &[("isoOffsetDateTime('2024-03-09T09:30:00-05:00')", "2024-03-09T14:30:00.000Z")],
            bind: |call| read_layout(call, Layout::IsoOffsetDateTime),
        },
        Function {
            names: &["isoDate"],
            params: &["text"],
            returns: "Date",
            summary: "Reads `yyyy-MM-dd[Z]`.",
            examples: &[("isoDate('2024-03-09')", "2024-03-09T00:00:00.000Z")],
            bind: |call| read_layout(call, Layout::IsoDate),
        },
        Function {
            names: &["isoLocalDate"],
            params: &["text"],
            returns: "Date",
            summary: "Reads `yyyy-MM-dd`.",
            examples: &[("isoLocalDate('2024-03-09')", "2024-03-09T00:00:00.000Z")],
            bind: |call| read_layout(call, Layout::IsoLocalDate),
        },
        Function {
            names: &["basicIsoDate", "basicDate"],
            params: &["text"],
            returns: "Date",
            summary: "Reads `yyyyMMdd[Z]`.",
            examples: &[("basicIsoDate('20240309')", "2024-03-09T00:00:00.000Z")],
            bind: |call| read_layout(call, Layout::BasicIsoDate),
        },
        Function {
            names: &["basicDateTime"],
            params: &["text"],
            returns: "Date",
            summary: "Reads `yyyyMMddTHHmmss.SSS`, then maybe `Z` or `+hh:mm`.",
            examples: &[("basicDateTime('20240309T143000.250Z')", "2024-03-09T14:30:00.250Z")],
            bind: |call| read_layout(call, Layout::BasicDateTime),
        },
        Function {
            names: &["basicDateTimeNoMillis"],
            params: &["text"],
            returns: "Date",
            summary: "Reads `yyyyMMddTHHmmss`, then maybe `Z` or `+hh:mm`.",
            examples: &[("basicDateTimeNoMillis('20240309T143000')", "2024-03-09T14:30:00.000Z")],
            bind: |call| read_layout(call, Layout::BasicDateTimeNoMillis),
        },
        Function {
            names: &["now"],
            params: &[],
            returns: "Date",
            summary: "The time at which the record is converted.",
            examples: &[("now()", "####-##-##T##:##:##.###Z")],
            bind: |call| call.unfolded().map(|[], _| Ok(Value::Date(jiff::Timestamp::now().as_millisecond()))),
        },
        Function {
            names: &["millisToDate"],
            params: &["number"],
            returns: "Date",
            summary: "That many milliseconds after 1970 began. Cast text first.",
            examples: &[("millisToDate(1709994600250L)", "2024-03-09T14:30:00.250Z")],
            bind: |call| call.map_present(|number, _| cast::long(number).map(Value::Date)),
        },
        Function {
            names: &["secsToDate"],
            params: &["number"],
            returns: "Date",
            summary: "That many whole seconds after 1970 began. Cast text first.",
            examples: &[("secsToDate(1709994600)", "2024-03-09T14:30:00.000Z")],
            bind: |call| {
                call.map_present(|number, _| {
                    let millis = cast::long(number)?.checked_mul(1000);
                    millis.map(Value::Date).ok_or_else(|| failure!("{} is too many seconds", describe(number)))
                })
            },
        },
        Function {
            names: &["dateToMillis"],
            params: &["date"],
            returns: "Long",
            summary: "The milliseconds since 1970 began.",
            examples: &[("dateToMillis(isoDate('1970-01-02'))", "86400000L")],
            bind: |call| call.map_present(|date, _| operand::date(date).map(Value::Long)),
        },
        Function {
            names: &["dateToString"],
            params: &["'pattern'", "date"],
            returns: "String",
            summary: "Writes by a [date pattern](#date-patterns), in UTC. Null rejects the record.",
            examples: &[("dateToString('EEE d MMM yyyy', isoDate('2024-03-09'))", "'Sat 9 Mar 2024'")],
            bind: |call| {
                let writer = call.literal(0, DateWriter::new)?;
                call.map(move |[date], scratch| {
                    let mut text = java_string::start(scratch);
                    writer.write(operand::date(date)?, &mut text);
                    Ok(Value::String(text.into_bump_str()))
                })
            },
        },
    ],
};

fn read_layout(call: &mut Call<'_>, layout: Layout) -> Loaded<Program> {
    let reader = layout.reader().map_err(|reason| call.error(0, reason))?;
    read(call, reader)
}

fn read(call: &mut Call<'_>, reader: DateReader) -> Loaded<Program> {
    call.map_present(move |text, scratch| reader.read(java_text(text, scratch), scratch).map(Value::Date))
}
