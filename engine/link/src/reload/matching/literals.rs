//! Matches strings and other literals, which have no names to go by, through the definitions that use them.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Matches;
use crate::Linker;
use crate::reload::change::{Change, Pair, Verdict};
use crate::tables::Definition;

/// How many old literals of one shape a new one is compared with.
const LOOK_AHEAD: usize = 16;

impl Linker {
    /// Pairs the literals that both sides of a compared pair use, so that they keep their addresses.
    pub(in crate::reload) fn match_literals(&self, change: &mut Change) {
        let (mut taken, first_new) = (FxHashSet::default(), change.pairs.len());
        let mut position = 0;
        while let Some(&Pair { old, new, verdict, .. }) = change.pairs.get(position) {
            position += 1;
            if verdict == Verdict::Uncompared || !change.is_arriving(new.unit) {
                continue;
            }
            for (old, new) in self.common_literals(change, old, new, &mut taken) {
                let pair = Pair { verdict: Verdict::Same, ..self.pair_locals(change, old, new) };
                change.pairs.push(pair);
            }
        }
        let tables = self.lock();
        change.pairs[first_new..].iter_mut().for_each(|pair| pair.observe(&tables));
    }

    fn common_literals(
        &self,
        change: &Change,
        old: Definition,
        new: Definition,
        taken: &mut FxHashSet<Definition>,
    ) -> Matches {
        let (comparison, pipeline) = (&change.comparison, &self.pipeline);
        let literals = |user: Definition| {
            let items = comparison.print(user, pipeline).map(|print| print.items.clone()).unwrap_or_default();
            let all = items.into_iter().map(move |index| Definition { index, ..user });
            all.filter(|&at| comparison.is_literal(at))
                .filter_map(|at| Some((comparison.print(at, pipeline)?.digest, at)))
        };
        let mut offered: FxHashMap<_, VecDeque<_>> = FxHashMap::default();
        let mut seen = FxHashSet::default();
        for (digest, at) in literals(old).filter(|(_, at)| !taken.contains(at) && seen.insert(*at)) {
            offered.entry(digest).or_default().push_back(at);
        }
        let mut matched = Vec::new();
        for (digest, new) in literals(new) {
            let Some(candidates) = offered.get_mut(&digest).filter(|_| !taken.contains(&new)) else { continue };
            // Many literals differ only in what they point to. Their order is mostly as it was.
            let is_same = |&old: &Definition| comparison.verdict(old, new, pipeline) == Verdict::Same;
            if let Some(old) = candidates.iter().take(LOOK_AHEAD).position(is_same).and_then(|it| candidates.remove(it))
            {
                taken.extend([old, new]);
                matched.push((old, new));
            }
        }
        matched
    }
}
