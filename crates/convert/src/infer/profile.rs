//! What a column's values have been, in a form that merges.

use geoingest_core::number::parse_double;
use geoingest_core::{Scratch, Value, date, json};

use super::{AvroOutput, Request, Sample};
use crate::tolerant::coordinate::Side;
use crate::tolerant::date::Spelled;
use crate::tolerant::number::{Numeral, Size};
use crate::tolerant::shape::Glimpse;
use crate::tolerant::{DateFormat, DecimalMark, coordinate, is_missing, of_element, trimmed};

/// What a job needs to judge cells.
pub(crate) struct Judge {
    /// To be reset between records.
    pub scratch: Scratch,
    date_format: Option<DateFormat>,
    /// Whether the user has named coordinate columns, which may be any.
    pub counts_all_numbers: bool,
    /// Whether nested JSON is to be shown to its column's `structure`.
    pub keeps_structure: bool,
    /// A job passes over any records after these.
    pub most_records: u64,
}

impl Judge {
    pub fn new(request: &Request) -> Self {
        // A faulty format is reported when the request is checked.
        let date_format = request.text.date_format.as_deref().and_then(|format| DateFormat::new(format).ok());
        let counts_all_numbers = request.meanings.lon_column.is_some() || request.meanings.lat_column.is_some();
        Self {
            scratch: Scratch::default(),
            date_format,
            counts_all_numbers,
            keeps_structure: matches!(request.avro_output, Some(AvroOutput::Inferred)),
            most_records: request.sample.as_ref().map_or(u64::MAX, Sample::room),
        }
    }
}

/// The bits of [`Profile::seen`].
pub(super) mod seen {
    pub const TEXT: u16 = 1;
    pub const NUMBER: u16 = 1 << 1;
    pub const BOOLEAN: u16 = 1 << 2;
    pub const DATE: u16 = 1 << 3;
    pub const UUID: u16 = 1 << 4;
    pub const BYTES: u16 = 1 << 5;
    pub const LIST: u16 = 1 << 6;
    /// An object that was not opened.
    pub const OBJECT: u16 = 1 << 7;
}

#[derive(Default)]
pub(super) struct Profile {
    /// How many cells held something other than a marker.
    pub values: u64,
    /// How many held `NA` or the like.
    pub markers: u64,
    /// How many held an object whose members are columns.
    pub objects: u64,
    pub seen: u16,
    pub numbers: Numbers,
    pub dates: Dates,
    pub shapes: Shapes,
    /// Whether its name is that of a coordinate, so that its numbers are counted whatever else it holds.
    pub is_coordinate: bool,
    /// Whether its name is that of a longitude or a latitude.
    pub is_degrees: bool,
    pub reach: Reach,
    /// The items of its lists.
    pub items: Option<Box<Profile>>,
}

#[derive(Default)]
pub(super) struct Numbers {
    /// For each decimal mark, a bit for each [`Size`] that was seen.
    pub sizes: [u8; 2],
    /// How many cells are numbers only with a decimal point, and only with a comma.
    pub proofs: [u64; 2],
    /// The first cell such as `1,234`, and the mark that makes it a fraction.
    pub doubt: Option<(String, DecimalMark)>,
    /// Whether any was not a whole number in groups set off by plain blanks, as telephone numbers are.
    pub has_unspaced: bool,
    /// Whether one of the inputs had a doubt and no proof.
    pub has_unproven_input: bool,
}

impl Numbers {
    pub fn has(&self, mark: DecimalMark, size: Size) -> bool {
        self.sizes[mark as usize] & 1 << size as u8 != 0
    }

    /// To be called when all of one input has been seen.
    pub fn end_input(&mut self) {
        self.has_unproven_input = self.doubt.is_some() && self.proofs == [0; 2];
    }
}

#[derive(Default)]
pub(super) struct Dates {
    /// Whether a cell is a date only with the day first, and only with the month first.
    pub proofs: [bool; 2],
    pub doubt: Option<String>,
    /// Whether a cell does not fit the user's date format.
    pub misses_format: bool,
    pub has_time: bool,
}

#[derive(Default)]
pub(super) struct Shapes {
    pub count: u64,
    /// A bit for each kind.
    pub kinds: u8,
    pub srid: Option<u32>,
    /// Another that some carry.
    pub second_srid: Option<u32>,
    /// Whether any has a position but no SRID.
    pub lacks_srid: bool,
    pub x: Reach,
    pub y: Reach,
}

impl Shapes {
    fn note_srid(&mut self, srid: Option<u32>) {
        self.srid = self.srid.or(srid);
        self.second_srid = self.second_srid.or(srid.filter(|_| srid != self.srid));
    }
}

/// How far some coordinates are from zero.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    pub count: u64,
    /// How many could be a longitude but not a latitude.
    pub only_longitudes: u64,
    /// How many are far too large for degrees.
    pub projected: u64,
    pub sample: Option<f64>,
    /// How many have a hemisphere of each [`Side`].
    pub sides: [u64; 2],
    pub has_fraction: bool,
}

impl Reach {
    #[inline]
    fn add(&mut self, coordinate: f64) {
        let size = coordinate.abs();
        self.count += 1;
        self.has_fraction = self.has_fraction || size.fract() > 0.0;
        // Rows of nines stand for an unknown position.
        if [99.0, 99.9, 99.99, 999.0, 999.9, 999.99, 9999.0, 99999.0].contains(&size) {
            return;
        }
        // Half of all longitudes are past 90, so a branch on that would often be mispredicted.
        self.only_longitudes += u64::from(size > 90.0) - u64::from(size > 180.0);
        self.projected += u64::from(size > 360.0);
        if self.sample.is_none() {
            self.sample = (size > 90.0).then_some(coordinate);
        }
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.only_longitudes += other.only_longitudes;
        self.projected += other.projected;
        self.sample = self.sample.or(other.sample);
        self.sides = [0, 1].map(|side| self.sides[side] + other.sides[side]);
        self.has_fraction |= other.has_fraction;
    }
}

impl Profile {
    /// `is_string` says that the format could have held a number or a Boolean, and held this instead.
    #[inline]
    pub fn text(&mut self, cell: &str, is_string: bool, judge: &Judge) {
        let text = trimmed(cell);
        if is_missing(text) {
            self.markers += u64::from(is_string || !text.is_empty());
            return;
        }
        self.try_date_format(text, judge);
        // First, since WKB in hex may be all digits.
        if let Some(glimpse) = Glimpse::of_text(text, &judge.scratch) {
            return self.shape(glimpse);
        }
        let counts_numbers = self.is_coordinate || judge.counts_all_numbers;
        let is_open = self.seen & seen::TEXT == 0;
        if (counts_numbers || (is_open && !is_string && self.seen & seen::DATE == 0))
            && let Some(numeral) = Numeral::of(text, &judge.scratch)
        {
            self.number(text, numeral, judge);
            self.note(if is_string { seen::TEXT } else { seen::NUMBER });
        } else if is_open && self.date(text, judge) {
            self.note(seen::DATE);
        } else if is_open && !is_string && ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(text)) {
            self.note(seen::BOOLEAN);
        } else {
            self.note(seen::TEXT);
            if counts_numbers && let Some(degrees) = coordinate::degrees(text) {
                self.reach.add(degrees);
                if let Some(side) = Side::of(text) {
                    self.reach.sides[side as usize] += 1;
                }
            }
        }
    }

    #[inline]
    fn note(&mut self, kind: u16) {
        self.values += 1;
        self.seen |= kind;
    }

    #[inline]
    fn try_date_format(&mut self, text: &str, judge: &Judge) {
        if let Some(format) = judge.date_format.as_ref().filter(|_| !self.dates.misses_format) {
            self.dates.misses_format = format.read(text, &judge.scratch).is_err();
        }
    }

    #[inline]
    pub fn usual_number(&mut self, cell: &str, onwards: &[u8], judge: &Judge) -> bool {
        if self.seen != seen::NUMBER || judge.date_format.is_some() {
            return false;
        }
        let Some(numeral) = Numeral::usual(onwards, cell.len()) else { return false };
        self.number(cell, numeral, judge);
        self.values += 1;
        true
    }

    #[expect(clippy::inline_always, reason = "little is left of it for a usual numeral")]
    #[inline(always)]
    fn number(&mut self, text: &str, numeral: Numeral, judge: &Judge) {
        let is_counted = self.is_coordinate || judge.counts_all_numbers;
        let numbers = &mut self.numbers;
        for (sizes, size) in numbers.sizes.iter_mut().zip([numeral.point, numeral.comma]) {
            *sizes |= 1 << size.unwrap_or(Size::Code) as u8;
        }
        numbers.has_unspaced = numbers.has_unspaced || !text.contains(' ') || text.contains(['.', ',']);
        let amount = if is_counted { coordinate::amount(text, numeral, &judge.scratch) } else { None };
        let degrees = numeral.doubt().filter(|_| self.is_degrees && coordinate::is_degrees(amount));
        match (numeral.proves().or(degrees), numeral.doubt()) {
            (Some(mark), _) => numbers.proofs[mark as usize] += 1,
            (None, Some(mark)) => _ = numbers.doubt.get_or_insert_with(|| (text.into(), mark)),
            (None, None) => {}
        }
        amount.inspect(|amount| self.reach.add(*amount));
    }

    #[inline]
    fn date(&mut self, text: &str, judge: &Judge) -> bool {
        if date::parse_iso(text, &judge.scratch).is_some() {
            self.dates.has_time |= text.len() > "2000-01-01".len();
            return true;
        }
        let Some(spelled) = Spelled::of(text, &judge.scratch) else { return false };
        self.dates.has_time |= spelled.has_time;
        if let Some(order) = spelled.proves() {
            self.dates.proofs[order as usize] = true;
        } else if spelled.is_ambiguous() {
            self.dates.doubt.get_or_insert_with(|| text.into());
        }
        true
    }

    pub fn shape(&mut self, Glimpse { kind, srid, first_position }: Glimpse) {
        self.note(seen::TEXT);
        let shapes = &mut self.shapes;
        shapes.count += 1;
        shapes.kinds |= 1 << kind as u8;
        shapes.note_srid(srid);
        shapes.lacks_srid |= srid.is_none() && first_position.is_some();
        if let Some((x, y)) = first_position {
            shapes.x.add(x);
            shapes.y.add(y);
        }
    }

    #[expect(clippy::cast_precision_loss, reason = "only the size of a coordinate counts")]
    pub fn value(&mut self, value: Value<'_>, judge: &Judge) {
        match value {
            Value::Null => {}
            Value::String(text) => self.text(text, true, judge),
            Value::Json(element) => self.element(element, judge),
            Value::Integer(number) => self.typed_number(Size::Integer, Some(number.into())),
            Value::Long(number) => self.typed_number(Size::of_whole(number), Some(number as f64)),
            Value::Float(number) => self.typed_number(Size::Fraction, Some(number.into())),
            Value::Double(number) => self.typed_number(Size::Fraction, Some(number)),
            Value::Boolean(_) => self.note(seen::BOOLEAN),
            Value::Date(_) => {
                self.dates.has_time = true;
                self.note(seen::DATE);
            }
            Value::Uuid(_) => self.note(seen::UUID),
            Value::Bytes(bytes @ [0 | 1, ..]) if let Some(glimpse) = Glimpse::of_wkb(bytes, &judge.scratch) => {
                self.shape(glimpse);
            }
            Value::Bytes(_) => self.note(seen::BYTES),
            Value::Geometry(geometry) => self.shape(Glimpse::of_geometry(geometry, None)),
            Value::List(items) => self.list(items.iter().copied(), judge),
            Value::Map(_) | Value::Record(_) | Value::Xml(_) => self.note(seen::OBJECT),
        }
        if !matches!(value, Value::Null | Value::String(_) | Value::Json(_)) {
            self.dates.misses_format = true;
        }
    }

    fn element(&mut self, element: &str, judge: &Judge) {
        match element.as_bytes().first() {
            None | Some(b'n' | b'N') => return,
            Some(b'"') => return self.value(of_element(element, &judge.scratch).unwrap_or_default(), judge),
            Some(b't' | b'f') => self.note(seen::BOOLEAN),
            Some(b'[') => self.list(json::items(element).map(Value::Json), judge),
            Some(b'{') => self.note(seen::OBJECT),
            Some(_) => {
                let size = Numeral::of(element, &judge.scratch).and_then(|numeral| numeral.point);
                let size = size.map(|size| if size == Size::BareExponent { Size::Fraction } else { size });
                let is_counted = self.is_coordinate || judge.counts_all_numbers;
                self.typed_number(size.unwrap_or(Size::Code), is_counted.then(|| parse_double(element)).flatten());
            }
        }
        self.try_date_format(element, judge);
    }

    fn typed_number(&mut self, size: Size, amount: Option<f64>) {
        self.note(seen::NUMBER);
        self.numbers.sizes = self.numbers.sizes.map(|sizes| sizes | 1 << size as u8);
        self.numbers.has_unspaced = true;
        amount.inspect(|amount| self.reach.add(*amount));
    }

    fn list<'a>(&mut self, items: impl Iterator<Item = Value<'a>>, judge: &Judge) {
        self.note(seen::LIST);
        let profile = self.items.get_or_insert_default();
        for item in items {
            match item {
                Value::List(_) | Value::Null | Value::Json("null" | "NaN") => profile.note(seen::OBJECT),
                Value::Json(element) if element.starts_with('[') => profile.note(seen::OBJECT),
                _ => profile.value(item, judge),
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.values += other.values;
        self.markers += other.markers;
        self.objects += other.objects;
        self.seen |= other.seen;
        self.reach.merge(other.reach);

        let Self { numbers, dates, shapes, .. } = self;
        for side in 0..2 {
            numbers.sizes[side] |= other.numbers.sizes[side];
            numbers.proofs[side] += other.numbers.proofs[side];
            dates.proofs[side] |= other.dates.proofs[side];
        }
        numbers.doubt = numbers.doubt.take().or(other.numbers.doubt);
        numbers.has_unspaced |= other.numbers.has_unspaced;
        numbers.has_unproven_input |= other.numbers.has_unproven_input;
        dates.doubt = dates.doubt.take().or(other.dates.doubt);
        dates.misses_format |= other.dates.misses_format;
        dates.has_time |= other.dates.has_time;
        shapes.count += other.shapes.count;
        shapes.kinds |= other.shapes.kinds;
        shapes.note_srid(other.shapes.srid);
        shapes.note_srid(other.shapes.second_srid);
        shapes.lacks_srid |= other.shapes.lacks_srid;
        shapes.x.merge(other.shapes.x);
        shapes.y.merge(other.shapes.y);
        if let Some(items) = other.items {
            self.items.get_or_insert_default().merge(*items);
        }
    }
}
