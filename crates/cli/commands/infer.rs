//! `infer`, and the inference that `put` and `convert` do when they are given no converter.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use geoingest_avro::Design;
use geoingest_convert::{AvroOutput, Inferred, Request, Sample};
use geoingest_core::FeatureType;
use geoingest_ingest::{Contents, Decoder, Input, Reader};
use geoingest_store::DataStore;

use crate::arguments::{Infer, InferredForm};
use crate::avro_options::indented;
use crate::{Exit, console, inputs};

pub fn infer(arguments: &Infer) -> Result<Exit> {
    let mut inputs = inputs::gather(&arguments.inputs, &[])?;
    arguments.written.choose_layer(&mut inputs);
    let name = arguments.feature_name.clone().or_else(|| name_of_file(&inputs)).unwrap_or_else(|| "features".into());
    let (is_avro, design) = (arguments.output_format == InferredForm::Avsc, arguments.design.design());
    ensure!(is_avro || (design == Design::default() && !arguments.compact), "an Avro schema's options need -F avsc");
    let request = Request {
        avro_output: is_avro.then_some(AvroOutput::Inferred),
        sample: arguments.sample.map(|size| Sample::new(size.get())),
        ..arguments.meaning.request(&arguments.written)?
    };
    let inferred = inferred(&mut inputs, Some(&name), &request, None, arguments.threads.count())?;
    if let Some((input, reason)) = inputs.iter().find_map(|input| Some((input, input.refusal()?))) {
        bail!("{}: {reason}", input.name);
    }
    let feature_type = || match &inferred {
        Some(inferred) => Ok(Arc::clone(inferred.converter.feature_type())),
        None => carried_type(&inputs, arguments.feature_name.clone()),
    };
    let text = match arguments.output_format {
        InferredForm::Conf => {
            inferred.context("GeoAvro carries its own type, and needs no converter: load it with replay")?.text
        }
        InferredForm::Spec => feature_type()?.spec() + "\n",
        InferredForm::Avsc => {
            let (schema, renamed) = design.schema(&*feature_type()?, false).map_err(anyhow::Error::msg)?;
            renamed.into_iter().for_each(console::say);
            if arguments.compact { format!("{}\n", schema.text()) } else { indented(&schema)? }
        }
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(Exit::Success)
}

/// The one type that GeoAvro inputs have.
fn carried_type(inputs: &[Input], feature_name: Option<String>) -> Result<Arc<FeatureType>> {
    let reader = Reader::new(Decoder::GeoAvro { new_ids: false, feature_name });
    let type_of = |input: &Input| reader.feature_type_of(input).with_context(|| input.name.clone());
    let (first, others) = inputs.split_first().context("there are no inputs")?;
    let feature_type = type_of(first)?;
    for other in others {
        ensure!(type_of(other)? == feature_type, "{} and {} carry different types", first.name, other.name);
    }
    Ok(feature_type)
}

/// `None` if the inputs are GeoAvro. The store comes with whether its type may be widened.
pub fn inferred(
    inputs: &mut [Input],
    feature_name: Option<&str>,
    request: &Request,
    store: Option<(&dyn DataStore, bool)>,
    threads: usize,
) -> Result<Option<Inferred>> {
    let Contents::Records(inference) = geoingest_ingest::survey(inputs, request, threads)? else { return Ok(None) };
    let name = feature_name.map(Into::into).or_else(|| name_of_file(inputs));
    let name = name.context("with several files or standard input, name the feature type with --feature-name")?;
    let mut stored = store.map(|(store, _)| store.feature_type(&name)).transpose()?.flatten();
    if let (Some(stored), Some((_, true))) = (&mut stored, store)
        && let Some(widened) = inference.widened(stored, request)
    {
        *stored = widened.into();
    }
    let inferred = inference.finish(&name, request, stored.as_deref());
    Ok(Some(match inputs {
        [only] => inferred.with_context(|| only.name.clone())?,
        _ => inferred?,
    }))
}

/// The name of the only input's layer, or else its own without its extensions.
fn name_of_file(inputs: &[Input]) -> Option<String> {
    const PACKED: [&str; 4] = ["gz", "zst", "bz2", "xz"];
    let [only] = inputs else { return None };
    let mut path = only.path()?;
    if path.extension().is_some_and(|extension| PACKED.iter().any(|packed| extension.eq_ignore_ascii_case(packed))) {
        path = Path::new(path.file_stem()?);
    }
    let stem = path.file_stem()?.to_string_lossy();
    Some(only.layer.as_deref().unwrap_or(&stem).replace(|c: char| c == ':' || c.is_control(), "_"))
}
