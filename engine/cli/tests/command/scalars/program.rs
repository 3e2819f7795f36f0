//! Writes a program as many small cases, each of which loads its operands from pools and stores one result.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fastrand::Rng;
use hotlink_generator::scalars::{Scalar, bytes};

/// How many values of each type there are. `driver.ll` runs each case on all pairs of them.
const POOL_SIZE: usize = 32;
/// How many bytes after a result must stay untouched.
const GUARD: usize = 2;

/// Which of two programs with the same meaning is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Tested,
    /// Has constants for operands where LLVM's back ends are wrong or crash, for its exact constant folder to work on.
    Reference,
}

pub(super) struct Program {
    role: Role,
    pub(super) rng: Rng,
    /// The text of each case.
    pub(super) cases: Vec<String>,
    rows: Vec<String>,
    pools: BTreeMap<Scalar, Vec<Vec<u8>>>,
    declarations: BTreeSet<String>,
    body: String,
    names: usize,
    loads: usize,
}

impl Program {
    pub(super) fn new(seed: u64, role: Role) -> Self {
        let (cases, rows, pools, declarations, body) = Default::default();
        Self { role, rng: Rng::with_seed(seed), cases, rows, pools, declarations, body, names: 0, loads: 0 }
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// A name for a value or a block, without its `%`.
    pub(super) fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    pub(super) fn lines(&mut self, text: impl AsRef<str>) {
        writeln!(self.body, "{}", text.as_ref()).unwrap();
    }

    /// Appends an instruction and gives its result.
    pub(super) fn value(&mut self, instruction: impl AsRef<str>) -> String {
        let name = self.name();
        self.lines(format!("  %{name} = {}", instruction.as_ref()));
        format!("%{name}")
    }

    fn pool(&mut self, ty: Scalar) -> &[Vec<u8>] {
        let values = (0..POOL_SIZE).map(|index| bytes(&ty.pattern(index, &mut self.rng)));
        self.pools.entry(ty).or_insert_with(|| values.collect())
    }

    /// One of the case's three operands, in turn.
    pub(super) fn load(&mut self, ty: Scalar) -> String {
        self.pool(ty);
        let index = ["%i", "%j", "%k"][self.loads % 3];
        self.loads += 1;
        let address =
            self.value(format!("getelementptr [{} x i8], ptr @pool.{ty}, i32 {index}", ty.width().div_ceil(8)));
        self.value(format!("load {ty}, ptr {address}, align 1"))
    }

    pub(super) fn constant(&mut self, width: usize) -> String {
        let ty = Scalar::Int(width);
        ty.literal(&bytes(&ty.pattern(self.rng.usize(..POOL_SIZE / 2), &mut self.rng)))
    }

    /// What `build` makes of `N` operands. The reference builds it for all the values that they can have, and selects.
    pub(super) fn exactly<const N: usize>(
        &mut self,
        from: Scalar,
        to: Scalar,
        build: impl Fn(&mut Self, [String; N]) -> String,
    ) -> String {
        if self.role == Role::Tested {
            let operands = [(); N].map(|()| self.load(from));
            return build(self, operands);
        }
        let pool = self.pool(from).to_vec();
        let row = self.value(format!("mul i32 %i, {POOL_SIZE}"));
        let key = if N == 1 { row } else { self.value(format!("add i32 {row}, %j")) };
        let pairs = (0..POOL_SIZE * POOL_SIZE).step_by(if N == 1 { POOL_SIZE } else { 1 });
        pairs.fold(String::from("poison"), |earlier, pair| {
            let indices = [pair / POOL_SIZE, pair % POOL_SIZE, third_index(pair)];
            let operands = std::array::from_fn(|operand| {
                let integer = Scalar::Int(from.width());
                self.value(format!("bitcast {integer} {} to {from}", integer.literal(&pool[indices[operand]])))
            });
            let (result, is_it) = (build(self, operands), self.value(format!("icmp eq i32 {key}, {pair}")));
            self.select(&is_it, to, &result, &earlier)
        })
    }

    pub(super) fn select(&mut self, condition: &str, ty: Scalar, then: &str, otherwise: &str) -> String {
        self.value(format!("select i1 {condition}, {ty} {then}, {ty} {otherwise}"))
    }

    /// Calls `llvm.NAME.SUFFIXES`.
    pub(super) fn intrinsic(&mut self, name: &str, suffixes: &[Scalar], ty: &str, args: &[(Scalar, &str)]) -> String {
        let name = suffixes.iter().fold(format!("@llvm.{name}"), |name, ty| format!("{name}.{}", ty.suffix()));
        let types: Vec<_> = args.iter().map(|(ty, _)| ty.to_string()).collect();
        let args: Vec<_> = args.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
        self.declarations.insert(format!("declare {ty} {name}({})", types.join(", ")));
        self.value(format!("call {ty} {name}({})", args.join(", ")))
    }

    /// Takes a value into a function and out again.
    pub(super) fn through_call(&mut self, ty: Scalar, value: &str) -> String {
        self.declarations.insert(format!("define internal {ty} @same.{ty}({ty} %x) noinline {{\n  ret {ty} %x\n}}"));
        self.value(format!("call {ty} @same.{ty}({ty} {value})"))
    }

    /// Sends two values round a loop that swaps them, and applies `op` to one of them each time.
    pub(super) fn through_loop(&mut self, ty: Scalar, op: &str, a: &str, b: &str) -> String {
        let name = self.name();
        self.lines(format!(
            "  %{name}.turns = and i32 %k, 3
  br label %{name}.before
{name}.before:
  br label %{name}.loop
{name}.loop:
  %{name}.a = phi {ty} [ {a}, %{name}.before ], [ %{name}.next, %{name}.loop ]
  %{name}.b = phi {ty} [ {b}, %{name}.before ], [ %{name}.a, %{name}.loop ]
  %{name}.left = phi i32 [ %{name}.turns, %{name}.before ], [ %{name}.fewer, %{name}.loop ]
  %{name}.next = {op} {ty} %{name}.b, {a}
  %{name}.fewer = sub i32 %{name}.left, 1
  %{name}.more = icmp ne i32 %{name}.left, 0
  br i1 %{name}.more, label %{name}.loop, label %{name}.after
{name}.after:"
        ));
        format!("%{name}.b")
    }

    /// Ends a case, which runs under all four rounding modes if `varies_rounding`.
    pub(super) fn finish_case(&mut self, ty: Scalar, result: &str, varies_rounding: bool) {
        let (number, body, size) = (self.cases.len(), std::mem::take(&mut self.body), ty.width().div_ceil(8) + GUARD);
        let head = format!("define internal void @case{number}(i32 %i, i32 %j, i32 %k) #0");
        self.cases.push(format!("{head} {{\n{body}  store {ty} {result}, ptr @out\n  ret void\n}}\n"));
        self.rows.push(format!("%Case {{ ptr @case{number}, i32 {size}, i1 {varies_rounding} }}"));
        (self.names, self.loads) = (0, 0);
    }

    /// The whole module, with these attributes on each case.
    pub(super) fn text(&self, attributes: &str) -> String {
        let (count, rows) = (self.rows.len(), self.rows.join(",\n  "));
        let mut text = String::from(include_str!("driver.ll"));
        writeln!(text, "@count = constant i32 {count}\n@cases = constant [{count} x %Case] [\n  {rows}]").unwrap();
        writeln!(text, "attributes #0 = {{ {attributes} }}").unwrap();
        for (ty, pool) in &self.pools {
            let data = pool.concat();
            let escaped: String = data.iter().map(|byte| format!("\\{byte:02X}")).collect();
            writeln!(text, "@pool.{ty} = global [{} x i8] c\"{escaped}\"", data.len()).unwrap();
        }
        self.declarations.iter().chain(&self.cases).fold(text, |text, item| text + item + "\n")
    }
}

/// The `%k` that `driver.ll` passes with a pair.
fn third_index(pair: usize) -> usize {
    ((pair as u32).wrapping_mul(0x9e37_79b9) >> 27) as usize
}
