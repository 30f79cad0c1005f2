//! GPU models.

use std::fmt;
use std::str::FromStr;

use crate::Vendor;

/// A GPU model, as `--offload-arch` names it. Only the compiler checks that the model exists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Arch(String);

impl Arch {
    pub fn name(&self) -> &str {
        &self.0
    }

    /// Returns the name without an AMD target ID's features: `gfx90a` for `gfx90a:xnack+`.
    pub fn get_model(&self) -> &str {
        self.0.split_once(':').map_or(&self.0, |(model, _)| model)
    }

    pub fn get_vendor(&self) -> Vendor {
        if self.0.starts_with("sm_") {
            Vendor::Nvidia
        } else {
            Vendor::Amd
        }
    }
}

impl FromStr for Arch {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Self> {
        let number = name.strip_prefix("sm_").or(name.strip_prefix("gfx"));
        let well_formed = number.is_some_and(|number| {
            number.starts_with(|c: char| c.is_ascii_digit())
                && (number.chars()).all(|c| c.is_ascii_alphanumeric() || ":+-".contains(c))
        });
        anyhow::ensure!(
            well_formed,
            "unknown GPU architecture `{name}`: name an NVIDIA one such as sm_90, or an AMD one such as gfx90a"
        );
        Ok(Self(name.to_owned()))
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_vendor_and_model() {
        for (name, vendor, model) in [
            ("sm_90a", Vendor::Nvidia, "sm_90a"),
            ("gfx1100", Vendor::Amd, "gfx1100"),
            ("gfx90a:xnack+", Vendor::Amd, "gfx90a"),
        ] {
            let arch: Arch = name.parse().unwrap();
            assert_eq!((arch.get_vendor(), arch.get_model()), (vendor, model));
        }
    }

    #[test]
    fn rejects_malformed_names() {
        for name in ["", "sm_", "sm90", "h100", "gfx", "sm_90/../x", "sm_90 "] {
            assert!(name.parse::<Arch>().is_err(), "{name:?}");
        }
    }
}
