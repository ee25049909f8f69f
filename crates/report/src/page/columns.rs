//! How each column was read.

use std::collections::BTreeMap;

use maud::{Markup, html};
use schuss_core::summary::{ColumnUse, count};

use super::parts::cut;
use crate::text::shortened;
use crate::wording::{self, counted};

const MOST_COLUMNS: usize = 120;

pub fn table(columns: &[ColumnUse], target: Option<&str>) -> Markup {
    if columns.is_empty() {
        return html! {};
    }
    let is_target = |column: &ColumnUse| Some(column.name.as_str()) == target;
    // When some must go, those that a reader would ask about stay.
    let mut shown: Vec<_> = columns.iter().enumerate().collect();
    shown.sort_by_key(|(_, column)| (!is_target(column), column.used, column.missing == 0));
    shown.truncate(MOST_COLUMNS);
    shown.sort_by_key(|(index, _)| *index);
    html! {
        .wide {
            p { (overview(columns, target)) (cut(MOST_COLUMNS, columns.len())) }
            table.columns {
                thead { tr { th { "Column" } th { "Kind" } th { "Use" } th.num { "Gaps" } th.rest { "Contents" } } }
                tbody {
                    @for (_, column) in shown {
                        tr.muted[!column.used] {
                            th scope="row" { (shortened(&column.name, 120)) }
                            td.short { (column.kind) }
                            td.short {
                                @if is_target(column) { strong { "target" } }
                                @else if column.used { "used" } @else { "left out" }
                            }
                            td.num { (count(column.missing)) }
                            td.rest { (shortened(&column.contents, 160)) }
                        }
                    }
                }
            }
        }
    }
}

fn overview(columns: &[ColumnUse], target: Option<&str>) -> String {
    let mut kinds = BTreeMap::new();
    for column in columns.iter().filter(|column| column.used && Some(column.name.as_str()) != target) {
        *kinds.entry(column.kind).or_insert(0) += 1;
    }
    let each = kinds.into_iter().map(|(kind, columns)| counted(columns, &format!("{kind} column")));
    let used = if each.len() == 0 { "no column".to_owned() } else { wording::listed(each, 7) };
    match columns.iter().filter(|column| !column.used).count() {
        0 => format!("The model learns from {used}."),
        unused => format!("The model learns from {used}, and leaves out {}.", count(unused)),
    }
}
