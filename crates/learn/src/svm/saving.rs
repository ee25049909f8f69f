//! A kernel machine as an archive.

use schuss_core::{Archive, History, Model, Result};

use super::{KernelFunction, KernelMachine};
use crate::saving::MatrixArrays;

/// As many classes as rows may have.
const MOST_CLASSES: usize = 100_000;
const SUPPORT: MatrixArrays = MatrixArrays(["support_vectors", "support_vectors_columns", "support_vectors_lengths"]);
const PLANES: MatrixArrays = MatrixArrays(["planes", "planes_columns", "planes_lengths"]);

impl KernelMachine {
    pub(super) fn archive(&self) -> Archive {
        let archive = Archive::new(Self::KIND)
            .with_field("inputs", self.inputs())
            .with_field("classes", self.classes)
            .with_field("kernel", self.kernel)
            .with_field("ties_to_first", self.ties_to_first)
            .with_field("sparse", self.support.is_sparse())
            .with_array("present_classes", self.present.clone())
            .with_array("support_counts", self.support_counts.clone())
            .with_array("support_indices", self.support_indices.clone())
            .with_array("dual_coefficients", self.coefficients.clone())
            .with_array("intercepts", self.intercepts.clone())
            .with_array("sigmoids", self.sigmoids.as_flattened().to_vec());
        let archive = SUPPORT.save(self.history.save(archive), &self.support);
        match (&self.planes, &self.own) {
            (Some(planes), _) => PLANES.save(archive, planes),
            (_, Some(own)) => archive.with_refusal(format!("the kernel {:?}", own.name)),
            (None, None) => archive,
        }
    }

    /// Reads what [`Model::to_archive`] wrote.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        archive.require(archive.kind() == Self::KIND, "it should hold a kernel machine")?;
        archive.require_savable()?;
        let kernel = archive.field("kernel")?;
        if let KernelFunction::Gaussian { gamma } | KernelFunction::Polynomial { gamma, .. } = kernel {
            archive.require(gamma > 0.0, "gamma should be positive")?;
        }

        let classes: Option<usize> = archive.field("classes")?;
        let present: &[u32] = archive.array("present_classes")?;
        let sound = classes.map_or(present.is_empty(), |count| {
            let rising = present.is_sorted_by(|a, b| a < b);
            count < MOST_CLASSES
                && present.len() >= 2
                && rising
                && present.iter().all(|&class| (class as usize) < count)
        });
        archive.require(sound, "the present classes should be two or more of the classes, rising")?;
        let rivals = present.len().saturating_sub(1).max(1);
        let machines = (present.len() * rivals / 2).max(1);

        let (counts, indices): (&[u32], &[u32]) = (archive.array("support_counts")?, archive.array("support_indices")?);
        let counted = counts.iter().map(|&count| count as usize).sum::<usize>() == indices.len();
        archive.require(counted && counts.len() == present.len().max(1), "the support rows are miscounted")?;
        let inputs: usize = archive.field("inputs")?;
        let found = kernel != KernelFunction::Precomputed || indices.iter().all(|&index| (index as usize) < inputs);
        archive.require(found, "a support row is not among the inputs")?;

        let calibrated = classes.is_some() && !archive.array::<f64>("sigmoids")?.is_empty();
        let is_linear = kernel == KernelFunction::Linear;
        Ok(Self {
            kernel,
            classes,
            present: present.to_vec(),
            ties_to_first: archive.field::<Option<bool>>("ties_to_first")?.unwrap_or(false),
            support: SUPPORT.load(archive, indices.len())?,
            support_indices: indices.to_vec(),
            support_counts: counts.to_vec(),
            coefficients: archive.finite("dual_coefficients", rivals * indices.len())?.to_vec(),
            intercepts: archive.finite("intercepts", machines)?.to_vec(),
            planes: is_linear.then(|| PLANES.load(archive, machines)).transpose()?,
            sigmoids: archive.finite("sigmoids", if calibrated { 2 * machines } else { 0 })?.as_chunks().0.to_vec(),
            history: History::load(archive)?,
            own: None,
            points: Default::default(),
            runs: Default::default(),
        })
    }
}
