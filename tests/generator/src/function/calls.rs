//! Signatures, and calls: direct and indirect, variadic, recursive and in tail position.

use super::memory::SHARED_SIZE;
use super::{Place, Writer};
use crate::case::{Case, Feature, Home};
use crate::program::Architecture;
use crate::scalars::DOUBLE;
use crate::scalars::Scalar::{Float, Int};
use crate::types::{I32, I64, Shape, Type, listed};

const ATTRIBUTES: &[&str] = &[
    "",
    "",
    "",
    "",
    "noinline",
    "noinline",
    "alwaysinline",
    "inlinehint",
    "cold",
    "minsize optsize",
    "noinline optnone",
];
/// How deep a function calls itself.
const MAX_DEPTH: usize = 2;

#[derive(Clone, PartialEq)]
enum Parameter {
    /// With its attribute, if any.
    Value(Type, &'static str),
    /// A pointer to this many bytes, which other pointers may reach too.
    Shared(usize),
    /// A pointer to bytes that nothing else reaches: `noalias`, `byval` or `sret`.
    Own { attribute: String, size: usize, align: usize },
    /// How much deeper the function may call itself.
    Depth,
}

impl Parameter {
    fn spelled(&self) -> String {
        match self {
            Self::Value(ty, attribute) => format!("{ty}{attribute}"),
            Self::Shared(_) => "ptr".into(),
            Self::Own { attribute, align, .. } => format!("ptr {attribute} align {align}"),
            Self::Depth => "i32".into(),
        }
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct Signature {
    convention: &'static str,
    result: Option<(Type, &'static str)>,
    parameters: Vec<Parameter>,
    /// What every call passes for the `...`.
    variadic: Option<Vec<Shape>>,
}

impl Signature {
    pub(super) fn root() -> Self {
        let parameters = vec![Parameter::Value(I64.into(), ""), Parameter::Shared(SHARED_SIZE)];
        Self { convention: "", result: None, parameters, variadic: None }
    }

    fn random(case: &mut Case<'_>) -> Self {
        let is_awkward = case.has(Feature::Conventions);
        let count = if is_awkward && case.one_in(3) { case.rng.usize(7..16) } else { case.rng.usize(..5) };
        let mut signature = Self {
            convention: "",
            result: (!case.one_in(4)).then(|| extended_type(case)),
            parameters: (0..count).map(|_| random_parameter(case)).collect(),
            variadic: None,
        };
        if signature.result.is_none() && case.one_in(2) {
            signature.parameters.insert(0, Parameter::Own { attribute: "sret([24 x i8])".into(), size: 24, align: 8 });
        }
        signature.parameters.extend(case.one_in(6).then_some(Parameter::Depth));
        if is_awkward {
            signature.convention = signature.random_convention(case);
        }
        if is_awkward && signature.convention.is_empty() && case.architecture == Architecture::X86_64 && case.one_in(3)
        {
            let types = [I32, I64, Shape::scalar(Float(DOUBLE))];
            signature.variadic = Some((0..case.rng.usize(..14)).map(|_| case.pick(&types)).collect());
        }
        signature
    }

    /// LLVM itself lacks `coldcc` on aarch64, loses results in vector registers under it, mishandles `byval` under it
    /// and its relatives, and cannot unwind through `tailcc`.
    fn random_convention(&self, case: &mut Case<'_>) -> &'static str {
        let copies = self.parameters.iter().any(|parameter| parameter.spelled().contains("byval"));
        let gives_integer = self
            .result
            .as_ref()
            .is_none_or(|(ty, _)| matches!(ty, Type::Shape(Shape { scalar: Int(..=64), lanes: None })));
        match case.rng.u8(..6) {
            0 => "fastcc ",
            1 if gives_integer && !copies => "preserve_mostcc ",
            2 if gives_integer && !copies && case.architecture == Architecture::X86_64 => "coldcc ",
            3 if self.suits_tail_calls() && !case.has(Feature::Exceptions) => "tailcc ",
            _ => "",
        }
    }

    fn result_type(&self) -> String {
        self.result.as_ref().map_or("void".into(), |(ty, attribute)| format!("{attribute} {ty}").trim_start().into())
    }

    /// Whether LLVM and Hotlink both make a `musttail` call of it, and what it passes outlives the caller.
    fn suits_tail_calls(&self) -> bool {
        let is_word = |ty: &Type| matches!(ty, &Type::Shape(shape) if shape.lanes.is_none() && (32..=64).contains(&shape.width()));
        let parameters_suit = self.parameters.iter().all(|it| matches!(it, Parameter::Value(ty, _) if is_word(ty)));
        ["", "fastcc ", "tailcc "].contains(&self.convention)
            && self.variadic.is_none()
            && parameters_suit
            && self.result.as_ref().is_none_or(|(ty, _)| is_word(ty))
    }
}

fn extended_type(case: &mut Case<'_>) -> (Type, &'static str) {
    let ty = case.ty();
    let is_narrow = matches!(ty, Type::Shape(Shape { scalar: Int(..32), lanes: None }));
    (ty, if is_narrow { case.pick(&["", " zeroext", " signext"]) } else { "" })
}

fn random_parameter(case: &mut Case<'_>) -> Parameter {
    let (size, align) = (case.pick(&[3, 8, 12, 16, 24, 40]), case.pick(&[1, 8, 8, 16, 32]));
    match case.rng.u8(..10) {
        0 | 1 => Parameter::Shared(Place::LEAST_SIZE),
        2 => Parameter::Own { attribute: "noalias".into(), size, align },
        3 if case.has(Feature::Conventions) => {
            Parameter::Own { attribute: format!("byval([{size} x i8])"), size, align }
        }
        _ => {
            let (ty, attribute) = extended_type(case);
            Parameter::Value(ty, attribute)
        }
    }
}

/// A function that later ones may call.
#[derive(Clone)]
pub(crate) struct Callee {
    pub(super) name: String,
    pub(super) home: Home,
    /// About how many instructions a call runs, at most.
    pub(super) cost: usize,
    signature: Signature,
}

impl Callee {
    pub(super) fn new(case: &mut Case<'_>, home: Home, signature: Signature) -> Self {
        Self { name: case.symbol("f"), home, cost: 0, signature }
    }

    pub(super) fn is_root(&self) -> bool {
        self.signature == Signature::root()
    }

    pub(super) fn define(&self, case: &mut Case<'_>, body: &str) {
        let Self { name, home, signature, .. } = self;
        let named = signature.parameters.iter().enumerate().map(|(index, it)| format!("{} %p{index}", it.spelled()));
        let parameters = listed(named.chain(signature.variadic.iter().map(|_| "...".into())));
        let head = format!("{}{} {name}({parameters})", signature.convention, signature.result_type());
        let linkage =
            if home.is_internal { "internal " } else { case.pick(&["", "", "hidden ", "weak ", "weak_odr "]) };
        let attributes = if self.is_root() { "" } else { case.pick(ATTRIBUTES) };
        let personality = if body.contains("landingpad") { " personality ptr @__gxx_personality_v0" } else { "" };
        let align = if case.one_in(8) { case.pick(&[" align 2", " align 32", " align 256"]) } else { "" };
        let definition = format!("define {linkage}{head} {attributes}{align}{personality} {{\n{body}}}");
        case.define(*home, &definition, &format!("declare {head}"));
    }
}

pub(crate) fn write_helper(case: &mut Case<'_>) {
    let sibling = case.callees.last().map(|last| last.signature.clone()).filter(|_| case.one_in(3));
    let (home, signature) = (case.home(), sibling.unwrap_or_else(|| Signature::random(case)));
    let own = Callee::new(case, home, signature);
    let mut writer = Writer::new(case, own);
    writer.statements = writer.pick(&[0, 1, 2, 4, 8, 12]);
    if writer.one_in(3) {
        writer.maybe_throw();
    }
    writer.maybe_recurse();
    writer.body();
    let helper = writer.finish();
    case.callees.push(helper);
}

impl Writer<'_, '_> {
    pub(super) fn take_parameters(&mut self) {
        let Signature { parameters, variadic, .. } = self.own.signature.clone();
        for (index, parameter) in parameters.into_iter().enumerate() {
            let name = format!("%p{index}");
            match parameter {
                Parameter::Value(ty, _) => {
                    if self.one_in(2) {
                        self.observe(&ty, &name);
                    }
                    self.scope.values.push((ty, name));
                }
                Parameter::Shared(size) => self.scope.places.push(Place::lasting(name, size, 1)),
                Parameter::Own { size, align, .. } => self.scope.places.push(Place::lasting(name, size, align)),
                Parameter::Depth => {}
            }
        }
        let Some(types) = variadic else { return };
        let list = self.slot("[32 x i8], align 16".into());
        effect!(self, "call void @llvm.va_start(ptr {list})");
        for ty in types {
            let value = emit!(self, "va_arg ptr {list}, {ty}");
            self.observe(&ty.into(), &value);
        }
        effect!(self, "call void @llvm.va_end(ptr {list})");
    }

    /// The functions that can be called here.
    fn callees(&self) -> impl Iterator<Item = &Callee> {
        self.case
            .callees
            .iter()
            .filter(|callee| callee.home.is_seen_from(self.own.home.module) && self.affords(callee.cost))
    }

    pub(super) fn call(&mut self) {
        let callees: Vec<_> = self.callees().cloned().collect();
        if callees.is_empty() {
            return self.observe_memory();
        }
        let callee = self.pick(&callees);
        let siblings: Vec<_> = callees.iter().filter(|other| other.signature == callee.signature).collect();
        let other = self.pick(&siblings);
        let target = match self.below(6) {
            0 | 1 if other.name != callee.name => {
                emit!(self, "select i1 {}, ptr {}, ptr {}", self.condition(), callee.name, other.name)
            }
            2 => self.through_table(&[&callee.name, &other.name]),
            3 if callee.home.module == self.own.home.module && self.one_in(3) => self.alias_of(&callee.name),
            _ => callee.name.clone(),
        };
        self.own.cost += callee.cost.max(other.cost) * self.turns;
        let depth = self.below(MAX_DEPTH + 1).to_string();
        self.call_with(&callee.signature, &target, &depth);
    }

    fn alias_of(&mut self, function: &str) -> String {
        let alias = self.case.symbol("alias");
        let definition = format!("{alias} = internal alias void (), ptr {function}");
        self.case.define(Home { is_internal: true, ..self.own.home }, &definition, "");
        alias
    }

    fn through_table(&mut self, targets: &[&str]) -> String {
        let (table, kind) = (self.case.symbol("table"), self.pick(&["constant", "global"]));
        let entries = listed(targets.iter().map(|target| format!("ptr {target}")));
        let definition = format!("{table} = internal {kind} [{} x ptr] [{entries}]", targets.len());
        self.case.define(Home { is_internal: true, ..self.own.home }, &definition, "");
        emit!(
            self,
            "load ptr, ptr {}",
            emit!(self, "getelementptr ptr, ptr {table}, i64 {}", self.index(targets.len()))
        )
    }

    fn call_with(&mut self, signature: &Signature, target: &str, depth: &str) {
        let (operands, own_places) = self.call_operands(signature, target, depth);
        let result = self.call_or_invoke(&operands, signature.result.is_some());
        if let Some((ty, _)) = &signature.result {
            self.observe(ty, &result);
            self.scope.values.push((ty.clone(), result));
        }
        self.scope.places.extend(own_places);
        self.observe_memory();
    }

    /// All that follows `call`, and the places that were made for it.
    fn call_operands(&mut self, signature: &Signature, target: &str, depth: &str) -> (String, Vec<Place>) {
        let (mut arguments, mut own_places) = (Vec::new(), Vec::new());
        for parameter in &signature.parameters {
            self.depth = self.below(2);
            let argument = match parameter {
                Parameter::Value(ty, _) => self.any_value(ty),
                Parameter::Shared(_) => self.some_address().pointer,
                &Parameter::Own { size, align, .. } => {
                    own_places.push_mut(self.passed_local(size, align)).pointer.clone()
                }
                Parameter::Depth => depth.into(),
            };
            arguments.push(format!("{} {argument}", parameter.spelled()));
        }
        let mut ty = signature.result_type();
        if let Some(types) = &signature.variadic {
            arguments.extend(types.iter().map(|&ty| format!("{ty} {}", self.value(ty))));
            let fixed = signature.parameters.iter().map(|parameter| match parameter {
                Parameter::Value(ty, _) => ty.to_string(),
                Parameter::Own { .. } => "ptr".into(),
                other => other.spelled(),
            });
            ty += &format!(" ({})", listed(fixed.chain(["...".into()])));
        }
        (format!("{}{ty} {target}({})", signature.convention, listed(arguments)), own_places)
    }

    /// In a loop it is passed again, so no pointer to it may be kept.
    fn passed_local(&mut self, size: usize, align: usize) -> Place {
        Place { is_lasting: false, ..self.local(size, align) }
    }

    fn maybe_recurse(&mut self) {
        let Callee { name, signature, .. } = self.own.clone();
        let Some(index) = signature.parameters.iter().position(|it| *it == Parameter::Depth) else { return };
        self.turns = MAX_DEPTH + 1;
        self.some_statements(2);
        let goes_deeper = emit!(self, "icmp sgt i32 %p{index}, 0");
        self.only_if(&goes_deeper, |writer| {
            let depth = emit!(writer, "sub i32 %p{index}, 1");
            writer.call_with(&signature, &name, &depth);
        });
    }

    pub(super) fn ret(&mut self) {
        let signature = self.own.signature.clone();
        let sibling = self.callees().find(|callee| callee.signature == signature && signature.suits_tail_calls());
        let tail_call = sibling.cloned().map(|callee| {
            self.own.cost += callee.cost;
            format!("{} call {}", self.pick(&["musttail", "tail"]), self.call_operands(&signature, &callee.name, "").0)
        });
        match (&signature.result, tail_call) {
            (Some((ty, _)), Some(call)) => effect!(self, "ret {ty} {}", self.instruction(call)),
            (Some((ty, _)), None) => effect!(self, "ret {ty} {}", self.any_value(ty)),
            (None, call) => {
                call.into_iter().for_each(|call| self.line(call));
                effect!(self, "ret void");
            }
        }
    }
}
