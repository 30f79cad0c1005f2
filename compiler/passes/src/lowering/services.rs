//! Leaves in an image only the variables that ask the host for a service that its kernels use.

use std::collections::HashSet;

use ompdevice_abi::{attributes, services, symbols};
use ompdevice_ir::Module;

use crate::call_graph::CallGraph;
use crate::call_graph::find_using_functions;

/// libomptarget adds a host callback to every launch once an image has its RPC client, so this has
/// the runtime use only the host library's. That library is in every program that the plugin links,
/// but cannot serve the constructors and destructors, which libomptarget runs by itself.
pub fn bypass_llvm_rpc_server(module: Module) {
    let clients = [symbols::RPC_CLIENT, services::RPC_CLIENT].map(|it| module.find_variable(it));
    let [Some(llvm_client), Some(our_client)] = clients else {
        return;
    };
    let mut users = find_using_functions(llvm_client.as_value());
    users.retain(|user| user.has_attribute(attributes::RUNTIME));
    let tables = ["llvm.global_ctors", "llvm.global_dtors"].into_iter();
    let entries = tables.filter_map(|name| module.find_variable(name)?.initializer());
    let entries = entries.flat_map(|table| table.operands());
    let structors = Vec::from_iter(entries.filter_map(|it| it.get_member(1)?.as_function()));
    if !structors.is_empty() {
        let callers = CallGraph::new(module).find_transitive_callers(&users);
        if structors.iter().any(|it| callers.contains(it)) {
            return;
        }
    }
    for user in HashSet::<_>::from_iter(users) {
        user.substitute_variables(&[[llvm_client, our_client]]);
    }
}

/// The host would otherwise start a server, or reserve memory, for code that is gone.
pub fn remove_unused_services(module: Module) {
    for name in [
        symbols::RPC_CLIENT,
        services::RPC_CLIENT,
        services::HEAP_MAILBOX,
        services::DEVICE_NUMBERS,
    ] {
        let Some(variable) = module.find_variable(name) else {
            continue;
        };
        variable.remove_from_used_lists();
        variable.remove_dead_users();
        if variable.users().is_empty() {
            variable.erase();
        }
    }
}
