//! Work on many threads, with the results in order.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;

/// Maps `work` over `source`, which stops at its first error. Only a few results wait at once, which bounds memory.
///
/// Each thread takes its own item from the source, so an input's bytes are converted on the core that read them.
/// The threads are not joined: one may be blocked on a silent pipe long after the caller has given up.
pub fn in_order<S, T, E>(
    source: impl Iterator<Item = Result<S, E>> + Send + 'static,
    threads: usize,
    work: impl Fn(S) -> Result<T, E> + Send + Sync + 'static,
) -> impl Iterator<Item = Result<T, E>>
where
    T: Send + 'static,
    E: Send + 'static,
{
    let (turns, next_turn) = sync_channel(2 * threads + 2);
    let shared = Arc::new((Mutex::new(Some(source)), work));
    for _ in 0..threads {
        let (shared, turns) = (Arc::clone(&shared), turns.clone());
        thread::spawn(move || {
            while let Some((item, result)) = take_turn(&shared.0, &turns) {
                let _ = result.send(item.and_then(&shared.1));
            }
        });
    }
    // The end is announced, so that a thread's panic cannot pass for the end of the input.
    std::iter::from_fn(move || {
        let result = next_turn.recv().expect("the thread that was reading panicked")?;
        Some(result.recv().expect("the thread that was converting panicked"))
    })
    .fuse()
}

fn take_turn<S, T, E>(
    source: &Mutex<Option<impl Iterator<Item = Result<S, E>>>>,
    turns: &SyncSender<Option<Receiver<T>>>,
) -> Option<(Result<S, E>, SyncSender<T>)> {
    let mut source = source.lock().ok()?;
    let item = source.as_mut()?.next();
    let (result, receiver) = sync_channel(1);
    let is_last = !matches!(item, Some(Ok(_)));
    if is_last {
        *source = None;
    }
    if item.is_some() {
        turns.send(Some(receiver)).ok()?;
    }
    if is_last {
        turns.send(None).ok()?;
    }
    Some((item?, result))
}
