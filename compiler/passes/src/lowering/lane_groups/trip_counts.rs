//! The trip counts of a kernel's loops, where its arguments alone decide them. They are then the
//! same in all threads of the grid, and known on entry.

use std::collections::HashMap;

use anyhow::Result;
use ompdevice_abi::schedule;
use ompdevice_abi::symbols::{self, LoopEntry};
use ompdevice_ir::{Builder, Call, Function, Opcode, Value};

use crate::clang_loops::StaticInit;
use crate::expressions::copy_expression;
use crate::lowering::constructs::{ConstructAnalysis, Constructs, get_program_callee};
use crate::lowering::regions::Region;
use crate::lowering::serial_code::convert_globalized_variables;
use crate::placeholders::Query;

pub struct TripCounts {
    /// Each takes the kernel's parameters, and returns a count, or zero if that is unknown.
    outer: Function,
    inner: Function,
    is_inner_contiguous: bool,
}

impl TripCounts {
    /// Looks at a copy of `kernel` into which its regions are inlined.
    pub fn find(kernel: Function, analysis: &mut ConstructAnalysis) -> Result<Self> {
        let copy = kernel.clone_with(&[]);
        let (simd_loops, has_regions) = (
            find_simd_queries(copy),
            copy.calls()
                .into_iter()
                .any(|it| Region::from_call(it).is_some()),
        );
        let is_inner_contiguous =
            has_regions || simd_loops.iter().any(|it| !it.arguments()[1].is_null());
        // A region's own `simd` loops are serial.
        simd_loops
            .iter()
            .for_each(|it| it.add_attribute(SERIAL_CODE));
        let mut has_changed = has_regions;
        while std::mem::take(&mut has_changed) {
            for call in copy.calls() {
                let call = Region::from_call(call).map_or(call, Region::serialize);
                let callee = get_program_callee(call).filter(|&it| call.callee() == Some(it));
                has_changed |= callee.is_some_and(|it| {
                    analysis
                        .get_constructs(it)
                        .contains(Constructs::RUNTIME_CALLS)
                }) && call.inline_callee();
            }
        }
        // clang globalizes a kernel's argument that a region reads.
        convert_globalized_variables(copy);
        copy.run_passes("sroa,instsimplify,sroa,instsimplify")?;

        let (mut outer, mut inner) = (Vec::new(), Vec::new());
        for call in copy.calls() {
            let name = call.callee_name();
            match LoopEntry::parse(&name) {
                Some((LoopEntry::DistributeStaticInit, _)) => {
                    outer.push(build_static_count(StaticInit(call)))
                }
                Some((LoopEntry::ForStaticInit, _))
                    if has_regions
                        && StaticInit(call).get_schedule() != Some(schedule::GRID_STRIDE) =>
                {
                    inner.push(build_static_count(StaticInit(call)))
                }
                Some((LoopEntry::ForLoop, _)) => inner.push(Some(call.arguments()[3])),
                None if name == symbols::BEGIN_CYCLIC_LOOP => outer.push(Some(call.arguments()[0])),
                None if call.has_attribute(SERIAL_CODE) => inner.push(Some(call.arguments()[0])),
                _ => {}
            }
        }
        if inner.is_empty() && !has_regions {
            inner.push(Some(kernel.module().const_i64(1)));
        }
        let [outer, inner] = [outer, inner].map(|counts| add_maximum_function(copy, counts));
        copy.erase();
        Ok(Self {
            outer,
            inner,
            is_inner_contiguous,
        })
    }

    /// The first arguments of the call that begins lane groups.
    pub fn build_arguments(self, builder: &Builder) -> Vec<Value> {
        let [outer, inner] = [self.outer, self.inner].map(|function| {
            let mut copies = HashMap::from_iter(
                function
                    .parameters()
                    .into_iter()
                    .zip(builder.function().parameters()),
            );
            let result = function.entry_block().terminator().operands()[0];
            copy_expression(builder, result, &mut copies).expect("it was copied before")
        });
        let is_contiguous = builder.module().const_bool(self.is_inner_contiguous);
        self.discard();
        vec![outer, inner, is_contiguous]
    }

    pub fn discard(self) {
        self.outer.erase();
        self.inner.erase();
    }
}

const SERIAL_CODE: &str = "ompdevice-serial-code";

fn find_simd_queries(function: Function) -> Vec<Call> {
    let mut calls = function.calls();
    calls.retain(|&it| Query::from_call(it) == Some(Query::ThreadedSimd));
    calls
}

/// clang's loops start at zero, and it stores the upper bound just before the call.
fn build_static_count(init: StaticInit) -> Option<Value> {
    let upper = init.get_argument(StaticInit::UPPER).strip_pointer_casts();
    let mut stores =
        std::iter::successors(init.0.previous(), |it| it.previous()).filter_map(|it| it.as_store());
    let bound = stores
        .find(|it| it.address().strip_pointer_casts() == upper)?
        .stored_value();
    let one = bound
        .get_type()
        .is_integer()
        .then(|| bound.get_type().const_integer(1))?;
    Some(Builder::before(*init.0).build_binary(Opcode::LLVMAdd, bound, one))
}

/// Adds a function that returns the largest of `counts`, which are values of `kernel`.
fn add_maximum_function(kernel: Function, counts: Vec<Option<Value>>) -> Function {
    let (module, parameters) = (kernel.module(), kernel.parameters());
    let word_type = module.integer_type(64);
    let function = module.add_function(
        "trip_count",
        word_type.function_of(&Vec::from_iter(parameters.iter().map(|it| it.get_type()))),
    );
    function.make_internal();
    let builder = Builder::at_end(function.append_block());
    let mut copies = HashMap::from_iter(parameters.into_iter().zip(function.parameters()));
    let zero = word_type.const_zero();
    let maximum = counts.into_iter().try_fold(zero, |maximum, count| {
        let count =
            builder.build_integer_cast(copy_expression(&builder, count?, &mut copies)?, word_type);
        Some(builder.build_intrinsic("llvm.umax", word_type, &[maximum, count]))
    });
    builder.build_return(maximum.unwrap_or(zero));
    function
}
