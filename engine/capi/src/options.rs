//! A typed setter for each option.

use std::ffi::c_void;

use api::{ErrorKind, Result};

use crate::boundary::{Context, Outcome, Owned, Release, Text, attempt, decode, free, quietly, required};
use crate::error::Error;
use crate::inspection::Statistics;

pub(crate) type Options = api::Options;
pub(crate) type Tier = u32;
type Cpu = u32;
type Backing = u32;
type Limit = u32;
type Recovery = u32;
type FailureHandler = extern "C" fn(Context, &Error, &mut *mut c_void) -> Recovery;
type NoticeHandler = extern "C" fn(Context, &Error);
type ReportHandler = extern "C" fn(Context, &Statistics);

pub(crate) const TIERS: [api::Tier; 3] = [api::Tier::Fast, api::Tier::Counting, api::Tier::Optimised];

fn set(options: &mut Options, change: impl FnOnce(Options) -> Options) {
    quietly(|| {
        *options = change(std::mem::take(options));
        Some(())
    });
}

pub(crate) fn set_valid<T>(
    options: Option<&mut Options>,
    value: Result<T>,
    change: fn(Options, T) -> Options,
) -> Outcome {
    attempt(|| {
        let value = value?;
        set(required(options)?, |options| change(options, value));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_new() -> Box<Options> {
    Box::default()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_free(options: Option<Box<Options>>) {
    free(options);
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_target(options: Option<&mut Options>, triple: Text<'_>) -> Outcome {
    attempt(|| {
        let triple = triple.str()?.parse().map_err(|error| api::Error::new(ErrorKind::Invalid, error))?;
        // A refusal consumes the options, so it is tried on others first.
        drop(Options::new().target(&triple)?);
        set(required(options)?, |options| options.target(&triple).unwrap_or_default());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_cpu(options: Option<&mut Options>, cpu: Cpu) -> Outcome {
    use api::Cpu::*;
    set_valid(options, decode(&[Host, Baseline, X86_64V2, X86_64V3], cpu, "hotlink_cpu"), Options::cpu)
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_backing(options: Option<&mut Options>, backing: Backing) -> Outcome {
    let backing = decode(&[api::Backing::Shared, api::Backing::Private], backing, "hotlink_backing");
    set_valid(options, backing, Options::backing)
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_tier(options: Option<&mut Options>, tier: Tier) -> Outcome {
    set_valid(options, decode(&TIERS, tier, "hotlink_tier"), Options::tier)
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_thresholds(options: &mut Options, calls: u32, loop_turns: u32) {
    set(options, |options| options.thresholds(api::Thresholds { calls, loop_turns }));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_worker_threads(options: &mut Options, count: usize) {
    set(options, |options| options.worker_threads(count));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_address_space(options: &mut Options, bytes: usize) {
    set(options, |options| options.address_space(bytes));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_limit(options: Option<&mut Options>, limit: Limit, value: u64) -> Outcome {
    let limit = decode(api::Limit::ALL, limit, "hotlink_limit");
    set_valid(options, limit.map(|limit| (limit, value)), |options, (limit, value)| options.limit(limit, value))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_process_symbols(options: &mut Options, enabled: bool) {
    set(options, |options| options.process_symbols(enabled));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_sealed(options: &mut Options, sealed: bool) {
    set(options, |options| options.sealed(sealed));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_reloadable(options: &mut Options, reloadable: bool) {
    set(options, |options| options.reloadable(reloadable));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_verify(options: &mut Options, enabled: bool) {
    set(options, |options| options.verify(enabled));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_debug_info(options: &mut Options, enabled: bool) {
    set(options, |options| options.debug_info(enabled));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_debugger(options: &mut Options, enabled: bool) {
    set(options, |options| options.debugger(enabled));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_is_debugger_listening() -> bool {
    api::is_debugger_listening()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_perf_map(options: &mut Options, enabled: bool) {
    set(options, |options| options.perf_map(enabled));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_jitdump(options: Option<&mut Options>, folder: Text<'_>) -> Outcome {
    set_valid(options, folder.path(), Options::jitdump)
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_time_passes(options: &mut Options, enabled: bool) {
    set(options, |options| options.time_passes(enabled));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_on_failure(
    options: &mut Options,
    handler: Option<FailureHandler>,
    context: Context,
    release: Option<Release>,
) {
    let owned = Owned(context, release);
    let decide = move |error: &api::Error| {
        let mut instead = std::ptr::null_mut();
        match handler.map(|handler| handler(owned.context(), &error.clone().into(), &mut instead)) {
            Some(1) => api::Recovery::Retry,
            Some(2) if !instead.is_null() => api::Recovery::CallInstead(instead.expose_provenance()),
            _ => api::Recovery::Abort,
        }
    };
    set(options, |options| options.on_failure(decide));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_on_notice(
    options: &mut Options,
    handler: Option<NoticeHandler>,
    context: Context,
    release: Option<Release>,
) {
    let owned = Owned(context, release);
    let tell =
        move |notice: &api::Error| handler.map_or((), |handler| handler(owned.context(), &notice.clone().into()));
    set(options, |options| options.on_notice(tell));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_on_shutdown(
    options: &mut Options,
    handler: Option<ReportHandler>,
    context: Context,
    release: Option<Release>,
) {
    let owned = Owned(context, release);
    let tell =
        move |last: &api::Statistics| handler.map_or((), |handler| handler(owned.context(), &last.clone().into()));
    set(options, |options| options.on_shutdown(tell));
}
