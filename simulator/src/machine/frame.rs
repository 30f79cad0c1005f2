//! The virtual registers of one function call, each with one word per lane.

use std::ops::Range;

use super::undefined_bits;
use crate::{
    arithmetic::{Alu, ShadowPropagation, make_mask},
    lanes::LaneMask,
    memory::Word,
    program::{Compute, Function, Op, Pc, Program, VirtualRegister},
};

#[derive(Default)]
pub struct Frame {
    pub function: usize,
    /// The lanes that have not returned yet.
    pub lanes: LaneMask,
    /// The frame and the operation that made the call.
    pub caller: Option<(usize, Pc)>,
    /// The top of the stack before the call, and the offset of the function's variables.
    pub caller_stack_top: u32,
    pub base: u32,
    /// What to add to the top of the simulated stack to get the stack's depth on the GPU.
    pub hardware_offset: i64,
    /// The function uses the first `used_word_count` of `words`.
    words: Vec<u64>,
    used_word_count: usize,
    warp_size: usize,
    /// For each register, the lanes that have undefined bits. Empty unless checks are enabled.
    undefined_lanes: Vec<LaneMask>,
    /// The undefined-bit masks, with the same layout as `words`.
    undefined_bits: Vec<u64>,
}

impl Frame {
    /// Resizes a pooled frame for `function`. The register values are unspecified.
    pub fn resize_for_function(&mut self, function: &Function, warp_size: usize, check: bool) {
        self.warp_size = warp_size;
        self.used_word_count = function.register_count as usize * warp_size;
        self.words
            .resize(self.used_word_count.max(self.words.len()), 0);
        if check {
            self.undefined_bits.resize(self.words.len(), 0);
            self.undefined_lanes.clear();
            self.undefined_lanes
                .resize(function.register_count as usize, LaneMask::NONE);
        }
    }

    pub fn as_words(&self) -> &[u64] {
        &self.words[..self.used_word_count]
    }

    #[inline]
    fn get_word_range(&self, register: VirtualRegister) -> Range<usize> {
        register.index() * self.warp_size..(register.index() + 1) * self.warp_size
    }

    #[inline]
    pub fn get_lane_values<'a>(
        &'a self,
        program: &'a Program,
        register: VirtualRegister,
    ) -> &'a [u64] {
        match register.is_constant() {
            true => &program.constants[self.get_word_range(register)],
            false => &self.words[self.get_word_range(register)],
        }
    }

    /// Returns the lanes in which `register` has undefined bits.
    #[inline]
    pub fn get_undefined_lanes(&self, register: VirtualRegister) -> LaneMask {
        // A constant's index is out of range, so it is always defined.
        let lanes = self.undefined_lanes.get(register.0 as usize);
        lanes.copied().unwrap_or_default()
    }

    #[inline]
    pub fn get_word(&self, program: &Program, register: VirtualRegister, lane: usize) -> Word {
        Word {
            value: self.get_lane_values(program, register)[lane],
            undefined_bits: match self.get_undefined_lanes(register).contains(lane) {
                true => self.undefined_bits[self.get_word_range(register)][lane],
                false => 0,
            },
        }
    }

    #[inline]
    pub fn set_word(&mut self, register: VirtualRegister, lane: usize, word: Word) {
        self.words[register.index() * self.warp_size + lane] = word.value;
        self.set_undefined_bits(register, lane, word.undefined_bits);
    }

    #[inline]
    pub fn set_undefined_bits(
        &mut self,
        register: VirtualRegister,
        lane: usize,
        undefined_bits: u64,
    ) {
        if let Some(undefined_lanes) = self.undefined_lanes.get_mut(register.index()) {
            *undefined_lanes -= LaneMask::from_lane(lane);
            if undefined_bits != 0 {
                *undefined_lanes |= LaneMask::from_lane(lane);
                self.undefined_bits[register.index() * self.warp_size + lane] = undefined_bits;
            }
        }
    }

    /// Sets `register` to fully defined values in `lanes`.
    #[inline(always)]
    pub fn fill(
        &mut self,
        register: VirtualRegister,
        lanes: LaneMask,
        value: impl FnMut(usize) -> u64,
    ) {
        lanes.fill(self.get_lane_values_mut(register), value);
        self.mark_defined(register, lanes);
    }

    /// The caller sets the undefined bits of the values that it writes.
    #[inline]
    pub fn get_lane_values_mut(&mut self, register: VirtualRegister) -> &mut [u64] {
        let span = self.get_word_range(register);
        &mut self.words[span]
    }

    #[inline]
    pub fn mark_defined(&mut self, register: VirtualRegister, lanes: LaneMask) {
        if let Some(undefined_lanes) = self.undefined_lanes.get_mut(register.index()) {
            *undefined_lanes -= lanes;
        }
    }

    /// Copies register `from` of the frame `other` to `to`, masked by `bit_mask`.
    pub fn copy_from_frame(
        &mut self,
        program: &Program,
        to: VirtualRegister,
        (other, from): (&Frame, VirtualRegister),
        lanes: LaneMask,
        bit_mask: u64,
    ) {
        let values = other.get_lane_values(program, from);
        self.fill(to, lanes, |lane| values[lane] & bit_mask);
        for lane in other.get_undefined_lanes(from) & lanes {
            self.set_undefined_bits(
                to,
                lane,
                other.get_word(program, from, lane).undefined_bits & bit_mask,
            );
        }
    }

    /// Executes the `Op::Compute`s at the start of `ops`, and returns their number.
    #[inline]
    pub fn compute(&mut self, program: &Program, ops: &[Op], alu: &mut Alu) -> usize {
        let (words, warp_size) = (self.words.as_mut_ptr(), self.warp_size);
        let bases = [words.cast_const(), program.constants.as_ptr()];
        let get_input = |register: VirtualRegister| {
            bases[usize::from(register.is_constant())].wrapping_add(register.index() * warp_size)
        };
        for (index, op) in ops.iter().enumerate() {
            let Op::Compute(compute) = op else {
                return index;
            };
            if !self.undefined_lanes.is_empty() {
                self.propagate_undefined_bits(program, compute, alu.lanes());
            }
            let [a, b, c, d] = compute.inputs;
            let inputs = [get_input(a), get_input(b), get_input(c), get_input(d)];
            let result = words.wrapping_add(compute.to.index() * warp_size);
            // SAFETY: a function's register indices are below the count that its frame was resized
            // for.
            unsafe { alu.execute(compute.alu_op.run, result, inputs, compute.parameter) };
        }
        ops.len()
    }

    #[inline]
    fn propagate_undefined_bits(&mut self, program: &Program, compute: &Compute, lanes: LaneMask) {
        let Compute {
            to,
            alu_op,
            inputs: [a, b, c, d],
            parameter,
            bits,
        } = *compute;
        if alu_op.propagation == ShadowPropagation::AlwaysUndefined {
            let span = self.get_word_range(to);
            lanes.fill(&mut self.undefined_bits[span], |_| make_mask(bits.into()));
            self.undefined_lanes[to.index()] |= lanes;
            return;
        }
        let undefined_input_lanes = (self.get_undefined_lanes(a)
            | self.get_undefined_lanes(b)
            | self.get_undefined_lanes(c)
            | self.get_undefined_lanes(d))
            & lanes;
        for lane in undefined_input_lanes {
            let word = |register| self.get_word(program, register, lane);
            let words = [word(a), word(b), word(c), word(d)];
            self.set_undefined_bits(
                to,
                lane,
                undefined_bits::propagate_shadow(alu_op, words, parameter, bits.into()),
            );
        }
        self.undefined_lanes[to.index()] -= lanes - undefined_input_lanes;
    }
}
