//! A kernel machine as an archive.

use schuss_core::{Archive, Features, History, Matrix, Model, Result};
use schuss_kernels::distances::{Batch, Compressed};

use super::{KernelFunction, KernelMachine};

/// As many classes as rows may have.
const MOST_CLASSES: usize = 100_000;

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
        let archive = save_matrix(self.history.save(archive), "support_vectors", &self.support);
        match (&self.planes, &self.own) {
            (Some(planes), _) => save_matrix(archive, "planes", planes),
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
            support: load_matrix(archive, "support_vectors", indices.len())?,
            support_indices: indices.to_vec(),
            support_counts: counts.to_vec(),
            coefficients: archive.finite("dual_coefficients", rivals * indices.len())?.to_vec(),
            intercepts: archive.finite("intercepts", machines)?.to_vec(),
            planes: is_linear.then(|| load_matrix(archive, "planes", machines)).transpose()?,
            sigmoids: archive.finite("sigmoids", if calibrated { 2 * machines } else { 0 })?.as_chunks().0.to_vec(),
            history: History::load(archive)?,
            own: None,
            points: Default::default(),
            runs: Default::default(),
        })
    }
}

fn save_matrix(archive: Archive, name: &str, matrix: &Matrix<'_>) -> Archive {
    match matrix.block(0..matrix.rows(), &mut Vec::new()) {
        Features::Dense(values) => archive.with_array(name, values.to_vec()),
        Features::Sparse(rows) => {
            let Compressed { offsets, indices, values } = Compressed::new(Batch::Sparse(rows), matrix.columns());
            let lengths = offsets.windows(2).map(|ends| (ends[1] - ends[0]) as u32).collect();
            (archive.with_array(name, values))
                .with_array(&format!("{name}_columns"), indices)
                .with_array(&format!("{name}_lengths"), lengths)
        }
    }
}

fn load_matrix(archive: &Archive, name: &str, rows: usize) -> Result<Matrix<'static>> {
    let columns: usize = archive.field("inputs")?;
    archive.require(columns > 0, "it needs at least one input")?;
    if !archive.field::<bool>("sparse")? {
        return Matrix::new(rows, columns, archive.finite(name, rows.saturating_mul(columns))?.to_vec());
    }
    let indices: &[u32] = archive.array(&format!("{name}_columns"))?;
    let lengths: &[u32] = archive.array(&format!("{name}_lengths"))?;
    archive.require(lengths.len() == rows, &format!("array {name:?} should have {rows} rows"))?;
    let mut offsets = vec![0];
    lengths.iter().enumerate().for_each(|(row, &length)| offsets.push(offsets[row] + length as usize));
    let values = archive.finite(name, indices.len())?.to_vec();
    Matrix::sparse(columns, offsets, indices.to_vec(), values).map_err(|fault| archive.inconsistent(fault.message()))
}
