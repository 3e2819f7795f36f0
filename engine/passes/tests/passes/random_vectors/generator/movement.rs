//! Operations that move lanes of any type: shuffles, casts, memory, calls and control flow.

use super::{Case, LANES, Lane, MAX_BITS, Vector};

impl Case {
    pub(super) fn movement(&mut self, ty: Vector) -> String {
        let is_in_bytes = ty.lane.bits().is_power_of_two() && ty.lane.bits() >= 8;
        match self.rng.u32(..16) {
            0 | 1 => {
                let (mask, a, b) = (self.value(ty.mask()), self.value(ty), self.value(ty));
                emit!(self, "select {} {mask}, {ty} {a}, {ty} {b}", ty.mask())
            }
            2 => {
                let (condition, a, b) = (self.scalar(Lane::Int(1)), self.value(ty), self.value(ty));
                let chosen = emit!(self, "select i1 {condition}, {ty} {a}, {ty} {b}");
                emit!(self, "freeze {ty} {chosen}")
            }
            3 | 4 => {
                let (vector, element) = (self.value(ty), self.scalar(ty.lane));
                let index = if self.rng.bool() { self.index(ty.lanes) } else { self.rng.u32(..ty.lanes).to_string() };
                emit!(self, "insertelement {ty} {vector}, {} {element}, i16 {index}", ty.lane)
            }
            5 => {
                let scalar = self.scalar(ty.lane);
                self.splat(ty, &scalar)
            }
            6 | 7 if ty.lane != Lane::Ptr => self.bitcast(ty),
            8 => self.through_call(ty),
            9 => self.through_loop(ty),
            10 => {
                let (value, slot) = (self.value(ty), emit!(self, "alloca {ty}"));
                self.line(format!("store {ty} {value}, ptr {slot}"));
                emit!(self, "load {ty}, ptr {slot}")
            }
            11 if is_in_bytes => self.masked_load(ty),
            12 => self.rearrangement(ty),
            _ => self.shuffle(ty),
        }
    }

    fn shuffle(&mut self, ty: Vector) -> String {
        let lanes = if self.rng.bool() { ty.lanes } else { self.pick(LANES).min(MAX_BITS / ty.lane.bits()) };
        let source = Vector { lanes, ..ty };
        let (a, b) = (self.value(source), self.value(source));
        let (mut next, step) = (self.rng.u32(..2) * self.rng.u32(..lanes), self.rng.u32(..4));
        let mask = self.list(ty.of(Lane::Int(32)), |case| {
            let lane = if step == 0 { case.rng.u32(..2 * lanes) } else { next % (2 * lanes) };
            next += step;
            lane.to_string()
        });
        emit!(self, "shufflevector {source} {a}, {source} {b}, {} {mask}", ty.of(Lane::Int(32)))
    }

    fn rearrangement(&mut self, ty: Vector) -> String {
        let (half, double) = (Vector { lanes: ty.lanes / 2, ..ty }, Vector { lanes: ty.lanes * 2, ..ty });
        match self.rng.u32(..4) {
            0 if ty.lanes.is_multiple_of(2) => {
                let (even, odd) = (self.value(half), self.value(half));
                emit!(self, "call {ty} @llvm.vector.interleave2({half} {even}, {half} {odd})")
            }
            1 if ty.lanes > 1 => {
                let (whole, piece) = (self.value(ty), self.value(half));
                emit!(self, "call {ty} @llvm.vector.insert({ty} {whole}, {half} {piece}, i64 {})", half.lanes)
            }
            2 => emit!(self, "call {ty} @llvm.vector.extract({double} {}, i64 {})", self.value(double), ty.lanes),
            _ => emit!(self, "call {ty} @llvm.vector.reverse({ty} {})", self.value(ty)),
        }
    }

    fn bitcast(&mut self, ty: Vector) -> String {
        let lane = self.lane(1, |lane| lane != Lane::Ptr);
        let fits = ty.bits().is_multiple_of(lane.bits()) && ty.bits() / lane.bits() <= 64;
        let source = if fits { Vector { lanes: ty.bits() / lane.bits(), lane } } else { ty };
        let value = self.value(source);
        let cast = if fits && self.rng.bool() {
            emit!(self, "bitcast {source} {value} to {ty}")
        } else {
            let integer = emit!(self, "bitcast {source} {value} to i{}", ty.bits());
            let changed = emit!(self, "add i{} {integer}, 1", ty.bits());
            emit!(self, "bitcast i{} {changed} to {ty}", ty.bits())
        };
        self.without_nans(ty, cast)
    }

    /// As an argument, and back as a member of a struct or as the result.
    fn through_call(&mut self, ty: Vector) -> String {
        let (a, b) = (self.value(ty), self.value(ty));
        let callee = format!("@callee{}{}", { self.seed }, self.name());
        let reversed = format!("%r = call {ty} @llvm.vector.reverse({ty} %b)");
        if self.rng.bool() {
            self.callees += &format!("define {ty} {callee}({ty} %a, {ty} %b) {{\n  {reversed}\n  ret {ty} %r\n}}\n");
            return emit!(self, "call {ty} {callee}({ty} {a}, {ty} {b})");
        }
        let pair = format!("{{ i32, {ty} }}");
        let joined = format!("%p = insertvalue {pair} zeroinitializer, {ty} %r, 1");
        self.callees += &format!("define {pair} {callee}({ty} %b) {{\n  {reversed}\n  {joined}\n  ret {pair} %p\n}}\n");
        let result = emit!(self, "call {pair} {callee}({ty} {b})");
        emit!(self, "extractvalue {pair} {result}, 1")
    }

    /// Two phis that swap, one of them by way of a `select`.
    fn through_loop(&mut self, ty: Vector) -> String {
        let (a, b, other, mask) = (self.value(ty), self.value(ty), self.value(ty), self.value(ty.mask()));
        let (turns, n) = (self.index(3), self.name());
        self.body += &format!(
            "  br label %{n}.before
{n}.before:
  br label %{n}.loop
{n}.loop:
  %{n}.turn = phi i16 [ 0, %{n}.before ], [ %{n}.next, %{n}.loop ]
  %{n}.a = phi {ty} [ {a}, %{n}.before ], [ %{n}.mixed, %{n}.loop ]
  %{n}.b = phi {ty} [ {b}, %{n}.before ], [ %{n}.a, %{n}.loop ]
  %{n}.mixed = select {} {mask}, {ty} {other}, {ty} %{n}.b
  %{n}.next = add i16 %{n}.turn, 1
  %{n}.done = icmp eq i16 %{n}.turn, {turns}
  br i1 %{n}.done, label %{n}.after, label %{n}.loop
{n}.after:
",
            ty.mask()
        );
        format!("%{n}.a")
    }

    /// Pointers to lanes of `ty`, in any order, among the first few after `base`.
    fn pointers(&mut self, ty: Vector, base: &str) -> String {
        let bytes = ty.of(Lane::Int(8));
        let indices = emit!(self, "and {bytes} {}, splat (i8 31)", self.input(bytes));
        emit!(self, "getelementptr {}, ptr {base}, {bytes} {indices}", ty.lane)
    }

    fn masked_load(&mut self, ty: Vector) -> String {
        let (mask, otherwise, address) = (self.value(ty.mask()), self.value(ty), self.address());
        let (name, source) = match self.rng.u32(..4) {
            0 => ("masked.load", format!("ptr align 1 {address}")),
            1 => ("masked.expandload", format!("ptr {address}")),
            2 => ("masked.gather", format!("{} align 1 {}", ty.of(Lane::Ptr), self.pointers(ty, &address))),
            _ if ty.lanes.is_power_of_two() && ty.lanes > 1 && ty.bits() == 128 => {
                ("experimental.vector.compress", format!("{ty} {}", self.value(ty)))
            }
            _ => return otherwise,
        };
        let loaded = emit!(self, "call {ty} @llvm.{name}({source}, {} {mask}, {ty} {otherwise})", ty.mask());
        self.without_nans(ty, loaded)
    }

    pub(super) fn masked_store(&mut self, ty: Vector, value: &str) {
        let mask = self.value(ty.mask());
        let (name, target) = match self.rng.u32(..3) {
            0 => ("store", "ptr align 1 %out".into()),
            1 => ("compressstore", "ptr %out".into()),
            _ => ("scatter", format!("{} align 1 {}", ty.of(Lane::Ptr), self.pointers(ty, "%out"))),
        };
        self.line(format!("call void @llvm.masked.{name}({ty} {value}, {target}, {} {mask})", ty.mask()));
    }
}
