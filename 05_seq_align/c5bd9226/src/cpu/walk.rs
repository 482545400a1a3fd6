//! The traceback, as `walk.cu` does it: a step is whichever explains the score.
//!
//! Walking backwards, a pair comes before a gap, which puts gaps leftmost.

use std::cmp::Reverse;

use super::fill::Matrices;
use crate::cigar::{Operation, Run};
use crate::scoring::{Costs, Gap};
use crate::tasks::{HEADER_WORDS, Task};

/// Writes the best path through the matrix in `lane`.
pub fn walk(matrices: &Matrices, lane: usize, task: &Task, costs: Costs, path: &mut [u32]) {
    let [first_clip, last_clip] = costs.clips(task.is_reverse());
    let score_at = |row: i32, column: i32| match (row, column) {
        (..0, _) => first_clip,
        (_, ..0) => 0,
        _ => matrices.score(lane, row as usize, column as usize),
    };
    let is_inside = |row: i32, column: i32| row >= 0 && column >= 0 && score_at(row, column) > 0;
    let is_pair = |row: i32, column: i32| {
        let [own, other] = matrices.codes(lane, row as usize, column as usize);
        score_at(row - 1, column - 1) + costs.pair(own, other) == score_at(row, column)
    };

    let (best, last_row) = (matrices.best(lane), i32::from(task.length) - 1);
    let ends = (0..task.width.into()).map(|column| (score_at(last_row, column), Reverse(column)));
    let (end_score, Reverse(end_column)) = ends.max().expect("a window is not empty");
    let (mut row, mut column) = (last_row, end_column);
    if end_score == 0 || end_score + last_clip <= best.score() {
        column = best.column().into();
        row = (0..=last_row).rfind(|&row| score_at(row, column) == best.score()).unwrap_or(0);
    }

    let (end_row, mut runs) = (row + 1, 0);
    while is_inside(row, column) {
        let pairs = (0..).take_while(|back| {
            is_inside(row - back, column - back) && is_pair(row - back, column - back)
        });
        let gap = |length: i32| {
            let wanted = |gap: Gap| score_at(row, column) + gap.cost(length);
            if length <= column && score_at(row, column - length) == wanted(costs.deletion) {
                return Some((Operation::Deletion, length));
            }
            let inserts =
                length <= row && score_at(row - length, column) == wanted(costs.insertion);
            inserts.then_some((Operation::Insertion, length))
        };
        let (operation, length) = match pairs.count() {
            0 => (1..=row.max(column)).find_map(gap).expect("a gap explains what no pair does"),
            pairs => (Operation::Match, pairs as i32),
        };
        row -= if operation == Operation::Deletion { 0 } else { length };
        column -= if operation == Operation::Insertion { 0 } else { length };
        path[HEADER_WORDS + runs] = Run::new(operation, length as u32).0;
        runs += 1;
    }
    let header = [column + 1, row + 1, end_row, runs as i32];
    path[..HEADER_WORDS].copy_from_slice(&header.map(|word| word as u32));
}
