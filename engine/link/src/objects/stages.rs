//! The text of each function on its way to machine code, for those who keep the intermediate files.

use std::collections::BTreeMap;
use std::fmt::Write;

use hotlink_codegen::{Artefact, Listing, Symbol};
use hotlink_ir::{Function, GlobalId, Module, print};

use super::partitions::Layout;
use super::program::Program;
use crate::tables::Definition;
use crate::{Job, demangle};

/// A stage of a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    /// LLVM text, as it was read.
    Read,
    /// LLVM text, after inlining and optimisation.
    Optimised,
    /// LLVM text in the simplified subset.
    Simplified,
    /// What Cranelift is given.
    Clif,
    /// The instructions that Cranelift chose.
    Assembly,
}

impl Stage {
    /// How the name of a file with this stage ends. They sort in the order of the stages.
    pub fn extension(self) -> &'static str {
        ["1-read.ll", "2-optimised.ll", "3-simplified.ll", "4-cranelift.clif", "5-assembly.s"][self as usize]
    }
}

impl Job<'_> {
    /// Prints the function, if that is wanted and it is one of LLVM's.
    pub(crate) fn note_stage(&mut self, stage: Stage, module: &Module, function: &Function) {
        let types = &self.pipeline().types;
        let (Some(stages), Some(root)) = (&mut self.stages, self.root) else { return };
        let id = GlobalId::from_u32(root.index);
        // A second attempt starts again.
        stages.retain(|&(earlier, _)| earlier < stage);
        stages.extend(module.globals.is_valid(id).then(|| (stage, print::function(function, id, module, types))));
    }
}

impl Program<'_> {
    /// Each stage of a function, under comments that name it and whatever it knows only by number.
    pub(super) fn stages(
        &self,
        at: Definition,
        job: &mut Job<'_>,
        artefact: &Artefact,
        listing: Option<Listing>,
    ) -> Vec<(Stage, String)> {
        let Some(mut stages) = job.stages.take() else { return Vec::new() };
        let name_of = |symbol: &Symbol| match (self.item_of(at, job, symbol), symbol) {
            (Some(item), _) => demangle(&self.source(item).name(item.index)),
            (None, Symbol::Library(name)) => name.to_string(),
            (None, other) => format!("{other:?}"),
        };
        let source = self.source(at);
        let title = format!("; {}: {}\n", source.label().escape_debug(), demangle(&source.name(at.index)));
        let (mut imported, mut numbered) = (String::new(), String::new());
        for number in 0..job.record.references.len() as u32 {
            let _ = writeln!(imported, ";   @hotlink.foreign.{number} is {}", name_of(&Symbol::Foreign(number)));
        }
        for (number, symbol) in artefact.symbols.iter().enumerate() {
            let _ = writeln!(numbered, ";   u0:{number} is {}", name_of(symbol));
        }
        stages.extend(listing.into_iter().flat_map(|it| [(Stage::Clif, it.clif), (Stage::Assembly, it.assembly)]));
        let legend = |stage| match stage {
            Stage::Read => "",
            Stage::Optimised | Stage::Simplified => &imported,
            Stage::Clif | Stage::Assembly => &numbered,
        };
        stages.into_iter().map(|(stage, text)| (stage, format!("{title}{}{text}\n", legend(stage)))).collect()
    }
}

/// The stages of all functions of a partition.
pub(super) fn of(layout: &Layout<'_>, partition: usize) -> Vec<(Stage, String)> {
    let mut texts = BTreeMap::<_, String>::new();
    let stored = layout.partitions[partition].iter().filter_map(|at| layout.pieces[at].stored());
    stored.flat_map(|stored| &stored.stages).for_each(|(stage, text)| texts.entry(*stage).or_default().push_str(text));
    texts.into_iter().collect()
}
