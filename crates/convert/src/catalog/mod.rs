//! Finding the converter and the feature type that the user means.

mod bundled;
mod check;
mod file;
pub(crate) mod type_config;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use geoingest_core::{FeatureType, did_you_mean};
use geoingest_hocon::{Document, Node};

pub use self::check::Checked;
pub(crate) use self::file::Named;
use self::file::{Configuration, names};
use crate::{Converter, LoadError, TextOptions};

/// What the user asked for.
pub struct Choice<'a> {
    /// A file, a defined name, a file in `./converters`, a bundled converter, or HOCON text.
    pub converter: &'a str,
    /// The same for the type, which may also be a spec string.
    pub spec: Option<&'a str>,
    /// Picks one of several types, and names the result.
    pub feature_name: Option<&'a str>,
    /// Looks a type up in the store, for a converter that comes with none.
    pub stored_type: &'a dyn Fn(&str) -> Option<Arc<FeatureType>>,
}

/// The named converters and types of some definition files.
#[derive(Clone, Default)]
pub struct Catalog {
    defined: Configuration,
    /// Keys that override a converter's own.
    overrides: Option<Node>,
    only_filled: bool,
    only_names: bool,
}

/// The one converter of a text, for its one type.
pub(crate) fn converter_in(text: &str) -> Result<Converter, LoadError> {
    Catalog::default().converter(&Choice { converter: text, spec: None, feature_name: None, stored_type: &|_| None })
}

fn unplaced(message: String) -> LoadError {
    LoadError { origin: None, message }
}

fn listed(entries: &[Named]) -> String {
    names(entries).collect::<Vec<_>>().join(", ")
}

fn looks_like_hocon(text: &str) -> bool {
    text.contains('{') || text.contains("= [") || text.contains("=[")
}

impl Catalog {
    /// Where files define the same key, the later one wins.
    pub fn new(definitions: &[PathBuf]) -> Result<Self, LoadError> {
        let documents = definitions.iter().map(|path| Document::read(path)).collect::<Result<Vec<_>, _>>()?;
        let Some(merged) = documents.into_iter().rev().reduce(Document::with_fallback) else {
            return Ok(Self::default());
        };
        Ok(Self { defined: Configuration::of(merged, "--definitions", "features")?, ..Self::default() })
    }

    /// Sets these options in whichever converter is chosen.
    pub fn with_options(self, options: &TextOptions) -> Result<Self, LoadError> {
        let overrides = Document::parse("the command line", &options.keys().join("\n"))?.resolve()?;
        Ok(Self { overrides: Some(overrides), ..self })
    }

    /// With `true`, a converter's type has only the attributes that it fills, so that a patch leaves the others alone.
    #[must_use]
    pub fn with_only_filled_attributes(self, only_filled: bool) -> Self {
        Self { only_filled, ..self }
    }

    /// A converter can then be chosen only by its name, and not as a path or as text.
    #[must_use]
    pub fn with_only_names(self) -> Self {
        Self { only_names: true, ..self }
    }

    pub fn converter(&self, choice: &Choice<'_>) -> Result<Converter, LoadError> {
        let (home, chosen) = self.find_converter(choice)?;
        // With options laid over it, a bundled converter is the user's own.
        let is_bundled = home.bundled && self.overrides.iter().all(|keys| keys.members().is_ok_and(<[_]>::is_empty));
        let mut warnings = home.warnings.clone();
        let mut feature_type = match choice.spec {
            Some(spec) => self.find_type(spec, &home, &[choice.feature_name, Some(&chosen.name)], &mut warnings)?,
            None => self.default_type(choice, &home, &chosen, &mut warnings)?,
        };
        if let Some(name) = choice.feature_name {
            feature_type = feature_type.renamed(name).map_err(|error| unplaced(error.to_string()))?;
        }
        let node = self.overrides.as_ref().map_or(chosen.node.clone(), |overrides| Node {
            origin: chosen.node.origin.clone(),
            ..overrides.with_fallback(&chosen.node)
        });
        let chosen = Named { node, ..chosen };
        let compile = |feature_type| {
            Converter::compile(&chosen, self.loaded(&home), Arc::new(feature_type), is_bundled, warnings.clone())
        };
        let whole = compile(feature_type)?;
        if self.only_filled { compile(whole.feature_type().projected(&whole.filled_attributes())) } else { Ok(whole) }
    }

    /// The converters that a composite one may name.
    fn loaded(&self, home: &Configuration) -> Rc<[Named]> {
        home.converters.iter().chain(&self.defined.converters).cloned().collect()
    }

    /// The type that `--spec` stands for when there is no converter, and any warnings about it.
    pub fn feature_type(&self, spec: &str, name: Option<&str>) -> Result<(FeatureType, Vec<LoadError>), LoadError> {
        let mut warnings = Vec::new();
        let found = self.find_type(spec, &Configuration::default(), &[name], &mut warnings)?;
        let named = found.renamed(name.unwrap_or(found.name())).map_err(|error| unplaced(error.to_string()))?;
        Ok((named, warnings))
    }

    /// The configuration that holds the converter, and the converter too if that is what was named.
    fn find_home(&self, wanted: &str) -> Result<(Configuration, Option<Named>), LoadError> {
        let home = if !self.only_names && Path::new(wanted).is_file() {
            Configuration::read(Path::new(wanted))?
        } else if let Some(defined) = self.defined.converters.iter().find(|entry| entry.name == wanted) {
            return Ok((self.defined.clone(), Some(defined.clone())));
        } else if self.only_names && !wanted.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            return Err(unplaced("give the name of a converter, and not a path or a definition".into()));
        } else if let Some(shelved) = Configuration::from_shelf(&bundled::CONVERTERS, wanted)? {
            shelved
        } else if looks_like_hocon(wanted) {
            Configuration::inline(wanted, "--converter")?
        } else {
            let built_in = bundled::CONVERTERS.files.iter().map(|(name, _)| *name);
            let known: Vec<_> = names(&self.defined.converters).chain(built_in).collect();
            let hint = did_you_mean(wanted.strip_suffix(".conf").unwrap_or(wanted), known.iter().copied());
            let fault = if self.only_names {
                format!("{wanted:?} is not")
            } else {
                format!("there is no converter file {wanted:?}, nor is it")
            };
            return Err(unplaced(format!("{fault} one of {}{hint}", known.join(", "))));
        };
        if home.converters.is_empty() {
            return Err(unplaced(format!(
                "{} defines no converter: one goes under geomesa.converters.NAME",
                home.label
            )));
        }
        Ok((home, None))
    }

    fn find_converter(&self, choice: &Choice<'_>) -> Result<(Configuration, Named), LoadError> {
        let home = match self.find_home(choice.converter)? {
            (home, Some(named)) => return Ok((home, named)),
            (home, None) => home,
        };
        let label = &home.label;
        let chosen = match home.converters.as_slice() {
            [only] => only,
            several => {
                several.iter().find(|entry| Some(entry.name.as_str()) == choice.feature_name).ok_or_else(|| {
                    let several = listed(several);
                    unplaced(format!(
                        "{label} has several converters ({several}): choose one with --definitions {label} -C NAME"
                    ))
                })?
            }
        }
        .clone();
        Ok((home, chosen))
    }

    /// `preferred` names choose among several types, and name a spec string.
    fn find_type(
        &self,
        wanted: &str,
        home: &Configuration,
        preferred: &[Option<&str>],
        warnings: &mut Vec<LoadError>,
    ) -> Result<FeatureType, LoadError> {
        let from_spec = |spec: &str| {
            let unnamed = || unplaced("a spec string has no name: give one with --feature-name".into());
            let name = preferred.iter().flatten().next().ok_or_else(unnamed)?;
            FeatureType::from_spec(name, spec).map_err(|error| unplaced(format!("--spec: {error}")))
        };
        if let Some(entry) = type_named(&home.types, wanted).or_else(|| type_named(&self.defined.types, wanted)) {
            return type_config::feature_type(&entry.name, &entry.node, warnings);
        }
        let configuration = if let Ok(text) = std::fs::read_to_string(wanted) {
            let text = text.trim_start_matches('\u{feff}').trim();
            if !looks_like_hocon(text) {
                return from_spec(text);
            }
            Configuration::read(Path::new(wanted))?
        } else if let Some(shelved) = Configuration::from_shelf(&bundled::SCHEMAS, wanted)? {
            shelved
        } else if wanted.contains(':') && (!looks_like_hocon(wanted) || from_spec(wanted).is_ok()) {
            return from_spec(wanted);
        } else if looks_like_hocon(wanted) {
            Configuration::inline(wanted, "--spec")?
        } else {
            let hint = did_you_mean(wanted, names(&home.types).chain(names(&self.defined.types)));
            return Err(unplaced(format!(
                "--spec {wanted:?} is not a readable file, a defined type or a spec string{hint}"
            )));
        };
        let entry = pick_type(&configuration.types, preferred).ok_or_else(|| no_single_type(&configuration))?;
        type_config::feature_type(&entry.name, &entry.node, warnings)
    }

    fn default_type(
        &self,
        choice: &Choice<'_>,
        home: &Configuration,
        converter: &Named,
        warnings: &mut Vec<LoadError>,
    ) -> Result<FeatureType, LoadError> {
        let preferred = [choice.feature_name, Some(&converter.name)];
        let holder = if home.types.is_empty() && !self.defined.types.is_empty() { &self.defined } else { home };
        if let Some(entry) = pick_type(&holder.types, &preferred) {
            return type_config::feature_type(&entry.name, &entry.node, warnings);
        }
        if let Some(shelved) = Configuration::from_shelf(&bundled::SCHEMAS, &converter.name)?
            && let Some(entry) = pick_type(&shelved.types, &preferred)
        {
            return type_config::feature_type(&entry.name, &entry.node, warnings);
        }
        let stored = (choice.stored_type)(choice.feature_name.unwrap_or(&converter.name));
        stored.map(Arc::unwrap_or_clone).ok_or_else(|| no_single_type(holder))
    }
}

fn type_named<'a>(types: &'a [Named], name: &str) -> Option<&'a Named> {
    types.iter().find(|entry| entry.name == name || type_config::name(&entry.name, &entry.node) == name)
}

fn pick_type<'a>(types: &'a [Named], preferred: &[Option<&str>]) -> Option<&'a Named> {
    match types {
        [only] => Some(only),
        _ => preferred.iter().flatten().find_map(|name| type_named(types, name)),
    }
}

fn no_single_type(Configuration { label, types, .. }: &Configuration) -> LoadError {
    unplaced(if types.is_empty() {
        format!("{label} defines no feature type: add one under geomesa.sfts.NAME, or give it with --spec")
    } else {
        format!("{label} has several feature types ({}): choose one with --spec NAME", listed(types))
    })
}
