//! A feature type, and the table that holds it.

use std::sync::Arc;

use geoingest_core::FeatureType;
use geoingest_store::{Extra, RowKey};

use super::Column;
use super::column::Conversion;
use crate::connect::{Connection, Site};
use crate::fault::Fault;
use crate::sql::{array, identifier};

/// A row must fit a page, and any this many columns do.
const SURE_COLUMNS: usize = 225;

#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub(crate) struct Table {
    pub site: Arc<Site>,
    pub name: String,
    pub feature_type: Arc<FeatureType>,
    /// Its number in the catalog, if it is there yet.
    pub id: Option<i32>,
    /// The number of the latest receipt when the table was read.
    pub last_receipt: i64,
    pub row_name: RowName,
    /// One for each attribute. Those beyond the limit on columns have none.
    pub columns: Vec<Option<Column>>,
    /// The column of each [`Extra`]. Another program's table gains one when a row needs it.
    pub extras: [Option<String>; 4],
    pub is_ours: bool,
    /// Building an index is far faster than filling it, so that waits for the first features.
    pub awaits_indexes: bool,
    /// Whether a constraint, a trigger or the like may refuse a row.
    pub has_rules: bool,
    pub has_children: bool,
    /// Whether this user may alter it.
    pub is_owned: bool,
}

impl Table {
    /// As SQL names it.
    pub(crate) fn relation(&self) -> String {
        self.site.relation(&self.name)
    }

    /// A geometry column that declares no SRID is taken to have that of its first value. Reading that locks the table.
    pub(crate) fn with_srids(mut self, connection: &mut Connection) -> Result<Self, Fault> {
        let (relation, postgis) = (self.relation(), &self.site.postgis);
        for column in self.columns.iter_mut().flatten().filter(|own| own.conversion == Conversion::NoSrid) {
            let name = identifier(&column.name);
            let sql = format!("SELECT {postgis}.ST_SRID({name}) FROM {relation} WHERE {name} IS NOT NULL LIMIT 1");
            column.conversion = match connection.query(&sql)?.first(0) {
                "" | "4326" => Conversion::None,
                "0" => Conversion::NoSrid,
                _ => Conversion::Projected,
            };
        }
        Ok(self)
    }

    /// Quoted.
    pub(crate) fn extra(&self, extra: Extra) -> Option<String> {
        self.extras[extra as usize].as_deref().map(identifier)
    }

    /// The attributes that have columns, by their places in the type.
    pub(crate) fn held(&self) -> impl Iterator<Item = (usize, &Column)> {
        self.columns.iter().enumerate().filter_map(|(place, column)| Some((place, column.as_ref()?)))
    }

    /// Whether the attribute's column has its value in every row, however wide. Attributes keep their places.
    pub(crate) fn is_sure(&self, place: usize) -> bool {
        let first_geometry = || self.feature_type.attributes().iter().position(|own| own.kind.is_geometry());
        self.columns[place].is_some() && (place < SURE_COLUMNS || first_geometry() == Some(place))
    }

    /// The SQL that reads a sure column.
    pub(crate) fn reading(&self, place: usize) -> Option<String> {
        let column = self.columns[place].as_ref().filter(|_| self.is_sure(place))?;
        Some(column.read(&identifier(&column.name), &self.site))
    }
}

/// How SQL finds a row again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RowName {
    /// An integer primary key. Ours counts up in load order.
    Key(String),
    /// Its page and its place on it, which hold while the row is locked.
    Place,
}

impl RowName {
    pub(crate) fn column(&self) -> String {
        match self {
            Self::Key(name) => identifier(name),
            Self::Place => "ctid".into(),
        }
    }

    /// From the text of the column, which is also the id of a row that has no other.
    pub(crate) fn parse(&self, text: &str) -> Option<RowKey> {
        if let Self::Key(_) = self {
            return text.parse().ok().map(RowKey);
        }
        let (page, place) = text.strip_prefix('(')?.strip_suffix(')')?.split_once(',')?;
        Some(RowKey(i64::from(page.parse::<u32>().ok()?) << 16 | i64::from(place.parse::<u16>().ok()?)))
    }

    /// The condition that a row is one of these.
    pub(crate) fn among(&self, rows: &[RowKey]) -> String {
        let rows = match self {
            Self::Key(_) => array(rows.iter().map(|row| row.0), "bigint"),
            Self::Place => array(rows.iter().map(|row| format!("({},{})", row.0 >> 16, row.0 & 0xffff)), "tid"),
        };
        format!("{} = ANY({rows})", self.column())
    }

    /// The SQL that turns a row key into a value of the column.
    pub(crate) fn value(&self, key: &str) -> String {
        match self {
            Self::Key(_) => key.into(),
            Self::Place => format!("('(' || ({key} >> 16) || ',' || ({key} & 65535) || ')')::tid"),
        }
    }
}
