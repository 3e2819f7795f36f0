//! What the writer puts in an object, as gimli reads it back.

use std::sync::Arc;

use gimli::{EndianSlice, LittleEndian, UnwindSection};
use hotlink_debuginfo::dwarf::{self, Address, Batch, Object, PlacedFunction, PlacedVariable, Storage, Target};
use hotlink_debuginfo::*;
use hotlink_ir::Architecture;
use object::{Object as _, ObjectSection, ObjectSymbol};

use crate::shapes::shapes;

const CODE: u64 = 0x7f00_0000_1000;
const DATA: u64 = 0x7f00_0001_0000;

/// The fragment of a function that pushes `rbp` and sets it.
const EH_FRAME: &[u8] = b"\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0\0\
    \x18\0\0\0\x1c\0\0\0\xa0\xff\xff\xff\x40\0\0\0\0\x41\x0e\x10\x86\x02\x43\x0d\x06\0\0\0\0\0\0\0";

/// `shapes.cpp` as if it were compiled, with a C function inlined into its method, and a Rust variable.
pub(crate) struct Program {
    pub(crate) store: TypeStore,
    method: (FunctionInfo, CodeMap),
    globals: Vec<Global>,
}

impl Program {
    pub(crate) fn new() -> Self {
        let (store, mut shapes) = (TypeStore::new(), shapes());
        let length = Member { value: Value::Variable("length"), ..Member::new(MemberKind::Dimension, "", None) };
        let row = shapes.types.add(&Type { members: vec![length], ..Type::derived(Kind::Array, Some(shapes.int)) });
        let map = store.add(&shapes.types).unwrap();
        let ty = |id| map.get(id).unwrap();
        let unit = |name, language| Unit::new(File::new("/src", name), language, "clang");
        let cpp = Arc::new(Unit { environment: Some(ty(shapes.environment)), ..unit("shapes.cpp", Language::Cpp) });
        let area = Subprogram {
            linkage_name: "_ZN8geometry5Shape4areaEi".into(),
            scope: Some(ty(shapes.shape)),
            ty: Some(ty(shapes.area)),
            ..Subprogram::new(cpp.clone(), "area", 27)
        };
        let callee = Subprogram::new(unit("clamp.c", Language::C).into(), "clamp", 3);
        let method = method(area, callee, [shapes.shape_pointer, shapes.int, row].map(ty));
        let globals =
            [("origin", shapes.int), ("square", shapes.square), ("tagged", shapes.tagged), ("lanes", shapes.lanes)];
        let mut globals: Vec<_> = globals.map(|(name, id)| Global::new(cpp.clone(), name, ty(id), 30)).into();
        globals.push(Global::new(unit("lib.rs", Language::Rust).into(), "MAYBE", ty(shapes.option), 1));
        Self { store, method, globals }
    }

    fn function(&self, address: Address) -> PlacedFunction<'_> {
        let debug = Some((&self.method.0, &self.method.1));
        PlacedFunction { symbol: "_ZN8geometry5Shape4areaEi", address, code_len: 64, debug, eh_frame: EH_FRAME }
    }

    pub(crate) fn object(&self, architecture: Architecture, name_index: bool) -> Object {
        let variables = self.globals.iter().zip((DATA..).step_by(0x100)).map(|(global, address)| {
            let storage = Storage::Static(Address::Absolute(address));
            PlacedVariable { symbol: &global.name, storage, size: 80, debug: Some(global) }
        });
        let plain = PlacedFunction { symbol: "plain", debug: None, ..self.function(Address::Absolute(CODE + 0x100)) };
        let (functions, variables) = ([self.function(Address::Absolute(CODE)), plain], variables.collect::<Vec<_>>());
        let resolve = &|symbol: &str| (symbol == "origin").then_some(Address::Absolute(DATA));
        let batch = Batch { resolve, name_index, ..Batch::new(architecture, &functions, &variables) };
        dwarf::write_object(&self.store, &batch).unwrap()
    }
}

fn method(area: Subprogram, callee: Subprogram, [pointer, int, row]: [TypeRef; 3]) -> (FunctionInfo, CodeMap) {
    let mut function = FunctionBuilder::new(area);
    let block = function.block(ScopeId::ROOT);
    let scale = function.variable(Variable::parameter("scale", int, 2, 27));
    let flags = Flags::ARTIFICIAL | Flags::OBJECT_POINTER;
    let this = function.variable(Variable { flags, ..Variable::parameter("this", pointer, 1, 0) });
    let length = function.variable(Variable::local("length", int, block, 28));
    let row = function.variable(Variable::local("row", row, block, 28));
    let (start, call) = (function.location(ScopeId::ROOT, 28, 5), function.location(block, 29, 9));
    let frame = function.inlined(callee.into(), call);
    let limit = function.variable(Variable { scope: frame, ..Variable::parameter("limit", int, 1, 3) });
    function.variable(Variable::local("gone", int, frame, 4));
    let inside = function.location(frame, 4, 2);
    let runs = [(4, start), (16, call), (24, inside), (32, start), (40, inside), (48, start)];
    let home = |variable, code, piece, place| Home { variable, code, piece, place };
    let half = |offset_bits| Some(Piece { offset_bits, size_bits: 16 });
    let homes = vec![
        home(this, None, None, Place::Frame(-8)),
        home(scale, None, None, Place::Frame(-12)),
        home(scale, Some(16..24), None, Place::Register(3)),
        home(length, None, None, Place::Constant(5)),
        home(row, None, None, Place::Behind { pointer: -24, offset: 4 }),
        home(limit, Some(24..32), half(16), Place::Constant(1)),
        home(limit, Some(28..48), half(0), Place::Register(0)),
    ];
    let runs = runs.map(|(offset, location)| Run { offset, location: Some(location) }).into();
    (function.finish().unwrap(), CodeMap { runs, prologue_end: 8, homes })
}

fn section<'a>(object: &'a Object, name: &str) -> EndianSlice<'a, LittleEndian> {
    let file = object::File::parse(&*object.bytes).unwrap();
    EndianSlice::new(file.section_by_name(name).map_or(&[], |section| section.data().unwrap()), LittleEndian)
}

fn read(object: &Object) -> gimli::Dwarf<EndianSlice<'_, LittleEndian>> {
    gimli::Dwarf::load(|id| Ok::<_, ()>(section(object, id.name()))).unwrap()
}

/// For each entry with this name, whether it is a declaration.
fn declarations(object: &Object, name: &str) -> Vec<bool> {
    let (dwarf, mut found) = (read(object), Vec::new());
    for header in dwarf.units() {
        let unit = dwarf.unit(header.unwrap()).unwrap();
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs().unwrap() {
            let own = entry.attr_value(gimli::DW_AT_name).map(|name| dwarf.attr_string(&unit, name).unwrap().slice());
            found.extend((own == Some(name.as_bytes())).then(|| entry.has_attr(gimli::DW_AT_declaration)));
        }
    }
    found
}

#[test]
fn each_type_is_written_once() {
    let object = Program::new().object(Architecture::X86_64, true);
    for name in ["int", "Shape", "Square", "Colour", "Option<i32>"] {
        assert_eq!(declarations(&object, name), [false], "{name}");
    }
    assert_eq!(declarations(&object, "area"), [true, false]);
    assert_eq!(object.bytes, Program::new().object(Architecture::X86_64, true).bytes);
}

#[test]
fn lines_start_after_the_prologue() {
    let object = Program::new().object(Architecture::X86_64, true);
    let dwarf = read(&object);
    let mut rows = dwarf.unit(dwarf.units().next().unwrap().unwrap()).unwrap().line_program.unwrap().rows();
    let mut found = Vec::new();
    while let Some((_, row)) = rows.next_row().unwrap() {
        found.push((row.address() - CODE, row.line().unwrap().get(), row.prologue_end()));
    }
    let lines = [(0, 27), (8, 28), (16, 29), (24, 4), (32, 28), (40, 4), (48, 28), (64, 28)];
    assert_eq!(found, lines.map(|(offset, line)| (offset, line, offset == 8)));
}

#[test]
fn a_function_without_a_description_has_a_symbol_and_unwinds() {
    let object = Program::new().object(Architecture::X86_64, true);
    let file = object::File::parse(&*object.bytes).unwrap();
    assert_eq!(file.symbol_by_name("plain").map(|symbol| (symbol.address(), symbol.size())), Some((CODE + 0x100, 64)));
    let (frames, mut context) =
        (gimli::DebugFrame::from(section(&object, ".debug_frame")), gimli::UnwindContext::new());
    let row = frames
        .unwind_info_for_address(&Default::default(), &mut context, CODE + 0x110, gimli::DebugFrame::cie_from_offset)
        .unwrap();
    assert_eq!(*row.cfa(), gimli::CfaRule::RegisterAndOffset { register: gimli::X86_64::RBP, offset: 16 });
    assert_eq!(row.register(gimli::X86_64::RBP), Some(gimli::RegisterRule::Offset(-16)));
}

#[test]
fn what_another_object_defines_is_only_declared_unless_it_has_changed() {
    let program = Program::new();
    let (whole, functions) = (program.object(Architecture::X86_64, true), [program.function(Address::Absolute(CODE))]);
    let is_defined_elsewhere = &|ty| whole.defined.contains(&ty);
    let batch = Batch { is_defined_elsewhere, ..Batch::new(Architecture::X86_64, &functions, &[]) };
    let small = dwarf::write_object(&program.store, &batch).unwrap();
    assert_eq!((declarations(&small, "Shape"), declarations(&small, "Colour")), (vec![true], vec![]));
    assert_eq!(small.defined, []);

    let mut changed = TypesBuilder::new();
    changed.add(&Type::structure("Shape", 1, vec![]));
    program.store.add(&changed).unwrap();
    assert_eq!(declarations(&dwarf::write_object(&program.store, &batch).unwrap(), "Shape"), [false]);
}

#[test]
fn symbols_come_back_as_relocations() {
    let program = Program::new();
    let debug = Some(&program.globals[2]);
    let variables = [PlacedVariable { symbol: "tagged", storage: Storage::ThreadLocal(2), size: 4, debug }];
    let functions = [program.function(Address::Symbol(1))];
    let batch =
        Batch { resolve: &|_| Some(Address::Symbol(3)), ..Batch::new(Architecture::Aarch64, &functions, &variables) };
    let sections = dwarf::write_sections(&program.store, &batch).unwrap();
    let info = sections.iter().find(|section| section.name == ".debug_info").unwrap();
    let operation = |target| info.relocations.iter().find(|it| it.target == target).map(|it| info.bytes[it.offset - 1]);
    assert!(operation(Target::Symbol(1)).is_some() && operation(Target::Section(".debug_str")).is_some());
    assert_eq!(operation(Target::ThreadLocal(2)), Some(gimli::DW_OP_const8u.0));
    assert_eq!(operation(Target::Symbol(3)), Some(gimli::DW_OP_addr.0));
    assert!(dwarf::write_object(&program.store, &batch).is_err());
}

#[test]
fn deep_nesting_needs_no_deep_stack() {
    let (store, mut types, mut scope) = (TypeStore::new(), TypesBuilder::new(), None);
    (0..5000).for_each(|_| scope = Some(types.add(&Type { scope, ..Type::structure("S", 0, vec![]) })));
    let ty = store.add(&types).unwrap().get(scope.unwrap()).unwrap();
    let mut function =
        FunctionBuilder::new(Subprogram::new(Unit::new(File::new("", ""), Language::C, "").into(), "f\0", 1));
    let mut block = ScopeId::ROOT;
    for _ in 0..5000 {
        block = function.block(block);
        function.variable(Variable::local("v", ty, block, 1));
    }
    let runs = vec![Run { offset: 0, location: Some(function.location(block, 1, 1)) }];
    let (info, map) = (function.finish().unwrap(), CodeMap { runs, ..CodeMap::default() });
    let address = Address::Absolute(CODE);
    let functions = [PlacedFunction { symbol: "f", address, code_len: 1, debug: Some((&info, &map)), eh_frame: &[] }];
    dwarf::write_object(&store, &Batch::new(Architecture::X86_64, &functions, &[])).unwrap();
}
