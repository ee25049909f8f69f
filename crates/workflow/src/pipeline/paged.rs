//! The features of all the rows that a sample stands for.

use std::sync::Arc;

use schuss_core::{Matrix, Merge, Pages, Result, Rows, Run, Totals};
use schuss_kernels::allocator::release_freed_memory;
use schuss_table::recipe::{Answers, Page, PagedRecipe};
use schuss_table::{Cache, Kind};

use super::Prepared;
use super::response::Response;
use crate::{Dataset, Labelled};

impl Prepared {
    /// These rows of `data`, with pages for all those that it stands for in the `cache`.
    pub(super) fn paged(self, data: &Dataset, cache: &Cache, run: &Run) -> Result<Self> {
        let (Self { recipe, response, rows }, outline) = (self, data.outline());
        run.progress("preparing the rows", 0, 1);
        release_freed_memory();
        let count = |page: &Dataset, totals: &mut Totals, _: &Run| {
            let no_features = Matrix::new(page.row_count(), 0, Vec::<f64>::new())?;
            totals.merge(Totals::of(&rows_of(no_features, page_of(page, response))?));
            Ok(())
        };
        let totals = outline.clone().without(&data.feature_names()).sweep(run, Totals::default, count)?;

        let answers = Answers { target: rows.target(), weights: rows.weights(), groups: None };
        let read = |page| Ok(outline.page(page)?.map(|page| page_of(&page, response)));
        let paged = Arc::new(PagedRecipe::fit(recipe, (data.features(), answers), cache, read, run)?);
        let (recipe, lines) = (paged.recipe().clone(), data.features().lines().iter().map(|&line| line as u32));
        // The sample's first features make room for its new ones.
        let rows = { rows }.with_features(Matrix::new(data.row_count(), 0, Vec::<f64>::new())?)?;
        let rows = rows.with_features(paged.apply(data.features(), &Vec::from_iter(lines), run)?)?;

        let categorical = recipe.categorical();
        let read = move |page, run: &Run| {
            let Some(page) = outline.page(page)?.map(|page| page_of(&page, response)) else { return Ok(None) };
            rows_of(paged.apply(&page.table, &page.keys, run)?, page)?.with_categorical(categorical.clone()).map(Some)
        };
        let mut pages = Pages::new(cache.pages(), read, totals, cache.shortage());
        // Sparse rows are mostly the terms of texts, which are to be parsed only once.
        if rows.x().is_sparse() && data.features().columns().any(|column| column.kind() == Kind::Text) {
            pages = pages.spooled(run)?;
        }
        Ok(Self { rows: rows.with_categorical(recipe.categorical())?.with_pages(Some(pages)), recipe, response })
    }
}

fn page_of(data: &Dataset, response: Response) -> Page {
    let (weights, keys) = (data.weights().map(<[f64]>::to_vec), data.groups().unwrap_or_default().to_vec());
    Page { table: data.features().clone(), target: response.apply(data.target()), weights, keys }
}

fn rows_of(x: Matrix<'static>, Page { target, weights, .. }: Page) -> Result<Rows<'static>> {
    weights.into_iter().try_fold(Rows::new(x).with_target(target)?, Rows::with_weights)
}
