//! The GPU vendors.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Vendor {
    Nvidia,
    Amd,
}

impl Vendor {
    pub const ALL: [Self; 2] = [Self::Nvidia, Self::Amd];

    pub fn from_triple(triple: &str) -> Option<Self> {
        let architecture = triple.split('-').next();
        (Self::ALL.into_iter()).find(|vendor| vendor.triple().split('-').next() == architecture)
    }

    pub const fn triple(self) -> &'static str {
        match self {
            Self::Nvidia => "nvptx64-nvidia-cuda",
            Self::Amd => "amdgcn-amd-amdhsa",
        }
    }

    /// As in `libomptarget-<target>.bc`.
    pub const fn target(self) -> &'static str {
        match self {
            Self::Nvidia => "nvptx",
            Self::Amd => "amdgpu",
        }
    }

    /// Whether the lanes of a warp share one program counter, so that none can wait for another.
    pub const fn is_lock_step(self) -> bool {
        matches!(self, Self::Amd)
    }

    /// The threads that clang and libomptarget give a block if no clause limits them.
    pub const fn default_block_size(self) -> u32 {
        match self {
            Self::Nvidia => 128,
            Self::Amd => 256,
        }
    }

    /// The most static shared memory that a kernel can have.
    pub const fn max_shared_bytes(self) -> u64 {
        match self {
            Self::Nvidia => 48 << 10,
            Self::Amd => 64 << 10,
        }
    }
}
