//! Takes everything in a source as far as it can go without being placed, to find its errors now.

use crate::error::contain;
use crate::{ErrorKind, ItemKind, Job, Linker, NativeSource, Result, Source};

impl Linker {
    /// Decodes, verifies and compiles every definition of `source`, and gives the error of the first that fails. No
    /// name is resolved and nothing runs, so the source may be for another architecture and need not have been added.
    pub fn check(&self, source: &dyn Source) -> Result<()> {
        let defined: Vec<u32> = source.indices(|item| item.defined).collect();
        self.in_parallel(&defined, |&index| {
            contain(ErrorKind::Internal, || self.check_item(source, index)).map_err(|error| source.blame(index, error))
        })?;
        self.object_for_assembly(source)?;
        source.routines(&self.pipeline).map(drop)
    }

    fn check_item(&self, source: &dyn Source, index: u32) -> Result<()> {
        if let Some(native) = NativeSource::of(source) {
            return native.check(index);
        }
        match source.item(index).kind {
            ItemKind::Function => match source.compile(index, &mut Job::new(self, self.final_tier())) {
                Ok(compiled) => compiled.retry.iter().for_each(|cause| self.report_retry(source, index, cause)),
                Err(error) => drop(self.object_for_function(source, index, error)?),
            },
            ItemKind::Variable | ItemKind::ThreadLocal => drop(source.variable(index, &self.pipeline)?),
            ItemKind::Alias | ItemKind::IFunc => drop(source.forward(index, &self.pipeline)?),
            ItemKind::Native | ItemKind::Lazy | ItemKind::Host(_) => {}
        }
        Ok(())
    }
}
