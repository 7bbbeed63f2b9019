//! The pipeline: from inputs to a store or a file, with every record accounted for.
//!
//! A [`Reader`] opens an [`Input`] as chunks, once `unpack` has undone any compression or archive.
//! `pump` decodes and encodes them on all cores, appends them
//! to a sink in order, and enters each record in the input's `account`, which sends rejects to the [`RejectLog`].
//!
//! [`put`] gives a large input a `transaction` of its own, which checks the stored type and the `receipts`. Small files
//! and endless pipes, and each [`Post`] to a service, share commits through the [`WriterCache`]. [`convert`] and [`export`] write to an [`Output`].
//! An input's `intake` settles its [`Compatibility`] and its write mode. An [`Editor`] changes a store with no input.

mod account;
mod cache;
mod compatibility;
mod draft;
mod edit;
mod error;
mod infer;
mod input;
mod intake;
mod job;
mod labels;
mod live;
mod output;
mod post;
mod preview;
mod pump;
mod put;
mod reader;
mod receipts;
mod rejects;
mod remote;
mod report;
mod selection;
mod series;
mod shared;
mod small;
mod stretch;
mod temporary;
mod to_file;
mod transaction;
mod unpack;

pub use account::Budget;
pub use cache::{FlushPolicy, WriterCache};
pub use compatibility::Compatibility;
pub use draft::write_whole;
pub use edit::Editor;
pub use error::IngestError;
pub use infer::{Contents, converter_of_rejects, survey};
pub use input::Input;
pub use job::{Job, Observer, WriteMode, WriteOptions};
pub use live::put_live;
pub use output::{Output, tagged_path};
pub use post::{Answer, Content, Key, Post};
pub use preview::{Preview, preview};
pub use put::{put, put_apart};
pub use reader::{Decoder, INPUT_FILE_PATH, Reader};
pub use receipts::path_in_receipt;
pub use rejects::{Reason, RejectLog};
pub use remote::{remote_inputs, scheme_of};
pub use report::{Counts, InputReport, Status};
pub use stretch::{Stretch, StretchWriter, convert_stretches};
pub use temporary::{IS_INTERRUPTED, remove_temporary_folders};
pub use to_file::{convert, copy_scan, export};
pub use transaction::until_not_overtaken;
pub use unpack::{Member, Members, shapefile_of};
