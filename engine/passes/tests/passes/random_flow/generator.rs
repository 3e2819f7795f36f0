//! Writes functions as a front end would: all state is in memory, which is accessed as overlapping types. Nothing that
//! they do is undefined, and all that they compute goes into a hash.

use std::fmt::Write;
use std::ops::Range;

use fastrand::Rng;

const PRELUDE: &str = r#"
@format = constant [10 x i8] c"%d %016lx\00"
@line = constant [1 x i8] zeroinitializer
@table = constant { i32, [12 x i8], i16, i64, [64 x i8] } { i32 -5, [12 x i8] c"a few bytes!", i16 7, i64 -9, [64 x i8] zeroinitializer }
@hash = global i64 0
@shared = global [96 x i8] zeroinitializer
@other = global [96 x i8] zeroinitializer
@kept = global ptr @other

declare i32 @printf(ptr, ...)
declare i32 @puts(ptr)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define void @mix(i64 %value) {
  %old = load i64, ptr @hash
  %spread = mul i64 %old, 1000003
  %new = add i64 %spread, %value
  store i64 %new, ptr @hash
  %kept = load ptr, ptr @kept
  %byte = trunc i64 %new to i8
  store i8 %byte, ptr %kept
  ret void
}

define void @run(i32 %seed, ptr %case) {
  store i64 0, ptr @hash
  call void @llvm.memset.p0.i64(ptr @shared, i8 3, i64 96, i1 false)
  call void @llvm.memset.p0.i64(ptr @other, i8 -7, i64 96, i1 false)
  call void %case(i64 0, ptr @shared)
  call void %case(i64 1, ptr @other)
  call void %case(i64 -1, ptr @shared)
  call void %case(i64 -8526495043095935640, ptr @other)
  %hash = load i64, ptr @hash
  call i32 (ptr, ...) @printf(ptr @format, i32 %seed, i64 %hash)
  call i32 @puts(ptr @line)
  ret void
}
"#;

/// Types, each with its size and its casts to and from the integer of that size.
const TYPES: &[(&str, u64, &str, &str)] = &[
    ("i8", 1, "bitcast", "bitcast"),
    ("i16", 2, "bitcast", "bitcast"),
    ("i24", 3, "bitcast", "bitcast"),
    ("i32", 4, "bitcast", "bitcast"),
    ("i32", 4, "bitcast", "bitcast"),
    ("i64", 8, "bitcast", "bitcast"),
    ("i64", 8, "bitcast", "bitcast"),
    ("i128", 16, "bitcast", "bitcast"),
    ("float", 4, "bitcast", "bitcast"),
    ("double", 8, "bitcast", "bitcast"),
    ("ptr", 8, "ptrtoint", "inttoptr"),
    ("<4 x i32>", 16, "bitcast", "bitcast"),
];
const PREDICATES: &[&str] = &["eq", "ne", "eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const NUMBERS: &[i64] = &[0, 0, 1, 1, 2, 3, -1, -2, 127, 128, 255, 256, 0xffff, 0xffff_ffff, -0x1_0000_0000, i64::MIN];
const SHARED_SIZE: u64 = 96;
const FLAGS: usize = 3;

pub(super) fn program(seeds: Range<u64>) -> String {
    let cases: String = seeds.clone().map(case).collect();
    let calls: String = seeds.map(|seed| format!("  call void @run(i32 {seed}, ptr @case{seed})\n")).collect();
    format!("{PRELUDE}{cases}\ndefine i32 @main() {{\n{calls}  ret i32 0\n}}\n")
}

fn case(seed: u64) -> String {
    let mut writer = Writer { random: Rng::with_seed(seed), text: String::new(), values: 0, objects: Vec::new() };
    writer.entry();
    let blocks = writer.random.usize(2..14);
    (0..blocks).for_each(|block| writer.block(block, blocks));
    writer.exit(blocks);
    format!("\ndefine void @case{seed}(i64 %input, ptr %outside) {{\n{}}}\n", writer.text)
}

/// Some memory, and the offsets and [`TYPES`] that it is accessed by.
struct Object {
    name: String,
    size: u64,
    fields: Vec<(u64, usize)>,
}

struct Writer {
    random: Rng,
    text: String,
    values: usize,
    objects: Vec<Object>,
}

impl Writer {
    fn line(&mut self, line: String) {
        _ = writeln!(self.text, "  {line}");
    }

    fn value(&mut self, operation: String) -> String {
        self.values += 1;
        self.line(format!("%v{} = {operation}", self.values));
        format!("%v{}", self.values)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn add_object(&mut self, name: String, size: u64) {
        let mut fields = vec![(0, 0)];
        for _ in 0..self.random.usize(1..6) {
            let ty = self.random.usize(..TYPES.len());
            let (length, start) = (TYPES[ty].1, self.random.u64(..size.min(24)));
            let start = if self.random.u8(..8) == 0 { start } else { start - start % length };
            fields.extend((start + length <= size).then_some((start, ty)));
        }
        fields.drain(..usize::from(fields.len() > 1));
        self.objects.push(Object { name, size, fields });
    }

    fn entry(&mut self) {
        for name in (0..FLAGS).map(|flag| format!("%flag{flag}")).chain(["%turns".into()]) {
            self.line(format!("{name} = alloca i64"));
            self.line(format!("store i64 0, ptr {name}"));
        }
        for _ in 0..self.random.usize(1..5) {
            let size = self.pick(&[4, 8, 8, 12, 16, 16, 24, SHARED_SIZE]);
            let name = self.value(format!("alloca [{size} x i8]"));
            let source = self.pick(&["@table", "%outside"]);
            self.line(format!("call void @llvm.memmove.p0.p0.i64(ptr {name}, ptr {source}, i64 {size}, i1 false)"));
            self.add_object(name, size);
        }
        ["%outside", "@shared", "@other"].into_iter().for_each(|name| self.add_object(name.into(), SHARED_SIZE));
        self.line("br label %b0".into());
    }

    fn block(&mut self, block: usize, last: usize) {
        self.line(format!("b{block}:"));
        (0..self.pick(&[0, 0, 1, 1, 2, 5])).for_each(|_| self.statement());
        let [a, b, c] = [2, 3, 6].map(|reach| self.random.usize(block + 1..=last.min(block + reach)));
        let terminator = match self.random.u8(..10) {
            0..=2 => format!("br label %b{a}"),
            3..=6 => format!("br i1 {}, label %b{a}, label %b{b}", self.condition(2)),
            7 => {
                let flag = self.flag();
                format!("switch i64 {flag}, label %b{a} [ i64 0, label %b{b}  i64 1, label %b{c}  i64 2, label %b{b} ]")
            }
            _ => {
                let turns = self.value("load i64, ptr %turns".into());
                let turns = self.value(format!("add i64 {turns}, 1"));
                self.line(format!("store i64 {turns}, ptr %turns"));
                let again = self.value(format!("icmp ult i64 {turns}, 6"));
                format!("br i1 {again}, label %b{}, label %b{a}", self.random.usize(..=block))
            }
        };
        self.line(terminator);
    }

    fn exit(&mut self, block: usize) {
        self.line(format!("b{block}:"));
        self.line("store ptr @other, ptr @kept".into());
        for _ in 0..6 {
            let value = if self.random.bool() { self.load() } else { self.flag() };
            self.line(format!("call void @mix(i64 {value})"));
        }
        self.line("ret void".into());
    }

    fn statement(&mut self) {
        let line = match self.random.u8(..20) {
            0..=5 => {
                let value = if self.random.u8(..4) == 0 { self.number(2) } else { self.random.u8(..3).to_string() };
                format!("store i64 {value}, ptr %flag{}", self.random.usize(..FLAGS))
            }
            6..=11 => {
                let (number, (address, (ty, size, _, cast))) = (self.number(2), self.field());
                let bits = self.resize(number, 64, size * 8, "sext");
                format!(
                    "store {ty} {}, ptr {address}, align 1",
                    self.value(format!("{cast} i{} {bits} to {ty}", size * 8))
                )
            }
            12..=14 => {
                let [to, from] = [(); 2].map(|()| self.random.usize(..self.objects.len()));
                let most = self.objects[to].size.min(self.objects[from].size);
                let length = if self.random.bool() { most } else { self.random.u64(..=most.min(20)) };
                let (to, from) = (self.range(to, length), self.range(from, length));
                format!("call void @llvm.memmove.p0.p0.i64(ptr {to}, ptr {from}, i64 {length}, i1 false)")
            }
            15 => {
                let object = self.random.usize(..self.objects.len());
                let length = self.random.u64(..=self.objects[object].size);
                let to = self.range(object, length);
                format!("call void @llvm.memset.p0.i64(ptr {to}, i8 {}, i64 {length}, i1 false)", self.random.i8(..))
            }
            16 if self.random.bool() => format!("store ptr {}, ptr @kept", self.field().0),
            _ => format!("call void @mix(i64 {})", self.number(3)),
        };
        self.line(line);
    }

    /// The address of some `length` bytes in an object.
    fn range(&mut self, object: usize, length: u64) -> String {
        let offset = self.random.u64(..=(self.objects[object].size - length).min(16));
        let offset = if self.random.bool() { offset & !3 } else { offset };
        self.value(format!("getelementptr i8, ptr {}, i64 {offset}", self.objects[object].name))
    }

    fn field(&mut self) -> (String, (&'static str, u64, &'static str, &'static str)) {
        let Object { name, fields, .. } = &self.objects[self.random.usize(..self.objects.len())];
        let (offset, ty) = fields[self.random.usize(..fields.len())];
        (self.value(format!("getelementptr i8, ptr {name}, i64 {offset}")), TYPES[ty])
    }

    fn load(&mut self) -> String {
        let (address, (ty, size, cast, _)) = self.field();
        let loaded = self.value(format!("load {ty}, ptr {address}, align 1"));
        let mut bits = self.value(format!("{cast} {ty} {loaded} to i{}", size * 8));
        if size == 16 {
            let shift = self.pick(&[0, 32, 64]);
            bits = self.value(format!("lshr i128 {bits}, {shift}"));
        }
        self.resize(bits, size * 8, 64, "zext")
    }

    fn flag(&mut self) -> String {
        let flag = self.random.usize(..FLAGS);
        self.value(format!("load i64, ptr %flag{flag}"))
    }

    fn resize(&mut self, value: String, from: u64, to: u64, extension: &str) -> String {
        let cast = if to < from { "trunc" } else { extension };
        if from == to { value } else { self.value(format!("{cast} i{from} {value} to i{to}")) }
    }

    /// An `i64`.
    fn number(&mut self, depth: u32) -> String {
        match self.random.u8(..if depth == 0 { 5 } else { 14 }) {
            0 => self.pick(NUMBERS).to_string(),
            1 => "%input".into(),
            2 => self.flag(),
            3 | 4 => self.load(),
            5 => {
                let (condition, a, b) = (self.condition(depth - 1), self.number(0), self.number(0));
                self.value(format!("select i1 {condition}, i64 {a}, i64 {b}"))
            }
            6 => {
                let (condition, extension) = (self.condition(depth - 1), self.pick(&["zext", "sext"]));
                self.resize(condition, 1, 64, extension)
            }
            _ => {
                let (width, extension) = (self.pick(&[1, 8, 32, 32, 64, 64]), self.pick(&["zext", "sext"]));
                let a = self.narrow(depth - 1, width);
                let op = self.pick(&["add", "sub", "mul", "and", "and", "or", "or", "xor", "shl", "lshr", "ashr"]);
                let is_shift = op.contains("sh");
                let b = if is_shift {
                    (self.pick(&[1, 8, 24, 32]) % width).to_string()
                } else {
                    self.narrow(depth / 2, width)
                };
                let result = self.value(format!("{op} i{width} {a}, {b}"));
                self.resize(result, width, 64, extension)
            }
        }
    }

    fn narrow(&mut self, depth: u32, width: u64) -> String {
        let number = if self.random.u8(..4) == 0 { self.pick(NUMBERS).to_string() } else { self.number(depth.min(2)) };
        self.resize(number, 64, width, "")
    }

    fn condition(&mut self, depth: u32) -> String {
        let predicate = self.pick(PREDICATES);
        match self.random.u8(..if depth == 0 { 4 } else { 8 }) {
            0 | 1 => {
                let (flag, bound) = (self.flag(), self.random.u8(..3));
                self.value(format!("icmp {predicate} i64 {flag}, {bound}"))
            }
            2 => {
                let (a, b) = (self.flag(), if self.random.bool() { self.flag() } else { "%input".into() });
                self.value(format!("icmp {predicate} i64 {a}, {b}"))
            }
            3 => {
                let bound = self.pick(NUMBERS);
                self.value(format!("icmp {predicate} i64 %input, {bound}"))
            }
            4 => {
                let (op, a, b) = (self.pick(&["and", "or", "xor"]), self.condition(0), self.condition(depth - 1));
                self.value(format!("{op} i1 {a}, {b}"))
            }
            _ => {
                let width = self.pick(&[8, 32, 64, 64]);
                let (a, b) = (self.narrow(depth - 1, width), self.narrow(0, width));
                self.value(format!("icmp {predicate} i{width} {a}, {b}"))
            }
        }
    }
}
