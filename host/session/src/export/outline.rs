//! The order and indentation in which the page lists a tree.

/// One row of the outline.
#[derive(Debug, PartialEq)]
pub struct Row {
    pub node: usize,
    /// How many forks lie above it.
    pub depth: usize,
    /// Whether it is the first of one of several alternatives.
    pub starts_branch: bool,
}

/// Depth first, oldest branch first. `parents[n]` is the parent of node `n`.
pub fn rows(parents: &[Option<usize>]) -> Vec<Row> {
    let mut roots = Vec::new();
    let mut children = vec![Vec::new(); parents.len()];
    for (node, parent) in parents.iter().enumerate() {
        parent.map_or(&mut roots, |parent| &mut children[parent]).push(node);
    }
    let mut pending = Vec::from_iter(newest_first(&roots, 0));
    let mut rows = Vec::with_capacity(parents.len());
    while let Some(row) = pending.pop() {
        pending.extend(newest_first(&children[row.node], row.depth));
        rows.push(row);
    }
    rows
}

fn newest_first(siblings: &[usize], parent_depth: usize) -> impl Iterator<Item = Row> {
    let starts_branch = siblings.len() > 1;
    siblings.iter().rev().map(move |&node| Row {
        node,
        depth: parent_depth + usize::from(starts_branch),
        starts_branch,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_forks_indent_and_each_branch_stays_together() {
        let rows = rows(&[None, Some(0), Some(1), Some(1), Some(2)]);
        let shape: Vec<_> = rows.iter().map(|row| (row.node, row.depth, row.starts_branch)).collect();
        assert_eq!(shape, [(0, 0, false), (1, 0, false), (2, 1, true), (4, 1, false), (3, 1, true)]);
    }
}
