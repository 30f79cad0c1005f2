//! A kernel, and the configuration that the host and the runtime read from its environment.

use ompdevice_abi::kernel::{ConfigurationField, ExecutionMode};
use ompdevice_abi::{attributes, symbols};
use ompdevice_ir::{Call, Function, Module, Value, Variable};

/// A value of [`attributes::UNLOWERED_KERNEL`].
pub const FLANG: &str = "flang";

#[derive(Clone, Copy)]
pub struct Kernel {
    pub function: Function,
    environment: Variable,
}

impl Kernel {
    /// A bare kernel has no environment, and is left out.
    pub fn find_all(module: Module) -> Vec<Self> {
        module
            .find_calls(symbols::TARGET_INIT)
            .into_iter()
            .rev()
            .filter_map(Self::from_init_call)
            .filter(|it| it.function.has_attribute("kernel"))
            .collect()
    }

    /// With `-g`, the call of `__kmpc_target_init` is at first in a function that the kernel calls.
    pub fn from_init_call(call: Call) -> Option<Self> {
        let environment = call
            .arguments()
            .first()?
            .strip_pointer_casts()
            .as_variable()?;
        (!environment.is_declaration()).then_some(Self {
            function: call.function(),
            environment,
        })
    }

    pub fn is_fortran(self) -> bool {
        self.function
            .get_attribute(attributes::UNLOWERED_KERNEL)
            .as_deref()
            == Some(FLANG)
    }

    fn get_initializer(self) -> Value {
        self.environment
            .initializer()
            .expect("the environment is defined")
    }

    fn get_configuration(self) -> Value {
        self.get_initializer()
            .get_member(0)
            .expect("the configuration is the first member")
    }

    fn get_field_value(self, field: ConfigurationField) -> Value {
        self.get_configuration()
            .get_member(field as usize)
            .expect("the configuration has the field")
    }

    pub fn get_field(self, field: ConfigurationField) -> i32 {
        self.get_field_value(field)
            .as_integer()
            .expect("every field is an integer") as i32
    }

    pub fn set_field(self, field: ConfigurationField, value: i32) {
        let value = self
            .get_field_value(field)
            .get_type()
            .const_integer(value.into());
        let configuration = self.get_configuration().with_member(field as usize, value);
        self.environment
            .set_initializer(self.get_initializer().with_member(0, configuration));
    }

    /// The host clamps a launch to this, and the back ends compile for it.
    pub fn set_max_threads(self, thread_count: u32) {
        self.set_field(ConfigurationField::MaxThreads, thread_count as i32);
        let attributes = [
            ("omp_target_thread_limit", ""),
            ("nvvm.maxntid", ""),
            ("amdgpu-flat-work-group-size", "1,"),
        ];
        for (name, prefix) in attributes
            .into_iter()
            .filter(|it| self.function.has_attribute(it.0))
        {
            self.function
                .set_attribute(name, &format!("{prefix}{thread_count}"));
        }
    }

    pub fn get_mode(self) -> ExecutionMode {
        ExecutionMode::from_bits_retain(self.get_field(ConfigurationField::ExecutionMode) as u8)
    }

    pub fn set_mode(self, mode: ExecutionMode) {
        self.set_field(ConfigurationField::ExecutionMode, mode.bits().into());
        let copy_name = format!("{}_exec_mode", self.function.name());
        if let Some(copy) = self.function.module().find_variable(&copy_name) {
            copy.set_initializer(copy.value_type().const_integer(mode.bits().into()));
        }
    }
}
