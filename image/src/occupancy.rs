//! Computes how many of a kernel's teams can be resident at once.

use super::Resources;

/// The resource limits of an NVIDIA SM or an AMD CU (on RDNA, a pair of CUs).
struct MultiprocessorLimits {
    warp_size: u32,
    warps: u32,
    teams: u32,
    /// The registers of one lane of one SIMD, and their allocation granularity.
    registers: u32,
    register_granule: u32,
    shared_kib: u32,
}

/// Every SM or CU has four SIMDs, each with registers of its own.
const SIMD_COUNT: u32 = 4;

impl MultiprocessorLimits {
    fn from_model(model: &str) -> Option<Self> {
        let nvidia = |warps, teams, shared_kib| Self {
            warp_size: 32,
            warps,
            teams,
            registers: 512,
            register_granule: 8,
            shared_kib,
        };
        let amd = |warp_size, warps, registers, register_granule, shared_kib| Self {
            warp_size,
            warps,
            teams: warps,
            registers,
            register_granule,
            shared_kib,
        };
        let number = model.strip_prefix("sm_");
        Some(
            match number.map_or(model, |number| number.trim_end_matches(['a', 'f'])) {
                "70" | "72" => nvidia(64, 32, 96),
                "75" => nvidia(32, 16, 64),
                "80" => nvidia(64, 32, 164),
                "86" => nvidia(48, 16, 100),
                "87" => nvidia(48, 16, 164),
                "89" | "120" | "121" => nvidia(48, 24, 100),
                "90" | "100" | "103" => nvidia(64, 32, 228),
                "gfx900" | "gfx906" | "gfx908" => amd(64, 40, 256, 4, 64),
                "gfx90a" | "gfx942" => amd(64, 32, 512, 8, 64),
                "gfx950" => amd(64, 32, 512, 8, 160),
                "gfx1030" | "gfx1031" | "gfx1032" | "gfx1102" => amd(32, 64, 1024, 16, 128),
                "gfx1100" | "gfx1101" | "gfx1200" | "gfx1201" => amd(32, 64, 1536, 24, 128),
                _ => return None,
            },
        )
    }
}

/// The maximum residency of a kernel on one SM or CU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Occupancy {
    pub teams: u32,
    /// Resident warps, as a percentage of the hardware limit.
    pub percent: u32,
}

impl Occupancy {
    /// `model` is a name such as `sm_90` or `gfx90a`. Returns `None` if its limits are unknown.
    pub fn compute(model: &str, threads: u32, resources: &Resources) -> Option<Self> {
        let limits = MultiprocessorLimits::from_model(model)?;
        let team_warps = threads.div_ceil(limits.warp_size);
        let granule_count = resources.registers.max(1).div_ceil(limits.register_granule);
        let warps = (SIMD_COUNT * (limits.registers / limits.register_granule / granule_count))
            .min(limits.warps);
        let shared_memory_limit = (limits.shared_kib * 1024).checked_div(resources.shared_bytes);
        let teams = (warps.checked_div(team_warps)?).min(shared_memory_limit.unwrap_or(u32::MAX));
        let teams = teams.min(limits.teams);
        Some(Self {
            teams,
            percent: 100 * teams * team_warps / limits.warps,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn computes_occupancy_from_limiting_resource() {
        for (arch, threads, registers, shared_bytes, teams, percent) in [
            ("sm_90", 128, 32, 0, 16, 100),
            ("sm_90a", 128, 84, 1216, 5, 31),
            ("sm_90", 32, 16, 0, 32, 50),
            ("sm_90", 128, 16, 48 << 10, 4, 25),
            ("gfx90a", 256, 64, 0, 8, 100),
            ("gfx90a", 256, 106, 80, 4, 50),
            ("gfx1100", 256, 97, 0, 6, 75),
        ] {
            let resources = Resources {
                registers,
                shared_bytes,
                ..Resources::default()
            };
            let actual = Occupancy::compute(arch, threads, &resources);
            assert_eq!(
                actual,
                Some(Occupancy { teams, percent }),
                "{arch} {registers}"
            );
        }
    }
}
