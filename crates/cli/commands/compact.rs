//! `compact`.

use anyhow::Result;
use geoingest_store::CompactOptions;

use crate::Exit;
use crate::arguments::{Compact, Layout};
use crate::console::{counted, number, say};

pub fn compact(Compact { source, layout, safe_age }: &Compact) -> Result<Exit> {
    // One scheme rarely suits every type, so changing it takes a single one.
    let (store, names) = match layout.partition_scheme {
        Some(_) => source.open().map(|(store, name)| (store, vec![name]))?,
        None => source.open_all()?,
    };
    let Layout { partition_scheme, target_file_size } = layout.clone();
    let options = CompactOptions { partition_scheme, target_file_size, safe_age: *safe_age };
    for name in names {
        let done = geoingest_ingest::until_not_overtaken(|| Ok(store.compact(&name, &options)?))?;
        say(format_args!(
            "Compacted {name} in {} from {} to {}, and removed {}",
            store.location(),
            counted(done.files_before, "file"),
            number(done.files_after),
            counted(done.files_removed, "unused file")
        ));
    }
    Ok(Exit::Success)
}
