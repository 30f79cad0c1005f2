//! In `target update`, clang 22 emits a section whose stride is not a constant as if it had none. The
//! stride is not in the IR, so this stops the build.
//!
//! The source does not say which names are constants. But each item that clang treats correctly has a
//! list of dimensions in the IR, so there is a variable stride if there are too few lists.

use anyhow::{Result, bail};
use ompdevice_ir::Module;

use super::directives::read_directives;
use super::strided_update::{find_dimension_lists, has_updates};

pub fn reject_variable_strides(module: Module) -> Result<()> {
    if !has_updates(module) {
        return Ok(());
    }
    let mut directives = read_directives(module);
    directives.retain(|it| it.text.starts_with("targetupdate") && !it.is_conditional);
    let items = directives.iter().flat_map(|directive| {
        let strides = list_item_strides(&directive.text).into_iter();
        strides.map(|stride| (directive.line, stride))
    });
    let items = Vec::from_iter(items);
    let named = (items.iter()).filter(|(_, stride)| stride.contains(|it: char| it.is_alphabetic()));
    let named = Vec::from_iter(named.map(|(line, stride)| format!("`{stride}` at line {line}")));
    if !named.is_empty() && items.len() > find_dimension_lists(module).len() {
        bail!(
            "{}: clang 22 ignores a stride in `target update` unless it is a constant above 1 ({}): \
             write a loop that updates one element at a time, or update the contiguous section",
            module.get_source_path().display(),
            named.join(", or ")
        );
    }
    Ok(())
}

/// Returns the last stride other than 1 of each list item that has one.
fn list_item_strides(directive: &str) -> Vec<&str> {
    let (mut strides, mut item_stride) = (Vec::new(), None);
    // For each open bracket or parenthesis, the offsets that follow its colons.
    let mut groups: Vec<Vec<usize>> = Vec::new();

    for (offset, character) in directive.char_indices() {
        match character {
            '[' | '(' => groups.push(Vec::new()),
            ':' => groups
                .last_mut()
                .into_iter()
                .for_each(|it| it.push(offset + 1)),
            ']' | ')' => {
                // The colons of `::` and of `?:` do not begin a stride.
                if let Some(&[first, start]) = groups.pop().as_deref()
                    && character == ']'
                    && start > first + 1
                    && !directive[..start]
                        .rsplit('[')
                        .next()
                        .is_some_and(|it| it.contains('?'))
                {
                    item_stride = Some(&directive[start..offset])
                        .filter(|&it| !["", "1"].contains(&it))
                        .or(item_stride);
                }
            }
            _ => {}
        }
        if groups.is_empty() || character == ',' && groups.len() == 1 {
            strides.extend(item_stride.take());
        }
    }
    strides
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_one_stride_for_each_item() {
        let directive =
            "to(a[0:n:s],b[0:2:2][f(1,2):n:t+1],c[0:n:1],d[N::k],e[0:x?1:2])from(p->q[i[0]:4:3])";
        assert_eq!(list_item_strides(directive), ["s", "t+1", "3"]);
    }
}
