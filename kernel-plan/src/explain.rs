//! A plan in words: each choice, with its reason.

use std::collections::BTreeMap;
use std::fmt;

use lanefold_ir::Location;
use lanefold_passes::launch::{COARSENING, Rows, Work};

use crate::drivers::WorkaroundKind;
use crate::evidence::Evidence;
use crate::plan::PlanDetails;
use crate::shape::product;
use crate::tiling::MappingReason;
use crate::{Dims, Mapping, Pass, Plan};

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plan = &self.details;
        let device: &str = &plan.context.profile.identity.device;
        write!(
            out,
            "{} over {} on {device}",
            plan.context.kernel.name,
            plan.range()
        )?;
        let Some(evidence) = &plan.evidence else {
            return write!(out, "\n  the range is empty, so nothing runs");
        };
        let mut lines = vec![("mapping", plan.mapping())];
        let split =
            |rows: &Dims| format!("into {rows:?}, since the kernel divides its id into rows");
        lines.extend(plan.rows.as_ref().map(|rows| ("split", split(rows))));
        lines.extend(plan.merging().map(|text| ("merged", text)));
        lines.push(("group", plan.group(self.device_chose)));
        lines.push(("work", plan.work()));
        if plan.dispatches.packs > 0 {
            let wide = count(plan.dispatches.packs, "access joins", "accesses join");
            lines.push(("wide", format!("{wide} an item's neighbouring elements")));
        }
        lines.push(("dispatch", plan.dispatch()));
        lines.push(("indices", plan.indices()));
        lines.extend(checks(evidence));
        let workaround =
            |(name, why): &(WorkaroundKind, &str)| ("driver", format!("{name:?}: {why}"));
        let changed = evidence.workarounds(&plan.context, &plan.dispatches.all[0].variant);
        let needed = plan.context.driver.workarounds.iter();
        lines.extend(needed.filter(|it| changed.contains(&it.0)).map(workaround));
        let is_off = |&pass: &Pass| !plan.context.passes.has(pass);
        let off: Vec<String> = Pass::ALL
            .into_iter()
            .filter(is_off)
            .map(Pass::name)
            .collect();
        lines.extend((!off.is_empty()).then(|| ("disabled", off.join(", "))));
        for (topic, text) in lines {
            write!(out, "\n  {topic:<9}{text}")?;
        }
        Ok(())
    }
}

impl PlanDetails {
    fn range(&self) -> String {
        let span = |(&start, &extent): (&u64, &u64)| match start {
            0 => extent.to_string(),
            _ => format!("{start}..{}", start + extent),
        };
        let spans: Vec<String> = self
            .shape
            .start
            .iter()
            .zip(&self.shape.extents)
            .map(span)
            .collect();
        format!("[{}]", spans.join(", "))
    }

    fn by_index(&self, numbers: &[u64]) -> Dims {
        let rank = self.rows.as_ref().unwrap_or(&self.shape.extents).len();
        self.tiling.dimensions.scatter(numbers, rank)
    }

    fn mapping(&self) -> String {
        let (mapping, extents): (Mapping, &[u64]) =
            (self.tiling.mapping, &self.tiling.dimensions.extents);
        let reason = match (mapping, self.tiling.reason) {
            (_, MappingReason::Forced) => "the range asks for it".to_owned(),
            (_, MappingReason::Idle(busy)) => {
                format!("on the grid, only {busy} items of a group would be busy")
            }
            (_, MappingReason::Fits) => format!(
                "{} the hardware",
                count(extents.len(), "dimension fits", "dimensions fit")
            ),
            (_, MappingReason::Threshold(threshold)) => format!(
                "the 3 fastest dimensions hold {}, and this device folds from {threshold}",
                count(product(&extents[..3]) as usize, "item", "items")
            ),
            (Mapping::Folded, MappingReason::Group) => {
                "the group is 1 thick past the third dimension".to_owned()
            }
            (_, MappingReason::Group) => {
                "the group is more than 1 thick past the third dimension".to_owned()
            }
        };
        format!("{mapping}: {reason}")
    }

    fn merging(&self) -> Option<String> {
        let extents = &self.tiling.dimensions.extents;
        if extents.len() < self.shape.rank() {
            let merged = self.by_index(extents);
            return Some(format!(
                "into {merged:?}, which the kernel cannot tell from the range"
            ));
        }
        let reason = match () {
            () if self.rows.is_some() => return None,
            () if extents.len() == 1 || !self.context.passes.has(Pass::Merge) => return None,
            () if self.context.properties.sees_groups => "the kernel sees its groups",
            () if self.shape.group.is_some() => "the group size is fixed",
            () if self.shape.mapping.is_some() => "the mapping is forced",
            () => "the kernel tells the indices apart, or its memory has gaps between them",
        };
        Some(format!("no: {reason}"))
    }

    fn group(&self, device_chose: bool) -> String {
        let reason = match (&self.context.kernel.attributes.group, &self.shape.group) {
            (Some(_), _) => "fixed by the kernel",
            _ if device_chose => "chosen by the device",
            (_, Some(_)) => "given by the range",
            _ => "tuned",
        };
        format!("{:?}, {reason}", self.group)
    }

    fn work(&self) -> String {
        let several = format!("{COARSENING} items for each hardware item, loads first");
        match &self.tiling.work {
            Work::One => "1 item for each hardware item".to_owned(),
            Work::Lane { .. } => {
                let subgroups = self.dispatches.all[0].variant.subgroup_size;
                let native = |size: u32| format!(", in the driver's subgroups of {size}");
                let native = subgroups.map(native).unwrap_or_default();
                format!("1 item for each lane of a 1-d hardware group{native}")
            }
            Work::Loops(rows) => {
                let rows = match rows {
                    Rows::Plain => "",
                    Rows::Serial => ", alone, and so with no atomic instruction",
                    Rows::Versioned => ", with its checks ahead of its work",
                    Rows::StripMined(_) => ", taking short rows a vector at a time",
                    Rows::Short(_) => ", with the length of a row compiled in",
                };
                let tile = self.by_index(&self.tiling.tile);
                format!("each hardware item loops over a tile of {tile:?}{rows}")
            }
            Work::Strided => format!("{several}, a group's width apart"),
            Work::Neighbours { dimension, wide } => {
                let axis = self.tiling.dimensions.axes[*dimension];
                let wide = count(wide.len(), "wide access", "wide accesses");
                format!("{several}, along index {axis}, with {wide}")
            }
        }
    }

    fn dispatch(&self) -> String {
        let all = &self.dispatches.all;
        let edges = match (self.dispatches.regions, self.dispatches.masked) {
            (1, true) => "masked".to_owned(),
            (1, false) => "unmasked".to_owned(),
            (regions, _) => format!(
                "unmasked, then {}",
                count(regions - 1, "masked edge", "masked edges")
            ),
        };
        let split = match all.len() > self.dispatches.regions {
            true => format!(
                "; {} dispatches, as the grid is past the device's limit",
                all.len()
            ),
            false => String::new(),
        };
        format!(
            "{:?} groups of {:?} in x, y, z, {edges}{split}",
            all[0].grid, all[0].group
        )
    }

    fn indices(&self) -> String {
        let width = match (self.dispatches.narrow, self.context.prefers_narrow()) {
            (true, _) => "32-bit: every id and buffer index fits",
            (false, true) => "64-bit: the range or a buffer is too large for 32",
            (false, false) if self.context.passes.has(Pass::Narrow) => "64-bit, which suits a CPU",
            (false, false) => "64-bit",
        };
        let name = |&param: &usize| self.context.kernel.params[param].name.as_str();
        let units: Vec<&str> = self.dispatches.unit_strides.iter().map(name).collect();
        match units[..] {
            [] => width.to_owned(),
            _ => format!("{width}; compiled in as 1: {}", units.join(", ")),
        }
    }
}

/// The total, and then each line of the source that has checks, with why those stay that do.
fn checks(evidence: &Evidence) -> Vec<(&'static str, String)> {
    let mut lines: BTreeMap<Location, (usize, Vec<String>)> = BTreeMap::new();
    for (location, reason) in evidence.checks() {
        let (proved, kept) = lines.entry(location).or_default();
        *proved += usize::from(reason.is_none());
        kept.extend(reason);
    }
    let tally = |proved: usize, kept: usize| format!("{proved} proved, {kept} kept");
    let proved = lines.values().map(|line| line.0).sum();
    let kept = lines.values().map(|line| line.1.len()).sum();
    let mut all = vec![("checks", tally(proved, kept))];
    for (location, (proved, kept)) in &lines {
        all.push(("", format!("{location}: {}", tally(*proved, kept.len()))));
        let is_new = |&(at, reason): &(usize, &String)| !kept[..at].contains(reason);
        let reasons = kept.iter().enumerate().filter(is_new);
        all.extend(reasons.map(|(_, reason)| ("", format!("  {reason}"))));
    }
    if let guards @ 1.. = evidence.guards() {
        let guards = count(guards, "comparison", "comparisons");
        all.push((
            "guards",
            format!("{guards} removed, the same for every item"),
        ));
    }
    all
}

fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}
