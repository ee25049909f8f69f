//! Calls into other crates' decoders, which may panic on a damaged file.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use schuss_core::{Error, Result};

thread_local!(static IS_DECODING: Cell<bool> = const { Cell::new(false) });

/// Does `work` on the file `name`, which should be `what`. A panic in it is a silent error.
pub(super) fn decode<T, E: Display>(name: &str, what: &str, work: impl FnOnce() -> Result<T, E>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                earlier(panic);
            }
        }));
    });
    let was_decoding = IS_DECODING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_DECODING.set(was_decoding);
    let cause = match outcome {
        Ok(Ok(result)) => return Ok(result),
        Ok(Err(cause)) => cause.to_string(),
        Err(_) => "its parts do not agree".to_owned(),
    };
    Err(Error::data(format!("{name} cannot be read as {what}: {cause}"))
        .with_help("if it is damaged or cut short, save or copy it again"))
}
