//! Lowers NVIDIA's intrinsics.

use anyhow::{Context, Result, bail};

use super::{Builder, call::CallSite, intrinsic::split_axis, memory::make_update_operation};
use crate::{
    arithmetic::{convert::Format, integer, make_mask, vendor},
    memory::{PRIVATE_WINDOWS, SHARED_WINDOW},
    program::{
        AtomicOperation, Barrier, CollectiveKind, Cost, InactiveSource, MemoryOrder, Op, Scope,
        SpecialRegister, VirtualRegister,
    },
};

/// In the order of `float::ROUNDING_MODES`, each with the operation that rounds to an integer that way.
const ROUNDING_MODES: [(&str, &str); 4] = [
    ("rn", "rint"),
    ("rz", "trunc"),
    ("rm", "floor"),
    ("rp", "ceil"),
];

fn parse_scope(name: &str) -> Scope {
    match name {
        "cta" => Scope::Team,
        _ => Scope::Device,
    }
}

/// LLVM's name for one of PTX's integer operations.
fn translate_operation_name(name: &str) -> &str {
    match name {
        "exch" => "xchg",
        "inc" => "uinc_wrap",
        "dec" => "udec_wrap",
        "min" => "smin",
        "max" => "smax",
        same => same,
    }
}

impl Builder<'_, '_> {
    /// Lowers the intrinsic whose name is `llvm.nvvm.` and then `name`.
    pub fn lower_nvvm(&mut self, name: &str, call_site: &CallSite) -> Result<Vec<VirtualRegister>> {
        if let Some(special_register) = name.strip_prefix("read.ptx.sreg.") {
            return Ok(vec![self.lower_special_register(special_register)?]);
        }
        if name == "reflect" {
            return self.lower_reflect(call_site);
        }
        let registers = self.get_all_registers(&call_site.arguments)?;
        let tokens: Vec<&str> = name.split('.').collect();
        let register = match tokens[..] {
            ["exit"] => return self.emit_void(Op::Exit),
            ["nanosleep"] => return self.emit_void(Op::Sleep),
            ["membar", level] => {
                let (order, scope) = (MemoryOrder::ACQUIRE_RELEASE, parse_scope(level));
                return self.emit_void(Op::Fence { order, scope });
            }
            ["barrier", "cta", ..] => return self.lower_barrier(&tokens, &registers),
            ["bar", "warp", "sync"] => {
                self.emit_collective(
                    CollectiveKind::Synchronize,
                    Some(registers[0]),
                    VirtualRegister::ZERO,
                    VirtualRegister::ZERO,
                );
                return Ok(Vec::new());
            }
            ["shfl", "sync", mode, ..] => {
                return self.lower_shuffle(mode, Some(registers[0]), &registers[1..], call_site);
            }
            ["shfl", mode, ..] => return self.lower_shuffle(mode, None, &registers, call_site),
            ["vote", vote_mode, "sync"] => {
                self.emit_vote(vote_mode, Some(registers[0]), registers[1])
            }
            ["vote", vote_mode] => self.emit_vote(vote_mode, None, registers[0]),
            ["match", "any", "sync"] => self.emit_collective(
                CollectiveKind::Match,
                Some(registers[0]),
                registers[1],
                VirtualRegister::ZERO,
            ),
            ["match", "all", "sync"] => {
                let same = self.emit_collective(
                    CollectiveKind::Match,
                    Some(registers[0]),
                    registers[1],
                    VirtualRegister::ZERO,
                );
                let one = self.intern_constant(1);
                let present = self.emit_vote("ballot", Some(registers[0]), one);
                let all = self.emit_integer("eq", same, present, 32);
                return Ok(vec![
                    self.emit_select(all, registers[0], VirtualRegister::ZERO, 32),
                    all,
                ]);
            }
            ["redux", "sync", op_name] => {
                let name = translate_operation_name(op_name);
                let alu_op =
                    integer::find_narrow_operation(name).context("an unknown reduction")?;
                self.emit_collective(
                    CollectiveKind::Reduce(alu_op),
                    Some(registers[1]),
                    registers[0],
                    VirtualRegister::ZERO,
                )
            }
            ["activemask"] => self.emit_special_read(SpecialRegister::ActiveLanes),
            ["isspacep", "shared"] => self.emit_range_check(registers[0], SHARED_WINDOW),
            ["isspacep", "local"] => self.emit_range_check(registers[0], PRIVATE_WINDOWS),
            ["isspacep", "const"] => VirtualRegister::ZERO,
            ["isspacep", "global"] => {
                let is_local =
                    self.emit_range_check(registers[0], PRIVATE_WINDOWS.start..SHARED_WINDOW.end);
                self.emit_with_constant("xor", is_local, 1, 1)
            }
            ["ldu", "global", ..] => {
                let from = self.make_pointer_access(call_site.arguments[0], 1)?;
                return Ok(self.emit_load(call_site.result, from));
            }
            ["atomic", op_name, "gen", _, scope] => {
                self.lower_scoped_atomic(op_name, scope, &registers, call_site)?
            }
            ["mulhi", ty] => {
                let name = if ty.starts_with('u') {
                    "umulh"
                } else {
                    "smulh"
                };
                return self.emit_arithmetic(name, call_site.result, &registers);
            }
            _ => match vendor::find_integer_operation(name) {
                Some(alu_op) => {
                    self.emit_compute(alu_op, &registers, 0, self.get_bit_width(call_site.result))
                }
                None => self.lower_float_instruction(&tokens, registers, call_site)?,
            },
        };
        Ok(vec![register])
    }

    pub fn lower_special_register(&mut self, name: &str) -> Result<VirtualRegister> {
        if let Some(relation) = name.strip_prefix("lanemask.") {
            let (lane, one) = (
                self.emit_special_read(SpecialRegister::Lane),
                self.intern_constant(1),
            );
            let lane_bit = self.emit_integer("shl", one, lane, 32);
            let lower = self.emit_integer("sub", lane_bit, one, 32);
            let up_to = self.emit_integer("or", lower, lane_bit, 32);
            return Ok(match relation {
                "eq" => lane_bit,
                "lt" => lower,
                "le" => up_to,
                "ge" => self.emit_with_constant("xor", lower, make_mask(32), 32),
                _ => self.emit_with_constant("xor", up_to, make_mask(32), 32),
            });
        }
        let special_register = match (split_axis(name), name) {
            (Some(("tid", axis)), _) => SpecialRegister::Thread(axis),
            (Some(("ntid", axis)), _) => SpecialRegister::TeamSize(axis),
            (Some(("ctaid", axis)), _) => SpecialRegister::Team(axis),
            (Some(("nctaid", axis)), _) => SpecialRegister::GridSize(axis),
            (_, "laneid") => SpecialRegister::Lane,
            (_, "gridid") => SpecialRegister::Launch,
            (_, "warpid") => SpecialRegister::Warp,
            (_, "smid") => SpecialRegister::Processor,
            (_, "dynamic_smem_size") => SpecialRegister::DynamicSharedBytes,
            (_, "globaltimer" | "clock64") => SpecialRegister::Nanoseconds,
            (_, "globaltimer.lo" | "clock") => {
                let time = self.emit_special_read(SpecialRegister::Nanoseconds);
                return Ok(self.emit_with_constant("and", time, make_mask(32), 32));
            }
            (_, "warpsize") => return Ok(self.intern_constant(32)),
            (_, "nwarpid") => return Ok(self.intern_constant(64)),
            (_, "nsmid") => {
                return Ok(self.intern_constant(self.lowering.gpu.processor_count.into()));
            }
            _ => bail!("an unknown special register"),
        };
        Ok(self.emit_special_read(special_register))
    }

    fn lower_reflect(&mut self, call_site: &CallSite) -> Result<Vec<VirtualRegister>> {
        let mut name = call_site.arguments[0];
        while name.opcode().is_some() {
            name = name.operand(0);
        }
        let is_arch_query = name.print_to_string().contains(r#"c"__CUDA_ARCH\00""#);
        Ok(vec![self.intern_constant(if is_arch_query {
            u64::from(self.lowering.gpu.capability) * 10
        } else {
            0
        })])
    }

    pub fn lower_barrier(
        &mut self,
        tokens: &[&str],
        registers: &[VirtualRegister],
    ) -> Result<Vec<VirtualRegister>> {
        let reduction = tokens
            .iter()
            .position(|&token| token == "red")
            .map(|access| tokens[access + 1]);
        let vote_count = reduction.map(|reduction| {
            // An AND reduction counts the false predicates, and compares the count with 0.
            let (vote_count, predicate) =
                (self.allocate_register(), registers[registers.len() - 1]);
            let counted = self.emit_with_constant("xor", predicate, (reduction == "and").into(), 1);
            self.emit_copy(vote_count, counted);
            vote_count
        });
        self.emit(Op::Barrier(Barrier {
            id: registers[0],
            threads: tokens.contains(&"count").then(|| registers[1]),
            aligned: tokens.contains(&"aligned"),
            waits: !tokens.contains(&"arrive"),
            vote_count,
        }));
        Ok(Vec::from_iter(vote_count.map(
            |vote_count| match reduction {
                Some("and") => self.emit_with_constant("eq", vote_count, 0, 32),
                Some("or") => self.emit_with_constant("ne", vote_count, 0, 32),
                _ => vote_count,
            },
        )))
    }

    fn lower_shuffle(
        &mut self,
        mode: &str,
        members: Option<VirtualRegister>,
        registers: &[VirtualRegister],
        call_site: &CallSite,
    ) -> Result<Vec<VirtualRegister>> {
        let mode = vendor::SHUFFLE_MODES
            .iter()
            .position(|&known| known == mode)
            .context("an unknown shuffle")?;
        self.set_cost(Cost::Free);
        let lane = self.emit_special_read(SpecialRegister::Lane);
        let inputs = [
            lane,
            registers[1],
            registers[2],
            self.intern_constant(mode as u64),
        ];
        let source = self.emit_compute(vendor::SHUFFLE_SOURCE, &inputs, vendor::NO_LANE, 32);
        let in_range = self.emit_with_constant("ne", source, vendor::NO_LANE, 32);
        let source = self.emit_select(in_range, source, lane, 32);
        let value = self.emit_collective(
            CollectiveKind::Read(InactiveSource::Undefined),
            members,
            registers[0],
            source,
        );
        Ok(if call_site.result.is_struct() {
            vec![value, in_range]
        } else {
            vec![value]
        })
    }

    fn emit_vote(
        &mut self,
        vote_mode: &str,
        members: Option<VirtualRegister>,
        predicate: VirtualRegister,
    ) -> VirtualRegister {
        let ballot = |this: &mut Self, predicate| {
            this.emit_collective(
                CollectiveKind::Ballot,
                members,
                predicate,
                VirtualRegister::ZERO,
            )
        };
        let none = |this: &mut Self, value: u64| {
            let differs = this.emit_with_constant("ne", predicate, value ^ 1, 1);
            let lanes = ballot(this, differs);
            this.emit_with_constant("eq", lanes, 0, 32)
        };
        match vote_mode {
            "ballot" => ballot(self, predicate),
            "all" => none(self, 0),
            "any" => {
                let none_true = none(self, 1);
                self.emit_with_constant("xor", none_true, 1, 1)
            }
            _ => {
                let (none_false, none_true) = (none(self, 0), none(self, 1));
                self.emit_integer("or", none_false, none_true, 1)
            }
        }
    }

    fn lower_scoped_atomic(
        &mut self,
        op_name: &str,
        scope: &str,
        registers: &[VirtualRegister],
        call_site: &CallSite,
    ) -> Result<VirtualRegister> {
        let access = self.make_atomic_access(call_site.arguments[0], call_site.result)?;
        let operation = match op_name {
            "cas" => AtomicOperation::CompareExchange {
                expected: registers[1],
                acquires_on_failure: false,
            },
            "add" if !call_site.result.is_integer() => {
                make_update_operation("fadd", call_site.result, access)?
            }
            _ => {
                make_update_operation(translate_operation_name(op_name), call_site.result, access)?
            }
        };
        let scope = parse_scope(scope);
        Ok(self.emit_atomic(
            operation,
            access,
            registers[registers.len() - 1],
            MemoryOrder::RELAXED,
            scope,
        ))
    }

    /// An instruction such as `add.rz.ftz.f` or `d2i.rn`.
    fn lower_float_instruction(
        &mut self,
        tokens: &[&str],
        mut registers: Vec<VirtualRegister>,
        call_site: &CallSite,
    ) -> Result<VirtualRegister> {
        let from = call_site
            .arguments
            .first()
            .context("an unknown intrinsic")?
            .ty();
        let rounding = ROUNDING_MODES
            .iter()
            .position(|(token, _)| tokens.contains(token))
            .unwrap_or(0);
        let flushes = |ty: crate::ir::Type| tokens.contains(&"ftz") && !ty.is_integer();
        if flushes(from) {
            for register in &mut registers {
                *register = self.emit_float_operation("flush", from, &[*register], 0)?[0];
            }
        }
        let mut result = match tokens[0].split_once('2').filter(|(_, to)| !to.is_empty()) {
            Some(("f", "h")) => {
                let double = self.emit_widen(registers[0], Format::Single);
                return Ok(self.emit_narrow(double, Format::Half, 0));
            }
            Some((source, target)) => {
                if call_site.result.is_integer() {
                    registers =
                        self.emit_float_operation(ROUNDING_MODES[rounding].1, from, &registers, 0)?;
                }
                let is_signed = !source.starts_with('u') && !target.starts_with('u');
                self.emit_conversion(
                    &registers,
                    from,
                    call_site.result,
                    is_signed,
                    rounding as u64,
                )?[0]
            }
            None => {
                let name = match tokens[0] {
                    "add" | "sub" | "mul" | "div" => &format!("f{}", tokens[0]),
                    // The back end lowers it to `cvt.rni`.
                    "round" => "rint",
                    "fmin" if tokens.contains(&"nan") => "minimum",
                    "fmax" if tokens.contains(&"nan") => "maximum",
                    name => name,
                };
                let name = if rounding == 0 {
                    name
                } else {
                    &format!("{name}.rounded")
                };
                self.emit_float_operation(name, from, &registers, rounding as u64)?[0]
            }
        };
        if tokens.contains(&"sat") {
            result = self.emit_float_operation("saturate", call_site.result, &[result], 0)?[0];
        }
        Ok(if flushes(call_site.result) {
            self.emit_float_operation("flush", call_site.result, &[result], 0)?[0]
        } else {
            result
        })
    }
}
