//! What an image's kernels need from the host while they run: output, heap memory and stack space.
//!
//! An image asks for a service by defining a variable of [`ompdevice_abi::services`]. Before its first
//! launch on a device, this fills in those variables and starts a thread that serves them. Later
//! launches make no driver call for that, and an image without such variables costs nothing.

mod format;
mod rpc;
mod server;
mod stack;

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr;

use object::{Object, ObjectSymbol};
use ompdevice_abi::services::{self, DeviceNumbers, RpcClient, StackGuard};
use ompdevice_image::Elf;
use parking_lot::RwLock;

use self::server::{Channel, Server};
use self::stack::StackRequirement;
use crate::device::Device;
use crate::omptarget::{self, OffloadEntry};
use crate::reserve;

#[derive(Clone, Copy, PartialEq)]
enum Service {
    Rpc,
    Heap,
    DeviceNumbers,
    StackGuard,
}

/// In the order of [`Service`]: each variable's name and size.
const VARIABLES: [(&str, usize); 4] = [
    (services::RPC_CLIENT, size_of::<RpcClient<u32>>()),
    (services::HEAP_MAILBOX, size_of::<usize>()),
    (services::DEVICE_NUMBERS, size_of::<DeviceNumbers>()),
    (services::STACK_GUARD, size_of::<StackGuard<u32>>()),
];

/// The kernels with which libomptarget runs an image's destructors, when it closes a device.
const DESTRUCTOR_KERNELS: [&str; 2] = ["nvptx$device$fini", "amdgcn.device.fini"];

/// The services of one executable or shared library.
pub struct Services {
    /// Maps each variable to a zeroed buffer on the host, so that libomptarget finds its address.
    entries: [OffloadEntry; VARIABLES.len()],
    /// For each image, whether it defines each variable.
    definitions: Vec<[bool; VARIABLES.len()]>,
    has_destructors: bool,
    stack: StackRequirement,
    connections: RwLock<Vec<Connection>>,
}

// SAFETY: the entries point to leaked memory that nothing writes.
unsafe impl Send for Services {}
// SAFETY: as above.
unsafe impl Sync for Services {}

/// The services on one device.
struct Connection {
    device: c_int,
    reserve: Option<reserve::SharedReserve>,
    server: Option<Server>,
}

impl Services {
    pub fn new(images: &[&[u8]]) -> Self {
        let mut services = Self {
            entries: VARIABLES.map(|(name, bytes)| create_entry(name, bytes)),
            definitions: vec![[false; VARIABLES.len()]; images.len()],
            has_destructors: false,
            stack: StackRequirement::default(),
            connections: RwLock::default(),
        };
        for (image, definitions) in images.iter().zip(&mut services.definitions) {
            // An image for the JIT compiler is bitcode, and keeps libomptarget's server.
            let Ok(elf) = Elf::parse(*image) else {
                continue;
            };
            let symbols = elf.symbols().filter(|symbol| !symbol.is_undefined());
            for name in symbols.filter_map(|symbol| symbol.name().ok()) {
                services.has_destructors |= DESTRUCTOR_KERNELS.contains(&name);
                if let Some(index) = VARIABLES.iter().position(|it| it.0 == name) {
                    definitions[index] = true;
                }
            }
            services.stack.add_image(&elf);
        }
        services
    }

    /// Whether a kernel may fail unless [`Self::prepare_launch`] precedes it.
    pub fn is_needed(&self) -> bool {
        self.definitions.as_flattened().contains(&true)
    }

    /// Returns the entries to put before those of the image `image_index`, or of the host if that is
    /// `None`. libomptarget pairs the two lists by index, and skips an entry that is empty.
    pub fn list_entries(&self, image_index: Option<usize>) -> Vec<OffloadEntry> {
        let is_defined = |index: usize| self.definitions.iter().any(|it| it[index]);
        let indices = (0..VARIABLES.len()).filter(|&index| is_defined(index));
        Vec::from_iter(indices.map(|index| match image_index {
            Some(image) if !self.definitions[image][index] => OffloadEntry {
                address: ptr::null_mut(),
                bytes: 0,
                ..self.entries[index]
            },
            _ => self.entries[index],
        }))
    }

    /// Runs `register`, in which libomptarget may open the devices.
    pub fn run_registration(&self, register: impl FnOnce()) {
        self.stack.run_registration(register)
    }

    /// Call this before each launch.
    pub fn prepare_launch(&self, device: &Device, kernel_name: &CStr) {
        self.stack.check_kernel(device, kernel_name);
        let find_reserve = |connections: &[Connection]| {
            let connection = connections.iter().find(|it| it.device == device.number)?;
            Some(connection.reserve.clone())
        };
        let known_reserve = find_reserve(&self.connections.read());
        let reserve = known_reserve.unwrap_or_else(|| {
            let mut connections = self.connections.write();
            find_reserve(&connections).unwrap_or_else(|| {
                let connection = self.connect(device);
                connections.push_mut(connection).reserve.clone()
            })
        });
        reserve.inspect(|reserve| reserve.refill());
    }

    fn connect(&self, device: &Device) -> Connection {
        let number = device.number;
        let stack_bytes = self.stack.apply(device);
        let find = |service| self.find_variable(service, number);
        if let Some(variable) = find(Service::DeviceNumbers) {
            let numbers = DeviceNumbers {
                number: number as u32,
                count: omptarget::omp_get_num_devices() as u32,
            };
            write_variable(variable, &numbers, number);
        }
        let variables @ [client, mailbox, guard] =
            [Service::Rpc, Service::Heap, Service::StackGuard].map(find);
        let context = device.cuda_context.filter(|_| mailbox.is_some());
        let reserve = context.map(reserve::get_reserve);
        let server = variables.iter().any(Option::is_some).then(|| {
            let channel = Channel::allocate(number);
            client.inspect(|&it| write_variable(it, &channel.port.create_client(), number));
            mailbox.inspect(|&it| write_variable(it, &&channel.heap, number));
            let stack_guard = StackGuard {
                overflow_flag: &channel.stack_overflow,
                stack_bytes,
            };
            guard.inspect(|&it| write_variable(it, &stack_guard, number));
            Server::start(channel, number, reserve.clone(), stack_bytes)
        });
        Connection {
            device: number,
            reserve,
            server,
        }
    }

    /// Returns `None` if the image that the device has loaded does not define the variable.
    fn find_variable(&self, service: Service, device: c_int) -> Option<*mut c_void> {
        let index = service as usize;
        let is_defined = self.definitions.iter().any(|it| it[index]);
        let address =
            is_defined.then(|| omptarget::omp_get_mapped_ptr(self.entries[index].address, device));
        address.filter(|address| !address.is_null())
    }

    /// Call this before the library is unregistered, which may free the servers' memory.
    pub fn disconnect(&self) {
        let connections = std::mem::take(&mut *self.connections.write());
        for Connection {
            device,
            reserve,
            server,
        } in connections
        {
            if !server.is_some_and(Server::stop) {
                // A forked child must not call the driver.
                std::mem::forget(reserve);
                continue;
            }
            if !self.has_destructors {
                continue;
            }
            for service in [Service::Rpc, Service::Heap, Service::StackGuard] {
                let zeros = vec![0u8; VARIABLES[service as usize].1];
                (self.find_variable(service, device))
                    .inspect(|&variable| write_variable(variable, &zeros[..], device));
            }
        }
    }
}

/// libomptarget keeps the mapping after the library is unregistered, so its memory is leaked.
fn create_entry(name: &str, bytes: usize) -> OffloadEntry {
    OffloadEntry {
        reserved: 0,
        version: 1,
        kind: OffloadEntry::OPENMP_KIND,
        flags: 0,
        address: vec![0u8; bytes].leak().as_mut_ptr().cast(),
        name: CString::new(name).expect("it has no NUL").into_raw(),
        bytes: bytes as u64,
        data: 0,
        auxiliary_address: ptr::null_mut(),
    }
}

/// `variable` is the device address of a variable of `value`'s size.
fn write_variable<T: ?Sized>(variable: *mut c_void, value: &T, device: c_int) {
    let (source, host) = (
        ptr::from_ref(value).cast(),
        omptarget::omp_get_num_devices(),
    );
    // SAFETY: `value` is readable, and the driver checks the device's range.
    let status = unsafe {
        omptarget::omp_target_memcpy(variable, source, size_of_val(value), 0, 0, device, host)
    };
    assert_eq!(status, 0, "cannot copy to device {device}");
}
