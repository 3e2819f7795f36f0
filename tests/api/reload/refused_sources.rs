//! Edits of C, C++ and Rust programs, as their compilers write them.

use hotlink::ErrorKind;

use super::*;
use crate::harness::{compile, run};

const C: &str = r#"
    void *calloc(unsigned long, unsigned long);
    typedef float real;
    enum Mode { IDLE, BUSY };
    struct Vec { int x, y; };
    typedef struct { struct Vec at; int health; real speed; enum Mode mode; unsigned seen : 3; } Player;
    struct Item { struct Item *next; int weight; };
    struct Scratch { int a, b; };
    struct Unused { int u; };
    struct Hidden { long h, i; };
    static Player player;
    static struct Item *items;
    static _Thread_local struct Tally { int calls; } tally;
    static int table[64] = {1};
    static void *opaque;
    static void heal(Player *who) { who->health++; }
    static int weigh(struct Item *item) { return item->weight; }
    int never(void) { struct Unused *unused = calloc(1, sizeof *unused); return unused->u; }
    int step(void) {
        struct Scratch scratch;
        int mine = scratch.a = table[0];
        if (!items) items = calloc(1, sizeof *items), opaque = calloc(1, 64);
        ((struct Hidden *)opaque)->i = 1;
        heal(&player);
        return player.health + weigh(items) + 0 * tally.calls++ * mine;
    }"#;

const CPP: &str = r#"
    template <class T> struct Box { void *value; int count; T *get() { return (T *)value; } };
    namespace game {
    struct Stats { int hits; };
    struct Shape { virtual int area() { return 1; } virtual int edges() { return 0; } int id; };
    struct Square : Shape { int edges() override { return 4; } int side = 2; };
    }
    using namespace game;
    static Shape *shape;
    static Box<Stats> box;
    extern "C" int step() {
        if (!shape) shape = new Square(), box.value = new Stats();
        int one = 1;
        auto closure = [one] { return one; };
        return ++box.get()->hits * shape->area() * closure();
    }"#;

const RUST: &str = r#"
    #![no_std]
    pub enum Kind { Walker(i32), Flyer }
    pub struct World { pub ticks: i32, pub kind: Kind }
    pub trait Speed { fn speed(&self) -> i32; }
    impl Speed for World { fn speed(&self) -> i32 { 1 } }
    static mut WORLD: World = World { ticks: 0, kind: Kind::Flyer };
    fn tick(world: &mut World) -> i32 { world.ticks += (world as &dyn Speed).speed(); world.ticks }
    #[no_mangle] pub extern "C" fn step() -> i32 { tick(unsafe { &mut *(&raw mut WORLD) }) }"#;

const CLANG_FORMS: &[&str] = &["-c -g", "-S -g", "-c -g0"];

/// What is replaced and by what, and a part of the refusal with and without debug information. Empty if there is none.
type Edit = [&'static str; 4];

const C_EDITS: &[Edit] = &[
    ["int health;", "int mana; int health;", "`Player` has a new field `mana`", "`struct.Player` has a new field 2"],
    ["int x, y;", "int x, y, z;", "`Vec` has a new field `z`", "`struct.Vec` has a new field 2"],
    ["int x, y;", "int y, x;", "`Vec` has moved its field `x` from byte 0 to 4", ""],
    ["int weight;", "float weight;", "`Item` has changed its field `weight`", "`struct.Item` has changed its field 1"],
    ["float real", "int real", "from `float` to `int`", "`struct.Player` has changed its field 2"],
    ["int calls;", "float calls;", "variable `tally`", "variable `tally`"],
    ["IDLE, BUSY", "IDLE, NEW, BUSY", "`Mode` has changed its enumerator `BUSY` from 1 to 2", ""],
    ["seen : 3", "seen : 4", "the width of its field `seen`", ""],
    ["long h, i;", "long i, h;", "`Hidden` has moved its field `h`", ""],
    ["long h, i;", "long g, h, i;", "`step` has run", "`step` has run"],
    ["table[64]", "table[65]", "from `int[64]` to `int[65]`", "the variable `table`"],
    ["typedef float", "\n\n struct New { int n; } fresh;\n typedef float", "", ""],
    ["mine", "renamed", "", ""],
    ["speed", "pace", "", ""],
    ["Item", "Thing", "", ""],
    ["IDLE, BUSY", "IDLE, BUSY, DONE", "", ""],
    ["int u;", "double t; int u;", "", ""],
    ["int a, b;", "long c; int a, b;", "", ""],
    ["= {1}", "= {1, 2, 3}", "", ""],
    ["Player player;", "Player player = {.health = 9, .seen = 2};", "", ""],
];

const CPP_EDITS: &[Edit] = &[
    [
        "int hits;",
        "int misses, hits;",
        "`game::Stats` has a new field `misses`, and the variable `box`",
        "`struct.game::Stats` has a new field",
    ],
    ["int side", "long side", "`game::Square` has changed its field `side`", "`struct.game::Square`"],
    ["int count;", "int count, room;", "`Box<game::Stats>` has a new field `room`", "`struct.Box`"],
    ["int id;", "virtual void draw() {} int id;", "new virtual function `draw()`", "new virtual function `draw()`"],
    ["[one]", "[one, two = 2.0]", "", "`class.anon` has a new field"],
    ["int one = 1;", "int one = [half = 0.5] { return 2 * half; }();", "", ""],
    ["int side", "int area() override { return 1; } int side", "", ""],
    ["int hits;", "int hits; static int all; int twice() { return 2 * hits; }", "", ""],
    ["static Shape", "Box<double> other; static Shape", "", ""],
];

const RUST_EDITS: &[Edit] = &[
    ["Walker(i32)", "Walker(f32)", "`game::Kind::Walker` has changed its field `__0` from `i32` to `f32`", ""],
    ["{ Walker", "{ Swimmer, Walker", "`game::Kind` has given its variant `Walker` another tag", ""],
    ["-> i32; }", "-> i32; fn stop(&self) {} }", "`dyn game::Speed` has a new method `stop`", ""],
    ["Flyer }\n", "Flyer, Swimmer }\n", "", ""],
    ["ticks", "turns", "", ""],
];

/// The second object is made by a constant, and so has a table without debug information.
const TRAITS: &str = r#"
    #![no_std]
    pub trait Named { fn id(&self) -> i32 { 7 } }
    pub trait Other { fn other(&self) {} }
    pub trait Shape: Named + Sync { fn area(&self) -> i32; fn sides(&self) -> i32; }
    pub trait Sound: Sync { fn pitch(&self) -> i32 { 1 } fn volume(&self) -> i32 { 2 } }
    pub trait Idle { fn first(&self) {} fn second(&self) {} }
    pub struct Square<T>(T);
    impl<T> Named for Square<T> {}
    impl<T> Other for Square<T> {}
    impl<T: Sync> Shape for Square<T> { fn area(&self) -> i32 { 1 } fn sides(&self) -> i32 { 4 } }
    impl Sound for u8 {}
    impl Idle for u8 {}
    static mut SOUND: &dyn Sound = &0u8;
    static mut SHAPE: Option<&dyn Shape> = None;
    static mut STEPS: i32 = 0;
    #[no_mangle] pub fn never() -> &'static dyn Idle { &0u8 }
    #[no_mangle] pub unsafe extern "C" fn step() -> i32 {
        STEPS += SHAPE.get_or_insert(&Square(0u8)).area() * SOUND.pitch();
        STEPS
    }"#;

const fn either_way(from: &'static str, to: &'static str, refusal: &'static str) -> Edit {
    [from, to, refusal, refusal]
}

const TRAIT_EDITS: &[Edit] = &[
    either_way(
        "area(&self) -> i32; fn sides",
        "sides(&self) -> i32; fn area",
        "`dyn game::Shape` has moved its method `area`",
    ),
    either_way(
        "pitch(&self) -> i32 { 1 } fn volume",
        "volume(&self) -> i32 { 1 } fn pitch",
        "has moved its method `pitch`",
    ),
    either_way("{ 2 } }", "{ 2 } fn stop(&self) {} }", "`dyn game::Sound` has a new method `stop`"),
    either_way("fn volume(&self) -> i32 { 2 }", "", "has lost its method `volume`"),
    either_way("Named + Sync", "Other + Named + Sync", "has a new method `other`"),
    either_way("first(&self) {} fn second", "second(&self) {} fn first", ""),
    either_way("sides", "edges", ""),
    either_way("{ 4 }", "{ 5 }", ""),
];

const FUTURE: &str = r#"
    #![no_std]
    use core::{future::Future, pin::Pin, task::*};
    struct Pause(bool);
    impl Future for Pause {
        type Output = ();
        fn poll(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<()> {
            if core::mem::replace(&mut self.0, true) { Poll::Ready(()) } else { Poll::Pending }
        }
    }
    static mut STEPS: i32 = 0;
    async fn load() { Pause(false).await; }
    async fn save() { Pause(false).await; }
    async fn job() { loop { unsafe { STEPS += 1 } load().await; save().await; } }
    #[no_mangle] pub unsafe extern "C" fn step() -> i32 {
        _ = core::pin::pin!(job()).poll(&mut Context::from_waker(Waker::noop()));
        STEPS
    }"#;

const FUTURE_EDITS: &[Edit] = &[
    ["load() {", "load() { Pause(false).await;", "has a new `.await`", ""],
    ["save().await;", "", "has lost an `.await`", ""],
    ["load().await; save().await;", "save().await; load().await;", "has changed its field `__awaitee`", ""],
    ["save().await;", "save().await; unsafe { STEPS += 0 }", "", ""],
];

const RUSTC: &str =
    "rustc -Awarnings -Cdebug-assertions=off --crate-type=lib --crate-name=game --emit=llvm-bc --edition=2021";

/// `step` counts its calls, and goes on counting whether the edit is refused or not.
fn check(compiler: &str, forms: &[&str], source: &str, edits: &[Edit]) {
    check_with(compiler, forms, source, edits, false);
}

fn check_with(compiler: &str, forms: &[&str], source: &str, edits: &[Edit], is_running: bool) {
    let mut faults = Vec::new();
    for form in forms {
        let (flags, keeps_types) = (format!("{compiler} {form}"), form.contains("-S"));
        let old = compile(&flags, source);
        for &[from, to, described, plain] in edits {
            assert!(source.contains(from), "{from}");
            let program = Program::with(Options::new().debug_info(keeps_types), &[]);
            let module = program.add_bytes("old", old.clone()).unwrap();
            assert_eq!(run(&program, "step"), 1);
            let file = program.read_bytes("new", compile(&flags, source.replace(from, to))).unwrap();
            let pin = is_running.then(|| program.pin());
            let error = unsafe { program.replacement().module(&module, file).commit() }.err();
            drop(pin);
            let expected = if form.ends_with("-g") { described } else { plain };
            let is_right = error.as_ref().map_or(expected.is_empty(), |error| {
                error.kind() == ErrorKind::Incompatible && !expected.is_empty() && error.cause().contains(expected)
            });
            faults.extend((!is_right).then(|| format!("{flags:?} {to}: {:?}", error.map(|it| it.to_string()))));
            assert_eq!(run(&program, "step"), 2, "{to}");
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs clang-22"]
fn edits_of_c_are_refused_only_if_they_change_a_live_layout() {
    check("clang-22 -emit-llvm -w -xc", CLANG_FORMS, C, C_EDITS);
}

#[test]
#[ignore = "needs clang-22"]
fn edits_of_cpp_are_refused_only_if_they_change_a_live_layout() {
    check("clang-22 -emit-llvm -w -xc++", CLANG_FORMS, CPP, CPP_EDITS);
}

#[test]
#[ignore = "needs rustc"]
fn edits_of_rust_are_refused_only_if_they_change_a_live_layout() {
    check(RUSTC, &["-g"], RUST, RUST_EDITS);
}

#[test]
#[ignore = "needs rustc"]
fn the_methods_of_a_trait_must_keep_their_slots() {
    check(RUSTC, &["-g", "-Cdebuginfo=0"], TRAITS, TRAIT_EDITS);
}

#[test]
#[ignore = "needs rustc"]
fn a_table_is_still_in_use_after_versions_that_never_ran() {
    let program = Program::with(Options::new(), &[]);
    let module = program.add_bytes("old", compile(RUSTC, TRAITS)).unwrap();
    assert_eq!(run(&program, "step"), 1);
    let replace = |from, to| {
        let file = program.read_bytes("new", compile(RUSTC, TRAITS.replace(from, to))).unwrap();
        unsafe { program.replacement().module(&module, file).commit() }.err().map(|it| it.kind())
    };
    assert_eq!([replace("+=", "+= 2 *"), replace("+=", "+= 3 *")], [None; 2]);
    for [from, to, ..] in &TRAIT_EDITS[..2] {
        assert_eq!(replace(from, to), Some(ErrorKind::Incompatible), "{to}");
    }
}

#[test]
#[ignore = "needs rustc"]
fn a_future_must_keep_its_suspension_points() {
    check(RUSTC, &["-g"], FUTURE, FUTURE_EDITS);
}

#[test]
#[ignore = "needs rustc"]
fn a_future_is_still_running_only_in_a_loop_that_does_not_await() {
    let spinning = FUTURE.replace("load() {", "load() { while unsafe { STEPS < 0 } {}");
    for (source, from, to, count) in [
        (FUTURE, "+= 1", "+= 2", 0),
        (FUTURE, "load() {", "load() { unsafe { STEPS += 1 }", 0),
        (&spinning, "< 0", "< -1", 1),
    ] {
        let program = Program::with(Options::new(), &[]);
        let module = program.add_bytes("old", compile(RUSTC, source)).unwrap();
        assert_eq!(run(&program, "step"), 1);
        let file = program.read_bytes("new", compile(RUSTC, source.replace(from, to))).unwrap();
        let _pin = program.pin();
        let reloaded = unsafe { program.replacement().module(&module, file).commit() }.unwrap();
        assert_eq!(reloaded.still_running().len(), count, "{to}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn each_variable_that_leads_to_the_type_must_be_renewed() {
    let source = |fields| {
        let text = format!(
            "struct State {{ {fields} }} state, *current = &state;
             static int bump(struct State *it) {{ return ++it->count; }}
             int step(void) {{ return bump(current); }}"
        );
        compile("clang-22 -emit-llvm -xc -c -g", text)
    };
    let program = Program::new(&[]);
    let module = program.add_bytes("old", source("int count;")).unwrap();
    assert_eq!(run(&program, "step"), 1);
    let migrating = || {
        let file = program.read_bytes("new", source("int added, count;")).unwrap();
        program.replacement().module(&module, file).migrate("state", |old, new| {
            new[4..].copy_from_slice(old);
            Ok(())
        })
    };
    assert_eq!(
        unsafe { migrating().commit() }.unwrap_err().to_string(),
        "new: `State` has a new field `added`, and the variable `current` may hold the old layout; migrate it or reset it"
    );
    unsafe { migrating().reset("current").commit() }.unwrap();
    assert_eq!(run(&program, "step"), 2);
}

#[test]
#[ignore = "needs clang-22"]
fn the_captures_of_a_lambda_that_has_been_made_keep_their_places() {
    let source = r#"
        void use(int, int) {}
        auto called(int a, int b) { return [=] { use(a, 1); use(b, 2); }; }
        inline auto waiting(int c, int d) { return [=] { use(c, 1); use(d, 2); }; }
        auto unmade(int e, int f) { return [&] { use(e, 1); use(f, 2); }; }
        extern "C" int step() {
            static int count;
            static auto first = called(1, 2);
            static auto second = waiting(1, 2);
            first();
            if (count > 9) second(), unmade(1, 2)();
            return ++count;
        }"#;
    let edits = [
        ["use(a, 1); use(b, 2);", "use(b, 2); use(a, 1);", "has moved its field `a` from byte 0 to 4", ""],
        ["use(c, 1); use(d, 2);", "use(d, 2); use(c, 1);", "has moved its field `c` from byte 0 to 4", ""],
        ["use(e, 1); use(f, 2);", "use(f, 2); use(e, 1);", "", ""],
        ["use(b, 2);", "use(b, a);", "", ""],
    ];
    check("clang-22 -emit-llvm -w -xc++", &["-c -g"], source, &edits);
    let local = "extern \"C\" int step() { static int n; int a = 0, b = 1; auto f = [=] { return a + 2 * b; }; return n += f() / 2; }";
    check("clang-22 -emit-llvm -w -xc++", &["-S -g"], local, &[["a + 2 * b", "2 * b + a", "", ""]]);
}

#[test]
#[ignore = "needs clang-22"]
fn only_a_temporary_lambda_may_capture_more() {
    let source = r#"
        template <class F> struct Holder { F f; int get() { return f(); } };
        template <class F> int apply(F f) { return Holder<F>{f}.get(); }
        template <class F> int thunk(void *f) { return (*(F *)f)(); }
        static void *kept;
        static int (*call)(void *);
        template <class F> void keep(F f) { kept = new F(f), call = thunk<F>; }
        static void setup(int stored, long more) { keep([=] { return stored; }); }
        inline int shared(int exported, long more) { return apply([=] { return exported; }); }
        static auto maker(int returned, long more) { return [=] { return returned; }; }
        extern "C" int step() {
            static int count;
            int local = 1;
            long more = 0;
            if (!kept) setup(1, 0);
            return count += apply([=] { return local; }) * call(kept) * shared(1, 0) * maker(1, 0)();
        }"#;
    let edits = [
        ["return local;", "return int(more + local);", "", ""],
        ["return exported;", "return int(more + exported);", "", ""],
        ["return stored;", "return int(more + stored);", "`class.anon` has", ""],
        ["return returned;", "return int(more + returned);", "`class.anon` has", ""],
    ];
    check("clang-22 -emit-llvm -w -xc++", &["-c -g"], source, &edits);
}

#[test]
#[ignore = "needs clang-22"]
fn an_enumerator_may_come_before_the_one_that_counts() {
    for count in ["MODE_COUNT", "NUM_MODES", "kNumModes", "Count"] {
        let source = format!("enum Mode {{ IDLE, BUSY, {count} }} mode; int step(void) {{ return ++mode; }}");
        check("clang-22 -emit-llvm -w -xc", &["-c -g"], &source, &[["BUSY,", "BUSY, DONE,", "", ""]]);
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_function_whose_loop_waits_is_reported_after_each_edit() {
    let source = r#"
        extern "C" int getpid();
        struct Range { int at; void operator++() { at++; } bool operator!=(const Range &other) { return at != other.at; } };
        struct Node { Node *next; } node;
        static volatile bool running, verbose;
        static int sum;
        extern "C" {
        void flag() { while (running) for (int i = 0; i < 9; i++) sum += EDIT; }
        void local() { for (bool done = false; !done;) if (sum += EDIT, getpid()) done = true; }
        void counted() { for (int i = 0; i < 9; i++) if (sum += EDIT, verbose) return; }
        void walked() { for (Node *it = &node; it; it = it->next) sum += EDIT; }
        void iterated() { for (Range it{0}, end{3}; it != end; ++it) sum += EDIT; }
        int step() { flag(), local(), counted(), walked(), iterated(); return 1; }
        }"#;
    let version = |edit| compile("clang-22 -emit-llvm -w -xc++ -c", source.replace("EDIT", edit));
    let program = Program::new(&[]);
    let module = program.add_bytes("old", version("1")).unwrap();
    assert_eq!(run(&program, "step"), 1);
    let _running = program.pin();
    for edit in ["2", "3"] {
        let file = program.read_bytes("new", version(edit)).unwrap();
        assert_eq!(
            names(unsafe { program.replacement().module(&module, file).commit() }.unwrap().still_running()),
            "flag local"
        );
    }
}

#[test]
#[ignore = "needs clang-22"]
fn what_a_running_frame_relies_on_must_stay() {
    let source = r#"
        extern "C" int puts(const char *);
        namespace std { inline void put(int) {} inline void put(long) {} }
        struct Guard { ~Guard() {} };
        struct Game { void tick() {} };
        extern const int table[], length;
        static const int colours[] = {7, 8};
        static int count;
        void guarded() { /* guarded */ }
        void plain() { /* plain */ }
        [[noreturn]] void die() { throw 1; }
        static void draw(int x) {}
        static void paint() { for (int it : colours) count += 0 * it; }
        static int sum() { int all = 0; for (int i = 0; i < *(volatile int *)&length; i++) all += table[i]; return all; }
        extern "C" int step() {
            Guard guard;
            try { guarded(); } catch (int) {}
            if (count > 9) die();
            plain(); paint(); sum(); Game().tick(); std::put(1);
            draw(1);
            return ++count;
        }
        const int table[] = {1, 2}, length = sizeof table / sizeof *table;"#;
    let edits = [
        ["/* guarded */", "throw 1;", "`guarded()` may now throw, but `step` may be running"],
        ["[[noreturn]] void die() { throw 1; }", "void die() {}", "`die()` may now return, but `step` may be running"],
        ["int x", "int x, int y = 0", "`draw(int)` becomes `draw(int, int)`, but `step` may be running"],
        ["tick() {}", "tick() const {}", "`Game::tick()` becomes `Game::tick() const`"],
        ["{1, 2}", "{1, 2, 3}", "the constant `table` no longer fits its place, but `sum()` may be running"],
        ["{1, 2}", "{3, 4}", ""],
        ["{7, 8}", "{7, 8, 9}", ""],
        ["/* plain */", "if (count > 9) puts(\"\");", ""],
        ["draw(1);", "", ""],
        ["put(1)", "put(1L)", ""],
    ];
    let edits = edits.map(|[from, to, refusal]| [from, to, refusal, refusal]);
    check_with("clang-22 -emit-llvm -w -xc++", &["-c -g"], source, &edits, true);
    let between_calls: Vec<_> = edits[1..5].iter().map(|&[from, to, ..]| [from, to, "", ""]).collect();
    check("clang-22 -emit-llvm -w -xc++", &["-c -g"], source, &between_calls);
}
