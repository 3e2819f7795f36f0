//! Writes what a unit has outside its functions: variables, imports and retained types.

use gimli::constants::*;
use hotlink_ir::Result;

use super::entries::{Entries, Entry};
use super::section::thread_local_offset;
use super::threads::write_thread_table;
use super::types::Need;
use super::{PlacedVariable, Storage, failed};
use crate::{Kind, Member, MemberKind, TypeRef};

impl<'a> Entries<'a> {
    pub(super) fn add_global(&mut self, placed: &'a PlacedVariable<'a>) -> Result<()> {
        let Some(global) = placed.debug else { return Ok(()) };
        let member = Member {
            linkage_name: &global.linkage_name,
            flags: global.flags,
            position: global.file.at(global.line),
            ..Member::new(MemberKind::Static, &global.name, global.ty)
        };
        let root = self.unit(&global.unit).root;
        let entry = self.start_definition(root, DW_TAG_variable, global.scope, member)?;
        match &placed.storage {
            Storage::Static(address) => self.set_expression(entry, DW_AT_location, |it| it.op_addr(address.plus(0))),
            // lldb takes a `DW_OP_addr` only for a place in a section of the same object.
            Storage::Foreign(address) => self.set_expression(entry, DW_AT_location, |it| it.op_constu(*address)),
            Storage::ThreadLocal(symbol) => self.set_expression(entry, DW_AT_location, |expression| {
                expression.op_addr(thread_local_offset(*symbol));
                expression.op(DW_OP_form_tls_address);
            }),
            Storage::InThreadTable(table) => {
                self.set_expression(entry, DW_AT_location, |it| write_thread_table(it, table))
            }
            Storage::OptimisedOut => {}
        }
        self.set_type(entry, DW_AT_type, global.ty, Need::Layout)
    }

    pub(super) fn add_environments(&mut self) -> Result<()> {
        for number in 0..self.units.len() {
            let (source, root) = (self.units[number].source, self.units[number].root);
            source.retained.iter().try_for_each(|&ty| self.type_entry(root.unit, ty, Need::Name).map(drop))?;
            self.add_imports(root, source.environment)?;
            if let Some(environment) = source.environment {
                self.add_macros(number, &self.view.get(environment)?.members).map_err(failed)?;
            }
        }
        Ok(())
    }

    pub(super) fn add_imports(&mut self, around: Entry, environment: Option<TypeRef>) -> Result<()> {
        let Some(environment) = environment else { return Ok(()) };
        for import in self.view.get(environment)?.members {
            let (tag, target) = match (import.kind, import.ty) {
                (MemberKind::ImportAll, Some(target)) => (DW_TAG_imported_module, target),
                (MemberKind::Import, Some(target)) => (DW_TAG_imported_declaration, target),
                _ => continue,
            };
            // The C++ library imports hundreds of C functions into `std`, and debuggers make nothing of them.
            if import.scope.is_some() && self.view.outline(target)?.kind == Kind::Subprogram {
                continue;
            }
            let parent = if import.scope.is_some() { self.scope_entry(around.unit, import.scope)? } else { around };
            let entry = self.add_named(parent, tag, import.name);
            self.set_position(entry, import.position);
            self.set_type(entry, DW_AT_import, Some(target), Need::Name)?;
        }
        Ok(())
    }
}
