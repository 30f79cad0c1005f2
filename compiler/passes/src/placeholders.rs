//! Calls by which a translation unit leaves a choice to the link. Each goes to a weak function
//! that returns zero, so a link without the plugin keeps the front end's own code.

use anyhow::Result;
use ompdevice_abi::attributes;
use ompdevice_ir::{
    AttributePosition, Builder, Call, Function, Linkage, Module, Type, Value, Visibility,
};

const SUFFIX: &str = "_placeholder";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Query {
    /// Whether a team's threads run a `simd` loop. The arguments are its trip count, and whether its
    /// consecutive iterations access consecutive addresses.
    ThreadedSimd,
    /// Whether a `distribute` loop steps by its stride, and not by one.
    CyclicDistribute,
}

impl Query {
    const ALL: [Self; 2] = [Self::ThreadedSimd, Self::CyclicDistribute];

    fn get_name(self) -> &'static str {
        match self {
            Self::ThreadedSimd => "__ompdevice_is_simd_threaded",
            Self::CyclicDistribute => "__ompdevice_is_distribute_cyclic",
        }
    }

    pub fn from_call(call: Call) -> Option<Self> {
        let name = call.callee_name();
        let name = name.strip_suffix(SUFFIX)?;
        Self::ALL.into_iter().find(|query| query.get_name() == name)
    }

    pub fn build(self, builder: &Builder, arguments: &[Value]) -> Value {
        let call = build_weak_call(
            builder,
            self.get_name(),
            builder.module().integer_type(1),
            arguments,
        );
        let callee = call.callee().expect("the call is direct");
        callee.add_attribute_at(AttributePosition::Function, "memory", 0);
        callee.add_attribute("willreturn");
        call.as_value()
    }

    /// Makes this query true throughout `function`.
    pub fn confirm_in(self, function: Function) {
        let result = function.module().const_bool(true);
        for call in function.calls() {
            if Self::from_call(call) == Some(self) {
                call.replace_with(result);
            }
        }
    }
}

/// Adds a call that the link redirects to the runtime function `name`. It must be in code that runs
/// only if a [`Query`] is true.
pub fn build_call(builder: &Builder, name: &str, result_type: Type, arguments: &[Value]) -> Call {
    let call = build_weak_call(builder, name, result_type, arguments);
    let callee = call.callee().expect("the call is direct");
    if !callee.has_attribute("convergent") {
        callee.add_attribute("convergent");
        // LLVM drops that attribute, even from a weak function, unless the body needs it.
        Builder::at_entry(callee)
            .build_volatile_assembly("")
            .add_attribute("convergent");
    }
    call
}

fn build_weak_call(builder: &Builder, name: &str, result_type: Type, arguments: &[Value]) -> Call {
    let call = builder.build_call_by_name(result_type, &format!("{name}{SUFFIX}"), arguments);
    let callee = call.callee().expect("the call is direct");
    if callee.is_declaration() {
        let body = Builder::at_end(callee.append_block());
        match result_type == builder.module().void_type() {
            true => body.build_return_void(),
            false => body.build_return(result_type.const_zero()),
        };
        callee.set_linkage(Linkage::LLVMWeakAnyLinkage);
        callee.set_visibility(Visibility::LLVMHiddenVisibility);
        callee.add_attribute("nounwind");
    }
    call
}

/// Makes the remaining queries false, and redirects the other calls to the runtime.
pub fn resolve_remaining(module: Module) -> Result<()> {
    let mut callers = Vec::new();
    let simd_loops = module
        .functions()
        .into_iter()
        .filter(|it| it.has_attribute(attributes::SIMD_LOOP));
    simd_loops.for_each(|it| it.remove_attribute("noinline"));
    for placeholder in module.functions() {
        let name = placeholder.name();
        let Some(name) = name
            .strip_suffix(SUFFIX)
            .filter(|it| it.starts_with("__ompdevice_"))
        else {
            continue;
        };
        for call in placeholder.call_sites() {
            if Query::from_call(call).is_some() {
                callers.push(call.function());
                call.replace_with(call.get_type().const_zero());
            } else if let Some(function) = module.find_function(name) {
                // It is missing only from a link that has no kernel.
                call.set_callee(function);
            }
        }
    }
    callers.dedup();
    callers
        .into_iter()
        .try_for_each(|it| it.run_passes("instsimplify,simplifycfg"))
}
