//! What the constraints of inline assembly say about its arguments and its result.

/// One entry for each argument: whether it is the address of the operand, rather than the operand.
pub(crate) fn arguments(constraints: &[u8]) -> impl Iterator<Item = bool> + Clone {
    each(constraints).filter_map(|constraint| match constraint {
        [b'*', ..] | [b'=', b'*', ..] => Some(true),
        [b'=' | b'~' | b'!', ..] => None,
        _ => Some(false),
    })
}

/// How many values the assembly gives back.
pub(crate) fn results(constraints: &[u8]) -> usize {
    each(constraints).filter(|constraint| constraint.starts_with(b"=") && !constraint.starts_with(b"=*")).count()
}

fn each(constraints: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    constraints.split(|&byte| byte == b',').filter(|constraint| !constraint.is_empty())
}
