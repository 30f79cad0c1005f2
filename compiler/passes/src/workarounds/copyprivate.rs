//! clang 22 does not globalize the variables of a `copyprivate` clause or their list, although other
//! threads read them. The runtime would have to copy them through a buffer that all teams share.

use ompdevice_abi::symbols;
use ompdevice_ir::{Alloca, Module};

use crate::Pass;
use crate::clang_loops::find_stores_within;
use crate::globalize::globalize_local;

const LIST_ARGUMENT: usize = 3;

pub fn globalize_copied_variables(module: Module) {
    for call in module.find_calls("__kmpc_copyprivate") {
        // A kernel's serial code has one thread, and cannot allocate before it initializes the runtime.
        let calls = call.function().calls();
        if calls
            .iter()
            .any(|it| it.callee_name() == symbols::TARGET_INIT)
        {
            continue;
        }
        let list = call.arguments()[LIST_ARGUMENT];
        let addresses = find_stores_within(list)
            .into_iter()
            .map(|it| it.stored_value());
        let mut locals: Vec<Alloca> = Vec::new();
        for address in addresses.chain([list]) {
            let local = address.get_underlying_object().as_alloca();
            locals.extend(local.filter(|it| !locals.contains(it)));
        }
        Pass::Workarounds.emit_remark(*call, "globalized the variables of a copyprivate clause");
        locals.into_iter().for_each(globalize_local);
    }
}
