//! The GPUs that can be simulated.

use anyhow::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Nvidia,
    Amd,
}

#[derive(Clone, Debug)]
pub struct Gpu {
    pub name: String,
    pub vendor: Vendor,
    /// 90 for sm_90, and 0 on AMD.
    pub capability: u32,
    pub warp_size: usize,
    /// Multiprocessors or compute units, from which the host library sizes its default grids.
    pub processor_count: u32,
}

fn strip_features(name: &str) -> &str {
    name.split(':').next().unwrap_or(name)
}

impl Gpu {
    pub const MAX_THREADS: u32 = 1024;

    pub fn from_name(name: &str) -> Result<Gpu> {
        let capability = name
            .strip_prefix("sm_")
            .and_then(|rest| rest.trim_end_matches(['a', 'f']).parse().ok());
        let processor = strip_features(name);
        // The counts are those of an H100, an MI300X, an MI210 and a Radeon RX 7900 XTX.
        let (vendor, warp_size, processor_count) = match (capability, processor.strip_prefix("gfx"))
        {
            (Some(_), _) => (Vendor::Nvidia, 32, 132),
            (_, Some("942" | "950")) => (Vendor::Amd, 64, 304),
            (_, Some(model)) if model.len() == 3 => (Vendor::Amd, 64, 104),
            (_, Some(model)) if model.len() == 4 => (Vendor::Amd, 32, 96),
            _ => bail!(
                "`{name}` is not a GPU architecture: expected a name such as sm_90, gfx90a or gfx1100"
            ),
        };
        Ok(Gpu {
            name: name.into(),
            vendor,
            capability: capability.unwrap_or(0),
            warp_size,
            processor_count,
        })
    }

    /// The name without AMD's features, such as `:xnack+`.
    pub fn processor_name(&self) -> &str {
        strip_features(&self.name)
    }

    pub fn is_nvidia(&self) -> bool {
        self.vendor == Vendor::Nvidia
    }

    /// Returns the maximum shared memory per team, in bytes.
    pub fn get_max_shared_bytes(&self) -> u32 {
        match self.vendor {
            Vendor::Nvidia => 227 << 10,
            Vendor::Amd => 64 << 10,
        }
    }
}
