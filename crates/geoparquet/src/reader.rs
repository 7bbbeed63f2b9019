//! Reading features back, in parts that decode on any thread.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow_schema::DataType;
use bytes::Bytes;
use geoingest_core::{FeatureBatch, FeatureType};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::{PageIndexPolicy, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};

use crate::arrays::convert;
use crate::source::{FarFile, Fetch, Source};
use crate::{Flavor, GeoParquetError, Layout, Result, footer};

/// The most rows in a part, for a file whose pages are larger or are not indexed.
const PART_ROWS: usize = 1 << 16;

pub struct GeoParquetReader {
    file: Source,
    metadata: ArrowReaderMetadata,
    layout: Arc<Layout>,
    /// The columns to decode, which are all but the boxes.
    projection: ProjectionMask,
    /// The leaf of the ids, whose pages are the parts.
    id_leaf: Option<usize>,
    /// The places in the layout of the attributes to read, and the type that has only those.
    attributes: (Vec<usize>, Arc<FeatureType>),
    row_groups: Vec<usize>,
}

impl GeoParquetReader {
    /// Columns match the layout by name. With no layout, it is the one that the footer describes.
    pub fn open(file: File, layout: Option<Arc<Layout>>) -> Result<Self> {
        Self::from_source(Source::Near(SharedFile::new(file)?), layout)
    }

    /// Asks only for the footer, and for the columns and row groups that are read.
    pub fn open_far(length: u64, fetch: Arc<Fetch>, layout: Arc<Layout>) -> Result<Self> {
        Self::from_source(Source::Far(FarFile::open(length, fetch)?), Some(layout))
    }

    fn from_source(file: Source, layout: Option<Arc<Layout>>) -> Result<Self> {
        let options = ArrowReaderOptions::new()
            .with_skip_arrow_metadata(true)
            .with_offset_index_policy(PageIndexPolicy::Optional);
        let metadata = ArrowReaderMetadata::load(&file, options)?;
        let layout = match layout {
            Some(layout) => layout,
            None => Arc::new(footer::read_layout(metadata.metadata().file_metadata())?),
        };
        let fields = metadata.schema().fields().iter().enumerate();
        let roots = fields.filter(|(_, field)| !matches!(field.data_type(), DataType::Struct(_)));
        let schema = metadata.parquet_schema();
        let projection = ProjectionMask::roots(schema, roots.map(|(root, _)| root));
        let id_name = layout.schema.field(layout.id_column()).name();
        let id_leaf = schema.columns().iter().position(|leaf| leaf.path().parts().first() == Some(id_name));
        let attributes = ((0..layout.id_column()).collect(), Arc::clone(&layout.feature_type));
        let row_groups = (0..metadata.metadata().num_row_groups()).collect();
        Ok(Self { file, metadata, layout, projection, id_leaf, attributes, row_groups })
    }

    /// Reads only the attributes at these places, as a type that has only those.
    pub fn keep_attributes(&mut self, places: Vec<usize>, feature_type: Arc<FeatureType>) {
        let layout = &self.layout;
        let measured = layout.geometries.iter().filter(|own| places.contains(&own.wkb)).filter_map(|own| own.measured);
        let columns = places.iter().copied().chain(layout.id_column()..layout.id_column() + 3).chain(measured);
        let names: HashSet<_> = columns.map(|column| layout.schema.field(column).name()).collect();
        let roots =
            self.metadata.schema().fields().iter().enumerate().filter(|(_, field)| names.contains(field.name()));
        self.projection = ProjectionMask::roots(self.metadata.parquet_schema(), roots.map(|(root, _)| root));
        self.attributes = (places, feature_type);
    }

    pub fn keep_row_groups(&mut self, is_needed: impl Fn(&RowGroupMetaData) -> bool) {
        self.row_groups.retain(|&index| is_needed(self.metadata.metadata().row_group(index)));
    }

    /// In the order of the file.
    pub fn parts(self) -> impl Iterator<Item = Part> + Send {
        let reader = Arc::new(self);
        reader.row_groups.clone().into_iter().flat_map(move |row_group| {
            let (reader, fetched) = (Arc::clone(&reader), Arc::default());
            reader.pages(row_group).into_iter().flat_map(split).map(move |rows| Part {
                reader: Arc::clone(&reader),
                fetched: Arc::clone(&fetched),
                row_group,
                rows,
            })
        })
    }

    fn pages(&self, row_group: usize) -> Vec<Range<usize>> {
        let metadata = self.metadata.metadata();
        let index = self.id_leaf.and_then(|leaf| metadata.page_index()?.offset_index(row_group, leaf));
        let later_starts = index.into_iter().flat_map(|index| index.page_locations().iter().skip(1));
        let bounds = [0].into_iter().chain(later_starts.map(|page| page.first_row_index));
        let bounds = bounds.chain([metadata.row_group(row_group).num_rows()]);
        let bounds: Vec<usize> = bounds.map(|row| row.try_into().unwrap_or(0)).collect();
        bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }
}

fn split(page: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    page.clone().step_by(PART_ROWS).map(move |start| start..page.end.min(start + PART_ROWS))
}

/// Some consecutive features of a file.
#[derive(Clone)]
pub struct Part {
    reader: Arc<GeoParquetReader>,
    /// A far file with this row group's columns at hand, which its parts share.
    fetched: Arc<Mutex<Option<FarFile>>>,
    row_group: usize,
    rows: Range<usize>,
}

impl Part {
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    fn source(&self) -> Result<Source> {
        let GeoParquetReader { file, metadata, projection, .. } = &*self.reader;
        let Source::Far(file) = file else { return Ok(file.clone()) };
        let columns = metadata.metadata().row_group(self.row_group).columns().iter().enumerate();
        let ranges = columns.filter(|(leaf, _)| projection.leaf_included(*leaf)).map(|(_, column)| {
            let start = column.dictionary_page_offset().unwrap_or(column.data_page_offset()).unsigned_abs();
            start..start.saturating_add(column.compressed_size().unsigned_abs())
        });
        let mut fetched = self.fetched.lock().unwrap_or_else(PoisonError::into_inner);
        let file = fetched.take().map_or_else(|| file.holding(ranges), Ok)?;
        Ok(Source::Far(fetched.insert(file).clone()))
    }

    pub fn read(self) -> Result<FeatureBatch> {
        let GeoParquetReader { metadata, layout, projection, attributes, .. } = &*self.reader;
        let mut batches = ParquetRecordBatchReaderBuilder::new_with_metadata(self.source()?, metadata.clone())
            .with_projection(projection.clone())
            .with_row_groups(vec![self.row_group])
            .with_offset(self.rows.start)
            .with_limit(self.rows.len())
            .with_batch_size(self.rows.len())
            .build()?;
        match batches.next().transpose()? {
            Some(rows) if rows.num_rows() == self.rows.len() => features(layout, attributes, &rows),
            _ => Err(GeoParquetError::Malformed("a row group has fewer rows than the footer says".into())),
        }
    }
}

fn features(
    layout: &Layout,
    (places, feature_type): &(Vec<usize>, Arc<FeatureType>),
    rows: &RecordBatch,
) -> Result<FeatureBatch> {
    let by_name: HashMap<_, _> =
        rows.schema_ref().fields().iter().map(|field| field.name()).zip(rows.columns()).collect();
    let column = |index: usize, target: &DataType| {
        let name = layout.schema.field(index).name();
        match by_name.get(name) {
            Some(array) => convert(array, target),
            // A table's older files lack the attributes that it has gained since.
            None if layout.flavor == Flavor::Delta && index != layout.id_column() => {
                Ok(new_null_array(target, rows.num_rows()))
            }
            None => Err(GeoParquetError::Malformed(format!("there is no column {name:?}"))),
        }
    };
    let attributes = places.iter().zip(feature_type.attributes());
    let mut attributes: Vec<ArrayRef> =
        attributes.map(|(&index, attribute)| column(index, &attribute.kind.arrow_type())).collect::<Result<_>>()?;
    for geometry in &layout.geometries {
        let Some((measured, wkb)) = geometry.measured.zip(places.iter().position(|&own| own == geometry.wkb)) else {
            continue;
        };
        let measured = column(measured, &DataType::Binary)?;
        if measured.null_count() < measured.len() {
            let both = measured.as_binary::<i32>().iter().zip(attributes[wkb].as_binary::<i32>());
            let whole: arrow_array::BinaryArray = both.map(|(measured, plain)| measured.or(plain)).collect();
            attributes[wkb] = Arc::new(whole);
        }
    }
    let text = |offset| column(layout.id_column() + offset, &DataType::Utf8).map(|array| array.as_string().clone());
    Ok(FeatureBatch::from_arrays(Arc::clone(feature_type), attributes, [text(0)?, text(1)?, text(2)?])?)
}

/// One open file that several threads read, each from its own position.
#[derive(Clone)]
pub(crate) struct SharedFile {
    file: Arc<Mutex<File>>,
    length: u64,
    position: u64,
}

impl SharedFile {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self { length: file.metadata()?.len(), file: Arc::new(Mutex::new(file)), position: 0 })
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let count = file.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Self>;

    fn get_read(&self, position: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(Self { position, ..self.clone() }))
    }

    fn get_bytes(&self, position: u64, length: usize) -> parquet::errors::Result<Bytes> {
        if length as u64 > self.length.saturating_sub(position) {
            return Err(parquet::errors::ParquetError::EOF("the file is cut short".into()));
        }
        let mut bytes = vec![0; length];
        Self { position, ..self.clone() }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
