//! The associative and commutative operators whose operands the passes may regroup.

use ompdevice_abi::symbols;
use ompdevice_ir::{
    AtomicOperation, Builder, FloatPredicate, Function, Instruction, Module, Opcode, Predicate,
    Type, Value,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Multiply,
    And,
    Or,
    Xor,
    Min,
    Max,
    UnsignedMin,
    UnsignedMax,
}

impl Operator {
    pub fn from_atomic(operation: AtomicOperation) -> Option<Self> {
        use AtomicOperation::*;
        Some(match operation {
            LLVMAtomicRMWBinOpAdd
            | LLVMAtomicRMWBinOpSub
            | LLVMAtomicRMWBinOpFAdd
            | LLVMAtomicRMWBinOpFSub => Self::Add,
            LLVMAtomicRMWBinOpAnd => Self::And,
            LLVMAtomicRMWBinOpOr => Self::Or,
            LLVMAtomicRMWBinOpXor => Self::Xor,
            LLVMAtomicRMWBinOpMin | LLVMAtomicRMWBinOpFMin => Self::Min,
            LLVMAtomicRMWBinOpMax | LLVMAtomicRMWBinOpFMax => Self::Max,
            LLVMAtomicRMWBinOpUMin => Self::UnsignedMin,
            LLVMAtomicRMWBinOpUMax => Self::UnsignedMax,
            _ => return None,
        })
    }

    /// The types that the runtime can reduce as one word.
    pub fn supports(operand_type: Type) -> bool {
        operand_type.is_float_or_double() || matches!(operand_type.integer_width(), Some(32 | 64))
    }

    /// Whether combining a value with itself leaves it unchanged.
    pub fn is_idempotent(self) -> bool {
        !matches!(self, Self::Add | Self::Multiply | Self::Xor)
    }

    pub fn get_identity(self, operand_type: Type) -> Value {
        let Some(width) = operand_type.integer_width() else {
            return operand_type.const_float(match self {
                Self::Add => -0.0,
                Self::Multiply => 1.0,
                Self::Min => f64::INFINITY,
                _ => f64::NEG_INFINITY,
            });
        };
        operand_type.const_integer(match self {
            Self::Add | Self::Or | Self::Xor | Self::UnsignedMax => 0,
            Self::Multiply => 1,
            Self::And | Self::UnsignedMin => -1,
            Self::Min => i64::MAX >> (64 - width),
            Self::Max => i64::MIN >> (64 - width),
        })
    }

    pub fn build(self, builder: &Builder, left: Value, right: Value) -> Value {
        let build_binary = |opcode| builder.build_binary(opcode, left, right);
        let build_call = |name| builder.build_intrinsic(name, left.get_type(), &[left, right]);
        match (self, left.get_type().is_integer()) {
            (Self::Add, true) => build_binary(Opcode::LLVMAdd),
            (Self::Add, false) => build_binary(Opcode::LLVMFAdd),
            (Self::Multiply, true) => build_binary(Opcode::LLVMMul),
            (Self::Multiply, false) => build_binary(Opcode::LLVMFMul),
            (Self::And, _) => build_binary(Opcode::LLVMAnd),
            (Self::Or, _) => build_binary(Opcode::LLVMOr),
            (Self::Xor, _) => build_binary(Opcode::LLVMXor),
            (Self::Min, true) => build_call("llvm.smin"),
            (Self::Min, false) => build_call("llvm.minnum"),
            (Self::Max, true) => build_call("llvm.smax"),
            (Self::Max, false) => build_call("llvm.maxnum"),
            (Self::UnsignedMin, _) => build_call("llvm.umin"),
            (Self::UnsignedMax, _) => build_call("llvm.umax"),
        }
    }

    /// Reduces `value` over the current team, whose first thread gets the total. `build_call`
    /// calls a runtime function, given its name, its result type and its arguments.
    pub fn build_team_reduction(
        self,
        builder: &Builder,
        value: Value,
        build_call: impl FnOnce(&str, Type, &[Value]) -> Value,
    ) -> Value {
        let (module, value_type) = (builder.module(), value.get_type());
        let is_wide = module.const_bool(module.get_size(value_type) == 8);
        let arguments = [
            build_bits(builder, value),
            is_wide,
            self.add_callback(module, value_type).as_value(),
        ];
        let bits = build_call(symbols::REDUCE_SCALAR, module.integer_type(64), &arguments);
        build_from_bits(builder, bits, value_type)
    }

    fn add_callback(self, module: Module, value_type: Type) -> Function {
        let word_type = module.integer_type(64);
        let callback = module.add_function("combine", word_type.function_of(&[word_type; 2]));
        callback.make_internal();
        callback.add_attribute("alwaysinline");
        let builder = Builder::at_end(callback.append_block());
        let [left, right] =
            [0, 1].map(|index| build_from_bits(&builder, callback.parameters()[index], value_type));
        builder.build_return(build_bits(&builder, self.build(&builder, left, right)));
        callback
    }
}

fn get_bits_type(module: Module, value_type: Type) -> Type {
    module.integer_type(8 * module.get_size(value_type) as u32)
}

/// The bits of `value`, zero-extended to 64.
pub fn build_bits(builder: &Builder, value: Value) -> Value {
    let module = builder.module();
    let bits = builder.build_cast(
        Opcode::LLVMBitCast,
        value,
        get_bits_type(module, value.get_type()),
    );
    builder.build_integer_cast(bits, module.integer_type(64))
}

fn build_from_bits(builder: &Builder, bits: Value, value_type: Type) -> Value {
    let bits = builder.build_integer_cast(bits, get_bits_type(builder.module(), value_type));
    builder.build_cast(Opcode::LLVMBitCast, bits, value_type)
}

/// Matches `a < b ? a : b` and its variants.
pub fn match_selection(select: Instruction) -> Option<Operator> {
    let [condition, then, otherwise] = select.get_operands_if(Opcode::LLVMSelect)?[..] else {
        return None;
    };
    let (operator, opposite) = get_comparison(condition.as_instruction()?)?;
    match condition.operands()[..] {
        [left, right] if [left, right] == [then, otherwise] => Some(operator),
        [left, right] if [right, left] == [then, otherwise] => Some(opposite),
        _ => None,
    }
}

/// For an ordering comparison: the operator that takes its left operand if it is true, and the opposite.
pub fn get_comparison(instruction: Instruction) -> Option<(Operator, Operator)> {
    use {FloatPredicate::*, Operator::*, Predicate::*};
    match (instruction.predicate(), instruction.float_predicate()) {
        (Some(LLVMIntSLT | LLVMIntSLE), _) | (_, Some(LLVMRealOLT | LLVMRealOLE)) => {
            Some((Min, Max))
        }
        (Some(LLVMIntSGT | LLVMIntSGE), _) | (_, Some(LLVMRealOGT | LLVMRealOGE)) => {
            Some((Max, Min))
        }
        (Some(LLVMIntULT | LLVMIntULE), _) => Some((UnsignedMin, UnsignedMax)),
        (Some(LLVMIntUGT | LLVMIntUGE), _) => Some((UnsignedMax, UnsignedMin)),
        _ => None,
    }
}
