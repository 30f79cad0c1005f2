//! The steps of a target region.

use std::ffi::{CStr, c_int};
use std::num::NonZeroU32;

use ompdevice_abi::kernel::{IS_ENVIRONMENT_LAST, Ident};
use ompdevice_abi::maps::MapType;
use ompdevice_abi::release::LLVM_RELEASE;

use crate::arguments::{self, Plan};
use crate::corrections;
use crate::device::Device;
use crate::driver::Operation;
use crate::launch_size::{ENVIRONMENT_LIMITS, LaunchRequest, LaunchSize};
use crate::omptarget::{self, KernelArguments, LaunchFlags, MapArrays, MapEntry};
use crate::registry::{self, Kernel};
use crate::tables::KernelTable;

/// The parameters of `__tgt_target_kernel`.
pub struct Launch {
    pub location: *const Ident,
    /// -1 for the default device.
    pub requested_device: i64,
    /// -1 without `teams`. The launch's size is in `arguments`.
    pub team_count: i32,
    pub thread_limit: i32,
    pub region: usize,
    pub arguments: KernelArguments,
}

impl Launch {
    /// Returns zero, or else the region is to run on the host.
    ///
    /// # Safety
    /// The fields are a compiler's arguments for `__tgt_target_kernel`.
    pub unsafe fn run(mut self) -> c_int {
        let device = Device::find(self.requested_device);
        // SAFETY: the caller guarantees this.
        unsafe {
            match (device, registry::find_kernel(self.region)) {
                (Some(device), Some(kernel)) => self.run_on_device(device, &kernel),
                _ => self.forward(),
            }
        }
    }

    /// # Safety
    /// As for [`Self::run`].
    unsafe fn run_on_device(&mut self, device: &'static Device, kernel: &Kernel) -> c_int {
        kernel.library.services.prepare_launch(device, kernel.name);
        let table = kernel.find_table(device.number);
        self.choose_size(device, table);
        // SAFETY: the caller guarantees this.
        let entries = unsafe { self.arguments.maps.read_entries(self.arguments.count) };
        let claim = device.claims.acquire(&entries);
        let parameters = table.parameters.as_deref();
        assert!(
            parameters.is_none() || self.arguments.version == KernelArguments::CURRENT_VERSION,
            "a target region was compiled by another release than LLVM {LLVM_RELEASE}: compile it again"
        );
        let mut plan = match parameters {
            // SAFETY: the caller guarantees this.
            Some(parameters) => unsafe {
                arguments::plan_launch(device, &claim, &entries, parameters)
            },
            None => Plan::new(device, &entries),
        };
        let has_outputs = omptarget::list_outputs(&plan.entries).next().is_some();
        let is_absent = |address| omptarget::find_device_address(address, device.number).is_none();
        let may_copy_back = has_outputs && !device.shares_host_memory;
        let shares_temporary =
            may_copy_back && claim.add_outputs(omptarget::list_outputs(&plan.entries), is_absent);
        if shares_temporary {
            plan.map_early();
        }
        corrections::correct_entries(&mut plan.entries);
        device
            .mappings
            .invalidate_descriptors(plan.entries.iter().filter(|it| may_change_present_data(it)));

        if IS_ENVIRONMENT_LAST
            && parameters.is_some_and(|all| all.iter().any(|it| it.word_mask != 0))
        {
            plan.entries.push(MapEntry::from_argument(0));
        }

        let may_reduce = table.reduction_bytes != Some(0);
        let can_pass_environment = parameters.is_some() && self.arguments.dynamic_shared_bytes == 0;
        let scratch = (table
            .reduction_bytes
            .filter(|_| may_reduce && can_pass_environment))
        .and_then(|bytes| device.reductions.acquire(bytes, device.number));
        if let Some(scratch) = &scratch {
            self.pass_environment(&mut plan.entries, scratch.get_address());
        }
        // The region's task waits in its place. libomptarget's own reduction buffer needs that too,
        // as it is freed only by a blocking wait.
        if may_reduce || may_copy_back || plan.needs_completion() {
            self.arguments.flags.remove(LaunchFlags::NO_WAIT);
        }

        if !self.arguments.flags.contains(LaunchFlags::NO_WAIT) {
            arguments::resolve_lookups(&mut plan.entries, device.number);
        }

        // SAFETY: the caller guarantees this.
        let short_location = unsafe { shorten_unknown_location(self.location) };
        self.location = short_location
            .as_ref()
            .map_or(self.location, std::ptr::from_ref);
        self.region = kernel.registered_region;
        let operation = Operation::Launch {
            uses_driver_printf: kernel.library.tables.iter().any(|it| it.uses_driver_printf),
        };
        let status = MapArrays::run_with(&mut plan.entries, |maps, count| {
            (self.arguments.maps, self.arguments.count) = (maps, count);
            // SAFETY: the plan's entries give the kernel the arguments that its table describes.
            operation.run(|| unsafe { self.forward() })
        });
        if shares_temporary {
            claim.wait_for_earlier_constructs();
        }
        plan.finish();
        status
    }

    /// Gives the kernel the launch environment at `address`, in place of libomptarget's.
    fn pass_environment(&mut self, entries: &mut Vec<MapEntry>, address: usize) {
        let environment = MapEntry::from_argument(address);
        if IS_ENVIRONMENT_LAST {
            let mut arguments = entries
                .iter_mut()
                .filter(|it| it.has(MapType::TARGET_PARAM));
            *arguments
                .next_back()
                .expect("the compiler has an entry for it") = environment;
            if self.team_count != -1 {
                self.team_count = self.arguments.team_count[0] as i32;
            }
            self.thread_limit = self.arguments.thread_limit[0] as i32;
        } else {
            omptarget::insert_entry(entries, 0, environment);
        }
        self.arguments.version = KernelArguments::VERSION_WITHOUT_ENVIRONMENT;
    }

    fn choose_size(&mut self, device: &Device, table: &KernelTable) {
        let Some(hints) = table.launch_hints else {
            return;
        };
        let KernelArguments {
            team_count: [teams, ..],
            thread_limit: [threads, ..],
            trip_count,
            ..
        } = &mut self.arguments;
        let request = LaunchRequest {
            hints,
            resources: &table.resources,
            trip_count: *trip_count,
            clauses: LaunchSize {
                team_count: NonZeroU32::new(*teams),
                thread_count: NonZeroU32::new(*threads),
            },
            environment: *ENVIRONMENT_LIMITS,
        };
        let size = request.choose_size(&device.gpu);
        [*teams, *threads] =
            [size.team_count, size.thread_count].map(|it| it.map_or(0, NonZeroU32::get));
    }

    /// Maps the arguments and launches. Waits too, unless the flags have `NO_WAIT`.
    ///
    /// # Safety
    /// The arguments are valid for the kernel.
    unsafe fn forward(&mut self) -> c_int {
        // SAFETY: the caller guarantees this.
        unsafe {
            omptarget::__tgt_target_kernel(
                self.location,
                self.requested_device,
                self.team_count,
                self.thread_limit,
                self.region,
                &mut self.arguments,
            )
        }
    }
}

fn may_change_present_data(entry: &MapEntry) -> bool {
    entry.mapper != 0 || entry.has_pointer() || entry.has(MapType::ALWAYS)
}

/// libomptarget copies and parses the location for each map, and allocates less for a short one.
///
/// # Safety
/// `location` is null or valid.
unsafe fn shorten_unknown_location(location: *const Ident) -> Option<Ident> {
    // SAFETY: the caller guarantees this.
    let (location, source) = unsafe {
        location
            .as_ref()
            .map(|it| (it, CStr::from_ptr(it.source)))?
    };
    (source == c";unknown;unknown;0;0;;").then_some(Ident {
        reserved: location.reserved,
        source: c";?;?;0;0;;".as_ptr(),
    })
}
