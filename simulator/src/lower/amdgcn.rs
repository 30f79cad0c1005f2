//! Lowers AMD's intrinsics.

use anyhow::{Context, Result, bail};

use super::{Builder, call::CallSite, intrinsic::split_axis};
use crate::{
    arithmetic::{AluOperation, make_mask, vendor},
    memory::{PRIVATE_WINDOWS, SHARED_WINDOW},
    program::{
        Barrier, CollectiveKind, Cost, InactiveSource, Op, SpecialRegister, VirtualRegister,
    },
};

/// The `s_sendmsg_rtn` message that reads the real-time clock.
const GET_REALTIME: u64 = 0x83;

impl Builder<'_, '_> {
    /// Lowers the intrinsic whose name is `llvm.amdgcn.` and then `name`.
    pub fn lower_amdgcn(
        &mut self,
        name: &str,
        call_site: &CallSite,
    ) -> Result<Vec<VirtualRegister>> {
        let registers = self.get_all_registers(&call_site.arguments)?;
        let width = self.lowering.gpu.warp_size as u64;
        let register = match (split_axis(name), name) {
            (Some(("workitem.id", axis)), _) => {
                self.emit_special_read(SpecialRegister::Thread(axis))
            }
            (Some(("workgroup.id", axis)), _) => {
                self.emit_special_read(SpecialRegister::Team(axis))
            }
            (_, "implicitarg.ptr") => self.emit_special_read(SpecialRegister::ImplicitArguments),
            (_, "kernarg.segment.ptr") => self.emit_special_read(SpecialRegister::Arguments),
            (_, "dispatch.ptr") => self.emit_special_read(SpecialRegister::DispatchPacket),
            (_, "lds.kernel.id") => self.emit_special_read(SpecialRegister::SharedTableIndex),
            (_, "wavefrontsize") => self.intern_constant(width),
            (_, "s.memtime") => self.emit_special_read(SpecialRegister::Nanoseconds),
            (_, "s.memrealtime") => self.emit_steady_counter(),
            (_, "s.sendmsg.rtn") if call_site.arguments[0].as_integer() == Some(GET_REALTIME) => {
                let (time, bits) = (
                    self.emit_steady_counter(),
                    self.get_bit_width(call_site.result),
                );
                self.emit_with_constant("and", time, make_mask(bits), bits)
            }
            (_, "is.shared") => self.emit_range_check(registers[0], SHARED_WINDOW),
            (_, "is.private") => self.emit_range_check(registers[0], PRIVATE_WINDOWS),
            (_, "mbcnt.lo" | "mbcnt.hi") => {
                let lane = self.emit_special_read(SpecialRegister::Lane);
                self.emit_compute(
                    vendor::COUNT_LOWER_LANES,
                    &[registers[0], registers[1], lane],
                    if name == "mbcnt.hi" { 32 } else { 0 },
                    32,
                )
            }
            (_, "ballot") => {
                let lanes = self.emit_collective(
                    CollectiveKind::Ballot,
                    None,
                    registers[0],
                    VirtualRegister::ZERO,
                );
                let bits = self.get_bit_width(call_site.result);
                self.emit_with_constant("and", lanes, make_mask(bits), bits)
            }
            (_, "inverse.ballot") => {
                let lane = self.emit_special_read(SpecialRegister::Lane);
                let shifted = self.emit_integer("lshr", registers[0], lane, 64);
                self.emit_with_constant("and", shifted, 1, 1)
            }
            (_, "ds.bpermute") => {
                let index = self.emit_with_constant("lshr", registers[0], 2, 32);
                let source = self.emit_with_constant("and", index, width - 1, 32);
                self.emit_collective(
                    CollectiveKind::Read(InactiveSource::Zero),
                    None,
                    registers[1],
                    source,
                )
            }
            (_, "ds.swizzle") => {
                let source = self.emit_source_lane(vendor::SWIZZLE_SOURCE, &registers[1..], 0);
                self.emit_collective(
                    CollectiveKind::Read(InactiveSource::Zero),
                    None,
                    registers[0],
                    source,
                )
            }
            (_, "readfirstlane") => {
                return Ok(self.emit_collective_per_component(
                    CollectiveKind::ReadFirst,
                    &registers,
                    VirtualRegister::ZERO,
                ));
            }
            (_, "readlane") => {
                let (&lane, value) = registers
                    .split_last()
                    .context("`readlane` has no lane operand")?;
                // The lane number is a scalar operand, which the back end takes from the first lane.
                let lane = if lane.is_constant() {
                    lane
                } else {
                    self.emit_collective(
                        CollectiveKind::ReadFirst,
                        None,
                        lane,
                        VirtualRegister::ZERO,
                    )
                };
                let source = self.emit_with_constant("and", lane, width - 1, 32);
                return Ok(self.emit_collective_per_component(
                    CollectiveKind::Read(InactiveSource::Stale),
                    value,
                    source,
                ));
            }
            (_, "update.dpp") if registers.len() == 6 => {
                self.emit_update_dpp(registers[0], &registers[1..])
            }
            (_, "mov.dpp") if registers.len() == 5 => {
                self.emit_update_dpp(registers[0], &registers)
            }
            (_, "permlane16" | "permlanex16") if registers.len() == 6 => {
                let row_xor = if name == "permlanex16" { 16 } else { 0 };
                let source =
                    self.emit_source_lane(vendor::PERMUTE_ROW_SOURCE, &registers[2..4], row_xor);
                let fetches_inactive = self.lowering.get_constant_value(registers[4]) == Some(1);
                if fetches_inactive {
                    self.emit_collective(
                        CollectiveKind::Read(InactiveSource::Stale),
                        None,
                        registers[1],
                        source,
                    )
                } else {
                    self.emit_lane_read_or_old(registers[1], source, registers[0], registers[5])
                }
            }
            (_, "s.barrier") => {
                let barrier = Barrier {
                    id: VirtualRegister::ZERO,
                    threads: None,
                    aligned: false,
                    waits: true,
                    vote_count: None,
                };
                return self.emit_void(Op::Barrier(barrier));
            }
            (_, "wave.barrier") => {
                self.emit_collective(
                    CollectiveKind::Synchronize,
                    None,
                    VirtualRegister::ZERO,
                    VirtualRegister::ZERO,
                );
                return Ok(Vec::new());
            }
            (_, "s.sleep") => return self.emit_void(Op::Sleep),
            (_, "endpgm") => return self.emit_void(Op::Exit),
            (_, "unreachable") => return self.lower_intrinsic("trap", call_site),
            (
                _,
                "s.waitcnt" | "s.nop" | "s.sendmsg" | "s.setprio" | "sched.barrier"
                | "s.dcache.inv",
            ) => {
                return Ok(Vec::new());
            }
            _ => match (
                vendor::find_integer_operation(name),
                call_site.arguments.first(),
            ) {
                (Some(alu_op), _) => {
                    self.emit_compute(alu_op, &registers, 0, self.get_bit_width(call_site.result))
                }
                // The hardware's logarithm is to base 2, and its angles are in turns.
                (None, Some(first))
                    if !matches!(name, "sin" | "cos") && call_site.result.is_sized() =>
                {
                    return self.emit_float_operation(
                        if name == "log" { "log2" } else { name },
                        first.ty(),
                        &registers,
                        0,
                    );
                }
                _ => bail!("an unknown intrinsic"),
            },
        };
        Ok(vec![register])
    }

    fn emit_collective_per_component(
        &mut self,
        collective_kind: CollectiveKind,
        components: &[VirtualRegister],
        source: VirtualRegister,
    ) -> Vec<VirtualRegister> {
        components
            .iter()
            .map(|&component| self.emit_collective(collective_kind, None, component, source))
            .collect()
    }

    /// Applies `alu_op` to the lane's number and `operands`.
    fn emit_source_lane(
        &mut self,
        alu_op: AluOperation,
        operands: &[VirtualRegister],
        parameter: u64,
    ) -> VirtualRegister {
        self.set_cost(Cost::Free);
        let lane = self.emit_special_read(SpecialRegister::Lane);
        self.emit_compute(alu_op, &[&[lane], operands].concat(), parameter, 32)
    }

    /// Reads `value` from lane `source`. For an inactive source, returns 0 if `zeroes` is set, and
    /// otherwise `old`.
    fn emit_lane_read_or_old(
        &mut self,
        value: VirtualRegister,
        source: VirtualRegister,
        old: VirtualRegister,
        zeroes: VirtualRegister,
    ) -> VirtualRegister {
        let fetched = self.emit_collective(
            CollectiveKind::Read(InactiveSource::Zero),
            None,
            value,
            source,
        );
        let active = self.emit_special_read(SpecialRegister::ActiveLanes);
        let shifted = self.emit_integer("lshr", active, source, 64);
        let either = self.emit_integer("or", shifted, zeroes, 1);
        self.emit_select(either, fetched, old, 64)
    }

    fn emit_update_dpp(
        &mut self,
        old: VirtualRegister,
        operands: &[VirtualRegister],
    ) -> VirtualRegister {
        let source = self.emit_source_lane(vendor::DPP_SOURCE, &operands[1..2], 0);
        let moved = self.emit_lane_read_or_old(operands[0], source, old, operands[4]);
        let is_enabled = self.emit_source_lane(vendor::DPP_ENABLED, &operands[2..4], 0);
        self.emit_select(is_enabled, moved, old, 64)
    }
}
