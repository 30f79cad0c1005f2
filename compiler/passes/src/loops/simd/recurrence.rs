//! Recognizes a value that a loop carries from one iteration to the next as a reduction.
//!
//! Only a `reduction` clause lets a `simd` loop carry such a value, so its operands may be regrouped.

use std::collections::HashSet;

use ompdevice_ir::{Call, Instruction, Opcode, Phi, Value};

use crate::natural_loop::Loop;
use crate::operator::{Operator, get_comparison, match_selection};

pub struct Reduction {
    pub phi: Phi,
    pub operator: Operator,
    /// The instructions that compute its partial results.
    pub updates: Vec<Instruction>,
}

impl Reduction {
    /// The loop must use the partial results only to compute the next one, `next`, with one operator.
    pub fn recognize(natural: &Loop, phi: Phi, next: Value) -> Option<Self> {
        let (mut updates, mut partials) = (vec![phi.as_value()], HashSet::from([phi.as_value()]));
        let mut position = 0;
        while let Some(&partial) = updates.get(position) {
            let users = partial.user_instructions().into_iter();
            let users =
                users.filter(|it| natural.contains(it.block()) && get_comparison(*it).is_none());
            updates.extend(users.map(|it| *it).filter(|&it| partials.insert(it)));
            position += 1;
        }
        let updates: Vec<_> = updates[1..]
            .iter()
            .filter_map(|it| it.as_instruction())
            .collect();

        let mut operators = Vec::new();
        for &update in &updates {
            let is_partial =
                Vec::from_iter(update.operands().iter().map(|it| partials.contains(it)));
            match (update.opcode(), &is_partial[..]) {
                // A conditional update.
                (Opcode::LLVMPHI, _)
                    if update.block() != natural.header() && !is_partial.contains(&false) => {}
                (Opcode::LLVMSelect, [false, true, true]) => {}
                _ => operators.push(match_operator(update, &is_partial)?),
            }
        }
        // A comparison may only choose the minimum or the maximum.
        let is_selection = |comparison: Instruction| {
            comparison
                .user_instructions()
                .into_iter()
                .all(|it| partials.contains(&it) && match_selection(it).is_some())
        };
        let mut users = partials.iter().flat_map(|it| it.user_instructions());
        let has_other_use = users.any(|it| {
            natural.contains(it.block()) && get_comparison(it).is_some() && !is_selection(it)
        });
        let operator = *operators.first()?;
        let is_reduction = partials.contains(&next)
            && !has_other_use
            && operators.iter().all(|&it| it == operator)
            && Operator::supports(phi.get_type());
        is_reduction.then_some(Self {
            phi,
            operator,
            updates,
        })
    }
}

/// `is_partial` has an entry for each operand.
fn match_operator(update: Instruction, is_partial: &[bool]) -> Option<Operator> {
    use Opcode::*;
    match (update.opcode(), is_partial) {
        (LLVMSub | LLVMFSub, [true, false]) => Some(Operator::Add),
        (opcode, [left, right]) if left != right && opcode != LLVMCall => match opcode {
            LLVMAdd | LLVMFAdd => Some(Operator::Add),
            LLVMMul | LLVMFMul => Some(Operator::Multiply),
            LLVMAnd => Some(Operator::And),
            LLVMOr => Some(Operator::Or),
            LLVMXor => Some(Operator::Xor),
            _ => None,
        },
        (LLVMSelect, [false, left, right]) if left != right => match_selection(update),
        _ => match_call(update.as_call()?, is_partial),
    }
}

fn match_call(call: Call, is_partial: &[bool]) -> Option<Operator> {
    let name = call.callee_name();
    let stem = ["llvm.", "__nv_", "__ocml_"]
        .into_iter()
        .find_map(|prefix| name.strip_prefix(prefix))?;
    match (stem.split(['.', '_']).next()?, is_partial) {
        ("fmuladd" | "fma" | "fmaf", [false, false, true, _]) => Some(Operator::Add),
        (stem, [left, right, _]) if left != right => match stem {
            "smin" | "minnum" | "fmin" | "fminf" => Some(Operator::Min),
            "smax" | "maxnum" | "fmax" | "fmaxf" => Some(Operator::Max),
            "umin" => Some(Operator::UnsignedMin),
            "umax" => Some(Operator::UnsignedMax),
            _ => None,
        },
        _ => None,
    }
}
