//! The CPU and GPU agents, and their attributes.

use super::{InfoValue, Status, Visitor, visit_items, write_info};
use crate::{
    Gpu,
    driver::{CONFIG, UserData, get_product_name},
};

/// The rate of the clock that `s_memrealtime` reads.
const CLOCK_HERTZ: u64 = 100_000_000;

/// `hsa_agent_t`: the CPU is 1, and the GPUs follow it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Agent(pub u64);

impl Agent {
    /// `None` for the CPU.
    pub fn device(self) -> Option<u32> {
        self.0.checked_sub(2).map(|device| device as u32)
    }

    fn get_info(self, attribute: u32) -> Option<InfoValue> {
        const DEVICE: u32 = 17;
        let Some(device) = self.device() else {
            return (attribute == DEVICE).then_some(InfoValue::U32(0));
        };
        let gpu = &CONFIG.gpu;
        Some(match attribute {
            0 => InfoValue::from_string(gpu.name.split(':').next()?), // NAME
            1 => InfoValue::from_string("AMD"),                       // VENDOR_NAME
            2 => InfoValue::U32(1),                                   // FEATURE: dispatches kernels
            6 => InfoValue::U32(gpu.warp_size as u32),                // WAVEFRONT_SIZE
            7 => InfoValue::Bytes((Gpu::MAX_THREADS as u16).to_ne_bytes().repeat(3)), // WORKGROUP_MAX_DIM
            8 => InfoValue::U32(Gpu::MAX_THREADS), // WORKGROUP_MAX_SIZE
            9 => InfoValue::Bytes(u32::MAX.to_ne_bytes().repeat(3)), // GRID_MAX_DIM
            10 => InfoValue::U32(u32::MAX),        // GRID_MAX_SIZE
            12 => InfoValue::U32(128),             // QUEUES_MAX
            13 => InfoValue::U32(64),              // QUEUE_MIN_SIZE
            14 => InfoValue::U32(1 << 17),         // QUEUE_MAX_SIZE
            DEVICE => InfoValue::U32(1),
            0xA000 => InfoValue::U32(0x74a1), // CHIP_ID, asked of gfx942 alone: an MI300X, which is not an APU
            0xA002 => InfoValue::U32(gpu.processor_count), // COMPUTE_UNIT_COUNT
            0xA009 => InfoValue::from_string(&get_product_name()), // PRODUCT_NAME
            0xA00A => InfoValue::U32(32),     // MAX_WAVES_PER_CU
            0xA011 => InfoValue::from_string(&format!("GPU-{:016x}", device + 1)), // UUID
            0xA016 => InfoValue::U64(CLOCK_HERTZ), // TIMESTAMP_FREQUENCY
            0xA114 => InfoValue::U64(0),      // MEMORY_PROPERTIES: not an APU
            _ => return None,
        })
    }
}

fn get_isa_name() -> String {
    let name = &CONFIG.gpu.name;
    // XNACK (retry after a page fault) lets a kernel access pageable host memory.
    let xnack_suffix = if CONFIG.unified_memory && !name.contains("xnack") {
        ":xnack+"
    } else {
        ""
    };
    format!("amdgcn-amd-amdhsa--{name}{xnack_suffix}")
}

#[unsafe(no_mangle)]
extern "C" fn hsa_iterate_agents(visitor: Visitor<Agent>, data: UserData) -> Status {
    visit_items(
        (1..=1 + u64::from(CONFIG.devices)).map(Agent),
        visitor,
        data,
    )
}

/// # Safety
/// As for `write_info`.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_agent_get_info(agent: Agent, attribute: u32, value: *mut u8) -> Status {
    // SAFETY: the caller guarantees this.
    unsafe { write_info(value, agent.get_info(attribute)) }
}

/// A GPU has one instruction set, whose handle is the agent's own.
#[unsafe(no_mangle)]
extern "C" fn hsa_agent_iterate_isas(
    agent: Agent,
    visitor: Visitor<Agent>,
    data: UserData,
) -> Status {
    visit_items(agent.device().map(|_| agent), visitor, data)
}

/// # Safety
/// As for `write_info`.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_isa_get_info_alt(_isa: Agent, attribute: u32, value: *mut u8) -> Status {
    let info = match attribute {
        0 => Some(InfoValue::U32(get_isa_name().len() as u32 + 1)), // NAME_LENGTH
        1 => Some(InfoValue::from_string(&get_isa_name())),         // NAME
        _ => None,
    };
    // SAFETY: the caller guarantees this.
    unsafe { write_info(value, info) }
}
