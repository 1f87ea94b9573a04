//! Which widths of subgroup a pipeline can count on, with every lane in use.

use ash::vk;
use lanefold_plan::Subgroups;

/// The PCI vendor id of GPUs that run every compute shader at their default width, whatever
/// narrower ones they list for other stages.
const APPLE: u32 = 0x106b;

/// What a pipeline that uses the driver's subgroups asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SubgroupControl {
    /// Nothing is promised, so subgroups are emulated.
    None,
    /// Full subgroups, which then have the device's default width.
    Full,
    /// Full subgroups of a width that it names.
    Sized,
}

/// What a driver says of its subgroups. Without `VK_EXT_subgroup_size_control`, the structures are zero.
#[derive(Clone, Copy)]
pub(super) struct SubgroupAnswers {
    pub default_size: u32,
    pub widths: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    pub control: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>,
    pub portability_subset: bool,
    pub vendor_id: u32,
}

impl SubgroupAnswers {
    pub fn control(&self) -> SubgroupControl {
        let stages = self.widths.required_subgroup_size_stages;
        let varies = self.widths.min_subgroup_size != self.widths.max_subgroup_size;
        if self.control.compute_full_subgroups == 0 {
            SubgroupControl::None
        } else if self.control.subgroup_size_control != 0
            && stages.contains(vk::ShaderStageFlags::COMPUTE)
        {
            SubgroupControl::Sized
        } else if varies && self.portability_subset && self.vendor_id != APPLE {
            // The API under such a driver picks a width for each pipeline, and cannot be told which.
            SubgroupControl::None
        } else {
            SubgroupControl::Full
        }
    }

    pub fn subgroups(&self) -> Subgroups {
        let widths = self.widths.min_subgroup_size..=self.widths.max_subgroup_size;
        let (sizes, max_per_group) = match self.control() {
            SubgroupControl::None => (Vec::new(), 0),
            // The limit on their number binds only a pipeline that names a width.
            SubgroupControl::Full => (vec![self.default_size], u32::MAX),
            SubgroupControl::Sized => (
                widths.filter(|n| n.is_power_of_two()).collect(),
                self.widths.max_compute_workgroup_subgroups,
            ),
        };
        Subgroups {
            default_size: self.default_size,
            sizes,
            max_per_group,
            products: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A driver with full subgroups, whose default is the widest, and on which no stage can name one.
    fn answers(least: u32, most: u32) -> SubgroupAnswers {
        SubgroupAnswers {
            default_size: most,
            widths: vk::PhysicalDeviceSubgroupSizeControlProperties::default()
                .min_subgroup_size(least)
                .max_subgroup_size(most),
            control: vk::PhysicalDeviceSubgroupSizeControlFeatures::default()
                .subgroup_size_control(true)
                .compute_full_subgroups(true),
            portability_subset: false,
            vendor_id: 0x1002,
        }
    }

    #[test]
    fn a_stage_that_can_name_a_width_has_them_all() {
        let mut answers = answers(8, 32);
        answers.widths.required_subgroup_size_stages = vk::ShaderStageFlags::COMPUTE;
        assert_eq!(answers.control(), SubgroupControl::Sized);
        assert_eq!(answers.subgroups().sizes, [8, 16, 32]);
    }

    #[test]
    fn one_fixed_width_needs_only_full_subgroups() {
        let mut answers = answers(64, 64);
        assert_eq!(answers.control(), SubgroupControl::Full);
        assert_eq!(answers.subgroups().sizes, [64]);
        assert!(answers.subgroups().max_per_group >= 1024 / 64);
        answers.control.compute_full_subgroups = vk::FALSE;
        assert_eq!(answers.subgroups().sizes, []);
    }

    #[test]
    fn a_portability_driver_is_believed_only_where_the_width_cannot_vary() {
        let sizes = |least, vendor_id| {
            let answers = SubgroupAnswers {
                portability_subset: true,
                vendor_id,
                ..answers(least, 32)
            };
            answers.subgroups().sizes
        };
        assert_eq!(sizes(4, APPLE), [32]);
        assert_eq!(sizes(32, 0x10de), [32]);
        assert_eq!(sizes(8, 0x8086), []);
    }
}
