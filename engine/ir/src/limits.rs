//! How deep and how large input may be, and how far it may grow once it is read. `docs/limits.md` has the table.

use crate::{Body, Error, Node, Result, Type};

/// A bound on input. What is past one is refused with an error of the kind `Limit`, which names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// The bytes of a file. The default is 4 GiB.
    FileBytes,
    /// The functions, variables and aliases that one module defines or declares. The default is 16,777,216.
    Symbols,
    /// How deep types and constants nest. The default, and the most, is 256.
    Nesting,
    /// The width of an integer type. The default is 131,072, and the most is LLVM's 8,388,608.
    IntegerBits,
    /// The elements of a vector type. The default is 16,384, and the most is 65,535.
    VectorLanes,
    /// The instructions, parameters and constants of one function. The default is 8,388,608.
    FunctionSize,
    /// The instructions that lowering and inlining may add to a function, besides 32 for each that it came with. One
    /// operation on a wide vector becomes thousands. The default is 400,000.
    Expansion,
    /// The bytes of a variable's initial value that its module does not spell out, such as zeroes in the middle and
    /// repeated members. Zeroes at the end do not count. The default is 256 MiB, and the most is 4 GiB.
    DataExpansion,
}

struct Row {
    name: &'static str,
    default: u64,
    most: u64,
    complaint: &'static str,
}

impl Limit {
    /// Every limit.
    pub const ALL: &[Self] = &[
        Self::FileBytes,
        Self::Symbols,
        Self::Nesting,
        Self::IntegerBits,
        Self::VectorLanes,
        Self::FunctionSize,
        Self::Expansion,
        Self::DataExpansion,
    ];

    const fn row(self) -> Row {
        let (name, default, most, complaint) = match self {
            Self::FileBytes => ("file-bytes", 4 << 30, u64::MAX, "the file is too large"),
            Self::Symbols => ("symbols", 1 << 24, 1 << 31, "the module has too many symbols"),
            // Code that walks a type or a constant recurses, and stacks are sized for this.
            Self::Nesting => ("nesting", 256, 256, "a type or a constant is nested too deeply"),
            Self::IntegerBits => ("integer-bits", 1 << 17, Type::MAX_INT_BITS as u64, "an integer type is too wide"),
            Self::VectorLanes => ("vector-lanes", 1 << 14, u16::MAX as u64, "a vector has too many elements"),
            Self::FunctionSize => ("function-size", 1 << 23, 1 << 25, "the function is too large"),
            Self::Expansion => ("expansion", 400_000, 1 << 30, "a short definition expands to too much"),
            Self::DataExpansion => ("data-expansion", 256 << 20, 4 << 30, "a short initialiser expands to too much"),
        };
        Row { name, default, most, complaint }
    }

    /// What messages and the command call it, such as `vector-lanes`.
    pub const fn name(self) -> &'static str {
        self.row().name
    }
}

/// A value for each [`Limit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits([u64; Limit::ALL.len()]);

impl Default for Limits {
    fn default() -> Self {
        Self(std::array::from_fn(|index| Limit::ALL[index].row().default))
    }
}

impl Limits {
    /// The value of a limit.
    #[inline]
    pub fn get(&self, limit: Limit) -> u64 {
        self.0[limit as usize]
    }

    /// Sets a limit to `value`, or to the most that it can be.
    pub fn set(&mut self, limit: Limit, value: u64) {
        self.0[limit as usize] = value.min(limit.row().most);
    }

    /// Refuses an amount that is past a limit.
    #[inline]
    pub fn check(&self, limit: Limit, amount: u64) -> Result<()> {
        if amount <= self.get(limit) { Ok(()) } else { Err(self.exceeded(limit)) }
    }

    /// The error for what is past a limit.
    #[cold]
    pub fn exceeded(&self, limit: Limit) -> Error {
        let Row { name, complaint, .. } = limit.row();
        Error::limit(format_args!("{complaint}; the limit `{name}` is {}", self.get(limit)))
    }

    /// [`Type::int`] for a type that input names.
    #[inline]
    pub fn int(&self, bits: u64) -> Result<Type> {
        let ty = Type::int(bits)?;
        self.check(Limit::IntegerBits, bits).map(|()| ty)
    }

    /// [`Type::vector`] for a type that input names.
    pub fn vector(&self, element: Type, lanes: u64) -> Result<Type> {
        self.check(Limit::VectorLanes, lanes)?;
        Type::vector(element, lanes)
    }
}

/// An amount of a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Instructions, parameters and constants, deleted ones included.
    pub values: usize,
    /// The bytes of their lists.
    pub list_bytes: usize,
}

impl Size {
    /// All of it in the room that one value takes.
    pub fn in_values(self) -> usize {
        self.values + self.list_bytes / size_of::<Node>()
    }
}

/// What may yet be added to a body. One that the engine has made up itself has no bound.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance(Size);

impl Default for Allowance {
    fn default() -> Self {
        // It leaves room to add to it.
        const BOUNDLESS: usize = usize::MAX / 2;
        Self(Size { values: BOUNDLESS, list_bytes: BOUNDLESS })
    }
}

impl Body {
    /// How much it holds.
    #[inline]
    pub fn size(&self) -> Size {
        Size { values: self.nodes.len(), list_bytes: self.pools.bytes_in_all() }
    }

    /// Holds a body that has just been read to [`Limit::FunctionSize`], and from now on to [`Limit::Expansion`].
    pub(crate) fn bound(&mut self, limits: &Limits) -> Result<()> {
        const GROWTH: usize = 32;
        const LIST_BYTES_PER_VALUE: usize = 128;
        let (size, free) = (self.size(), limits.get(Limit::Expansion) as usize);
        let values = free + GROWTH * size.values;
        let list_bytes = LIST_BYTES_PER_VALUE * values + GROWTH * size.list_bytes;
        self.allowance = Allowance(Size { values, list_bytes });
        limits.check(Limit::FunctionSize, size.values as u64)
    }

    /// How many more values [`Limit::Expansion`] allows it.
    pub fn values_allowed(&self) -> usize {
        self.allowance.0.values
    }

    /// Counts towards [`Limit::Expansion`] what it has gained since it had the size `before`.
    #[inline]
    pub(crate) fn charge_since(&mut self, before: Size, limits: &Limits) -> Result<()> {
        let (now, Allowance(left)) = (self.size(), self.allowance);
        let values = left.values.checked_sub(now.values - before.values);
        let list_bytes = left.list_bytes.checked_sub(now.list_bytes - before.list_bytes);
        let (values, list_bytes) = values.zip(list_bytes).ok_or_else(|| limits.exceeded(Limit::Expansion))?;
        self.allowance = Allowance(Size { values, list_bytes });
        Ok(())
    }
}
