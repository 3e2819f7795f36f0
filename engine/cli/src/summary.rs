//! Says in a few words what a reload has changed.

use std::collections::BTreeSet;

use hotlink::{Error, Reloaded, demangle};

use crate::names::{is_standard, is_written_by_hand, without_parameters};
use crate::report;

/// Only a host can follow this advice of the engine's.
const HOST_ADVICE: &str = "; migrate it or reset it";

pub(crate) struct Summary {
    pub(crate) text: String,
    /// Whether some of the edit takes effect only in a new run.
    pub(crate) is_partial: bool,
}

pub(crate) fn summary(reloaded: &Reloaded) -> Summary {
    let (mut changed, mut added, mut removed) = (reloaded.changed(), reloaded.added(), reloaded.removed());
    // To its author, a lambda that is new in the place of another has changed.
    let renewed: Vec<_> = added.extract_if(.., |name| removed.binary_search(name).is_ok()).collect();
    removed.retain(|name| renewed.binary_search(name).is_err());
    changed.extend(renewed);
    let groups = [("changed", changed), ("added", added), ("restored", reloaded.restored()), ("removed", removed)];
    let mut parts: Vec<_> =
        groups.iter().filter_map(|(verb, names)| Some(format!("{verb} {}", list(names)?))).collect();
    let (applied, running, variables) = (parts.len(), reloaded.still_running(), reloaded.not_reinitialised());
    parts.extend(list(&running).map(|names| format!("a running call of {names} keeps its old body")));
    parts.extend(list(&variables).map(|names| match names.contains(", ") {
        true => format!("{names} keep their values, not the new initial ones"),
        false => format!("{names} keeps its value, not the new initial one"),
    }));
    let text = if parts.is_empty() { "nothing that runs has changed".to_owned() } else { parts.join("; ") };
    Summary { text, is_partial: parts.len() > applied }
}

/// A refusal, with `advice` in place of any that the user of a command cannot follow.
pub(crate) fn refusal(error: &Error, advice: &str) -> String {
    let text = error.to_string();
    text.strip_suffix(HOST_ADVICE).map(|cause| format!("{cause}{advice}")).unwrap_or(text)
}

/// Instances of the standard library's templates come and go with many edits and have long names, so they are only counted.
fn list(names: &[Vec<u8>]) -> Option<String> {
    let names = names.iter().filter(|name| is_written_by_hand(name)).map(|name| demangle(name));
    let (standard, own): (Vec<_>, Vec<_>) = names.partition(|name| is_standard(name));
    let own: BTreeSet<_> = own.iter().map(|name| format!("`{}`", without_parameters(name))).collect();
    let own = (!own.is_empty()).then(|| report::some_of(own.into_iter().collect()));
    let standard = (!standard.is_empty()).then(|| format!("{} of the standard library", standard.len()));
    own.into_iter().chain(standard).reduce(|own, standard| format!("{own}, and {standard}"))
}
