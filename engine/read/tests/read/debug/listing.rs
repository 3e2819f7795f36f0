//! Writes out all that a module's debug metadata became, with types numbered in the order of their first mention.

use std::fmt::Write;

use hotlink_debuginfo::{Flags, FunctionInfo, LocationId, Member, TypeRef, TypeStore, Unit, Value, VariableId};
use hotlink_ir::debug::{Binding, Root};
use hotlink_ir::{Body, GlobalKind, Module, Op, Types};
use hotlink_read::debug;

#[derive(Default)]
struct Listing {
    text: String,
    types: Vec<TypeRef>,
}

pub(super) fn of(module: &Module, types: &Types, store: &TypeStore, wanted: impl Fn(&str) -> bool) -> String {
    let mut listing = Listing::default();
    let mut ids: Vec<_> = module.globals.keys().filter(|&id| module.globals[id].defined).collect();
    ids.retain(|&id| wanted(&module.display_name(id)));
    ids.sort_by_key(|&id| module.name(id));
    for id in ids {
        if module.globals[id].kind == GlobalKind::Function {
            listing.function(&module.function(types, id).unwrap().body);
            continue;
        }
        for global in debug::variables(module, types, id) {
            listing.line(format_args!("global {} at {}:{}", global.name, global.file.name, global.line));
            listing.tail([("type", global.ty), ("in", global.scope)], global.flags);
        }
    }
    let mut next = 0;
    while let Some(&ty) = listing.types.get(next) {
        listing.definition(next, ty, store);
        next += 1;
    }
    listing.text.trim_start().to_owned() + "\n"
}

impl Listing {
    fn line(&mut self, start: std::fmt::Arguments<'_>) {
        write!(self.text, "\n{start}").unwrap();
    }

    fn tail<const N: usize>(&mut self, references: [(&str, Option<TypeRef>); N], flags: Flags) {
        for (role, ty) in references.into_iter().filter_map(|(role, ty)| Some((role, ty?))) {
            let number = self.types.iter().position(|&known| known == ty).unwrap_or(self.types.len());
            self.types.extend((number == self.types.len()).then_some(ty));
            write!(self.text, ", {role} #{number}").unwrap();
        }
        flags.iter_names().for_each(|(name, _)| write!(self.text, ", {name}").unwrap());
    }

    fn numbers<const N: usize>(&mut self, numbers: [(&str, u64); N]) {
        numbers.iter().filter(|(_, it)| *it != 0).for_each(|(role, it)| write!(self.text, ", {role} {it}").unwrap());
    }

    fn function(&mut self, body: &Body) {
        let Some(annotations) = &body.debug else { return };
        let info: &FunctionInfo = annotations.frames[0].description.downcast_ref().unwrap();
        let function = info.subprogram();
        let Unit { language, environment, .. } = *function.unit;
        self.line(format_args!("function {} at {}:{}, {language:?}", function.name, function.file.name, function.line));
        self.tail([("type", function.ty), ("in", function.scope), ("sees", environment)], function.flags);
        let mut locations: Vec<_> = body.blocks().flat_map(|block| &body[block]).map(|&it| body[it].line).collect();
        locations.dedup_by_key(|&mut id| LocationId::from_bits(id).and_then(|id| info.location(id)));
        for id in locations.into_iter().filter_map(LocationId::from_bits) {
            let frames = info.frames(id).map(|(of, _, at)| format!("{}:{}:{}", of.name, at.line, at.column));
            let (frames, scope) = (frames.collect::<Vec<_>>().join(" < "), info.location(id).unwrap().scope);
            self.line(format_args!("  code of {frames}, scope {}", scope.to_bits()));
        }
        for (number, variable) in (1..).map_while(|it| Some((it, info.variable(VariableId::from_bits(it)?)?))) {
            self.line(format_args!("  variable {}, scope {}", variable.name, variable.scope.to_bits()));
            self.numbers([("line", variable.line.into()), ("parameter", variable.parameter.into())]);
            self.tail([("type", variable.ty)], variable.flags);
            annotations.bindings.iter().filter(|it| it.variable == number).for_each(|it| self.binding(it, body));
        }
    }

    fn binding(&mut self, Binding { piece, root, steps, is_address, locations, .. }: &Binding, body: &Body) {
        let root = match *root {
            Root::Constant(bits) => bits.to_string(),
            Root::Value(value) => match body.op(body.resolve(value)) {
                Op::Alloca { size, count: None, .. } => format!("an alloca of {size}"),
                Op::Param(index) => format!("parameter {index}"),
                _ => "an instruction".into(),
            },
        };
        self.line(format_args!("    {} {root}", if *is_address { "at" } else { "is" }));
        steps.iter().for_each(|step| write!(self.text, ", {step:?}").unwrap());
        piece.iter().for_each(|(offset, size)| write!(self.text, ", {size} bits at {offset}").unwrap());
        locations.iter().for_each(|locations| write!(self.text, ", in locations {locations:?}").unwrap());
    }

    fn definition(&mut self, number: usize, ty: TypeRef, store: &TypeStore) {
        let view = store.view();
        let ty = view.get(ty).unwrap();
        self.line(format_args!("#{number} {:?} `{}`", ty.kind, ty.name));
        ty.encoding.iter().for_each(|encoding| write!(self.text, ", {encoding:?}").unwrap());
        self.numbers([("bits", ty.size_bits), ("align", ty.align.into()), ("line", ty.position.line.into())]);
        self.tail([("of", ty.base), ("in", ty.scope), ("holder", ty.holder)], ty.flags);
        for &Member { kind, name, ty, offset_bits, size_bits, value, flags, .. } in &ty.members {
            self.line(format_args!("  {kind:?} `{name}`"));
            self.numbers([("at", offset_bits), ("bits", size_bits)]);
            (value != Value::None).then(|| write!(self.text, ", {value:?}"));
            self.tail([("type", ty)], flags);
        }
    }
}
