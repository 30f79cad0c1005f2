//! Runs the same operations on the host and on the simulator, over edge values and seeded random ones.

use std::sync::Arc;

use fastrand::Rng;
use ompdevice_sim::{Config, Gpu, Kernel, LaunchGeometry, MemoryLocation, Simulator};

use crate::host::JitModule;

/// The last warp is partial, to cover both the dense and the sparse loop over lanes.
const SAMPLE_COUNT: usize = 32 * 12 + 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Integer(u32),
    /// Its name, and the widths of its exponent and of its stored fraction.
    Float(&'static str, u32, u32),
}

pub const HALF: Type = Type::Float("half", 5, 10);
pub const BFLOAT: Type = Type::Float("bfloat", 8, 7);
pub const FLOAT: Type = Type::Float("float", 8, 23);
pub const DOUBLE: Type = Type::Float("double", 11, 52);

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Type::Integer(bits) => write!(f, "i{bits}"),
            Type::Float(name, ..) => f.write_str(name),
        }
    }
}

fn make_mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Type::Integer(bits) => bits,
            Type::Float(_, exponent, fraction) => 1 + exponent + fraction,
        }
    }

    /// Favours zeros, extremes, infinities, subnormals, ties and small whole numbers.
    fn generate_sample(self, random: &mut Rng) -> u128 {
        let Type::Float(_, exponent, fraction) = self else {
            let (bits, offset) = (self.bits(), random.i128(-2..=2) as u128);
            let value = match random.u8(..5) {
                0 => offset,
                1 => offset.wrapping_add(1 << (bits - 1)),
                2 => offset.wrapping_add(1 << random.u32(..bits)),
                3 => random.u128(..) >> random.u32(..128),
                _ => random.u128(..),
            };
            return value & make_mask(bits);
        };
        let (max_exponent, bias) = (make_mask(exponent), make_mask(exponent - 1));
        let scale = match random.u8(..8) {
            0 => 0,
            1 => max_exponent - random.u128(..2),
            2 => random.u128(..max_exponent),
            3 | 4 => (bias + random.u128(..66)).min(max_exponent - 1),
            _ => bias - 2 + random.u128(..5),
        };
        let mut fraction_bits = match random.u8(..4) {
            0 => 0,
            1 => make_mask(fraction),
            2 => (random.u128(..) << random.u32(..fraction)) & make_mask(fraction),
            _ => random.u128(..) & make_mask(fraction),
        };
        // LLVM lets an operation treat a signalling NaN as a quiet one, or not.
        if scale == max_exponent && fraction_bits != 0 {
            fraction_bits |= 1 << (fraction - 1);
        }
        ((random.u128(..2) << exponent | scale) << fraction) | fraction_bits
    }

    /// Treats all NaNs as equal, because LLVM leaves their sign and payload unspecified.
    fn values_match(self, a: u128, b: u128) -> bool {
        let is_nan = |value: u128| match self {
            Type::Float(_, exponent, fraction) => {
                value & make_mask(exponent + fraction) > make_mask(exponent) << fraction
            }
            Type::Integer(_) => false,
        };
        (a ^ b) & make_mask(self.bits()) == 0 || is_nan(a) && is_nan(b)
    }
}

/// IR that computes `%r` from `%a`, `%b` and `%c`, and avoids what LLVM leaves undefined.
pub struct Operation {
    operands: Vec<Type>,
    result: Type,
    on_host: String,
    on_device: String,
}

impl Operation {
    pub fn new(operands: &[Type], result: Type, body: String) -> Operation {
        Operation::with_reference(operands, result, body.clone(), body)
    }

    /// Pairs a GPU-specific operation with equivalent portable IR.
    pub fn with_reference(
        operands: &[Type],
        result: Type,
        on_device: String,
        on_host: String,
    ) -> Operation {
        Operation {
            operands: operands.into(),
            result,
            on_host,
            on_device,
        }
    }

    fn wrap_with_loads_and_store(&self, body: &str) -> String {
        let loads =
            ["a", "b", "c"]
                .iter()
                .zip(&self.operands)
                .enumerate()
                .map(|(index, (name, ty))| {
                    format!(
                        "%{name}.at = getelementptr i128, ptr %in, i32 {index}
                %{name} = load {ty}, ptr %{name}.at\n"
                    )
                });
        format!(
            "{}{body}\nstore {} %r, ptr %out\nret void",
            loads.collect::<String>(),
            self.result
        )
    }

    fn emit_host_function(&self, index: usize) -> String {
        format!(
            "define void @f{index}(ptr %in, ptr %out) {{\n{}\n}}\n",
            self.wrap_with_loads_and_store(&self.on_host)
        )
    }

    fn emit_kernel(&self, index: usize) -> String {
        format!(
            "define ptx_kernel void @f{index}(ptr %inputs, ptr %outputs) {{
              %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
              %in = getelementptr [3 x i128], ptr %inputs, i32 %tid
              %out = getelementptr [2 x i128], ptr %outputs, i32 %tid
              {}
            }}\n",
            self.wrap_with_loads_and_store(&self.on_device)
        )
    }
}

pub fn compare_with_host(operations: &[Operation]) {
    let text = |each: fn(&Operation, usize) -> String| -> String {
        operations
            .iter()
            .enumerate()
            .map(|(index, operation)| each(operation, index))
            .collect()
    };
    let host = JitModule::new(&text(Operation::emit_host_function));
    let simulator = Simulator::new(Config::new(Gpu::from_name("sm_90").unwrap()));
    let program = simulator.load_modules(&[text(Operation::emit_kernel).as_bytes()], 0);
    let program = Arc::new(program.unwrap());
    let geometry = LaunchGeometry {
        grid: [1; 3],
        block: [SAMPLE_COUNT as u32, 1, 1],
        dynamic_shared_bytes: 0,
        stack_bytes: None,
    };
    let buffers = [3, 2].map(|words| {
        simulator
            .allocate(16 * words * SAMPLE_COUNT as u64, MemoryLocation::Host)
            .unwrap()
    });
    let (inputs, outputs) = (buffers[0] as *mut [u128; 3], buffers[1] as *const [u128; 2]);

    let (mut random, mut failures) = (Rng::with_seed(1), Vec::new());
    for (index, operation) in operations.iter().enumerate() {
        let sample = |_| {
            [0, 1, 2].map(|sample_index| {
                operation
                    .operands
                    .get(sample_index)
                    .map_or(0, |ty| ty.generate_sample(&mut random))
            })
        };
        let samples: Vec<[u128; 3]> = (0..SAMPLE_COUNT).map(sample).collect();
        // SAFETY: the host may use pinned memory, and the buffer holds that many samples.
        unsafe { inputs.copy_from(samples.as_ptr(), SAMPLE_COUNT) };
        let name = format!("f{index}");
        let kernel = Kernel::from_name(&program, &name, 0).unwrap();
        if let Err(error) = simulator.launch(&kernel, geometry, bytemuck::bytes_of(&buffers)) {
            failures.push(error.to_string());
            continue;
        }
        // SAFETY: `emit_host_function` wrote it with that type.
        let function = unsafe { host.get_function(&name) };
        failures.extend(
            samples
                .iter()
                .enumerate()
                .find_map(|(sample_index, sample)| {
                    let mut expected = [0; 2];
                    // SAFETY: the function accesses only its two arguments, and `sample_index` is
                    // within the buffer.
                    let [actual, _] = unsafe {
                        function(sample, &mut expected);
                        outputs.add(sample_index).read()
                    };
                    (!operation.result.values_match(actual, expected[0])).then(|| {
                        format!(
                            "{}\n  of {sample:x?} gives {actual:x}, and {:x} on the host",
                            operation.on_device, expected[0]
                        )
                    })
                }),
        );
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
