//! Lowers a module of LLVM IR to a [`Program`], and allocates its variables.
//!
//! An unsupported instruction becomes an `Op::Abort`, so it is an error only if executed.

mod aggregate;
mod amdgcn;
mod assembly;
mod builder;
mod call;
mod constant;
mod control_flow;
mod function;
mod intrinsic;
mod memory;
mod numeric;
mod nvvm;
mod passes;
mod values;

use anyhow::{Context, Result};
use llvm_sys::{LLVMCallConv, LLVMLinkage};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Gpu, MemoryLocation, Vendor,
    ir::{Module, Type, Value},
    memory::{AllocationKind, GlobalMemory},
    program::{Function, Program, Signature, VirtualRegister},
};
use builder::Builder;

const SHARED_SPACE: u32 = 3;
const CONSTANT_SPACE: u32 = 4;
const PRIVATE_SPACE: u32 = 5;

/// The gap between variables, in which an access is out of bounds.
const RED_ZONE: u64 = 16;

/// The state that all the functions of a module share during lowering.
struct ModuleLowering<'a> {
    module: &'a Module,
    gpu: &'a Gpu,
    program: Program,
    /// The address of each function and variable within its own address space.
    addresses: FxHashMap<Value, u64>,
    /// The symbols for dynamic shared memory that have no absolute address.
    dynamic_shared: Vec<Value>,
    constant_registers: FxHashMap<u64, VirtualRegister>,
    source_lines: FxHashMap<usize, u32>,
}

pub fn lower(
    mut module: Module,
    gpu: &Gpu,
    memory: &mut GlobalMemory,
    device: u32,
) -> Result<Program> {
    let unoptimised: FxHashSet<Value> = module
        .functions()
        .filter(|f| f.has_attribute("optnone"))
        .collect();
    if gpu.vendor == Vendor::Amd {
        module.structurize(gpu.processor_name())?;
    }
    let mut lowering = ModuleLowering {
        module: &module,
        gpu,
        program: Program {
            code_address: memory.reserve_code(),
            source_lines: vec![Vec::new()],
            ..Program::default()
        },
        addresses: FxHashMap::default(),
        dynamic_shared: Vec::new(),
        constant_registers: FxHashMap::default(),
        source_lines: FxHashMap::default(),
    };
    lowering.intern_constant(0);

    let functions: Vec<Value> = module
        .functions()
        .filter(|function| !function.is_declaration())
        .collect();
    for (index, &function) in functions.iter().enumerate() {
        lowering
            .addresses
            .insert(function, lowering.program.get_function_address(index));
    }
    lowering.lay_out_shared(&functions);
    lowering.allocate_variables(memory, device)?;
    for function in functions {
        lowering.select_dynamic_shared_address(function);
        if is_kernel(function) {
            let signature = lowering.build_signature(function);
            lowering.program.kernels.insert(function.name(), signature);
        }
        function::lower_function(
            Builder::new(&mut lowering),
            function,
            !unoptimised.contains(&function),
        );
    }
    lowering.add_constructor_kernels()?;
    Ok(lowering.program)
}

fn is_kernel(function: Value) -> bool {
    let kernels = [
        LLVMCallConv::LLVMPTXKernelCallConv as u32,
        LLVMCallConv::LLVMAMDGPUKERNELCallConv as u32,
    ];
    kernels.contains(&function.calling_convention())
}

/// Returns the bytes of shared memory that AMD's LDS lowering pass allocated for `function`.
fn get_static_lds_bytes(function: Value) -> Option<u32> {
    function
        .get_attribute_integers("amdgpu-lds-size")
        .first()
        .copied()
}

/// The type of an argument of a function or a call that is passed in memory.
fn get_indirect_argument_type(owner: Value, index: usize) -> Option<Type> {
    owner
        .get_pointee_type(index, "byval")
        .or(owner.get_pointee_type(index, "byref"))
}

/// A kernel that calls the functions in `list`. The back ends generate it after the IR is embedded.
struct ConstructorKernel {
    list: &'static str,
    nvidia: &'static str,
    amd: &'static str,
    reversed: bool,
}

const CONSTRUCTOR_KERNELS: [ConstructorKernel; 2] = [
    ConstructorKernel {
        list: "llvm.global_ctors",
        nvidia: "nvptx$device$init",
        amd: "amdgcn.device.init",
        reversed: false,
    },
    ConstructorKernel {
        list: "llvm.global_dtors",
        nvidia: "nvptx$device$fini",
        amd: "amdgcn.device.fini",
        reversed: true,
    },
];

impl ModuleLowering<'_> {
    fn intern_constant(&mut self, value: u64) -> VirtualRegister {
        let (constants, width) = (&mut self.program.constants, self.gpu.warp_size);
        *self.constant_registers.entry(value).or_insert_with(|| {
            constants.extend(std::iter::repeat_n(value, width));
            VirtualRegister::from_constant_index(constants.len() / width - 1)
        })
    }

    fn get_constant_value(&self, register: VirtualRegister) -> Option<u64> {
        register
            .is_constant()
            .then(|| self.program.constants[register.index() * self.gpu.warp_size])
    }

    fn get_variable_alignment(&self, variable: Value) -> u64 {
        match variable.alignment() {
            0 => self.module.get_alignment(variable.value_type()),
            explicit => explicit,
        }
    }

    fn lay_out_shared(&mut self, functions: &[Value]) {
        // Dynamic shared memory may follow AMD's LDS variables, up to the hardware's limit.
        let is_packed = functions.iter().any(|&f| get_static_lds_bytes(f).is_some());
        let mut end = if is_packed {
            self.gpu.get_max_shared_bytes().into()
        } else {
            0
        };
        for variable in self
            .module
            .variables()
            .filter(|variable| variable.ty().address_space() == SHARED_SPACE)
        {
            let size = self.module.get_allocation_size(variable.value_type());
            if let Some(address) = self
                .module
                .get_metadata_integer(variable, "absolute_symbol")
            {
                self.addresses.insert(variable, address);
            } else if variable.is_declaration() || size == 0 {
                self.dynamic_shared.push(variable);
            } else {
                let start =
                    (end + RED_ZONE).next_multiple_of(self.get_variable_alignment(variable));
                end = start + size;
                self.addresses.insert(variable, start);
                self.program.shared.push((variable.name(), start..end));
            }
        }
        self.program.dynamic_shared = (end + RED_ZONE).next_multiple_of(256);
        self.set_dynamic_shared_address(self.program.dynamic_shared);
    }

    /// AMD's LDS lowering pass assigns an absolute address to a kernel's dynamic shared memory if
    /// its callees use it too. The kernel's body must then use the same address.
    fn select_dynamic_shared_address(&mut self, function: Value) {
        let name = format!("llvm.amdgcn.{}.dynlds", function.name());
        let fixed = self
            .module
            .find_variable(&name)
            .and_then(|variable| self.addresses.get(&variable));
        self.set_dynamic_shared_address(fixed.copied().unwrap_or(self.program.dynamic_shared));
    }

    fn set_dynamic_shared_address(&mut self, address: u64) {
        for &variable in &self.dynamic_shared {
            self.addresses.insert(variable, address);
        }
    }

    fn allocate_variables(&mut self, memory: &mut GlobalMemory, device: u32) -> Result<()> {
        let in_global_memory = |variable: &Value| {
            let is_appending = variable.linkage() == LLVMLinkage::LLVMAppendingLinkage;
            variable.ty().address_space() != SHARED_SPACE
                && !variable.is_declaration()
                && !is_appending
        };
        let variables: Vec<Value> = self.module.variables().filter(in_global_memory).collect();
        for &variable in &variables {
            let (name, size) = (
                variable.name(),
                self.module.get_allocation_size(variable.value_type()),
            );
            let is_undefined = variable.initializer().is_some_and(Value::is_undefined);
            let allocation_kind = AllocationKind::Variable {
                name: name.clone(),
                align: self.get_variable_alignment(variable),
                is_undefined,
                is_read_only: variable.is_read_only()
                    || variable.ty().address_space() == CONSTANT_SPACE,
            };
            let address = memory.allocate(size, MemoryLocation::Device(device), allocation_kind);
            let address = address.with_context(|| {
                format!("out of device memory: cannot allocate {size} bytes for `{name}`")
            })?;
            self.addresses.insert(variable, address);
            self.program.variables.insert(name, address..address + size);
        }
        for alias in self.module.aliases() {
            if let Some(addresses) = self.program.find_variable(&alias.aliasee().name()) {
                self.program.variables.insert(alias.name(), addresses);
            }
        }
        // A leading byte of 1 is no part of a symbol, so such a declaration can name a definition.
        for declaration in self.module.variables() {
            if let Some(name) = declaration.name().strip_prefix('\x01')
                && let Some(addresses) = self.program.find_variable(name)
            {
                self.addresses.insert(declaration, addresses.start);
            }
        }
        for variable in variables {
            let view = memory
                .get_view(self.addresses[&variable])
                .context("a variable has no allocation")?;
            if let Some(value) = variable.initializer() {
                let written = Builder::new(self).write_constant(value, &view, view.base);
                written.with_context(|| format!("cannot initialise `{}`", variable.name()))?;
            }
        }
        Ok(())
    }

    fn build_signature(&self, kernel: Value) -> Signature {
        let mut end = 0u64;
        let arguments = kernel.parameters().enumerate().map(|(index, parameter)| {
            let ty = get_indirect_argument_type(kernel, index).unwrap_or(parameter.ty());
            let start = end.next_multiple_of(self.module.get_alignment(ty));
            end = start + self.module.get_allocation_size(ty);
            start..end
        });
        let nvidia_limit = kernel
            .get_attribute_integers("nvvm.maxntid")
            .into_iter()
            .reduce(u32::saturating_mul);
        // The attribute is `minimum,maximum`. The code object records only the maximum.
        let amd_limit = kernel
            .get_attribute_integers("amdgpu-flat-work-group-size")
            .get(1)
            .copied();
        Signature {
            fixed_stack_bytes: 0,
            has_dynamic_stack: false,
            function: self.program.functions.len(),
            arguments: arguments.collect(),
            max_threads: nvidia_limit
                .or(amd_limit)
                .unwrap_or(Gpu::MAX_THREADS)
                .min(Gpu::MAX_THREADS),
            static_lds_bytes: get_static_lds_bytes(kernel).unwrap_or(0).into(),
            shared_table_index: self
                .module
                .get_metadata_integer(kernel, "llvm.amdgcn.lds.kernel.id")
                .unwrap_or(0),
        }
    }

    fn add_constructor_kernels(&mut self) -> Result<()> {
        for kernel in CONSTRUCTOR_KERNELS {
            let name = if self.gpu.is_nvidia() {
                kernel.nvidia
            } else {
                kernel.amd
            };
            let list = self.module.find_variable(kernel.list);
            let Some(list) = list
                .and_then(Value::initializer)
                .filter(|_| !self.program.kernels.contains_key(name))
            else {
                continue;
            };
            let mut entries: Vec<Value> = (0..list.ty().member_count().unwrap_or(0))
                .map(|i| list.member(i))
                .collect();
            entries.sort_by_key(|entry| entry.member(0).as_integer());
            if kernel.reversed {
                entries.reverse();
            }
            let signature = Signature {
                function: self.program.functions.len(),
                max_threads: 1,
                ..Signature::default()
            };
            self.program.kernels.insert(name.into(), signature);
            let mut builder = Builder::new(self);
            for entry in entries {
                let callee = builder.get_register(entry.member(1))?;
                builder.emit_call(callee, Vec::new(), Vec::new());
            }
            builder.emit_return(Vec::new());
            builder.finish_function(Function {
                name: name.into(),
                ..Function::default()
            });
        }
        Ok(())
    }
}
