//! A work folder removes what it has made, and nothing else.

use std::fs;

use hotlink::ErrorKind;
use hotlink::lto::WorkFolder;

use crate::harness::refusal;

#[test]
fn a_temporary_folder_goes_with_all_that_is_in_it() {
    let (first, second) = (WorkFolder::temporary().unwrap(), WorkFolder::temporary().unwrap());
    let (path, file) = (first.path().to_owned(), first.write("a.o", b"object").unwrap());
    fs::write(first.scratch().unwrap().join("of another program"), "").unwrap();
    assert_eq!(fs::read(file).unwrap(), b"object");
    drop(first);
    assert!(!path.exists() && second.path().exists());
}

#[test]
fn what_was_there_before_stays_as_it_was() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("a.1.o"), "earlier").unwrap();
    let folder = WorkFolder::at(home.path()).unwrap();
    assert_eq!(folder.write("a.1.o", b"new").unwrap(), home.path().join("a_2.1.o"));
    assert_eq!(folder.files(), [home.path().join("a_2.1.o")]);
    drop(folder);
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1);
    assert_eq!(fs::read(home.path().join("a.1.o")).unwrap(), b"earlier");
    refusal(WorkFolder::at(home.path().join("a.1.o")), ErrorKind::Io);
}

#[test]
fn a_folder_that_it_made_stays_if_another_has_used_it() {
    let home = tempfile::tempdir().unwrap();
    let folder = WorkFolder::at(home.path().join("outer/inner")).unwrap();
    fs::write(home.path().join("outer/notes"), "").unwrap();
    folder.write("a.o", b"").unwrap();
    folder.clean();
    assert!(home.path().join("outer/notes").exists() && !home.path().join("outer/inner").exists());
    refusal(folder.write("late.o", b""), ErrorKind::Invalid);
}

#[test]
fn released_files_are_the_caller_s_to_remove() {
    let home = tempfile::tempdir().unwrap();
    let folder = WorkFolder::at(home.path().join("work")).unwrap();
    let (file, scratch) = (folder.write("a.o", b"").unwrap(), folder.scratch().unwrap());
    ["../a.o", "/a.o", "", ".."]
        .into_iter()
        .for_each(|name| drop(refusal(folder.write(name, b""), ErrorKind::Invalid)));
    assert_eq!(folder.release(), [file.clone(), home.path().join("work")]);
    drop(folder);
    assert!(file.exists() && !scratch.exists());
}
