//! A program that replaces the allocator gets nothing from a library that it opens and that keeps to the process's.

use std::path::Path;

use crate::tools::{Folder, clang, succeed, text};

const PLUGIN: &str = r#"extern "C" int *make() { return new int(7); }"#;
const HOST: &str = r#"
    #include <dlfcn.h>
    #include <stdio.h>
    #ifdef REPLACED
    alignas(16) static char arena[1 << 20], *next = arena;
    REPLACED(size_t size) { return (next += (size + 15) & ~15) - ((size + 15) & ~15); }
    #endif
    int main() {
        auto make = (int *(*)())dlsym(dlopen("./plugin.so", RTLD_NOW), "make");
        make ? printf("%d\n", *make()) : puts(dlerror());
        printf("%g\n", ((double (*)(double))dlsym(dlopen("libm.so.6", RTLD_NOW), "floor"))(2.5));
    }"#;

#[test]
#[ignore = "needs clang-22"]
fn a_library_that_is_opened_is_refused_with_the_reason() {
    let folder = Folder::with(&[("plugin.cpp", PLUGIN), ("plain.cpp", HOST)]);
    succeed(clang(Path::new("plugin.cpp")).current_dir(folder.path()).args(["-shared", "plugin.cpp", "-oplugin.so"]));
    assert_eq!(text(&succeed(&mut folder.hotlink("run plain.cpp")).stdout), "7\n2\n");
    for (definition, name) in [(r#"extern "C" void *malloc"#, "malloc"), ("void *operator new", "operator new")] {
        folder.write("host.cpp", &format!("#define REPLACED {definition}\n{HOST}"));
        let output = succeed(&mut folder.hotlink("run host.cpp"));
        for said in [text(&output.stdout), text(&output.stderr)] {
            assert!(said.contains(&format!("replaces `{name}")) && said.contains("`make` is in a shared"), "{said}");
        }
        assert!(text(&output.stdout).ends_with("\n2\n"));
    }
}
