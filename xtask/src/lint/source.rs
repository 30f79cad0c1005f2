//! Extracts the paths, imports and loops of a crate's non-test code.
//!
//! `syn` finds the test-only items. The rest is scanned as tokens, which covers macros too.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Meta, Token};

use super::Location;
use crate::build::{get_checkout_root, list_files_recursively};

/// A module's path from the crate root.
pub type ModulePath = Vec<String>;

#[derive(Default)]
pub struct CrateSource {
    /// The crate's directory. This and all other file paths are relative to the checkout.
    pub directory: PathBuf,
    pub files: BTreeMap<PathBuf, String>,
    pub modules: BTreeSet<ModulePath>,
    /// Every path and identifier, with `a::{b, c}` expanded to two paths.
    pub references: Vec<Reference>,
    /// For each module and each name that it imports, the imported path.
    pub imports: BTreeMap<(ModulePath, String), Vec<String>>,
    pub loops: Vec<Location>,
}

pub struct Reference {
    pub location: Location,
    pub module: ModulePath,
    pub segments: Vec<String>,
    pub syntax: Syntax,
}

/// The construct that contains a reference.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Use,
    InnerAttribute,
    Other,
}

impl CrateSource {
    pub fn read(directory: &Path) -> Result<Self> {
        let source_directory = get_checkout_root().join(directory).join("src");
        let mut files = Vec::new();
        for file in list_files_recursively(&source_directory)? {
            if file.extension().is_some_and(|extension| extension == "rs") {
                let text = fs::read_to_string(source_directory.join(&file))?;
                files.push((file, text));
            }
        }
        Self::parse(directory, files.into_iter())
    }

    /// Parses `files`, each a path relative to the crate's `src` and the file's text.
    fn parse(directory: &Path, files: impl Iterator<Item = (PathBuf, String)>) -> Result<Self> {
        let mut source = Self {
            directory: directory.to_owned(),
            ..Self::default()
        };
        let mut files =
            Vec::from_iter(files.map(|(file, text)| (to_module_path(&file), file, text)));
        // A parent comes first, because it declares whether its children are test-only.
        files.sort();
        let mut remover = TestRemover::default();
        for (module, file, text) in files {
            if remover
                .test_modules
                .iter()
                .any(|test_module| module.starts_with(test_module))
            {
                continue;
            }
            let file = directory.join("src").join(file);
            let mut syntax_tree = syn::parse_file(&text)
                .with_context(|| format!("cannot parse {}", file.display()))?;
            remover.module = module.clone();
            remover.visit_file_mut(&mut syntax_tree);
            let mut scanner = Scanner {
                source: &mut source,
                file: &file,
                module,
            };
            scanner.scan_module(syntax_tree.into_token_stream());
            source.files.insert(file, text);
        }
        Ok(source)
    }

    #[cfg(test)]
    pub fn from_files(directory: &str, files: &[(&str, &str)]) -> Self {
        let files = files.iter().map(|&(file, text)| (file.into(), text.into()));
        Self::parse(Path::new(directory), files).unwrap()
    }
}

fn to_module_path(file: &Path) -> ModulePath {
    let path = file.with_extension("");
    let mut module = Vec::from_iter(path.iter().map(|name| name.to_string_lossy().into_owned()));
    if module == ["lib"] || module == ["main"] || path.ends_with("mod") {
        module.pop();
    }
    module
}

#[derive(Default)]
struct TestRemover {
    module: ModulePath,
    test_modules: Vec<ModulePath>,
}

impl TestRemover {
    fn remove_test_items(&mut self, items: &mut Vec<syn::Item>) {
        for item in items.extract_if(.., |item| is_test_only(item)) {
            if let syn::Item::Mod(child) = item {
                self.test_modules
                    .push([&self.module[..], &[child.ident.to_string()]].concat());
            }
        }
    }
}

impl VisitMut for TestRemover {
    fn visit_file_mut(&mut self, file: &mut syn::File) {
        self.remove_test_items(&mut file.items);
        visit_mut::visit_file_mut(self, file);
    }

    fn visit_item_mod_mut(&mut self, child: &mut syn::ItemMod) {
        self.module.push(child.ident.to_string());
        if let Some((_, items)) = &mut child.content {
            self.remove_test_items(items);
        }
        visit_mut::visit_item_mod_mut(self, child);
        self.module.pop();
    }

    fn visit_item_impl_mut(&mut self, implementation: &mut syn::ItemImpl) {
        implementation.items.retain(|item| !is_test_only(item));
        visit_mut::visit_item_impl_mut(self, implementation);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        block.stmts.retain(|statement| !is_test_only(statement));
        visit_mut::visit_block_mut(self, block);
    }

    /// `pub(in crate::a)` is not an import.
    fn visit_visibility_mut(&mut self, visibility: &mut syn::Visibility) {
        *visibility = syn::Visibility::Inherited;
    }
}

fn is_test_only(node: &impl ToTokens) -> bool {
    let parse_attributes = |input: ParseStream| {
        let attributes = input.call(Attribute::parse_outer)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    let attributes = parse_attributes
        .parse2(node.to_token_stream())
        .unwrap_or_default();
    attributes
        .iter()
        .any(|attribute| attribute.path().is_ident("test") || requires_test(&attribute.meta))
}

/// Whether `condition` is `cfg(test)` or `cfg(all(test, ...))`.
fn requires_test(condition: &Meta) -> bool {
    match condition {
        Meta::List(list) if list.path.is_ident("cfg") || list.path.is_ident("all") => list
            .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            .is_ok_and(|operands| operands.iter().any(requires_test)),
        _ => condition.path().is_ident("test"),
    }
}

struct Scanner<'a> {
    source: &'a mut CrateSource,
    file: &'a Path,
    module: ModulePath,
}

impl Scanner<'_> {
    fn scan_module(&mut self, tokens: TokenStream) {
        self.source.modules.insert(self.module.clone());
        self.scan_tokens(tokens, &[], Syntax::Other);
    }

    /// `prefix` is the path before the braces of a use tree that contains `tokens`.
    fn scan_tokens(&mut self, tokens: TokenStream, prefix: &[String], syntax: Syntax) {
        use TokenTree::{Group, Ident, Punct};
        let tokens = Vec::from_iter(tokens);
        let mut rest = &tokens[..];
        while let [first, tail @ ..] = rest {
            if is_loop(rest) {
                self.source.loops.push(self.locate(first.span()));
            }
            rest = match rest {
                [Ident(keyword), Ident(name), Group(body), tail @ ..] if keyword == "mod" => {
                    self.module.push(name.to_string());
                    self.scan_module(body.stream());
                    self.module.pop();
                    tail
                }
                [Punct(hash), Punct(bang), Group(body), tail @ ..]
                    if (hash.as_char(), bang.as_char()) == ('#', '!') =>
                {
                    self.scan_tokens(body.stream(), &[], Syntax::InnerAttribute);
                    tail
                }
                [Ident(keyword), Ident(_), ..] if keyword == "use" => {
                    self.scan_path(tail, &[], Syntax::Use)
                }
                [Ident(_), ..] => self.scan_path(rest, prefix, syntax),
                [Group(group), ..] => {
                    self.scan_tokens(group.stream(), prefix, syntax);
                    tail
                }
                _ => tail,
            };
        }
    }

    /// Records the path or use tree that `tokens` starts with, and returns the remaining tokens.
    fn scan_path<'t>(
        &mut self,
        tokens: &'t [TokenTree],
        prefix: &[String],
        syntax: Syntax,
    ) -> &'t [TokenTree] {
        use TokenTree::{Group, Ident, Punct};
        let mut segments = [prefix, &[tokens[0].to_string()]].concat();
        let mut rest = &tokens[1..];
        while let [Punct(first), Punct(second), next, tail @ ..] = rest
            && (first.as_char(), second.as_char()) == (':', ':')
        {
            match next {
                Ident(name) => segments.push(name.to_string()),
                Group(tree) if tree.delimiter() == Delimiter::Brace => {
                    self.scan_tokens(tree.stream(), &segments, syntax);
                    return tail;
                }
                _ => break,
            }
            rest = tail;
        }
        if syntax == Syntax::Use {
            segments.pop_if(|last| last == "self");
            let mut name = segments.last().cloned().unwrap_or_default();
            if let [Ident(keyword), Ident(alias), tail @ ..] = rest
                && keyword == "as"
            {
                (name, rest) = (alias.to_string(), tail);
            }
            self.source
                .imports
                .insert((self.module.clone(), name), segments.clone());
        }
        self.source.references.push(Reference {
            location: self.locate(tokens[0].span()),
            module: self.module.clone(),
            segments,
            syntax,
        });
        rest
    }

    fn locate(&self, span: Span) -> Location {
        Location {
            file: self.file.to_owned(),
            line: Some(span.start().line),
        }
    }
}

/// Whether `tokens` starts with a loop. The `for` of an `impl` or of a bound has no `in` after it.
fn is_loop(tokens: &[TokenTree]) -> bool {
    let is_keyword =
        |token: &TokenTree, keyword| matches!(token, TokenTree::Ident(name) if name == keyword);
    let mut header = tokens[1..]
        .iter()
        .take_while(|token| !is_keyword(token, "for"));
    is_keyword(&tokens[0], "loop")
        || is_keyword(&tokens[0], "while")
        || is_keyword(&tokens[0], "for") && header.any(|token| is_keyword(token, "in"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_use_trees_and_skips_tests_comments_and_strings() {
        let text = "use crate::{a::{self, B as C}, d::*};
            /// crate::comment
            pub(in crate::visibility) fn f() { m!(crate::e::f::<u8>(), \"crate::string\"); }
            #[cfg(all(gpu, test))] use crate::test_only;
            #[cfg(not(test))] use crate::g;
            impl S { #[cfg(test)] fn t() { crate::test_only(); } }
            #[cfg(test)] mod tests;";
        let source = CrateSource::from_files(
            "c",
            &[("tests/mod.rs", "use crate::test_only;"), ("lib.rs", text)],
        );
        let paths = source
            .references
            .iter()
            .map(|reference| reference.segments.join("::"));
        assert_eq!(
            Vec::from_iter(paths.filter(|path| path.starts_with("crate"))),
            [
                "crate::a",
                "crate::a::B",
                "crate::d",
                "crate::e::f",
                "crate::g"
            ]
        );
        assert_eq!(source.imports[&(vec![], "C".into())], ["crate", "a", "B"]);
    }
}
