//! Memory that is accessed in parts that overlap, as any type, and through pointers that may alias.

use super::Writer;
use crate::case::Feature;
use crate::scalars::Scalar::{Float, Int};
use crate::scalars::{DOUBLE, X87};
use crate::types::{I1, I8, I32, I64, Shape};

/// The size of the driver's `@input`.
const INPUT_SIZE: usize = 2048;
/// The size of its `@shared` and `@other`.
pub(super) const SHARED_SIZE: usize = 128;

/// Bytes that all have values.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) pointer: String,
    pub(crate) size: usize,
    pub(crate) align: usize,
    pub(crate) is_writable: bool,
    /// Whether it is there until the function returns.
    pub(crate) is_lasting: bool,
    /// Whether `pointer` has yet to go through `llvm.threadlocal.address`.
    pub(crate) is_thread_local: bool,
}

impl Place {
    /// What a pointer that comes from a phi, from memory or from a caller reaches.
    pub(crate) const LEAST_SIZE: usize = 16;

    pub(crate) fn lasting(pointer: String, size: usize, align: usize) -> Self {
        Self { pointer, size, align, is_writable: true, is_lasting: true, is_thread_local: false }
    }

    pub(super) fn passing(pointer: String, size: usize) -> Self {
        Self { is_lasting: false, ..Self::lasting(pointer, size, 1) }
    }

    fn input() -> Self {
        Self { is_writable: false, ..Self::lasting("@input".into(), INPUT_SIZE, 16) }
    }
}

impl Writer<'_, '_> {
    pub(super) fn set_up_memory(&mut self) {
        let shared = ["@shared", "@other"].map(|name| Place::lasting(name.into(), SHARED_SIZE, 16));
        self.scope.places.extend(shared);
        for (home, mut place) in self.case.globals.clone() {
            if home.is_seen_from(self.own.home.module) {
                if std::mem::take(&mut place.is_thread_local) {
                    place.pointer = emit!(self, "call ptr @llvm.threadlocal.address(ptr {})", place.pointer);
                }
                self.scope.places.push(place);
            }
        }
        for _ in 0..self.below(4) {
            let (size, align) = (self.pick(&[4, 8, 12, 16, 16, 24, 32, 96]), self.pick(&[1, 8, 8, 16, 64]));
            let place = self.local(size, align);
            self.scope.places.push(place);
        }
        if self.one_in(3) {
            let holder = self.slot("ptr".into());
            effect!(self, "store ptr @other, ptr {holder}");
            self.holder = Some(holder);
        }
    }

    /// An `alloca` that is filled here.
    pub(super) fn local(&mut self, size: usize, align: usize) -> Place {
        let place = Place::lasting(self.slot(format!("[{size} x i8], align {align}")), size, align);
        self.fill(&place);
        place
    }

    fn fill(&mut self, Place { pointer, size, .. }: &Place) {
        if self.one_in(4) {
            return effect!(self, "call void @llvm.memset(ptr {pointer}, i8 {}, i64 {size}, i1 false)", self.below(3));
        }
        let source = self.readable(*size);
        let source = self.within(&source, *size).pointer;
        effect!(self, "call void @llvm.memcpy(ptr {pointer}, ptr {source}, i64 {size}, i1 false)");
    }

    /// The latest places are the likeliest.
    fn place(&mut self, wanted: impl Fn(&Place) -> bool) -> Option<Place> {
        let fitting: Vec<_> = self.scope.places.iter().rev().filter(|place| wanted(place)).cloned().collect();
        let reach = fitting.len().min(self.pick(&[2, 4, usize::MAX]));
        (reach > 0).then(|| self.pick(&fitting[..reach]))
    }

    pub(super) fn readable(&mut self, size: usize) -> Place {
        self.place(|place| place.size >= size).filter(|_| !self.one_in(4)).unwrap_or_else(Place::input)
    }

    /// `size` is at most [`SHARED_SIZE`].
    pub(super) fn writable(&mut self, size: usize) -> Place {
        self.place(|place| place.is_writable && place.size >= size).expect("`@shared` is always there")
    }

    /// Some `size` bytes of a place. Few offsets are likely, so that accesses meet.
    pub(super) fn within(&mut self, place: &Place, size: usize) -> Place {
        let (base, room, step) = (&place.pointer, place.size - size, size.next_power_of_two().min(8));
        let flags = self.pick(&["", "inbounds ", "inbounds nuw "]);
        let (pointer, multiple) = if self.one_in(7) {
            (emit!(self, "getelementptr {flags}[{step} x i8], ptr {base}, i64 {}", self.index(room / step + 1)), step)
        } else {
            let reach = if self.one_in(4) || place.size == INPUT_SIZE { room } else { room.min(16) };
            let offset = self.below(reach + 1);
            let offset = if self.one_in(6) { offset } else { offset - offset % step };
            let pointer = match self.below(12) {
                0..=7 if offset == 0 => base.clone(),
                0..=3 if base.starts_with('@') => format!("getelementptr (i8, ptr {base}, i64 {offset})"),
                8 => {
                    let number = emit!(self, "add i64 {}, {offset}", emit!(self, "ptrtoint ptr {base} to i64"));
                    emit!(self, "inttoptr i64 {number} to ptr")
                }
                9 => {
                    let end = emit!(self, "getelementptr {flags}i8, ptr {base}, i32 {}", place.size);
                    emit!(self, "getelementptr i8, ptr {end}, i16 -{}", place.size - offset)
                }
                _ => emit!(self, "getelementptr {flags}i8, ptr {base}, i64 {offset}"),
            };
            (pointer, offset | place.align)
        };
        Place { pointer, size, align: place.align.min(1 << multiple.trailing_zeros()), ..*place }
    }

    fn volatile(&mut self) -> &'static str {
        if self.one_in(24) { "volatile " } else { "" }
    }

    pub(super) fn load(&mut self, ty: Shape) -> String {
        if ty.scalar == Float(X87) {
            return emit!(self, "fpext double {} to {ty}", self.load(ty.of(Float(DOUBLE))));
        }
        if ty.is_ragged_mask() {
            return emit!(self, "trunc {} {} to {ty}", ty.of(Int(8)), self.load(ty.of(Int(8))));
        }
        if !ty.is_bytes() {
            let [padded, integer] = [ty.bits().next_multiple_of(8), ty.bits()].map(|bits| Shape::scalar(Int(bits)));
            let bits = emit!(self, "trunc {padded} {} to {integer}", self.load(padded));
            return if ty == integer { bits } else { emit!(self, "bitcast {integer} {bits} to {ty}") };
        }
        let place = self.readable(ty.bits() / 8);
        let Place { pointer, align, .. } = self.within(&place, ty.bits() / 8);
        emit!(self, "load {}{ty}, ptr {pointer}, align {align}", self.volatile())
    }

    fn store(&mut self) {
        let ty = Some(self.case.shape()).filter(|ty| ty.is_bytes() && !self.one_in(4));
        let ty = ty.unwrap_or_else(|| Shape::scalar(Int(self.pick(&[8, 16, 32, 64]))));
        let (value, place) = (self.value_with_bits(ty), self.writable(ty.bits() / 8));
        if ty.lanes.is_some() && ty.is_like_array() && self.has(Feature::Intrinsics) && self.one_in(3) {
            return self.masked_store(ty, &value, &place);
        }
        let Place { pointer, align, .. } = self.within(&place, ty.bits() / 8);
        effect!(self, "store {}{ty} {value}, ptr {pointer}, align {align}", self.volatile());
    }

    pub(super) fn memory_statement(&mut self) {
        match (self.below(24), self.holder.clone()) {
            (0..=3, _) => self.transfer(),
            (4, _) => self.observe_memory(),
            (5, _) => self.either_place(),
            (6, _) => self.block_with_local(),
            (7, _) => self.compare_memory(),
            (8..=11, Some(holder)) => self.use_holder(&holder),
            _ => self.store(),
        }
    }

    pub(super) fn observe_memory(&mut self) {
        let place = self.writable(4);
        if self.one_in(4) {
            return self.absorb(&place.pointer, place.size);
        }
        let ty = if place.size >= 8 && self.one_in(2) { I64 } else { I32 };
        let loaded = emit!(self, "load {ty}, ptr {}, align 1", self.within(&place, ty.bits() / 8).pointer);
        self.observe(&ty.into(), &loaded);
    }

    fn transfer(&mut self) {
        let (to, from) = (self.writable(1), self.readable(1));
        let most = to.size.min(from.size);
        let size = if self.one_in(2) { most } else { self.below(most.min(20) + 1) };
        let length = if self.one_in(5) { self.index(size + 1) } else { size.to_string() };
        let (to, is_volatile) = (self.within(&to, size).pointer, self.one_in(24));
        if self.one_in(3) {
            return effect!(
                self,
                "call void @llvm.memset(ptr {to}, i8 {}, i64 {length}, i1 {is_volatile})",
                self.value(I8)
            );
        }
        let (name, from) = (if from.is_writable { "memmove" } else { "memcpy" }, self.within(&from, size).pointer);
        effect!(self, "call void @llvm.{name}(ptr {to}, ptr {from}, i64 {length}, i1 {is_volatile})");
    }

    fn compare_memory(&mut self) {
        let size = self.pick(&[1, 2, 3, 4, 8, 16]);
        let place = self.readable(size);
        let [a, b] = [(); 2].map(|()| self.within(&place, size).pointer);
        let order = match self.below(3) {
            0 => emit!(self, "icmp {} ptr {a}, {b}", self.pick(&["eq", "ne", "ult", "uge"])),
            _ => {
                let difference = emit!(self, "call i32 @memcmp(ptr {a}, ptr {b}, i64 {size})");
                emit!(self, "icmp {} i32 {difference}, 0", self.pick(&["eq", "slt", "sgt"]))
            }
        };
        self.observe(&I1.into(), &order);
    }

    /// The address of [`Place::LEAST_SIZE`] bytes that can be written.
    pub(super) fn some_address(&mut self) -> Place {
        let place = self.writable(Place::LEAST_SIZE);
        self.within(&place, Place::LEAST_SIZE)
    }

    fn either_place(&mut self) {
        let (a, b) = (self.some_address(), self.some_address());
        let pointer = emit!(self, "select i1 {}, ptr {}, ptr {}", self.condition(), a.pointer, b.pointer);
        self.scope.places.push(Place {
            pointer,
            align: a.align.min(b.align),
            is_lasting: a.is_lasting && b.is_lasting,
            ..a
        });
    }

    /// Lets a pointer escape into memory, and come back.
    fn use_holder(&mut self, holder: &str) {
        match (self.below(3), self.some_address()) {
            (0, _) => effect!(self, "call void @poke(ptr {holder})"),
            (1, Place { pointer, is_lasting: true, .. }) => effect!(self, "store ptr {pointer}, ptr {holder}"),
            _ => {
                let pointer = emit!(self, "load ptr, ptr {holder}");
                self.scope.places.push(Place::lasting(pointer, Place::LEAST_SIZE, 1));
            }
        }
    }

    /// Statements that have a further place: one between markers of its lifetime, or one whose size is not constant.
    fn block_with_local(&mut self) {
        let (size, align) = (self.pick(&[8, 16, 24, 64]), self.pick(&[1, 8, 32]));
        let (pointer, end) = if self.has(Feature::DynamicAllocas) {
            let (saved, most) = (emit!(self, "call ptr @llvm.stacksave()"), self.pick(&[8, 1000]));
            let count = emit!(self, "add i64 {}, {size}", self.index(most));
            (emit!(self, "alloca i8, i64 {count}, align {align}"), format!("stackrestore(ptr {saved})"))
        } else {
            let pointer = self.slot(format!("[{size} x i8], align {align}"));
            effect!(self, "call void @llvm.lifetime.start(ptr {pointer})");
            (pointer.clone(), format!("lifetime.end(ptr {pointer})"))
        };
        let (place, outer) = (Place { align, ..Place::passing(pointer, size) }, self.scope.places.clone());
        self.fill(&place);
        self.scope.places.push(place);
        self.some_statements(4);
        self.observe_memory();
        self.scope.places = outer;
        effect!(self, "call void @llvm.{end}");
    }
}
