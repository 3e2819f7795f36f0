//! C++ exceptions: throwing, catching by type or catching all, cleaning up, and resuming.

use super::Writer;
use super::joins::Join;
use crate::case::Feature;
use crate::types::I64;

/// The descriptions of three types of eight bytes.
const TYPES: &[&str] = &["@_ZTIl", "@_ZTIm", "@_ZTIx"];
/// What unwinding costs, in instructions.
const THROW_COST: usize = 5000;

/// The landing pad that calls unwind to.
pub(super) struct Handler {
    pad: Join,
    is_used: bool,
}

impl Writer<'_, '_> {
    /// A `call`, or an `invoke` where there is a handler. `operands` follow that word.
    pub(super) fn call_or_invoke(&mut self, operands: &str, has_result: bool) -> String {
        let result = self.name();
        let assignment = if has_result { format!("{result} = ") } else { String::new() };
        let Some(mut handler) = self.handler.take() else {
            effect!(self, "{assignment}call {operands}");
            return result;
        };
        self.prepare_edges(&mut handler.pad, 1);
        let onward = self.name();
        effect!(self, "{assignment}invoke {operands} to label {onward} unwind label {}", handler.pad.label);
        self.handler = Some(Handler { is_used: true, ..handler });
        self.start(&onward);
        result
    }

    pub(super) fn maybe_throw(&mut self) {
        if self.has(Feature::Exceptions) {
            self.own.cost += THROW_COST / 4;
            self.side_exit(Self::throw);
        }
    }

    fn throw(&mut self) {
        let operands = format!("void @throw(ptr {}, i64 {})", self.pick(TYPES), self.value(I64));
        self.call_or_invoke(&operands, false);
        effect!(self, "unreachable");
    }

    pub(super) fn try_statement(&mut self) {
        let (pad, mut end, scope) = (self.join(2), self.join(2), self.scope.clone());
        let outer = self.handler.replace(Handler { pad, is_used: false });
        self.call();
        self.some_statements(3);
        if self.one_in(2) || self.handler.as_ref().is_some_and(|handler| !handler.is_used) {
            self.maybe_throw();
        }
        let Handler { mut pad, .. } = std::mem::replace(&mut self.handler, outer).expect("handlers nest");
        self.jump(&mut end);
        self.scope = scope.clone();
        self.enter(&mut pad);
        self.land(&pad, &mut end);
        self.close(pad);
        self.scope = scope;
        self.continue_in(end);
    }

    /// A pad may also be entered for a type that it does not list, so only one that cleans up does anything before it
    /// has looked at the type.
    fn land(&mut self, pad: &Join, end: &mut Join) {
        let (cleans_up, first) = (self.one_in(2), self.below(TYPES.len()));
        let mut caught: Vec<_> = TYPES.iter().copied().cycle().skip(first).take(self.below(3)).collect();
        caught.extend((self.one_in(3) || caught.is_empty() && !cleans_up).then_some("null"));
        let clauses: String = caught.iter().map(|ty| format!(" catch ptr {ty}")).collect();
        let pair = emit!(self, "landingpad {{ ptr, i32 }}{}{clauses}", if cleans_up { " cleanup" } else { "" });
        if cleans_up {
            self.observe_phis(pad);
            self.observe_memory();
        }
        let selector = emit!(self, "extractvalue {{ ptr, i32 }} {pair}, 1");
        for ty in caught {
            if ty == "null" {
                return self.catch(&pair, pad, end);
            }
            let (matching, other, scope) = (self.name(), self.name(), self.scope.clone());
            let matches =
                emit!(self, "icmp eq i32 {selector}, {}", emit!(self, "call i32 @llvm.eh.typeid.for(ptr {ty})"));
            effect!(self, "br i1 {matches}, label {matching}, label {other}");
            self.start(&matching);
            self.catch(&pair, pad, end);
            self.scope = scope;
            self.start(&other);
        }
        effect!(self, "resume {{ ptr, i32 }} {pair}");
    }

    fn catch(&mut self, pair: &str, pad: &Join, end: &mut Join) {
        let exception = emit!(self, "extractvalue {{ ptr, i32 }} {pair}, 0");
        let thrown = emit!(self, "load i64, ptr {}", emit!(self, "call ptr @__cxa_begin_catch(ptr {exception})"));
        effect!(self, "call void @__cxa_end_catch()");
        self.observe(&I64.into(), &thrown);
        self.observe_phis(pad);
        self.some_statements(2);
        self.jump(end);
    }
}
