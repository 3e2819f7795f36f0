//! The folder: private, bounded, and harmless when it cannot be used.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hotlink::{CacheFolder, CacheStore, Digest};

use super::{PROGRAM, RESULT, Run, eager_tiers, run};
use crate::harness::with_notices;

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Runs the program, and gives the notices too.
fn run_in(folder: &Path) -> (Run, Vec<String>) {
    let (options, notices) = with_notices(eager_tiers().cache(folder));
    let run = run(options, PROGRAM);
    assert_eq!(run.result, RESULT);
    (run, notices())
}

#[test]
fn it_is_private() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("new/cache");
    run_in(&folder);
    assert_eq!(folder.metadata().unwrap().mode() & 0o777, 0o700);
    assert!(files(&folder).iter().all(|file| file.metadata().unwrap().mode() & 0o777 == 0o600));
    assert_eq!(run_in(&folder).0.statistics.functions_compiled(), 0);

    set_mode(&folder, 0o770);
    let (run, notices) = run_in(&folder);
    assert_eq!((run.statistics.functions_cached, run.statistics.cache_bytes_written), (0, 0));
    assert_eq!(notices, [format!("no cache is used: other users can write to {}", folder.display())]);

    set_mode(&folder, 0o700);
    files(&folder).iter().for_each(|file| set_mode(file, 0o666));
    assert_eq!(run_in(&folder).0.statistics.functions_cached, 0);
    run_in(&folder);
    assert_eq!(run_in(&folder).0.statistics.functions_compiled(), 0);
}

#[test]
fn one_that_cannot_be_written_is_still_read() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("cache");
    run_in(&folder);
    files(&folder).iter().for_each(|file| set_mode(file, 0o400));
    set_mode(&folder, 0o500);
    let [(warm, quiet), (_, also_quiet)] = [&folder, &folder.join("cannot be made")].map(|folder| run_in(folder));
    set_mode(&folder, 0o700);
    assert_eq!((warm.statistics.functions_compiled(), quiet, also_quiet), (0, vec![], vec![]));
}

#[test]
fn the_least_recently_used_files_go() {
    const LIMIT: u64 = 100_000;
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("cache");
    let key = |number: u64| Digest::of(&number);
    for number in 0..40 {
        let store = CacheFolder::new(&folder, LIMIT);
        store.open().unwrap();
        fs::write(folder.join("notes.txt"), "").unwrap();
        store.append(key(number), &[0; 10_000]).unwrap();
        // The clock of a file system is coarse.
        let age = SystemTime::UNIX_EPOCH + Duration::from_secs(number);
        File::open(folder.join(format!("{}.pack", key(number)))).unwrap().set_modified(age).unwrap();
        assert!(store.load(key(0)).unwrap().is_some() && folder.join("notes.txt").exists());
        assert!(files(&folder).iter().map(|file| file.metadata().unwrap().len()).sum::<u64>() <= LIMIT);
    }
    let store = CacheFolder::new(&folder, LIMIT);
    assert_eq!([1, 38].map(|number| store.load(key(number)).unwrap().is_some()), [false, true]);
    assert!(store.append(key(99), &[0; LIMIT as usize]).is_err());
    assert!(store.load(key(38)).unwrap().is_some());
}
