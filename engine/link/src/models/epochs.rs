//! Pins and epochs alone, under every schedule.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use crate::threads::epochs::Epochs;
use crate::threads::sync::AtomicUsize;

#[test]
fn what_a_pinned_call_has_reached_is_not_freed() {
    let model = || {
        let shared = Arc::new((Epochs::default(), AtomicUsize::new(0), AtomicBool::new(false)));
        let theirs = Arc::clone(&shared);
        let caller = shuttle::thread::spawn(move || {
            let (epochs, slot, is_freed) = &*theirs;
            let _pin = epochs.pin();
            let version = slot.load(SeqCst);
            // The call takes its time.
            slot.load(SeqCst);
            assert!(version != 0 || !is_freed.load(SeqCst));
        });
        let (epochs, slot, is_freed) = &*shared;
        // The epoch may pass between the caller's reading it and counting itself.
        epochs.advance();
        slot.store(1, SeqCst);
        let retired = epochs.current();
        is_freed.store(retired < epochs.advance(), SeqCst);
        caller.join().unwrap();
        assert!(retired < epochs.advance(), "with no pin left, it must be freed");
    };
    shuttle::check_dfs(model, None);
}
