//! GeoJSON geometry objects.

use super::{Dimensions, Event, Geometry, Position, WkbWriter};
use crate::json::{self, JsonString, Scanner};
use crate::number::parse_double;
use crate::text::quoted;
use crate::{GeometryType, Scratch, ValueError};

impl<'a> Geometry<'a> {
    /// Reads a well-formed JSON element. A third ordinate is Z and a fourth is M.
    pub fn from_geojson(element: &str, scratch: &'a Scratch) -> Result<Self, ValueError> {
        // The dimensions are known only once the widest position is seen, and nearly all geometries are flat.
        let mut dimensions = Dimensions::default();
        loop {
            let mut reader = Reader { out: WkbWriter::new(dimensions, scratch), widest: dimensions };
            reader.geometry(element)?;
            if reader.widest == dimensions {
                return reader.out.finish();
            }
            dimensions = reader.widest;
        }
    }

    /// GeoJSON has no M, so that is left out.
    pub fn write_geojson(self, out: &mut Vec<u8>) {
        if let Some((x, y)) = self.xy().filter(|_| !self.dimensions().z) {
            out.extend_from_slice(br#"{"type":"Point","coordinates":"#);
            write_position(Position::xy(x, y), out);
            return out.push(b'}');
        }
        // Each open geometry, and the text that closes it.
        let mut open: Vec<(GeometryType, &[u8])> = Vec::new();
        self.walk(|event| {
            let parent = open.last().map(|(kind, _)| *kind);
            if !matches!(event, Event::End) && parent.is_some() && matches!(out.last(), Some(b']' | b'}')) {
                out.push(b',');
            }
            match event {
                Event::Begin { kind, parts, .. } => {
                    let is_object = matches!(parent, None | Some(GeometryType::GeometryCollection));
                    if is_object {
                        let key = if kind == GeometryType::GeometryCollection { "geometries" } else { "coordinates" };
                        for text in [r#"{"type":""#, kind.name(), r#"",""#, key, r#"":"#] {
                            out.extend_from_slice(text.as_bytes());
                        }
                    }
                    let has_brackets = parts == 0 || !matches!(kind, GeometryType::Point | GeometryType::LineString);
                    out.extend(has_brackets.then_some(b'['));
                    open.push((kind, &b"]}"[..=usize::from(is_object)][usize::from(!has_brackets)..]));
                }
                Event::Positions(positions) => {
                    let is_list = parent != Some(GeometryType::Point);
                    out.extend(is_list.then_some(b'['));
                    for (index, position) in positions.iter().enumerate() {
                        out.extend((index > 0).then_some(b','));
                        write_position(position, out);
                    }
                    out.extend(is_list.then_some(b']'));
                }
                Event::End => out.extend_from_slice(open.pop().map(|(_, closing)| closing).unwrap_or_default()),
            }
        });
    }
}

#[inline]
fn write_position(Position { x, y, z, .. }: Position, out: &mut Vec<u8>) {
    out.push(b'[');
    json::write_double(x, out);
    out.push(b',');
    json::write_double(y, out);
    if !z.is_nan() {
        out.push(b',');
        json::write_double(z, out);
    }
    out.push(b']');
}

struct Reader<'a> {
    out: WkbWriter<'a>,
    widest: Dimensions,
}

impl Reader<'_> {
    fn geometry(&mut self, element: &str) -> Result<(), ValueError> {
        let malformed = |why| ValueError::new(format_args!("{} is not a GeoJSON geometry: {why}", quoted(element)));
        let (mut name, mut coordinates, mut geometries) = (None, None, None);
        for (key, value) in json::members(element) {
            for (wanted, found) in
                [("type", &mut name), ("coordinates", &mut coordinates), ("geometries", &mut geometries)]
            {
                if key.is(wanted) {
                    *found = Some(value);
                }
            }
        }
        let kind = name.filter(|name| JsonString::of(name).is_some());
        match kind.and_then(|name| GeometryType::named(name.trim_matches('"'))) {
            None | Some(GeometryType::Geometry) => Err(malformed("it has no known type")),
            Some(kind @ GeometryType::GeometryCollection) => {
                self.out.begin(kind);
                let mut members = Scanner::new(geometries.ok_or_else(|| malformed("it has no geometries"))?);
                self.counted(&mut members, |reader, scanner| reader.geometry(scanner.element()?))
            }
            Some(kind) => {
                let mut coordinates = Scanner::new(coordinates.ok_or_else(|| malformed("it has no coordinates"))?);
                self.shape(kind, &mut coordinates)
            }
        }
    }

    fn shape(&mut self, kind: GeometryType, scanner: &mut Scanner<'_>) -> Result<(), ValueError> {
        self.out.begin(kind);
        match (kind, kind.member()) {
            (_, Some(member)) => self.counted(scanner, |reader, scanner| reader.shape(member, scanner)),
            (GeometryType::Point, _) => self.position(scanner, true),
            (GeometryType::LineString, _) => self.line(scanner),
            _ => self.counted(scanner, Self::line),
        }
    }

    fn line(&mut self, scanner: &mut Scanner<'_>) -> Result<(), ValueError> {
        self.counted(scanner, |reader, scanner| reader.position(scanner, false))
    }

    fn counted(
        &mut self,
        scanner: &mut Scanner<'_>,
        mut part: impl FnMut(&mut Self, &mut Scanner<'_>) -> Result<(), ValueError>,
    ) -> Result<(), ValueError> {
        let (place, mut count) = (self.out.count_later(), 0);
        scanner.array(|scanner| {
            count += 1;
            part(self, scanner)
        })?;
        self.out.set_count(place, count);
        Ok(())
    }

    fn position(&mut self, scanner: &mut Scanner<'_>, may_be_empty: bool) -> Result<(), ValueError> {
        let wrong_length = || ValueError::new("a GeoJSON position needs two to four numbers");
        let (mut ordinates, mut count) = ([f64::NAN; 4], 0);
        scanner.array(|scanner| {
            let text = scanner.element()?;
            let number = parse_double(text).or_else(|| parse_double(text.trim_matches('"')));
            // Some writers give an unknown height as null.
            let number =
                number.filter(|number| !number.is_nan()).or((count >= 2 && text == "null").then_some(f64::NAN));
            *ordinates.get_mut(count).ok_or_else(wrong_length)? =
                number.ok_or_else(|| ValueError::new(format_args!("{} is not a coordinate", quoted(text))))?;
            count += 1;
            Ok::<_, ValueError>(())
        })?;
        if count == 1 || (count == 0 && !may_be_empty) {
            return Err(wrong_length());
        }
        let [x, y, z, m] = ordinates;
        self.widest.z |= !z.is_nan();
        self.widest.m |= !m.is_nan();
        self.out.position(Position { x, y, z, m });
        Ok(())
    }
}
