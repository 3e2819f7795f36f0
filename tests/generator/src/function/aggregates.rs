//! Arrays and structs as values, and variables of any type.

use super::Writer;
use crate::types::{I1, Type, listed};

/// How many members of an aggregate go into the hash.
const OBSERVED: usize = 6;

impl Writer<'_, '_> {
    pub(super) fn any_value(&mut self, ty: &Type) -> String {
        if let &Type::Shape(shape) = ty {
            return self.value(shape);
        }
        let (depth, parts) = (self.depth, ty.parts());
        self.depth = depth.saturating_sub(1);
        let value = match self.below(8) {
            0 if depth > 0 => {
                emit!(self, "select i1 {}, {ty} {}, {ty} {}", self.value(I1), self.any_value(ty), self.any_value(ty))
            }
            1 if depth > 0 => emit!(self, "freeze {ty} {}", self.any_value(ty)),
            2 if depth > 0 && parts.len() <= OBSERVED && !parts.is_empty() => self.built_from_poison(ty),
            2..=4 if depth > 0 && !parts.is_empty() => {
                let (path, part) = self.pick(&parts);
                emit!(
                    self,
                    "insertvalue {ty} {}, {part} {}, {}",
                    self.any_value(ty),
                    self.any_value(part),
                    listed(path)
                )
            }
            0..=5 if let Some(address) = self.recent(ty, |it| &it.scope.variables) => {
                emit!(self, "load {ty}, ptr {address}")
            }
            6 if let Some(member) = self.member(ty) => member,
            0..=6 if let Some(value) = self.recent(ty, |it| &it.scope.values) => value,
            _ => self.case.constant(ty),
        };
        self.depth = depth;
        self.remember(ty.clone(), value)
    }

    fn built_from_poison(&mut self, ty: &Type) -> String {
        ty.members().into_iter().enumerate().fold("poison".into(), |so_far, (index, member)| {
            emit!(self, "insertvalue {ty} {so_far}, {member} {}, {index}", self.any_value(member))
        })
    }

    /// A part of an aggregate that is at hand.
    pub(super) fn member(&mut self, wanted: &Type) -> Option<String> {
        let aggregates = self.scope.values.iter().rev().filter(|(ty, _)| !matches!(ty, Type::Shape(_))).take(3);
        let mut choices = Vec::new();
        for (ty, value) in aggregates {
            let fitting = ty.parts().into_iter().filter(|&(_, part)| part == wanted);
            choices.extend(fitting.map(|(path, _)| format!("extractvalue {ty} {value}, {}", listed(path))));
        }
        (!choices.is_empty()).then(|| emit!(self, "{}", self.pick(&choices)))
    }

    pub(super) fn observe_members(&mut self, ty: &Type, value: &str) {
        let mut leaves = ty.parts();
        leaves.retain(|(_, part)| matches!(part, Type::Shape(_)));
        self.case.rng.shuffle(&mut leaves);
        for (path, part) in leaves.into_iter().take(OBSERVED) {
            let member = emit!(self, "extractvalue {ty} {value}, {}", listed(path));
            self.observe(part, &member);
        }
    }

    /// Declares a variable, or assigns to one or to a part of one.
    pub(super) fn variable_statement(&mut self) {
        let ty = self.case.ty();
        let Some(address) = self.recent(&ty, |it| &it.scope.variables).filter(|_| !self.one_in(4)) else {
            let address = self.variable(&ty);
            return self.scope.variables.push((ty, address));
        };
        let parts = ty.parts();
        match self.below(4) {
            0 if let Some(source) = self.recent(&ty, |it| &it.scope.variables) => {
                let size = format!("ptrtoint (ptr getelementptr ({ty}, ptr null, i32 1) to i64)");
                effect!(self, "call void @llvm.memmove(ptr {address}, ptr {source}, i64 {size}, i1 false)");
            }
            1 | 2 if !parts.is_empty() => self.access_part(&ty, &address, &parts),
            _ => effect!(self, "store {ty} {}, ptr {address}", self.any_value(&ty)),
        }
    }

    /// A new variable, which has a value.
    pub(super) fn variable(&mut self, ty: &Type) -> String {
        let address = self.slot(ty.to_string());
        effect!(self, "store {ty} {}, ptr {address}", self.any_value(ty));
        address
    }

    fn access_part(&mut self, ty: &Type, address: &str, parts: &[(Vec<usize>, &Type)]) {
        let (path, part) = self.pick(parts);
        let mut indices: Vec<_> = path.iter().map(|index| format!("i32 {index}")).collect();
        if let &Type::Array(length, _) = ty {
            indices[0] = format!("i64 {}", self.index(length));
        }
        let address = emit!(self, "getelementptr inbounds {ty}, ptr {address}, i64 0, {}", listed(indices));
        if self.one_in(2) {
            effect!(self, "store {part} {}, ptr {address}, align 1", self.any_value(part));
        } else {
            let loaded = emit!(self, "load {part}, ptr {address}, align 1");
            self.observe(part, &loaded);
        }
    }
}
