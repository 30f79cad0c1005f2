//! Describes a compiler's call of libomptarget to the profiler.

use std::ffi::CStr;

use ompdevice_abi::kernel::Ident;
use ompdevice_records::{Directive, Site};

use crate::device::Device;
use crate::omptarget::{self, DataKind, MapArrays};
use crate::profile::{self, Description, caller};
use crate::registry;

pub struct Call {
    pub construct: Construct,
    pub location: *const Ident,
    pub requested_device: i64,
    pub maps: MapArrays,
    pub map_count: u32,
}

pub enum Construct {
    Target { region: usize },
    Data(DataKind),
}

impl Call {
    /// Runs `forward`, which makes this call.
    ///
    /// # Safety
    /// The fields are a compiler's arguments.
    #[inline]
    pub unsafe fn run<T>(self, forward: impl FnOnce() -> T) -> T {
        match profile::is_enabled() {
            // SAFETY: the caller guarantees this.
            true => unsafe { profile::record_directive(|| self.describe(), forward) },
            false => forward(),
        }
    }

    /// Returns `None` for a directive that runs on the host.
    ///
    /// # Safety
    /// As for [`Self::run`].
    unsafe fn describe(&self) -> Option<Description> {
        let device = Device::find(self.requested_device)?;
        // Any lookup loads the images of the libraries that have been opened since the last one.
        omptarget::find_device_address(1, device.number);
        let (directive, (object, offset)) = match self.construct {
            Construct::Target { region } => {
                let name = registry::find_kernel(region)?.name;
                let kernel = name.to_string_lossy().into_owned();
                (
                    Directive::Target { kernel },
                    caller::find_object(name.as_ptr().cast())?,
                )
            }
            Construct::Data(DataKind::Begin) => (Directive::EnterData, caller::find_caller()?),
            Construct::Data(DataKind::End) => (Directive::ExitData, caller::find_caller()?),
            Construct::Data(DataKind::Update) => (Directive::Update, caller::find_caller()?),
        };
        // SAFETY: the caller guarantees that the location is null or valid.
        let location = unsafe { self.location.as_ref().map(|it| CStr::from_ptr(it.source)) };
        Some(Description {
            site: Site {
                directive,
                location: location.unwrap_or_default().to_string_lossy().into_owned(),
                object,
                offset,
            },
            device: device.number,
            gpu: &device.gpu,
            // SAFETY: the caller guarantees this.
            entries: unsafe { self.maps.read_entries(self.map_count) },
        })
    }
}
