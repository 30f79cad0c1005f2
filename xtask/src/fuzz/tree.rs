//! The tree that the generator builds and the reducer edits.
//!
//! Every tree denotes a conforming, race-free program. A node names no variable: lowering selects
//! one that the node may access, and omits a construct that is not allowed where it is.

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    C,
    Fortran,
}

impl Language {
    /// Returns `c` or `fortran`, whichever belongs to this language.
    pub fn select<T>(self, c: T, fortran: T) -> T {
        match self {
            Self::C => c,
            Self::Fortran => fortran,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub language: Language,
    /// The `Routine` nodes, followed by the `Kernel` nodes.
    pub roots: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// Unique in the tree, and the suffix of the names that the node declares.
    pub id: u32,
    /// Seeds the choices that depend on the variables in scope.
    pub salt: u32,
    pub kind: Kind,
    pub modifiers: Vec<Modifier>,
    pub children: Vec<Node>,
}

impl Node {
    pub fn has(&self, modifier: Modifier) -> bool {
        self.modifiers.contains(&modifier)
    }

    /// Returns a pseudo-random number that depends only on this node's salt and on `key`.
    pub fn hash_with(&self, key: u32) -> u32 {
        fastrand::Rng::with_seed(u64::from(self.salt) << 32 | u64::from(key)).u32(..)
    }

    /// Selects one of `candidates` by rendezvous hashing of their ids, so that the reducer does
    /// not change the selection when it removes another candidate.
    pub fn select<T>(
        &self,
        key: u32,
        candidates: impl Iterator<Item = T>,
        get_id: impl Fn(&T) -> u32,
    ) -> Option<T> {
        candidates.max_by_key(|candidate| self.hash_with(key << 16 | get_id(candidate)))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// A host function that returns a checksum of the variables that it declares.
    Kernel,
    /// A routine that any `Invoke` may call.
    Routine,
    Target,
    Teams,
    Parallel,
    /// A loop nest, which is collapsed if it has several dimensions.
    Loop(LoopDirective, Vec<Dimension>),
    /// Each child is a section.
    Sections,
    Single,
    Master,
    Barrier,
    /// A variable, or an array of the given length, which is observed after the children.
    Declare(Type, Option<u32>),
    /// The children access one variable through a pointer.
    Alias,
    /// Writes one variable.
    Update,
    /// Reads a variable and then increments it. The children depend on the old value.
    Fetch,
    /// Every thread of a region reads a variable that its worksharing constructs write.
    ReadShared,
    /// Writes the result of an OpenMP query to a variable.
    Query,
    Block,
    /// Runs at most one child, selected by a computed value.
    Branch,
    /// A sequential loop with at most the given trip count.
    Repeat(u32),
    /// Conditionally leaves the innermost `Repeat`, or its current iteration.
    Jump,
    /// Moves the children to a routine of their own.
    Outline,
    /// Calls a `Routine`.
    Invoke,
    /// Calls the enclosing `Routine`.
    Recurse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopDirective {
    TeamsDistribute,
    TeamsDistributeParallelFor,
    Distribute,
    DistributeParallelFor,
    ParallelFor,
    For,
    /// A cyclic partition that the program computes from the thread number.
    Manual,
    Simd,
    Taskloop,
    /// A sequential loop that creates a task in each iteration.
    Tasks,
}

impl LoopDirective {
    pub fn has_teams(self) -> bool {
        matches!(
            self,
            Self::TeamsDistribute | Self::TeamsDistributeParallelFor
        )
    }

    pub fn has_distribute(self) -> bool {
        self.has_teams() || matches!(self, Self::Distribute | Self::DistributeParallelFor)
    }

    pub fn has_parallel(self) -> bool {
        matches!(
            self,
            Self::TeamsDistributeParallelFor | Self::DistributeParallelFor | Self::ParallelFor
        )
    }

    pub fn has_for(self) -> bool {
        self.has_parallel() || self == Self::For
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    pub trip_count: u32,
    pub index_type: IndexType,
    /// The smallest value of the index.
    pub minimum: i64,
    pub step: i64,
}

impl Dimension {
    pub fn new(trip_count: u32) -> Self {
        Self {
            trip_count,
            index_type: IndexType::Int,
            minimum: 0,
            step: 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexType {
    Short,
    Int,
    Unsigned,
    Long,
    UnsignedLong,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// C only.
    Byte,
    Int32,
    Int64,
    /// Holds only integers, so that sums are exact in any order.
    Double,
    /// A struct of an `Int32` that is summed and an `Int64` that is combined by exclusive or.
    Pair,
}

/// A clause's argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Constant(u32),
    RunTime(u32),
}

/// An optional property of a node. The reducer may remove any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    NumTeams(Size),
    ThreadLimit(Size),
    NumThreads(Size),
    If,
    Schedule(&'static str, Option<Size>),
    DistSchedule(Option<Size>),
    Grainsize(Size),
    Nowait,
    Simd,
    /// `target` is combined with its only child.
    Combined,
    /// A loop's bound or an array's length is not a constant.
    RunTimeSize,
    /// The node's value depends on a variable.
    Load,
    /// The node's access is atomic. On `Declare`: the kernel only adds to it, atomically.
    Atomic,
    /// The kernel only sets bits of the variable, which any number of threads may repeat.
    Idempotent,
    /// The variable is a `declare target` global.
    Global,
    /// The node's other form: `while`, `switch`, `continue`, `taskgroup`, a pointer in an array,
    /// an assumed-shape argument, or an orphaned routine called outside a region.
    Alternative,
    /// The routine is in the second source file.
    External,
    NoInline,
    FunctionPointer,
    /// All threads of a team call the routine, which may contain worksharing constructs.
    Orphaned,
}

/// The innermost construct, which determines the constructs that may be nested in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    Host,
    /// The initial thread of a `target` region without `teams`.
    Target,
    /// Code that every team repeats.
    Teams,
    /// Code that every thread of a `parallel` region repeats.
    Region,
    /// Code that runs once: an iteration, a section, a task, or the body of `single` or `master`.
    Serial,
    Simd,
}
