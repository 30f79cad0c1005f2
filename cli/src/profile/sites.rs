//! Finds a directive's source location and its kernel, in the file that a record names.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ompdevice_abi::notes::KernelName;
use ompdevice_records::{Directive, Record, Site};

use super::names::{self, FunctionTable, SourceString};
use super::sources::{self, SourceFinder};
use super::summary::Location;
use crate::image::{self, Kernel};

#[derive(Default)]
pub struct SiteResolver {
    pub sources: SourceFinder,
    /// The source files that are newer than the code that was built from them.
    pub changed_files: BTreeSet<PathBuf>,
    /// By the path of the executable or the shared library.
    objects: HashMap<String, (Vec<Kernel>, FunctionTable)>,
    locations: HashMap<Site, Location>,
}

impl SiteResolver {
    pub fn locate_directive(&mut self, record: &Record) -> Result<Location> {
        let site = &record.site;
        if let Some(location) = self.locations.get(site) {
            return Ok(location.clone());
        }
        self.read_object(site)?;
        let (kernels, functions) = &self.objects[&site.object];
        let object = Path::new(&site.object);
        let debug = SourceString::parse(&site.location).unwrap_or_default();
        // In Fortran, each named map has the directive's file and line, even without debug information.
        let names = record.transfers.iter().filter_map(|it| it.map.as_ref());
        let map = (names
            .filter_map(SourceString::parse_map)
            .find(|it| it.name.is_some()))
        .unwrap_or_default();
        let debug_file = debug
            .file
            .or(map.file)
            .map(|it| self.sources.resolve_file(it));
        let location = match &site.directive {
            Directive::Target { kernel: name } => {
                let kernel = kernels.iter().find(|it| it.name == *name);
                let file = kernel.and_then(|it| self.sources.find_kernel_file(it, object));
                let name = KernelName::parse(name);
                Location {
                    file: file.or(debug_file),
                    line: name.as_ref().map(|it| it.line),
                    function: name.map(|it| names::format_function(it.function)),
                }
            }
            _ => Location {
                file: debug_file,
                line: debug.line.or(map.line),
                function: (debug.name.or(functions.find_caller(site.offset)))
                    .map(names::format_function),
            },
        };
        (self.changed_files).extend(
            location
                .file
                .clone()
                .filter(|it| sources::is_newer(it, object)),
        );
        self.locations.insert(site.clone(), location.clone());
        Ok(location)
    }

    fn read_object(&mut self, site: &Site) -> Result<()> {
        if self.objects.contains_key(&site.object) {
            return Ok(());
        }
        let kernels = match image::read_kernels(site.object.as_ref()) {
            // A routine's caller may be any library, or none.
            Err(_) if site.directive == Directive::Routine => Vec::new(),
            kernels => kernels?,
        };
        kernels.iter().for_each(|it| self.sources.add_kernel(it));
        let functions = FunctionTable::read(&site.object);
        self.objects
            .insert(site.object.clone(), (kernels, functions));
        Ok(())
    }

    /// Returns the kernel `name` of a `site` that has been located, from the image whose architecture
    /// is closest to `gpu`: a GPU can also run one for an earlier model.
    pub fn find_kernel(&self, site: &Site, name: &str, gpu: &str) -> Result<&Kernel> {
        let count_shared_characters = |kernel: &&Kernel| {
            let pairs = kernel.arch.name().bytes().zip(gpu.bytes());
            pairs.take_while(|(a, b)| a == b).count()
        };
        let (kernels, _) = &self.objects[&site.object];
        (kernels.iter().filter(|it| it.name == name))
            .max_by_key(count_shared_characters)
            .with_context(|| format!("{} has no kernel {name}", site.object))
    }
}
