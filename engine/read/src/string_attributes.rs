//! The attributes of a function that LLVM spells as strings, for both readers.
//!
//! Target features decide the registers that wide vectors are passed in, and whether `llvm.fmuladd` rounds once. rustc
//! may state only a processor, so its features are added to those that are stated.

use std::sync::Arc;

use hotlink_ir::{Attributes, Error, FunctionFlags, Result};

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

/// The strings of one group of attributes. As in LLVM, a key that comes twice has its last value.
#[derive(Default)]
pub(crate) struct StringAttributes {
    flags: FunctionFlags,
    /// The features of `"target-cpu"`.
    implied: Option<&'static str>,
    /// `"target-features"`
    stated: Option<Arc<str>>,
}

impl StringAttributes {
    pub(crate) fn add(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        match key {
            b"target-features" => self.stated = Some(String::from_utf8_lossy(value).into()),
            b"target-cpu" => self.implied = features_of(value),
            b"no-builtins" => self.flags |= FunctionFlags::NO_BUILTINS,
            // LLVM 14's spelling.
            b"coroutine.presplit" => self.flags |= FunctionFlags::COROUTINE,
            b"instrument-function-entry" | b"instrument-function-entry-inlined"
                if value.starts_with(b"__cyg_profile_") =>
            {
                return Err(Error::unsupported("`-finstrument-functions` before LLVM's passes have added its calls"));
            }
            _ => {}
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn apply_to(self, attributes: &mut Attributes) {
        attributes.flags |= self.flags;
        attributes.target_features = match (self.implied, self.stated) {
            (Some(implied), Some(stated)) => Some(overridden(implied, &stated)),
            (Some(implied), None) => Some(implied.into()),
            (None, stated) => stated.or(attributes.target_features.take()),
        };
    }
}

fn features_of(processor: &[u8]) -> Option<&'static str> {
    let row = PROCESSORS.iter().find(|(_, names)| names.split(' ').any(|name| name.as_bytes() == processor));
    row.map(|&(features, _)| features)
}

/// The `implied` features that `stated` does not turn off, and then `stated`. All of the former need AVX.
fn overridden(implied: &str, stated: &str) -> Arc<str> {
    let is_off = |name: &str| stated.split(',').any(|feature| feature.strip_prefix('-') == Some(name));
    let kept = implied.split(',').filter(|feature| !is_off(feature.trim_start_matches('+')) && !is_off("avx"));
    kept.chain([stated]).collect::<Vec<_>>().join(",").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn features(pairs: &[(&str, &str)]) -> Option<Arc<str>> {
        let (mut strings, mut attributes) = (StringAttributes::default(), Attributes::default());
        pairs.iter().for_each(|(key, value)| strings.add(key.as_bytes(), value.as_bytes()).unwrap());
        strings.apply_to(&mut attributes);
        attributes.target_features
    }

    #[test]
    fn stated_features_override_those_of_the_processor() {
        assert_eq!(features(&[("target-features", "-fma"), ("target-cpu", "haswell")]).as_deref(), Some("+avx,-fma"));
    }

    #[test]
    fn a_repeated_key_has_its_last_value() {
        assert_eq!(features(&[("target-features", "+avx"), ("target-features", "+sse3")]).as_deref(), Some("+sse3"));
        assert_eq!(features(&[("target-cpu", "haswell"), ("target-cpu", "x86-64")]), None);
    }
}
