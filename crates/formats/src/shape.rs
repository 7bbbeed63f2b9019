//! Geometries for formats that have no empty ones.

use geoingest_core::geometry::{Event, Positions};
use geoingest_core::{Geometry, GeometryType, Value};

use crate::Remarks;

#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Begin(GeometryType),
    Positions(Positions<'a>),
    End(GeometryType),
}

/// Takes geometries apart, leaving out whatever is empty.
pub(crate) struct Shapes<'r> {
    remarks: &'r Remarks,
    /// The geometries that have begun, outermost first.
    open: Vec<GeometryType>,
}

impl<'r> Shapes<'r> {
    pub fn new(remarks: &'r Remarks) -> Self {
        Self { remarks, open: Vec::new() }
    }

    /// `None` if the value is null or has no position.
    #[inline]
    pub fn placed<'a>(&self, value: Value<'a>) -> Option<Geometry<'a>> {
        let Value::Geometry(geometry) = value else { return None };
        if geometry.bounds().is_none() {
            self.remark();
            return None;
        }
        Some(geometry)
    }

    #[inline]
    pub fn walk<'a>(&mut self, geometry: Geometry<'a>, mut visit: impl FnMut(Step<'a>)) {
        // A beginning is told of only once a position shows that it is not empty.
        let mut told = 0;
        geometry.walk(|event| match event {
            Event::Begin { kind, .. } => self.open.push(kind),
            Event::Positions(positions) if positions.iter().len() == 0 => self.remark(),
            Event::Positions(positions) => {
                self.open[told..].iter().for_each(|kind| visit(Step::Begin(*kind)));
                told = self.open.len();
                visit(Step::Positions(positions));
            }
            Event::End => match self.open.pop() {
                Some(kind) if told > self.open.len() => {
                    told -= 1;
                    visit(Step::End(kind));
                }
                _ => self.remark(),
            },
        });
    }

    fn remark(&self) {
        self.remarks.add("Left out empty geometries, which the format cannot hold; their features are kept");
    }
}
