//! A converter that is compiled and valid.

use std::rc::Rc;
use std::sync::Arc;

use encoding_rs::Encoding;
use geoingest_core::{Chunk, Chunks, FeatureType, ReadError, Record, Reject, RowError};
use geoingest_hocon::{Node, Origin};

use crate::catalog::Named;
use crate::format::{Format, Piece, RecordFormat, Section};
use crate::library::{Built, Library};
use crate::plan::Variable;
use crate::rows::Rows;
use crate::{Input, LoadError, ReadOptions, Variables, text};

pub struct Converter {
    name: String,
    feature_type: Arc<FeatureType>,
    pub(crate) format: Format,
    pub(crate) encoding: Option<&'static Encoding>,
    raises_errors: bool,
    node: Node,
    fingerprint: String,
    bundled: bool,
    warnings: Vec<LoadError>,
}

impl Converter {
    pub(crate) fn compile(
        Named { name, node }: &Named,
        loaded: Rc<[Named]>,
        feature_type: Arc<FeatureType>,
        bundled: bool,
        mut warnings: Vec<LoadError>,
    ) -> Result<Self, LoadError> {
        let mut library = Library::new(loaded, name);
        let Built { format, encoding, raises_errors } = library.build(node, &feature_type, &mut warnings)?;
        Ok(Self {
            name: name.into(),
            feature_type,
            format,
            encoding,
            raises_errors,
            node: node.clone(),
            fingerprint: library.fingerprint(),
            bundled,
            warnings,
        })
    }

    /// Compiles the text that inference wrote. `choices` is what the user said, and stands for the converter in
    /// receipts, so that other data or a new release is no change to it.
    pub(crate) fn of_inferred(text: &str, choices: &str) -> Result<Self, LoadError> {
        let fingerprint = blake3::hash(choices.as_bytes()).to_hex().to_string();
        Ok(Self { name: "inferred".into(), fingerprint, ..crate::catalog::converter_in(text)? })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn feature_type(&self) -> &Arc<FeatureType> {
        &self.feature_type
    }

    /// Whether its error mode allows no rejects.
    pub fn raises_errors(&self) -> bool {
        self.raises_errors
    }

    /// A hash of the definition and all that it draws on, which its layout and comments do not change.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Whether a record gets the same id each time that it is converted.
    pub fn makes_stable_ids(&self) -> bool {
        self.format.plans().iter().all(|plan| plan.has_stable_id)
    }

    /// Whether it can give a feature a visibility label.
    pub fn sets_labels(&self) -> bool {
        self.format.plans().iter().any(|plan| plan.sets_labels())
    }

    /// The places of the attributes that some field fills.
    pub(crate) fn filled_attributes(&self) -> Vec<usize> {
        let plans = self.format.plans();
        (0..self.feature_type.attributes().len()).filter(|&place| plans.iter().any(|plan| plan.fills(place))).collect()
    }

    /// A field that is null, with no complaint, where an input lacks its column or a composite's member does not fill it.
    pub fn optional_field(&self) -> Option<&str> {
        let plans = self.format.plans();
        // A predicate's plan fills nothing.
        let places = 0..self.feature_type.attributes().len();
        let members: Vec<_> = plans.iter().filter(|plan| places.clone().any(|place| plan.fills(place))).collect();
        let partly_filled =
            self.filled_attributes().into_iter().find(|&place| !members.iter().all(|plan| plan.fills(place)));
        let optional = plans.iter().find_map(|plan| plan.optional_field.as_deref());
        optional.or(partly_filled.map(|place| self.feature_type.attributes()[place].name.as_str()))
    }

    pub fn reads_text(&self) -> bool {
        matches!(self.format, Format::Text(_))
    }

    pub fn is_bundled(&self) -> bool {
        self.bundled
    }

    /// Where the field that a reject names was written.
    pub fn origin_of(&self, field: &str) -> Option<Origin> {
        let fields = self.node.get("fields").and_then(|fields| fields.list().ok()).unwrap_or_default();
        let is_named = |node: &&Node| node.get("name").is_some_and(|name| name.text().is_ok_and(|name| name == field));
        let written = fields.iter().rev().find(is_named).map(|node| node.get("transform").unwrap_or(node));
        written.or_else(|| self.node.get(field)).map(|node| node.origin.clone())
    }

    fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.format.plans().into_iter().flat_map(|plan| &plan.variables)
    }

    pub fn reads_variable(&self, name: &str) -> bool {
        self.variables().any(|variable| variable.name == name)
    }

    /// What is probably a mistake, given which variables will be set.
    pub fn warnings(&self, is_set: impl Fn(&str) -> bool) -> Vec<&LoadError> {
        let unset = self.variables().filter(|variable| !is_set(&variable.name)).map(|variable| &variable.if_unset);
        self.warnings.iter().chain(unset).collect()
    }

    pub fn read(&self, mut input: Input, variables: Variables) -> Result<Chunks, ReadError> {
        let format = match &self.format {
            Format::Text(format) => format,
            Format::Binary(format) => return Arc::clone(format).read(input, variables),
        };
        input.options.encoding = input.options.encoding.or(self.encoding);
        let chunk_of = self.chunk_maker(format, variables);
        Ok(Box::new(Arc::clone(format).cut(input)?.map(move |piece| piece.map(&chunk_of))))
    }

    /// Converts messages, each of which is one binary record or a small text input. Each comes with the number that a
    /// reject gives as its line. One that cannot be read is rejected whole.
    pub fn read_messages(&self, messages: Vec<(u64, Vec<u8>)>, options: &ReadOptions, variables: Variables) -> Chunk {
        let Format::Text(format) = &self.format else {
            let alone =
                |(line, bytes)| Reject { line, error: RowError::new(""), record: Record::Binary(bytes), header: None };
            return self.read_again(messages.into_iter().map(alone).collect(), options, variables);
        };
        let (format, feature_type) = (Arc::clone(format), Arc::clone(&self.feature_type));
        let options = ReadOptions { encoding: options.encoding.or(self.encoding), ..options.clone() };
        Box::new(move || Ok(Rows::of_messages(messages, &format, &feature_type, &options, &variables)))
    }

    /// Converts records that were rejected before.
    pub fn read_again(&self, rejects: Vec<Reject>, options: &ReadOptions, variables: Variables) -> Chunk {
        let format = match &self.format {
            Format::Text(format) => format,
            Format::Binary(format) => return Arc::clone(format).read_again(rejects, options, variables),
        };
        let mut piece = Piece { records: rejects.len(), ..Piece::default() };
        for Reject { line, record, header, .. } in rejects {
            let start = piece.bytes.len();
            let mut transcoded = false;
            match (record, options.encoding.or(self.encoding).filter(|encoding| text::is_transcoded(encoding))) {
                (Record::Binary(bytes), Some(encoding)) => {
                    piece.bytes.extend_from_slice(encoding.decode(&bytes).0.as_bytes());
                    transcoded = true;
                }
                (Record::Binary(bytes), None) => piece.bytes.extend(bytes),
                (Record::Text(text), encoding) => {
                    piece.bytes.extend_from_slice(text.as_bytes());
                    transcoded = encoding.is_some();
                }
            }
            piece.sections.push(Section { span: start..piece.bytes.len(), line, header, transcoded });
        }
        self.chunk_maker(format, variables)(piece)
    }

    fn chunk_maker(
        &self,
        format: &Arc<dyn RecordFormat>,
        variables: Variables,
    ) -> impl Fn(Piece) -> Chunk + Send + use<> {
        let shared = Arc::new((Arc::clone(format), Arc::clone(&self.feature_type), variables));
        move |piece| {
            let shared = Arc::clone(&shared);
            Box::new(move || Rows::of_piece(piece, &*shared.0, &shared.1, &shared.2))
        }
    }
}
