//! The cache's folder, when writing to it fails, when the writer is killed, and when others have put things there.

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use hotlink::{Engine, Options, Statistics};

use crate::harness::{calling, returning, run};
use crate::process::{fork, passes_in_own_process};
use crate::system::{Answer, Request, intercept};

fn run_with_cache(folder: &Path) -> Statistics {
    let engine = Engine::with_options(Options::new().cache(folder).verify(false));
    engine.add_text("f.ll", &calling("f", "g")).unwrap();
    engine.add_text("g.ll", &returning("g", 7)).unwrap();
    assert_eq!(run(&engine, "f"), 7);
    engine.shut_down().unwrap()
}

fn packs(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "pack")).collect()
}

/// Has a child use a new folder, and then one that needs repair, with `mishap` at each request to write in turn. The
/// second argument says whether it has happened before. Whatever is left must heal in one run.
fn sweep(mishap: fn(Request, bool) -> Answer, ends_well: fn(std::process::ExitStatus) -> bool) {
    const UNTOUCHED: i32 = 77;
    for needs_repair in [false, true] {
        let has_struck = |&first: &usize| {
            let parent = tempfile::tempdir().unwrap();
            let folder = parent.path().join("cache");
            if needs_repair {
                run_with_cache(&folder);
                let damage = |pack| fs::File::options().append(true).open(pack).unwrap().write_all(b"rubbish").unwrap();
                packs(&folder).into_iter().for_each(damage);
            }
            let status = fork(|| {
                let (sender, strikes) = std::sync::mpsc::channel();
                let mut numbers = 0..;
                intercept(move |request| {
                    match matches!(request, Request::Prepare | Request::Write).then(|| numbers.next()) {
                        Some(Some(number)) if number >= first => {
                            let _ = sender.send(());
                            mishap(request, number > first)
                        }
                        _ => Answer::Grant,
                    }
                });
                run_with_cache(&folder);
                strikes.try_recv().unwrap_or_else(|_| unsafe { libc::_exit(UNTOUCHED) });
            })();
            assert!(status.code() == Some(UNTOUCHED) || ends_well(status), "{status} at request {first}");
            assert_eq!(run_with_cache(&folder).cache_failures, 0, "after request {first}");
            assert_eq!(run_with_cache(&folder).functions_compiled(), 0, "after request {first}");
            status.code() != Some(UNTOUCHED)
        };
        assert!((0..).take_while(has_struck).count() >= 6);
    }
}

#[test]
fn any_write_to_the_cache_may_fail() {
    let fail_once = |_, has_failed| if has_failed { Answer::Grant } else { Answer::Refuse(libc::EIO) };
    passes_in_own_process(|| sweep(fail_once, |status| status.success()));
}

#[test]
fn the_disk_may_fill_up_in_any_write_to_the_cache() {
    let fill_up = |request, is_full: bool| match request {
        Request::Write if !is_full => Answer::Half(|| ()),
        _ => Answer::Refuse(libc::ENOSPC),
    };
    passes_in_own_process(|| sweep(fill_up, |status| status.success()));
}

#[test]
fn the_process_may_be_killed_in_any_write_to_the_cache() {
    fn die() {
        unsafe { libc::raise(libc::SIGKILL) };
    }
    let kill = |request, _| {
        if request != Request::Write {
            die();
        }
        Answer::Half(die)
    };
    passes_in_own_process(|| sweep(kill, |status| status.signal() == Some(libc::SIGKILL)));
}

#[test]
fn foreign_files_are_neither_trusted_nor_touched() {
    let intruders: [fn(&Path, &Path); 4] = [
        |path, _| fs::write(path, "not a pack, and not a size").unwrap(),
        |path, _| fs::create_dir(path).unwrap(),
        |path, notes| std::os::unix::fs::symlink(notes, path).unwrap(),
        |path, _| {
            let path = std::ffi::CString::new(path.to_str().unwrap()).unwrap();
            assert_eq!(unsafe { libc::mkfifo(path.as_ptr(), 0o600) }, 0);
        },
    ];
    for (intruder, takes_ledger) in intruders.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("cache");
        run_with_cache(&folder);
        let (notes, mut taken) = (folder.join("notes.pack"), packs(&folder));
        fs::write(&notes, "mine").unwrap();
        taken.iter().for_each(|pack| fs::remove_file(pack).unwrap());
        if takes_ledger {
            taken = vec![folder.join("hotlink-cache-size")];
            fs::remove_file(&taken[0]).unwrap();
        }
        taken.iter().for_each(|path| intruder(path, &notes));
        assert_eq!(run_with_cache(&folder).functions_cached, 0);
        run_with_cache(&folder);
        assert_eq!(fs::read_to_string(&notes).unwrap(), "mine");
    }
}
