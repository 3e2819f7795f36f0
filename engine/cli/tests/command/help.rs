//! `hotlink completions` and `hotlink manual`.

use std::fs;
use std::process::Command;

use crate::tools::{Folder, expect_failure, printed, succeed};

#[test]
fn bash_completes_an_option() {
    let folder = Folder::with(&[]);
    folder.write("script", &printed(&mut folder.hotlink("completions bash")));
    let typing =
        "source ./script; COMP_WORDS=(hotlink run --eag); COMP_CWORD=2; _hotlink hotlink --eag run; echo $COMPREPLY";
    assert_eq!(printed(Command::new("bash").args(["-c", typing]).current_dir(folder.path())).trim(), "--eager");
}

#[test]
fn each_command_has_a_manual_page() {
    let folder = Folder::with(&[("taken", "")]);
    succeed(&mut folder.hotlink("manual man/man1"));
    let page = |name: &str| fs::read_to_string(folder.path().join("man/man1").join(name)).unwrap();
    assert!(page("hotlink.1").contains(r"hotlink\-watch(1)"));
    assert!(page("hotlink-run.1").contains(r"\-\-eager"));
    expect_failure(&mut folder.hotlink("manual taken"), &["taken"]);
}
