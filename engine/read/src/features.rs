//! A function's target features. rustc may state only a processor, whose features decide the registers that wide
//! vectors are passed in and whether `llvm.fmuladd` rounds once.

use std::sync::Arc;

/// x86-64 processors, by those of their features that change what a function means.
const PROCESSORS: [(&str, &str); 3] = [
    ("+avx", "sandybridge corei7-avx ivybridge core-avx-i btver2 bdver1"),
    (
        "+avx,+fma",
        "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake gracemont arrowlake arrowlake-s \
         lunarlake pantherlake wildcatlake sierraforest grandridge clearwaterforest bdver2 bdver3 bdver4 znver1 znver2 \
         znver3",
    ),
    (
        "+avx,+fma,+avx512f",
        "x86-64-v4 skylake-avx512 skx cascadelake cooperlake cannonlake icelake-client icelake-server rocketlake \
         tigerlake sapphirerapids emeraldrapids graniterapids graniterapids-d diamondrapids novalake knl knm znver4 \
         znver5 znver6",
    ),
];

/// Takes in the attribute `"target-features"`.
pub(crate) fn add_features(features: &mut Option<Arc<str>>, list: &[u8]) {
    *features = joined(features.as_deref(), Some(&String::from_utf8_lossy(list)));
}

/// Takes in the attribute `"target-cpu"`. Its features come first, so that a stated one overrides them.
pub(crate) fn add_processor(features: &mut Option<Arc<str>>, name: &[u8]) {
    if let Some((implied, _)) = PROCESSORS.iter().find(|(_, names)| names.split(' ').any(|it| it.as_bytes() == name)) {
        *features = joined(Some(implied), features.as_deref());
    }
}

fn joined(first: Option<&str>, second: Option<&str>) -> Option<Arc<str>> {
    match (first, second) {
        (Some(first), Some(second)) => {
            let is_off = |name: &str| second.split(',').any(|stated| stated.strip_prefix('-') == Some(name));
            let kept = first.split(',').filter(|feature| !is_off(feature.trim_start_matches('+')) && !is_off("avx"));
            Some(kept.chain([second]).collect::<Vec<_>>().join(",").into())
        }
        (first, second) => first.or(second).map(Arc::from),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stated_features_override_those_of_the_processor() {
        let mut features = None;
        add_features(&mut features, b"-fma");
        add_processor(&mut features, b"haswell");
        add_processor(&mut features, b"x86-64");
        assert_eq!(features.as_deref(), Some("+avx,-fma"));
    }
}
