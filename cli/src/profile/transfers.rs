//! Sums transfers by directive, variable and direction.

use std::collections::BTreeMap;

use ompdevice_records::{Direction, Site, Transfer};

use super::names::{self, SourceString};
use super::summary::{Location, TransferProfile};

#[derive(Default)]
pub struct TransferTable {
    /// The key has a map's index too if it has no name, so that findings can tell such maps apart.
    /// Each value has its label on the timeline.
    maps: BTreeMap<(RowKey, Option<usize>), (TransferProfile, String)>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RowKey {
    location: Location,
    directive: &'static str,
    /// Tells apart the directives of a function that have no line.
    offset: Option<u64>,
    variable: String,
    direction: Direction,
}

impl TransferTable {
    /// Returns the transfer's label.
    pub fn add(
        &mut self,
        site: &Site,
        location: &Location,
        transfer: &Transfer,
        seconds: f64,
    ) -> String {
        let map = transfer.map.as_ref();
        let name = map.and_then(SourceString::parse_map).and_then(|it| it.name);
        let key = RowKey {
            location: location.clone(),
            directive: names::get_directive_name(&site.directive),
            offset: location.line.is_none().then_some(site.offset),
            variable: name
                .unwrap_or(map.map_or("(other)", |_| "(unnamed)"))
                .to_owned(),
            direction: transfer.direction,
        };
        let index = map.filter(|_| name.is_none()).map(|it| it.index);
        let (total, label) = self
            .maps
            .entry((key, index))
            .or_insert_with_key(|(key, _)| {
                let label = format!("{}, {} at {location}", key.variable, key.directive);
                (key.create_profile(), label)
            });
        total.copies += transfer.copy_count;
        total.bytes += transfer.bytes;
        total.seconds += seconds;
        if transfer.is_redundant {
            total.redundant_copies += transfer.copy_count;
            total.redundant_bytes += transfer.bytes;
        }
        label.clone()
    }

    pub fn list_maps(&self) -> Vec<TransferProfile> {
        self.maps.values().map(|it| it.0.clone()).collect()
    }

    /// Returns the rows of the profile, costliest first.
    pub fn merge_unnamed_maps(self) -> Vec<TransferProfile> {
        let mut rows = Vec::from_iter(self.maps.into_iter().map(|((key, _), (row, _))| (key, row)));
        rows.dedup_by(|(key, row), (total_key, total)| {
            if key == total_key {
                total.copies += row.copies;
                total.bytes += row.bytes;
                total.seconds += row.seconds;
                total.redundant_copies += row.redundant_copies;
                total.redundant_bytes += row.redundant_bytes;
            }
            key == total_key
        });
        rows.sort_by(|a, b| b.1.seconds.total_cmp(&a.1.seconds));
        rows.into_iter().map(|it| it.1).collect()
    }
}

impl RowKey {
    fn create_profile(&self) -> TransferProfile {
        TransferProfile {
            location: self.location.clone(),
            directive: self.directive,
            variable: self.variable.clone(),
            direction: self.direction,
            copies: 0,
            bytes: 0,
            seconds: 0.0,
            redundant_copies: 0,
            redundant_bytes: 0,
        }
    }
}
