//! Builds a random tree from a seed.

use fastrand::Rng;

use super::tree::{
    Context, Dimension, IndexType, Kind, Language, LoopDirective, Modifier, Node, Size, Tree, Type,
};

/// A group of constructs that can be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Feature {
    Routines,
    SecondFile,
    Recursion,
    FunctionPointers,
    NestedRegions,
    Tasks,
    Simd,
    /// Variable-length and allocatable arrays
    DynamicArrays,
}

const TEAM_COUNTS: [u32; 5] = [1, 2, 3, 5, 7];
const THREAD_COUNTS: [u32; 12] = [1, 2, 3, 7, 31, 32, 33, 64, 65, 96, 100, 160];
const CHUNK_SIZES: [u32; 7] = [1, 2, 3, 7, 32, 50, 128];
const TRIP_COUNTS: [u32; 14] = [0, 1, 2, 3, 4, 5, 7, 8, 13, 33, 64, 70, 130, 300];

/// Returns the tree for `seed`, with `kernel_count` kernels and none of `excluded_features`.
pub fn generate_tree(
    language: Language,
    seed: u64,
    kernel_count: usize,
    excluded_features: &[Feature],
) -> Tree {
    let rng = Rng::with_seed(seed);
    let mut generator = Generator {
        language,
        rng,
        excluded_features,
        last_id: 0,
        node_budget: 0,
        is_plain_nest: false,
    };
    let mut roots = Vec::from_iter((0..3).map(|_| generator.generate_routine()));
    roots.extend((0..kernel_count).map(|_| generator.generate_kernel()));
    Tree { language, roots }
}

struct Generator<'a> {
    language: Language,
    rng: Rng,
    excluded_features: &'a [Feature],
    last_id: u32,
    /// How many more nodes with children the current root may have. It bounds the compile time.
    node_budget: u32,
    /// Whether the current kernel is a nest of loops with few clauses and no queries. The passes may
    /// make the teams of such a kernel lane groups, which they could seldom do for any other.
    is_plain_nest: bool,
}

/// What the generator knows of a node's ancestors. It affects only the distribution of programs.
#[derive(Clone, Copy)]
struct Position {
    context: Context,
    depth: u32,
    /// The bound on the product of the trip counts from here down. It bounds the run time.
    iteration_budget: u32,
    is_in_parallel: bool,
    is_in_repeat: bool,
    may_recurse: bool,
}

impl Position {
    fn new(context: Context, iteration_budget: u32) -> Self {
        Self {
            context,
            depth: 0,
            iteration_budget,
            is_in_parallel: false,
            is_in_repeat: false,
            may_recurse: false,
        }
    }

    fn enter(self, context: Context) -> Self {
        Self {
            context,
            is_in_repeat: false,
            ..self
        }
    }

    fn repeat(self, trip_count: u32) -> Self {
        let iteration_budget = (self.iteration_budget / trip_count.max(1)).max(1);
        Self {
            iteration_budget,
            may_recurse: self.may_recurse && iteration_budget >= 8,
            ..self
        }
    }
}

impl Generator<'_> {
    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn choose_size(&mut self, choices: &[u32]) -> Size {
        let size = self.choose(choices);
        self.choose(&[Size::Constant(size), Size::RunTime(size)])
    }

    fn is_enabled(&self, feature: Feature) -> bool {
        !self.excluded_features.contains(&feature)
    }

    fn create_node(&mut self, kind: Kind, children: Vec<Node>) -> Node {
        self.last_id += 1;
        Node {
            id: self.last_id,
            salt: self.rng.u32(..),
            kind,
            modifiers: Vec::new(),
            children,
        }
    }

    /// Adds `modifier` to `node` with a probability of `percent`.
    fn add_modifier(&mut self, node: &mut Node, modifier: Modifier, percent: u32) {
        let feature = match (modifier, &node.kind) {
            (Modifier::External, _) => Some(Feature::SecondFile),
            (Modifier::FunctionPointer, _) => Some(Feature::FunctionPointers),
            (Modifier::Simd, _) => Some(Feature::Simd),
            (Modifier::RunTimeSize, Kind::Declare(..)) => Some(Feature::DynamicArrays),
            _ => None,
        };
        let is_clause = matches!(
            modifier,
            Modifier::NumTeams(_)
                | Modifier::ThreadLimit(_)
                | Modifier::NumThreads(_)
                | Modifier::If
                | Modifier::Schedule(..)
                | Modifier::DistSchedule(_)
                | Modifier::FunctionPointer
        );
        let percent = if is_clause && self.is_plain_nest {
            percent / 8
        } else {
            percent
        };
        if self.rng.u32(..100) < percent && feature.is_none_or(|f| self.is_enabled(f)) {
            node.modifiers.push(modifier);
        }
    }

    fn generate_routine(&mut self) -> Node {
        self.node_budget = self.rng.u32(2..6);
        let is_orphaned = self.rng.u32(..3) == 0;
        let mut position = Position::new(Context::Serial, 16);
        position.may_recurse = self.is_enabled(Feature::Recursion) && self.rng.bool();
        if is_orphaned {
            position.context = Context::Region;
        }
        let children = self.generate_body(position);
        let mut node = self.create_node(Kind::Routine, children);
        node.modifiers
            .extend(is_orphaned.then_some(Modifier::Orphaned));
        self.add_optional_modifiers(&mut node);
        node
    }

    fn generate_kernel(&mut self) -> Node {
        use LoopDirective::{ParallelFor, TeamsDistribute, TeamsDistributeParallelFor};
        self.node_budget = self.rng.u32(2..16);
        let position = Position::new(Context::Target, 1500);
        self.is_plain_nest = self.rng.u32(..3) == 0;
        let top_level = match self.rng.u32(..if self.is_plain_nest { 5 } else { 12 }) {
            0..3 => Some(Kind::Loop(TeamsDistribute, Vec::new())),
            3..5 => Some(Kind::Loop(TeamsDistributeParallelFor, Vec::new())),
            5..8 => Some(Kind::Teams),
            8 => Some(Kind::Loop(ParallelFor, Vec::new())),
            9 => Some(Kind::Parallel),
            _ => None,
        };
        let children = match top_level {
            Some(kind) => vec![self.generate_node(kind, position)],
            None => self.generate_body(position),
        };
        let mut node = self.create_node(Kind::Target, children);
        self.add_modifier(&mut node, Modifier::Combined, 70);
        for _ in 0..self.rng.u32(1..5) {
            let kind = self.choose_declaration(8);
            node = self.create_node(kind, vec![node]);
            self.add_modifier(&mut node, Modifier::Global, 15);
        }
        for (length, modifier, percent) in [
            (2048, Modifier::RunTimeSize, 50),
            (16, Modifier::Atomic, 100),
            (256, Modifier::Idempotent, 100),
        ] {
            node = self.create_node(Kind::Declare(Type::Int32, Some(length)), vec![node]);
            self.add_modifier(&mut node, modifier, percent);
        }
        self.create_node(Kind::Kernel, vec![node])
    }

    fn choose_declaration(&mut self, max_length: u32) -> Kind {
        use Type::{Byte, Double, Int32, Int64, Pair};
        let narrowest = self.language.select(Byte, Int32);
        let element_type =
            self.choose(&[Int32, Int32, Int32, Int64, Int64, Double, Pair, narrowest]);
        let length = self.choose(&[2, 3, 8, 40, 130]).min(max_length);
        Kind::Declare(element_type, (self.rng.u32(..3) == 0).then_some(length))
    }

    fn generate_body(&mut self, position: Position) -> Vec<Node> {
        Vec::from_iter((0..self.rng.u32(1..4)).map(|_| {
            let kind = self.choose_kind(position);
            self.generate_node(kind, position)
        }))
    }

    fn choose_kind(&mut self, position: Position) -> Kind {
        use LoopDirective::{
            Distribute, DistributeParallelFor, For, Manual, ParallelFor, Simd, Taskloop, Tasks,
        };
        let Position {
            context,
            is_in_parallel,
            ..
        } = position;
        let has_routines = self.is_enabled(Feature::Routines);
        let create_loop = |directive| Kind::Loop(directive, Vec::new());
        let may_call = has_routines
            && !self.is_plain_nest
            && !matches!(context, Context::Teams | Context::Simd);
        let mut choices = vec![
            (true, 8, Kind::Update),
            (!self.is_plain_nest, 1, Kind::Query),
            (position.is_in_repeat, 4, Kind::Jump),
            (may_call && position.iteration_budget >= 8, 2, Kind::Invoke),
            (may_call && position.may_recurse, 5, Kind::Recurse),
            (context == Context::Region, 2, Kind::Barrier),
            (context == Context::Region, 2, Kind::ReadShared),
        ];
        if self.node_budget > 0 && position.depth < 7 {
            let is_serial = matches!(context, Context::Target | Context::Serial);
            let may_fork = context != Context::Simd
                && (!is_in_parallel
                    || self.is_enabled(Feature::NestedRegions) && !self.is_plain_nest);
            let fork_weight = if is_in_parallel || context == Context::Region {
                1
            } else {
                9
            };
            let has_tasks = is_serial && !self.is_plain_nest && self.is_enabled(Feature::Tasks);
            let max_length = if is_in_parallel { 8 } else { 130 };
            choices.extend([
                (
                    true,
                    if is_in_parallel { 4 } else { 12 },
                    self.choose_declaration(max_length),
                ),
                (true, 2, Kind::Alias),
                (!self.is_plain_nest, 3, Kind::Fetch),
                (true, 4, Kind::Branch),
                (
                    true,
                    5,
                    Kind::Repeat(self.rng.u32(1..5).min(position.iteration_budget)),
                ),
                (has_routines, 3, Kind::Outline),
                (may_fork, fork_weight, Kind::Parallel),
                (may_fork, fork_weight, create_loop(ParallelFor)),
                (
                    is_serial && self.is_enabled(Feature::Simd),
                    if self.is_plain_nest { 20 } else { 1 },
                    create_loop(Simd),
                ),
                (has_tasks, 1, create_loop(Taskloop)),
                (has_tasks, 1, create_loop(Tasks)),
                (context == Context::Teams, 16, create_loop(Distribute)),
                (
                    context == Context::Teams,
                    16,
                    create_loop(DistributeParallelFor),
                ),
                (context == Context::Region, 20, create_loop(For)),
                (context == Context::Region, 3, create_loop(Manual)),
                (context == Context::Region, 3, Kind::Sections),
                (context == Context::Region, 5, Kind::Single),
                (context == Context::Region, 4, Kind::Master),
            ]);
        }
        let weighted = (choices.iter().filter(|(is_allowed, ..)| *is_allowed))
            .flat_map(|(_, weight, kind)| std::iter::repeat_n(kind, *weight));
        self.choose(&Vec::from_iter(weighted)).clone()
    }

    fn generate_node(&mut self, mut kind: Kind, position: Position) -> Node {
        let mut inner = Position {
            depth: position.depth + 1,
            ..position
        };
        let mut modifiers = Vec::new();
        match &mut kind {
            Kind::Update
            | Kind::Query
            | Kind::Jump
            | Kind::Invoke
            | Kind::Recurse
            | Kind::Barrier
            | Kind::ReadShared => {
                let mut node = self.create_node(kind, Vec::new());
                self.add_optional_modifiers(&mut node);
                return node;
            }
            Kind::Teams => inner = inner.enter(Context::Teams).repeat(2),
            Kind::Parallel => {
                inner = inner.enter(Context::Region).repeat(2);
                inner.is_in_parallel = true;
            }
            Kind::Sections | Kind::Single | Kind::Master => inner = inner.enter(Context::Serial),
            Kind::Repeat(trip_count) => {
                inner = inner.repeat(*trip_count);
                inner.is_in_repeat = true;
            }
            Kind::Loop(directive, dimensions) => {
                let may_be_simd = directive.has_for() || directive.has_distribute();
                if may_be_simd && self.rng.u32(..10) == 0 && self.is_enabled(Feature::Simd) {
                    modifiers.push(Modifier::Simd);
                }
                let is_simd = *directive == LoopDirective::Simd || !modifiers.is_empty();
                inner = inner.enter(if is_simd {
                    Context::Simd
                } else {
                    Context::Serial
                });
                inner.is_in_parallel |= directive.has_parallel();
                // An iteration of these loops is a team or a task, which is slow to simulate.
                let mut limit = if directive.has_for() || self.is_plain_nest {
                    600
                } else {
                    13
                };
                for _ in 0..self.choose(&[1, 1, 1, 1, 2, 2, 3]) {
                    let dimension = self.generate_dimension(limit.min(inner.iteration_budget));
                    limit /= dimension.trip_count.max(1);
                    inner = inner.repeat(dimension.trip_count);
                    dimensions.push(dimension);
                }
            }
            _ => {}
        }
        self.node_budget = self.node_budget.saturating_sub(1);
        let children = if matches!(kind, Kind::Branch | Kind::Sections) {
            Vec::from_iter((0..self.rng.u32(1..4)).map(|_| {
                let body = self.generate_body(inner);
                self.create_node(Kind::Block, body)
            }))
        } else {
            self.generate_body(inner)
        };
        let mut node = self.create_node(kind, children);
        node.modifiers = modifiers;
        self.add_optional_modifiers(&mut node);
        node
    }

    fn generate_dimension(&mut self, max_trip_count: u32) -> Dimension {
        let choices = Vec::from_iter(TRIP_COUNTS.into_iter().filter(|&n| n <= max_trip_count));
        let trip_count = self.choose(&choices).max(self.choose(&choices));
        if self.rng.bool() {
            return Dimension::new(trip_count);
        }
        // An unsigned minimum exceeds every step, so that a descending index does not wrap.
        let (index_type, minimum) = self.choose(&[
            (IndexType::Short, -20),
            (IndexType::Int, -9),
            (IndexType::Int, 1),
            (IndexType::Int, 2_000_000_000),
            (IndexType::Unsigned, 10),
            (IndexType::Unsigned, 3_000_000_000),
            (IndexType::Long, -5_000_000_000),
            (IndexType::Long, 0),
            (IndexType::UnsignedLong, 4_294_967_290),
        ]);
        Dimension {
            trip_count,
            index_type,
            minimum,
            step: self.choose(&[1, 1, 2, 7, -1, -3]),
        }
    }

    fn add_optional_modifiers(&mut self, node: &mut Node) {
        use Modifier::{
            Alternative, Atomic, External, FunctionPointer, Load, NoInline, Nowait, RunTimeSize,
        };
        let mut choices = match node.kind {
            Kind::Update | Kind::Fetch => vec![(Load, 60), (Atomic, 25)],
            Kind::Branch | Kind::Jump => vec![(Load, 80), (Alternative, 50)],
            Kind::Repeat(_) => vec![(Load, 40), (Alternative, 40), (RunTimeSize, 70)],
            // clang rejects a variable-length array in NVPTX code.
            Kind::Declare(..) => vec![(Load, 40), (RunTimeSize, self.language.select(0, 20))],
            Kind::Alias => vec![(Alternative, 50)],
            Kind::Routine => vec![(External, 30), (NoInline, 30), (Alternative, 50)],
            Kind::Outline => vec![
                (External, 25),
                (NoInline, 30),
                (Alternative, 50),
                (FunctionPointer, 15),
            ],
            Kind::Invoke => vec![(Load, 40), (Alternative, 50), (FunctionPointer, 15)],
            Kind::Sections | Kind::Single | Kind::Master => vec![(Nowait, 25)],
            Kind::Loop(..) => vec![(RunTimeSize, 60), (Nowait, 20), (Alternative, 50)],
            _ => Vec::new(),
        };
        let directive = match node.kind {
            Kind::Loop(directive, _) => Some(directive),
            _ => None,
        };
        if node.kind == Kind::Teams || directive.is_some_and(LoopDirective::has_teams) {
            choices.push((Modifier::NumTeams(self.choose_size(&TEAM_COUNTS)), 55));
            choices.push((Modifier::ThreadLimit(self.choose_size(&THREAD_COUNTS)), 45));
        }
        if node.kind == Kind::Parallel || directive.is_some_and(LoopDirective::has_parallel) {
            choices.push((Modifier::NumThreads(self.choose_size(&THREAD_COUNTS)), 35));
            choices.push((Modifier::If, 15));
        }
        let mut chunk_size = || {
            let size = self.choose_size(&CHUNK_SIZES);
            self.choose(&[None, Some(size), Some(size)])
        };
        let (for_chunk, distribute_chunk) = (chunk_size(), chunk_size());
        if directive.is_some_and(LoopDirective::has_for) {
            let kind = self.choose(&[
                "static", "static", "static", "dynamic", "guided", "auto", "runtime",
            ]);
            let chunk = for_chunk.filter(|_| !matches!(kind, "auto" | "runtime"));
            choices.push((Modifier::Schedule(kind, chunk), 40));
        }
        if directive.is_some_and(LoopDirective::has_distribute) {
            choices.push((Modifier::DistSchedule(distribute_chunk), 30));
        }
        if directive == Some(LoopDirective::Taskloop) {
            choices.push((Modifier::Grainsize(self.choose_size(&CHUNK_SIZES)), 50));
        }
        for (modifier, percent) in choices {
            self.add_modifier(node, modifier, percent);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::lower::lower_tree;
    use super::*;

    fn generate_text(language: Language, seed: u64, excluded_features: &[Feature]) -> String {
        let sources = lower_tree(&generate_tree(language, seed, 6, excluded_features), &[]);
        sources.main + &sources.external.unwrap_or_default()
    }

    #[test]
    fn generates_identical_sources_only_for_equal_seeds() {
        for language in [Language::C, Language::Fortran] {
            for seed in 0..20 {
                let text = generate_text(language, seed, &[]);
                assert_eq!(text, generate_text(language, seed, &[]));
                assert_ne!(text, generate_text(language, seed + 1, &[]));
            }
        }
    }

    #[test]
    fn generates_each_construct_unless_excluded() {
        let generate_corpus = |excluded_features: &[Feature]| {
            String::from_iter(
                (0..40).map(|seed| generate_text(Language::C, seed, excluded_features)),
            )
        };
        let corpus = generate_corpus(&[]);
        for expected in [
            "target teams distribute parallel for",
            "omp distribute",
            "omp sections",
            "omp single",
            "omp master",
            "omp critical",
            "omp taskloop",
            "atomic capture",
            "reduction(combine:",
            "lastprivate(",
            "firstprivate(",
            "collapse(3)",
            "dist_schedule(",
            "omp_get_level",
            "switch (",
            "continue;",
            "depth - 1",
            "__typeof__",
            " simd",
        ] {
            assert!(
                corpus.contains(expected),
                "no program contains `{expected}`"
            );
        }
        let corpus = generate_corpus(&[Feature::Tasks, Feature::Recursion, Feature::Simd]);
        for excluded in ["omp task", "depth - 1", " simd"] {
            assert!(
                !corpus.contains(excluded),
                "a program contains `{excluded}`"
            );
        }
    }
}
