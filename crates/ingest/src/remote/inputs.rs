//! From a URL to inputs.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Mutex;

use geoingest_remote::{Bucket, Object, WebAddress};
use glob::{MatchOptions, Pattern};

use super::{Download, scheme_of};
use crate::Input;
use crate::unpack::SHAPEFILE_PARTS;

/// A web address is one file. In S3 the URL is a key, or else a folder or a pattern, which are read as on a disk and
/// do not bring in `own_places`. No error and no input's name holds a secret.
pub fn remote_inputs(url: &Path, own_places: &[&Path]) -> io::Result<Vec<Input>> {
    let text = url.to_string_lossy();
    match scheme_of(url).unwrap_or_default() {
        "https" | "http" => {
            let address = WebAddress::parse(&text)?;
            let shown = address.to_string();
            on_the_web(address).map(|input| vec![input]).map_err(unreadable(&shown))
        }
        "s3" => {
            let (bucket, key) = Bucket::of(&text)?;
            in_bucket(&bucket, key, own_places).map_err(unreadable(&text))
        }
        other => Err(io::Error::other(format!("{other}:// inputs are not supported, only s3:// and https://"))),
    }
}

fn unreadable(url: &str) -> impl Fn(io::Error) -> io::Error {
    move |cause| io::Error::new(cause.kind(), format!("cannot read {url}: {cause}"))
}

/// Fetches the other files of a shapefile, in either letter case. `fetch` says whether there was such a file.
fn with_side_files(main: &Path, fetch: impl Fn(&str, &Path) -> io::Result<bool>) -> io::Result<()> {
    if main.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("shp")) {
        for extension in SHAPEFILE_PARTS {
            let file = main.with_extension(extension);
            let found = fetch(extension, &file).and_then(|found| Ok(found || fetch(&extension.to_uppercase(), &file)?));
            found.map_err(|cause| io::Error::other(format!("its .{extension}: {cause}")))?;
        }
    }
    Ok(())
}

/// It is downloaded at once, since only that tells its length for certain.
fn on_the_web(address: WebAddress) -> io::Result<Input> {
    let url = address.to_string().into();
    let fetch = move |file: &Path| {
        address.download(file)?;
        with_side_files(file, |extension, file| match address.with_extension(extension).download(file) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
            outcome => outcome.map(|()| true),
        })
    };
    let download = Download { url, length: 0, fetch: Box::new(fetch), folder: Mutex::default() };
    Ok(Input::download(Download { length: download.file()?.metadata()?.len(), ..download }))
}

fn in_bucket(bucket: &Bucket, key: &str, own_places: &[&Path]) -> io::Result<Vec<Input>> {
    let is_folder = key.is_empty() || key.ends_with('/');
    let named = if is_folder { Ok(None) } else { bucket.objects().find(key) };
    // A HEAD is not told why it failed.
    let named = named.or_else(|cause| bucket.objects().exists(key).and(Err(cause)))?;
    let mut found = Vec::from_iter(named);
    if found.iter().all(|object| object.size == 0) {
        let is_own =
            |object: &Object| own_places.iter().any(|own| Path::new(bucket.url()).join(&object.key).starts_with(own));
        let mut matches = matches(bucket, key.trim_end_matches('/'))?;
        matches.retain(|object| !is_own(object));
        found = if matches.is_empty() { found } else { matches };
    }
    if found.is_empty() {
        return Err(io::Error::new(ErrorKind::NotFound, "there is no such object, and none under it or like it"));
    }
    Ok(found.into_iter().map(|object| object_input(bucket.clone(), object)).collect())
}

/// The objects that match a pattern or lie in a folder that does, but for hidden ones and rejects.
fn matches(bucket: &Bucket, pattern: &str) -> io::Result<Vec<Object>> {
    let parts: Vec<_> = pattern.split_terminator('/').collect();
    let mut plain = parts.iter().take_while(|part| !part.contains(['*', '?', '['])).count();
    // A folder may have such characters in its name.
    if plain < parts.len() && bucket.folder(pattern)?.objects().first_where(|_| true)?.is_some() {
        plain = parts.len();
    }
    let rest = Pattern::new(&parts[plain..].join("/")).map_err(io::Error::other)?;
    let options =
        MatchOptions { require_literal_separator: true, require_literal_leading_dot: true, case_sensitive: true };
    let is_wanted = |object: &Object| {
        let within: Vec<_> = object.key.split('/').skip(plain).collect();
        let is_plain =
            |name: &&str| !name.starts_with('.') && Path::new(name).extension().is_none_or(|end| end != "rejects");
        !within.is_empty()
            && (0..=within.len())
                .any(|end| within[end..].iter().all(is_plain) && rest.matches_with(&within[..end].join("/"), options))
    };
    let mut found = bucket.objects().list(&parts[..plain].join("/"), None)?;
    found.retain(is_wanted);
    // Some tools stand an empty object in for a folder. It is listed without its last slash, so it cannot be found.
    let empty = found.iter().filter(|object| object.size == 0).map(|object| &*object.key);
    let mut real = bucket.objects().find_each(empty)?.into_iter();
    found.retain(|object| object.size > 0 || real.next().flatten().is_some());
    found.sort_by(|a, b| Path::new(&a.key).cmp(Path::new(&b.key)));
    Ok(found)
}

fn object_input(bucket: Bucket, object: Object) -> Input {
    let (url, length) = (format!("{}/{}", bucket.url(), object.key).into(), object.size);
    let fetch = move |file: &Path| {
        let objects = bucket.objects();
        objects.download(&object, &File::create_new(file)?)?;
        with_side_files(file, |extension, file| {
            let side = objects.find(&Path::new(&object.key).with_extension(extension).to_string_lossy())?;
            side.map_or(Ok(false), |side| objects.download(&side, &File::create_new(file)?).map(|()| true))
        })
    };
    Input::download(Download { url, length, fetch: Box::new(fetch), folder: Mutex::default() })
}
