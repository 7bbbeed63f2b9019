//! What the user wrote: the keys that all converter types share, parsed but not yet compiled.

use encoding_rs::Encoding;
use geoingest_hocon::Node;
use geoingest_transform::{Expression, ExpressionError};

use crate::LoadError;
use crate::composite::MEMBERS;
use crate::format::FormatKind;
use crate::settings::{flattened, one_of, required, warn_of_unknown_keys};
use crate::text::encoding_named;
use crate::tolerant::{self, STYLE_KEYS};
use crate::validator::Validator;

const KEYS: &[&str] = &["type", "fields", "id-field", "user-data", "caches", "options", "converter-name"];
const FIELD_KEYS: &[&str] = &["name", "transform"];
const OPTION_KEYS: &[&str] =
    &["error-mode", "validation-mode", "parse-mode", "line-mode", "validators", "validating", "encoding", "verbose"];

pub(crate) struct Definition<'n> {
    pub node: &'n Node,
    pub fields: Vec<Field<'n>>,
    pub id: Option<Written<'n>>,
    pub user_data: Vec<(String, Written<'n>)>,
    pub validators: Vec<Validator<'n>>,
    pub raises_errors: bool,
    pub encoding: Option<&'static Encoding>,
}

pub(crate) struct Field<'n> {
    pub name: &'n str,
    pub transform: Option<Written<'n>>,
    /// Holds the keys that belong to the converter's type.
    pub node: &'n Node,
}

/// An expression, and where it was written.
pub(crate) struct Written<'n> {
    pub expression: Expression,
    pub node: &'n Node,
}

impl<'n> Written<'n> {
    fn parse(node: &'n Node) -> Result<Self, LoadError> {
        Ok(Self { expression: Expression::parse(node.text()?).map_err(|error| located(node, error))?, node })
    }
}

/// Points at a fault inside the string that `node` holds.
pub(crate) fn located(node: &Node, error: ExpressionError) -> LoadError {
    node.origin_within(error.span).error(error.message)
}

impl<'n> Definition<'n> {
    pub fn parse<B>(node: &'n Node, kind: &FormatKind<B>, warnings: &mut Vec<LoadError>) -> Result<Self, LoadError> {
        let mut fields = Vec::new();
        // The other keys of a composite converter are its members, or are checked in each member that inherits them.
        let is_composite = kind.keys.contains(&MEMBERS);
        for node in if is_composite { &[] } else { required(node, "fields", "a converter")?.list()? } {
            let name = required(node, "name", "a field")?.text()?;
            warn_of_unknown_keys(node, &[FIELD_KEYS, tolerant::FIELD_KEYS, STYLE_KEYS, kind.field_keys], warnings);
            fields.push(Field { name, transform: node.get("transform").map(Written::parse).transpose()?, node });
        }
        if !is_composite {
            warn_of_unknown_keys(node, &[KEYS, kind.keys], warnings);
        }
        if let Some(options) = node.get("options") {
            options.members()?;
            warn_of_unknown_keys(options, &[OPTION_KEYS, STYLE_KEYS, kind.option_keys], warnings);
        }
        let entries = node.get("user-data").map(flattened).transpose()?.unwrap_or_default();
        let error_modes =
            [("log-errors", false), ("skip-bad-records", false), ("return-errors", false), ("raise-errors", true)];
        let error_mode = node.get("options.validation-mode").or(node.get("options.error-mode"));
        let encoding = |name: &Node| encoding_named(name.text()?).map_err(|message| name.error(message));
        Ok(Self {
            node,
            fields,
            id: node.get("id-field").map(Written::parse).transpose()?,
            user_data: entries
                .into_iter()
                .map(|(key, node)| Ok((key, Written::parse(node)?)))
                .collect::<Result<_, _>>()?,
            validators: Validator::of_converter(node)?,
            raises_errors: error_mode.map_or(Ok(false), |mode| one_of(mode, "an error mode", &error_modes))?,
            encoding: node.get("options.encoding").map(encoding).transpose()?,
        })
    }
}
