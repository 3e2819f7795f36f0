//! Writes functions, with their blocks, inlined frames and variables.

use std::ops::Range;

use gimli::constants::*;
use gimli::write::{AttributeValue, UnitId};
use hotlink_ir::{Architecture, Result};
use rustc_hash::FxHashMap;

use super::Address;
use super::entries::{Entries, Entry, MAX_DEPTH};
use super::lines::{Stretch, stretches};
use super::types::{Need, symbol};
use crate::{CodeMap, Flags, FunctionInfo, Home, LocationId, Member, MemberKind, ScopeKind, Subprogram};

/// A function that has code and a description.
#[derive(Clone, Copy)]
pub(super) struct Function<'a> {
    pub(super) entry: Entry,
    pub(super) address: Address,
    pub(super) code_len: u32,
    pub(super) info: &'a FunctionInfo,
    pub(super) map: &'a CodeMap,
}

/// The entry that all inlined copies of a function in one unit refer to, by its symbol, file and line.
type Origins<'a> = FxHashMap<(UnitId, &'a str, &'a str, u32), Entry>;

impl<'a> Entries<'a> {
    pub(super) fn start_functions(&mut self) -> Result<Vec<Function<'a>>> {
        let mut functions = Vec::new();
        for placed in self.batch.functions.iter().filter(|placed| placed.code_len != 0) {
            let Some((info, map)) = placed.debug else { continue };
            let subprogram = &**info.subprogram();
            let unit = self.unit(&subprogram.unit);
            unit.code.push((placed.address, placed.code_len));
            let root = unit.root;
            let entry = self.start_subprogram(root, subprogram)?;
            self.types.functions.insert((entry.unit, symbol(&subprogram.linkage_name, &subprogram.name)), entry);
            functions.push(Function { entry, address: placed.address, code_len: placed.code_len, info, map });
        }
        Ok(functions)
    }

    pub(super) fn add_bodies(&mut self, functions: Vec<Function<'a>>) -> Result<()> {
        let mut origins = Origins::default();
        functions.into_iter().try_for_each(|function| self.add_body(function, &mut origins))
    }

    fn start_subprogram(&mut self, root: Entry, subprogram: &'a Subprogram) -> Result<Entry> {
        let member = Member {
            linkage_name: &subprogram.linkage_name,
            flags: subprogram.flags,
            position: subprogram.file.at(subprogram.line),
            ..Member::new(MemberKind::Method, &subprogram.name, subprogram.ty)
        };
        self.start_definition(root, DW_TAG_subprogram, subprogram.scope, member)
    }

    /// Adds what follows a function's parameters, and its result.
    fn finish_subprogram(&mut self, entry: Entry, subprogram: &'a Subprogram) -> Result<()> {
        if let Some(ty) = subprogram.ty {
            let signature = self.view.outline(ty)?;
            self.set_type(entry, DW_AT_type, signature.base, Need::Layout)?;
            if signature.flags.contains(Flags::VARIADIC) {
                self.add(entry, DW_TAG_unspecified_parameters);
            }
        }
        let mut pack = None;
        subprogram.template_arguments.iter().try_for_each(|argument| {
            let value = argument.value.map(|text| &**text);
            let member =
                Member { value, flags: argument.flags, ..Member::new(argument.kind, &argument.name, argument.ty) };
            self.add_template_argument(entry, &mut pack, &member)
        })
    }

    fn add_body(&mut self, function: Function<'a>, origins: &mut Origins<'a>) -> Result<()> {
        let Function { entry, address, code_len, info, .. } = function;
        self.set_code(entry, [(address.plus(0), code_len)].into_iter());
        let frame_pointer = match self.batch.architecture {
            Architecture::X86_64 => gimli::X86_64::RBP,
            Architecture::Aarch64 => gimli::AArch64::X29,
        };
        self.set_expression(entry, DW_AT_frame_base, |expression| expression.op_reg(frame_pointer));
        let stretches = stretches(function);
        self.add_lines(function, &stretches);
        let scopes = self.add_scopes(function, &stretches, origins)?;
        self.add_variables(function, &scopes)?;
        self.finish_subprogram(entry, info.subprogram())?;
        self.add_imports(entry, info.subprogram().environment)
    }

    /// Gives the entry that each scope's variables go under; none if the scope has no code.
    fn add_scopes(
        &mut self,
        function: Function<'a>,
        stretches: &[Stretch],
        origins: &mut Origins<'a>,
    ) -> Result<Vec<Option<Entry>>> {
        let info = function.info;
        let shapes = shapes(info, stretches);
        let mut entries = vec![Some(function.entry)];
        for (scope, shape) in info.scopes.iter().zip(shapes).skip(1) {
            let parent = entries[shape.parent].filter(|_| shape.depth < MAX_DEPTH);
            let entry = match (parent, &scope.kind) {
                (_, ScopeKind::Included(_)) => parent,
                (_, ScopeKind::Block(_)) if !shape.has_variables => parent,
                (Some(parent), kind) if !shape.code.is_empty() => {
                    let entry = match kind {
                        ScopeKind::Inlined(callee, call) => self.add_inlined(parent, info, callee, *call, origins)?,
                        _ => self.add(parent, DW_TAG_lexical_block),
                    };
                    let parts =
                        shape.code.iter().map(|part| (function.address.plus(part.start), part.end - part.start));
                    self.set_code(entry, parts);
                    Some(entry)
                }
                _ => None,
            };
            entries.push(entry);
        }
        Ok(entries)
    }

    fn add_inlined(
        &mut self,
        parent: Entry,
        info: &'a FunctionInfo,
        callee: &'a Subprogram,
        call: LocationId,
        origins: &mut Origins<'a>,
    ) -> Result<Entry> {
        let key = (parent.unit, symbol(&callee.linkage_name, &callee.name), &*callee.file.name, callee.line);
        let origin = match origins.get(&key) {
            Some(&origin) => origin,
            None => {
                let origin = self.start_subprogram(self.root(parent.unit), callee)?;
                self.set(origin, DW_AT_inline, AttributeValue::Inline(DW_INL_inlined));
                self.finish_subprogram(origin, callee)?;
                *origins.entry(key).or_insert(origin)
            }
        };
        // The names are repeated so that the index can be made without following references.
        let entry = self.add_named(parent, DW_TAG_inlined_subroutine, &callee.name);
        self.set_text(entry, DW_AT_linkage_name, &callee.linkage_name);
        self.set_reference(entry, DW_AT_abstract_origin, origin);
        if let Some((_, file, call)) = info.frames(call).next() {
            let file = self.file(entry.unit, file.at(call.line));
            self.set(entry, DW_AT_call_file, AttributeValue::FileIndex(Some(file)));
            self.set_number(entry, DW_AT_call_line, call.line);
            self.set_number(entry, DW_AT_call_column, call.column);
        }
        Ok(entry)
    }

    fn add_variables(&mut self, function: Function<'a>, scopes: &[Option<Entry>]) -> Result<()> {
        let Function { info, map, .. } = function;
        let mut homes: Vec<&Home> = map.homes.iter().collect();
        homes.sort_by_key(|home| (home.variable, home.code.as_ref().map_or(0, |code| code.start)));
        let mut variables: Vec<_> = info.variables.iter().enumerate().collect();
        variables.sort_by_key(|(_, variable)| (variable.parameter == 0, variable.parameter));
        let (mut by_name, mut added) = (FxHashMap::default(), Vec::new());
        for (index, variable) in variables {
            let Some(scope) = scopes[variable.scope.index()] else { continue };
            let tag = if variable.parameter == 0 { DW_TAG_variable } else { DW_TAG_formal_parameter };
            let entry = self.add_named(scope, tag, &variable.name);
            self.set_position(entry, info.scopes[variable.scope.index()].file.at(variable.line));
            self.set_flags(entry, variable.flags);
            if variable.flags.contains(Flags::OBJECT_POINTER) && scope == function.entry {
                self.set_reference(scope, DW_AT_object_pointer, entry);
            }
            let first = |index| homes.partition_point(|home| home.variable.index() < index);
            self.set_homes(entry, function, &homes[first(index)..first(index + 1)]);
            added.push((entry, scope, variable));
            by_name.entry(&*variable.name).or_insert(entry);
        }
        // Of variables with one name, an array's length is the last before the array, or else the first after it.
        added.into_iter().try_for_each(|(entry, scope, variable)| {
            by_name.insert(&variable.name, entry);
            self.set_local_type(entry, variable.ty, scope, &by_name)
        })
    }
}

/// Where a scope is in the tree and in the code.
#[derive(Default)]
struct Shape {
    parent: usize,
    /// How many entries deep it is. A block without variables needs no entry.
    depth: u32,
    has_variables: bool,
    /// Its code and that of the scopes in it, in order.
    code: Vec<Range<u32>>,
}

fn shapes(info: &FunctionInfo, stretches: &[Stretch]) -> Vec<Shape> {
    let mut shapes: Vec<Shape> = info.scopes.iter().map(|_| Shape::default()).collect();
    info.variables.iter().for_each(|variable| shapes[variable.scope.index()].has_variables = true);
    for (index, scope) in info.scopes.iter().enumerate().rev() {
        if let (ScopeKind::Included(parent), true) = (&scope.kind, shapes[index].has_variables) {
            shapes[parent.index()].has_variables = true;
        }
    }
    // For each scope, the nearest one around it, or itself, that gets an entry.
    let mut owners = vec![0; shapes.len()];
    for (index, scope) in info.scopes.iter().enumerate().skip(1) {
        let parent = info.parent(scope).map_or(0, |parent| parent.index());
        let needs_entry = match scope.kind {
            ScopeKind::Block(_) => shapes[index].has_variables,
            ScopeKind::Inlined(..) => true,
            ScopeKind::Root | ScopeKind::Included(_) => false,
        };
        (shapes[index].parent, shapes[index].depth) = (parent, shapes[parent].depth + u32::from(needs_entry));
        owners[index] = if needs_entry && shapes[index].depth < MAX_DEPTH { index } else { owners[parent] };
    }
    for Stretch { code, location } in stretches {
        let mut owner = owners[location.scope.index()];
        while owner != 0 {
            match shapes[owner].code.last_mut() {
                Some(last) if last.end == code.start => last.end = code.end,
                _ => shapes[owner].code.push(code.clone()),
            }
            owner = owners[shapes[owner].parent];
        }
    }
    shapes
}
