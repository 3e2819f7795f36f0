//! What native code means for a replacement: it holds addresses, and cannot be compiled again.

use rustc_hash::FxHashMap;

use super::change::{Change, Storage, Verdict};
use super::incompatible;
use crate::tables::{Place, Tables};
use crate::{ItemKind, NativeSource, Result, UnitId};

impl Change {
    pub(super) fn check_native_code(&mut self, tables: &Tables) -> Result<()> {
        let native = |unit: UnitId| tables.units.get(unit).and_then(|unit| NativeSource::of(&*unit.source));
        let replaced = self.pairs.iter().map(|pair| pair.old.unit).chain(self.successors.keys().copied());
        if let Some(object) = replaced.filter_map(native).next() {
            let cause = "what a native object defines cannot be replaced; start the program again";
            return Err(incompatible(cause).in_file(crate::Source::label(object)));
        }
        // Code from the hook goes with the old version of its module.
        for position in 0..self.pairs.len() {
            let pair = &self.pairs[position];
            let place = pair.symbol.and_then(|symbol| tables.symbols.get(symbol)).map(|symbol| &symbol.place);
            if matches!(place, Some(Place::Foreign(_))) && self.item(pair.old).kind == ItemKind::Function {
                self.pairs[position].verdict = Verdict::Changed;
            }
        }
        self.check_moves(tables)
    }

    fn check_moves(&self, tables: &Tables) -> Result<()> {
        let moved = self.pairs.iter().filter(|pair| pair.storage == Some(Storage::Moved));
        let moved: FxHashMap<_, _> = moved.filter_map(|pair| Some((pair.symbol?, pair))).collect();
        let staying = tables.units.iter().take_while(|_| !moved.is_empty());
        for (_, unit) in staying.filter(|(id, unit)| !unit.removed && !self.leaving.contains(id)) {
            let stays = |object: &NativeSource| object.module().is_none_or(|module| !self.leaving.contains(&module));
            if NativeSource::of(&*unit.source).is_some_and(stays)
                && let Some(pair) = unit.used_symbols().find_map(|symbol| moved.get(&symbol))
            {
                let user = unit.source.label();
                let cause = format_args!("it would have to move, but the native code of {user} holds its address");
                return Err(self.blame(pair.new, incompatible(cause)));
            }
        }
        Ok(())
    }
}
