//! Features in an export format.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use geoingest_core::SinkError;
use geoingest_formats::{FORMATS, Format, Options, Output};
use geoingest_ingest::IngestError;
use geoingest_store::{Query, Scan};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::collection::Collection;
use super::links::escaped;
use super::parameters::Parameters;
use super::reading::{self, Pipe, unsent};
use crate::config::section::hint;
use crate::{ApiError, Caller, Service, wording};

pub(super) async fn download(
    service: Arc<Service>,
    caller: Arc<Caller>,
    id: String,
    parameters: Parameters,
) -> Result<Response, ApiError> {
    let name = parameters.get("f").unwrap_or_default();
    let format = Format::named(name).ok_or_else(|| {
        ApiError::bad_request(format!(
            "f: there is no such format{}",
            hint(name, FORMATS.iter().map(|own| own.names[0]))
        ))
    })?;
    if parameters.number("offset", 0)?.is_some_and(|offset| offset > 0) {
        return Err(ApiError::bad_request("offset: only GeoJSON comes in pages, and this format has every match"));
    }
    let file_name = format!("{}.{}", file_stem(&id), format.extension());
    let is_zipped = format.extension() == "shp";
    let (media_type, suffix) = if is_zipped { ("application/zip", ".zip") } else { (format.media_type, "") };
    let disposition = if media_type.starts_with("text/html") { "inline" } else { "attachment" };
    let headers = [
        (header::CONTENT_TYPE, media_type.into()),
        (header::CONTENT_DISPOSITION, format!("{disposition}; filename*=UTF-8''{}{suffix}", escaped(&file_name))),
        // An exported map runs its scripts, but not as the service.
        (header::CONTENT_SECURITY_POLICY, "sandbox allow-scripts allow-downloads".into()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
    ];
    let turns = Arc::clone(&service.reads.turns.downloads);
    let body = reading::streamed(service, turns, move |service, mut out| {
        let collection = Collection::find(service, caller, id)?;
        let (filter, limit) = (parameters.filter(&collection)?, parameters.number("limit", 1)?);
        let scan = collection.scan(Query { filter, limit, ..Query::default() })?;
        if !format.wants_a_file {
            return write(scan, format, Output::stream(out), service.threads);
        }
        let folder = tempfile::tempdir().map_err(unsent)?;
        let path = folder.path().join(file_name);
        write(scan, format, Output::file(File::create_new(&path).map_err(unsent)?, path.clone()), service.threads)?;
        let sent = if is_zipped { zip_all(folder.path(), &mut out) } else { copy(&path, &mut out) };
        sent.and_then(|()| out.flush()).map_err(unsent)
    });
    Ok((headers, body.await?).into_response())
}

fn file_stem(id: &str) -> String {
    id.chars().take(50).map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

fn write(scan: Scan, format: &Format, out: Output, threads: usize) -> Result<(), ApiError> {
    let unfit = |why: String| ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, wording::of_text(&why));
    let failure =
        |cause: SinkError| cause.downcast().map_or_else(|other| unfit(other.to_string()), |cause| unsent(*cause));
    let mut writer = format.open(out, &scan.feature_type, &Options::default()).map_err(failure)?;
    geoingest_ingest::copy_scan(scan, writer.encoder(), &mut *writer, threads, &()).map_err(|error| match error {
        IngestError::Store(error) => error.into(),
        IngestError::Sink(cause) => failure(cause),
        other => unfit(other.to_string()),
    })?;
    writer.finish().map_err(failure)
}

fn copy(path: &Path, out: &mut impl Write) -> io::Result<()> {
    io::copy(&mut File::open(path)?, out).map(drop)
}

fn zip_all(folder: &Path, out: &mut Pipe) -> io::Result<()> {
    let mut zip = ZipWriter::new_stream(out);
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        zip.start_file(entry.file_name().to_string_lossy(), SimpleFileOptions::default())?;
        copy(&entry.path(), &mut zip)?;
    }
    zip.finish()?;
    Ok(())
}
