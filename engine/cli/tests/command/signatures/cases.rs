//! Random signatures, each with a callee and a caller written with the macros of `driver.c`.

use fastrand::Rng;

use super::types::{Type, Types};

struct Case {
    number: usize,
    result: Option<Type>,
    arguments: Vec<Type>,
    /// How many arguments come before the `...`, if there is one.
    fixed: Option<usize>,
}

/// The C text of `count` cases, and a `main` that runs them.
pub(super) fn generate(seed: u64, count: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut types = Types::new(rng.fork());
    let mut text = String::new();
    for number in 1..=count {
        let case = Case::random(number, &mut rng, &mut types);
        text += &format!("{}{}{}\n", std::mem::take(&mut types.definitions), case.callee(), case.caller());
    }
    let runs: String = (1..=count).map(|number| format!("    RUN({number});\n")).collect();
    format!("{text}#ifndef NATIVE\nint main(void) {{\n{runs}    return finish();\n}}\n#endif\n")
}

impl Case {
    fn random(number: usize, rng: &mut Rng, types: &mut Types) -> Self {
        // Most rules are about what happens when the registers run out.
        let mut arguments = Vec::new();
        for is_float in [false, true] {
            if rng.u32(..3) == 0 {
                arguments.extend(vec![types.filler(is_float); rng.usize(3..=9)]);
            }
        }
        let most = if rng.u32(..8) == 0 { 24 } else { 6 };
        arguments.extend((0..rng.usize(..=most)).map(|_| types.any()));
        let fixed = (rng.u32(..3) == 0).then(|| rng.usize(..=arguments.len()));
        let unnamed = arguments.split_off(fixed.unwrap_or(arguments.len()));
        arguments.extend(unnamed.into_iter().filter(|ty| !ty.is_promoted));
        Self { number, result: (rng.u32(..10) > 0).then(|| types.any()), arguments, fixed }
    }

    fn named(&self) -> usize {
        self.fixed.unwrap_or(self.arguments.len())
    }

    /// The number of an argument's value: 1203 is the fourth of case 12, and 1299 its result.
    fn value(&self, index: usize) -> usize {
        self.number * 100 + index
    }

    fn result_value(&self) -> usize {
        self.value(99)
    }

    fn prototype(&self, name: &str) -> String {
        let named = self.arguments[..self.named()].iter().enumerate().map(|(index, ty)| format!("{ty} a{index}"));
        let parameters: Vec<_> = named.chain(self.fixed.map(|_| "...".into())).collect();
        format!("{} {name}({})", self.result.map_or("void".into(), |ty| ty.to_string()), parameters.join(", "))
    }

    fn callee(&self) -> String {
        let mut lines = Vec::new();
        lines.extend(self.fixed.map(|_| "va_list list; va_start(list)".into()));
        for (index, &ty) in self.arguments.iter().enumerate() {
            if index >= self.named() {
                lines.push(format!("{ty} a{index} = va_arg(list, {ty})"));
            }
            lines.push(receive(ty, &format!("a{index}"), self.value(index)));
        }
        lines.extend(self.fixed.map(|_| "va_end(list)".into()));
        lines.extend(self.result.map(|ty| format!("SEND({ty}, result, {}); return result", self.result_value())));
        function(&self.prototype(&format!("HERE(callee_{})", self.number)), &lines)
    }

    /// Calls the function that it is given, or else the native callee by name.
    fn caller(&self) -> String {
        let (number, native) = (self.number, format!("native_callee_{}", self.number));
        let send = |(index, ty)| format!("SEND({ty}, a{index}, {})", self.value(index));
        let mut lines: Vec<_> = self.arguments.iter().enumerate().map(send).collect();
        let list = (0..self.arguments.len()).map(|index| format!("a{index}")).collect::<Vec<_>>().join(", ");
        let call = format!("callee ? ((typeof({native}) *)callee)({list}) : {native}({list})");
        match self.result {
            Some(ty) => lines.extend([format!("{ty} result = {call}"), receive(ty, "result", self.result_value())]),
            None => lines.push(call),
        }
        let definition = function(&format!("void HERE(caller_{number})(void *callee)"), &lines);
        format!("{};\nvoid native_caller_{number}(void *);\n{definition}", self.prototype(&native))
    }
}

fn receive(ty: Type, name: &str, value: usize) -> String {
    format!("{}({ty}, {name}, {value})", if ty.is_narrow { "RECEIVE_NARROW" } else { "RECEIVE" })
}

fn function(head: &str, lines: &[String]) -> String {
    let body: String = lines.iter().map(|line| format!("    {line};\n")).collect();
    format!("{head} {{\n{body}}}\n")
}
