//! Builds a `call` or an `invoke`, for both readers.
//!
//! In LLVM's IR, intrinsics and inline assembly are callees, and a call takes some of its meaning from the callee's
//! declaration. Here the first two become operations of their own and the declaration is folded into the call, so
//! that no later stage looks beyond the instruction. Older forms of intrinsics become those of LLVM 22.

use hotlink_ir::{
    Block, Body, Builder, Call, CastOp, Constant, Error, Flags, FunctionFlags, Intrinsic, Needs, Op, Param, Passing,
    Result, SignatureId, Symbol, Type, Types, Value, cfg, coroutine, type_ids,
};

/// Intrinsics that LLVM has renamed, by their old stems.
const RENAMED: &[(&str, Intrinsic)] = &[
    ("flt.rounds", Intrinsic::GetRounding),
    ("invariant.group.barrier", Intrinsic::LaunderInvariantGroup),
    ("experimental.stepvector", Intrinsic::StepVector),
    ("experimental.vector.insert", Intrinsic::VectorInsert),
    ("experimental.vector.extract", Intrinsic::VectorExtract),
    ("experimental.vector.reverse", Intrinsic::VectorReverse),
    ("experimental.vector.interleave2", Intrinsic::VectorInterleave2),
    ("experimental.vector.deinterleave2", Intrinsic::VectorDeinterleave2),
    ("aarch64.thread.pointer", Intrinsic::ThreadPointer),
];

/// What a function whose name starts with `llvm.` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IntrinsicKind {
    Listed(Intrinsic),
    /// One that is known only by its name, such as a target's.
    Named,
    /// One that only describes the program. Its calls vanish, so their arguments need not be read.
    Ignored,
}

impl IntrinsicKind {
    /// `None` if `name` is an ordinary function's.
    pub(crate) fn of(name: &[u8]) -> Option<Self> {
        if !name.starts_with(b"llvm.") {
            return None;
        }
        let stem = Intrinsic::stem(name).unwrap_or_default();
        if stem.starts_with("dbg.") || stem == "experimental.noalias.scope.decl" {
            return Some(Self::Ignored);
        }
        let renamed = || RENAMED.iter().find(|&&(old, _)| old == stem).map(|&(_, id)| id);
        Some(Intrinsic::from_keyword(stem).or_else(renamed).map_or(Self::Named, Self::Listed))
    }
}

/// Refuses an operand bundle that changes what its call does. Those of `llvm.assume` are all hints.
pub(crate) fn check_bundle(tag: &[u8], callee: Callee<'_>) -> Result<()> {
    match (tag, callee) {
        (b"deopt" | b"kcfi" | b"cfguardtarget" | b"convergencectrl", _) => Ok(()),
        (_, Callee::Intrinsic { kind: IntrinsicKind::Listed(Intrinsic::Assume), .. }) => Ok(()),
        _ => Err(Error::unsupported(format_args!("the operand bundle \"{}\"", tag.escape_ascii()))),
    }
}

/// What an indirect call with the bundle `"kcfi"(ty)` reaches: `target` if it has that type, and otherwise a trap.
pub(crate) fn with_kcfi_check(builder: &mut Builder<'_>, target: Value, ty: Option<Value>) -> Result<Value> {
    let number = ty.and_then(|ty| builder.body.bits(ty));
    let number = number.ok_or_else(|| Error::invalid("the operand bundle \"kcfi\" needs a number"))?;
    let id = builder.body.list(type_ids::kcfi(number as u32));
    let id = builder.constant(Constant::Metadata(id), Type::Metadata);
    let has_type = builder.intrinsic(Intrinsic::TypeTest, &[target, id], Type::I1);
    let trap = builder.address(Symbol::Library("__hotlink_type_mismatch"));
    Ok(builder.select(has_type, target, trap))
}

/// What a call names.
#[derive(Clone, Copy)]
pub(crate) enum Callee<'a> {
    /// A function of the module, with the signature and attributes that it is declared with.
    Direct {
        address: Value,
        signature: SignatureId,
        flags: FunctionFlags,
    },
    /// Any other pointer.
    Indirect(Value),
    /// A function for which [`IntrinsicKind::of`] gave `kind`.
    Intrinsic {
        kind: IntrinsicKind,
        name: &'a [u8],
    },
    Asm {
        text: &'a [u8],
        constraints: &'a [u8],
        intel_dialect: bool,
    },
}

/// A call as the file spells it.
#[derive(Clone, Copy)]
pub(crate) struct CallSite<'a> {
    pub(crate) callee: Callee<'a>,
    /// It lists every argument, with the attributes written at the call.
    pub(crate) signature: SignatureId,
    pub(crate) args: &'a [Value],
    /// Tail markers, fast-math flags, and [`FunctionFlags::at_call`] of the attributes written at the call.
    pub(crate) flags: Flags,
    /// The normal and the unwind destination of an `invoke`.
    pub(crate) edges: Option<(Block, Block)>,
}

/// Builds the calls of one function.
#[derive(Default)]
pub(crate) struct Calls {
    /// The unwind edges, as (to, from), of each `invoke` that became a plain operation.
    lost_edges: Vec<(Block, Block)>,
}

impl Calls {
    /// Appends a call, and gives its value unless it vanishes. An `invoke` always ends the builder's block.
    pub(crate) fn build(&mut self, builder: &mut Builder<'_>, site: CallSite<'_>) -> Option<Value> {
        let result = builder.types[site.signature].result.ty;
        if let Callee::Intrinsic { kind: IntrinsicKind::Named, name } = site.callee
            && name.starts_with(coroutine::INTRINSIC_PREFIX.as_bytes())
        {
            builder.body.needs |= Needs::COROUTINES;
            if let Some(name) = coroutine::CALLED.into_iter().find(|called| called.as_bytes() == name) {
                let callee = builder.address(Symbol::Library(name));
                return Some(call(builder, callee, site, result));
            }
        }
        let value = match site.callee {
            Callee::Direct { address, signature, flags } => {
                let signature = inherit_attributes(builder.types, site.signature, signature);
                let flags = inherit_flags(site.flags, flags);
                return Some(call(builder, address, CallSite { signature, flags, ..site }, result));
            }
            Callee::Indirect(address) => return Some(call(builder, address, site, result)),
            Callee::Intrinsic { kind, name } => intrinsic(builder.body, kind, name, site.args)
                .map(|op| builder.push_with(op, result, site.flags & Flags::FAST_MATH)),
            Callee::Asm { text, constraints, intel_dialect } => {
                let args = cut_tied_inputs(builder, constraints, &site);
                let text = builder.body.list(text.iter().copied());
                let constraints = builder.body.list(constraints.iter().copied());
                let args = builder.body.list(args);
                let flags = if intel_dialect { Flags::INTEL_DIALECT } else { Flags::empty() };
                Some(builder.push_with(Op::Asm { text, constraints, args }, result, flags))
            }
        };
        if let Some((normal, unwind)) = site.edges {
            self.lost_edges.extend(builder.block.map(|from| (unwind, from)));
            builder.br(normal);
        }
        value
    }

    /// Places the slots of `asm goto`, and takes the lost edges out of the phis. Call it once all blocks are read, and are
    /// numbered as they were then.
    pub(crate) fn finish(mut self, body: &mut Body) {
        body.place_temporaries();
        self.lost_edges.sort_unstable();
        for edges in self.lost_edges.chunk_by(|a, b| a.0 == b.0) {
            let pad = edges[0].0;
            cfg::edit_incoming(body, pad, |from| edges.binary_search(&(pad, from)).is_err().then_some(from));
        }
    }
}

fn call(builder: &mut Builder<'_>, callee: Value, site: CallSite<'_>, result: Type) -> Value {
    let call = Call { callee, signature: site.signature, args: builder.body.list(site.args.iter().copied()) };
    let op = site.edges.map_or(Op::Call(call), |(normal, unwind)| Op::Invoke { call, normal, unwind });
    builder.push_with(op, result, site.flags)
}

/// The arguments of inline assembly. An input that is tied to an output in memory is cut to that output's size, which
/// only `elementtype` tells. The readers give that as they give `byval`.
fn cut_tied_inputs(builder: &mut Builder<'_>, constraints: &[u8], site: &CallSite<'_>) -> Vec<Value> {
    let mut args = site.args.to_vec();
    let mut operands = args.iter_mut().zip(&builder.types[site.signature].params);
    let mut outputs = Vec::new();
    for constraint in String::from_utf8_lossy(constraints).split(',') {
        let is_output = constraint.starts_with('=');
        let operand = if is_output && !constraint.contains('*') { None } else { operands.next() };
        if is_output {
            outputs.push(operand.map(|(_, param)| param.passing));
        } else if let Some((arg, param)) = operand
            && let Some(Ok(output)) = constraint.split('|').next().map(str::parse::<usize>)
            && let Some(&Some(Passing::ByValue { size: size @ 1..=16, .. })) = outputs.get(output)
            && matches!(param.ty, Type::Ptr | Type::Int(_))
            && param.ty.bits() > size * 8
        {
            let cut = if param.ty == Type::Ptr { CastOp::PtrToInt } else { CastOp::Trunc };
            *arg = builder.cast(cut, *arg, Type::Int(size * 8));
        }
    }
    args
}

fn intrinsic(body: &mut Body, kind: IntrinsicKind, name: &[u8], args: &[Value]) -> Option<Op> {
    match kind {
        IntrinsicKind::Listed(id) => {
            let dropped = dropped_argument(id, args.len());
            let kept = args.iter().enumerate().filter(|&(index, _)| Some(index) != dropped);
            Some(Op::Intrinsic { id, args: body.list(kept.map(|(_, &arg)| arg)) })
        }
        IntrinsicKind::Named => {
            Some(Op::NamedIntrinsic { name: body.list(name.iter().copied()), args: body.list(args.iter().copied()) })
        }
        IntrinsicKind::Ignored => None,
    }
}

/// The size or alignment argument that an older form of an intrinsic has, and LLVM 22's lacks.
fn dropped_argument(id: Intrinsic, count: usize) -> Option<usize> {
    match (id, count) {
        (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, 2) => Some(0),
        (Intrinsic::MaskedLoad | Intrinsic::MaskedGather, 4) => Some(1),
        (Intrinsic::MaskedStore | Intrinsic::MaskedScatter, 4) => Some(2),
        (Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset, 5) => Some(3),
        _ => None,
    }
}

/// What the call itself says about inlining overrides what the callee says.
fn inherit_flags(at_site: Flags, declared: FunctionFlags) -> Flags {
    let inlining = Flags::ALWAYS_INLINE | Flags::NO_INLINE;
    at_site | if at_site.intersects(inlining) { declared.at_call() - inlining } else { declared.at_call() }
}

/// Fills in the ABI attributes that a call leaves out. As in LLVM, that happens only if the two types agree.
fn inherit_attributes(types: &Types, at_site: SignatureId, declared: SignatureId) -> SignatureId {
    if at_site == declared {
        return at_site;
    }
    let inherit = |site: Param, callee: &Param| Param {
        passing: if site.passing == Passing::Plain { callee.passing } else { site.passing },
        stack_align: site.stack_align.or(callee.stack_align),
        ..site
    };
    let (site, callee) = (&types[at_site], &types[declared]);
    let mut pairs = site.params.iter().zip(&callee.params).chain([(&site.result, &callee.result)]);
    let same_type = site.fixed == callee.fixed
        && (site.fixed.is_some() || site.params.len() == callee.params.len())
        && pairs.clone().all(|(site, callee)| site.ty == callee.ty);
    if !same_type || pairs.all(|(&site, callee)| inherit(site, callee) == site) {
        return at_site;
    }
    let mut merged = site.clone();
    merged.result = inherit(merged.result, &callee.result);
    merged.params.iter_mut().zip(&callee.params).for_each(|(param, callee)| *param = inherit(*param, callee));
    types.signature(merged)
}
