//! Gives the variables of a [plan](super::plan) their memory, and then their initial values.

use std::sync::Arc;

use hotlink_debuginfo::Global;
use hotlink_ir::Linkage;
use hotlink_runtime::{Access, Data};

use super::plan::Use;
use crate::native::PlannedSection;
use crate::symbols::sections::is_text;
use crate::tables::{Definition, Place, SymbolId, Tables};
use crate::{Error, ErrorKind, Fixup, ItemKind, Linker, Result, Variable};

/// A variable that has been decoded, and has no memory yet.
pub(super) struct PlannedVariable {
    pub(super) symbol: SymbolId,
    pub(super) definition: Definition,
    pub(super) variable: Variable,
    /// What a debugger is told of it.
    pub(super) globals: Vec<Global>,
    /// `plus` and `minus` of each fixup.
    pub(super) targets: Vec<[Option<Use>; 2]>,
    /// Its contents, if it is a section of a native object.
    pub(super) section: Option<Box<PlannedSection>>,
    /// The address of the host's copy, if that is used in its place.
    pub(super) shared: Option<usize>,
}

impl Linker {
    /// A common symbol is as large and as aligned as any unit says.
    pub(crate) fn read_variable(&self, symbol: SymbolId, definition: Definition) -> Result<Variable> {
        let tables = self.lock();
        let source = Arc::clone(&tables.unit(definition.unit)?.source);
        let is_common = |definition: &Definition| tables.item(*definition).linkage == Linkage::Common;
        let others = tables.shadowed.get(&symbol).filter(|_| is_common(&definition)).into_iter().flatten();
        let commons: Vec<_> =
            others.copied().filter(is_common).map(|other| (Arc::clone(tables.source(other)), other.index)).collect();
        drop(tables);
        let read = |source: &dyn crate::Source, index| {
            source.variable(index, &self.pipeline).map_err(|error| source.blame(index, error))
        };
        let mut variable = read(&*source, definition.index)?;
        for (source, index) in commons {
            let other = read(&*source, index)?;
            (variable.size, variable.align) = (variable.size.max(other.size), variable.align.max(other.align));
        }
        Ok(variable)
    }

    pub(super) fn allocate(&self, tables: &mut Tables, planned: &mut PlannedVariable) -> Result<()> {
        if planned.section.as_ref().is_some_and(|section| section.is_code()) {
            return Ok(());
        }
        let Variable { size, align, writable, .. } = planned.variable;
        let (size, align) = (size as usize, align.bytes() as usize);
        tables.symbols[planned.symbol].place = if tables.item(planned.definition).kind == ItemKind::ThreadLocal {
            let own = || self.runtime.new_thread_local(size, align);
            Place::ThreadLocal(Box::new(planned.shared.map_or_else(own, |it| self.runtime.host_thread_local(it))?))
        } else if let Some(address) = planned.shared {
            Place::Data(Box::new(Data::foreign(address, size)))
        } else if let Some(&room) = tables.sections.reserved.get(&planned.definition) {
            Place::Data(Box::new(room))
        } else {
            let access = match tables.source(planned.definition).section(planned.definition.index) {
                _ if writable => Access::Writable,
                Some(section) if is_text(section) => Access::Executable,
                _ => Access::ReadOnly,
            };
            Place::Data(Box::new(self.runtime.new_data(size, align, access)?))
        };
        Ok(())
    }

    pub(super) fn allocate_code(&self, tables: &mut Tables, planned: &mut PlannedVariable) -> Result<()> {
        planned.section.as_mut().map_or(Ok(()), |section| section.allocate_code(self, tables, planned.symbol))
    }

    pub(super) fn initialise_variable(&self, tables: &mut Tables, planned: &mut PlannedVariable) -> Result<()> {
        if let Some(section) = &mut planned.section {
            return section.write(self, tables, planned.symbol);
        } else if planned.shared.is_some() {
            return Ok(());
        }
        let Variable { bytes, fixups, .. } = &mut planned.variable;
        for (fixup, &targets) in fixups.iter().zip(&planned.targets) {
            self.apply_fixup(tables, fixup, targets, bytes)?;
        }
        match &tables.symbols[planned.symbol].place {
            Place::Data(data) => {
                // It is all zeroes so far, and pages that are left alone take no memory.
                const STRETCH: usize = 1 << 16;
                let stretches = (0..).step_by(STRETCH).zip(bytes.chunks(STRETCH));
                for (offset, stretch) in stretches.filter(|(_, stretch)| stretch.iter().any(|&byte| byte != 0)) {
                    // SAFETY: the variable is new, and nothing can run that knows its address.
                    unsafe { self.runtime.write_data(**data, offset, stretch, &[])? };
                }
            }
            // SAFETY: as above.
            Place::ThreadLocal(variable) => unsafe { self.runtime.set_thread_local_image(**variable, bytes, &[])? },
            _ => {}
        }
        Ok(())
    }

    /// Fills in one field of a variable's bytes. A committed plan covers `targets`.
    pub(crate) fn apply_fixup(
        &self,
        tables: &mut Tables,
        fixup: &Fixup,
        targets: [Option<Use>; 2],
        bytes: &mut [u8],
    ) -> Result<()> {
        let value = self.evaluate(tables, fixup, targets)?.to_le_bytes();
        fixup.field(bytes)?.iter_mut().zip(value).for_each(|(place, byte)| *place = byte);
        Ok(())
    }

    fn evaluate(&self, tables: &mut Tables, fixup: &Fixup, [plus, minus]: [Option<Use>; 2]) -> Result<i64> {
        let mut address = |used: Option<Use>| used.map_or(Ok(0), |used| self.address_of(tables, used));
        let (target, rest) = (address(plus)? as i64, fixup.addend.wrapping_sub(address(minus)? as i64));
        let fits = |value: i64| fixup.size >= 8 || matches!(value >> (fixup.size.max(1) * 8 - 1), 0 | -1);
        let mut value = target.wrapping_add(rest);
        // A relative table cannot reach the host, but a stub can stand in for a function there.
        if let Some(far) = plus.filter(|_| !fits(value) && minus.is_some())
            && far.is_function
        {
            value = (self.stub_of(tables, far.target)?.address() as i64).wrapping_add(rest);
        }
        if !fits(value) {
            let cause = format_args!("an address does not fit the {} bytes that it is given", fixup.size);
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        Ok(value)
    }
}
