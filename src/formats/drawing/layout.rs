//! Places boxes in layers, so that arrows point down and are short.
//!
//! A box goes in the layer just above the first box that it points to. Within a layer, boxes are
//! drawn towards the mean of their neighbours, in sweeps down and up. Parts that no arrow joins are
//! laid out apart and set side by side. The time is that of sorting the boxes.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::Arrow;

const GAP: Size = Size { width: 18.0, height: 40.0 };
/// Parts go on a new shelf when one is this wide.
const SHELF: f64 = 1400.0;
const SWEEPS: usize = 4;

#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub width: f64,
    pub height: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    pub left: f64,
    pub top: f64,
    pub size: Size,
}

impl Frame {
    pub fn centre(&self) -> f64 {
        self.left + self.size.width / 2.0
    }

    pub fn right(&self) -> f64 {
        self.left + self.size.width
    }

    pub fn bottom(&self) -> f64 {
        self.top + self.size.height
    }
}

struct Layout {
    frames: Vec<Frame>,
    above: Vec<Vec<usize>>,
    below: Vec<Vec<usize>>,
}

/// A frame for each size. No two overlap.
pub fn place(sizes: &[Size], arrows: &[Arrow]) -> Vec<Frame> {
    let frames = sizes.iter().map(|&size| Frame { size, ..Frame::default() }).collect();
    let none = vec![Vec::new(); sizes.len()];
    let mut layout = Layout { frames, above: none.clone(), below: none };
    let mut parts = UnionFind::new(sizes.len());
    for arrow in arrows {
        layout.above[arrow.to].push(arrow.from);
        layout.below[arrow.from].push(arrow.to);
        parts.union(arrow.from, arrow.to);
    }
    let (order, layers) = layout.layers();
    let mut parts =
        order.into_iter().into_group_map_by(|&node| parts.find(node)).into_values().collect_vec();
    parts.sort_by_key(|part| part.iter().min().copied());
    let (mut left, mut top, mut bottom) = (0.0, 0.0, 0.0f64);
    for mut part in parts {
        part.sort_by_key(|&node| layers[node]);
        let rows = part.chunk_by(|&a, &b| layers[a] == layers[b]).map(<[usize]>::to_vec).collect();
        let size = layout.arrange(rows);
        if left > 0.0 && left + size.width > SHELF {
            (left, top) = (0.0, bottom + GAP.height);
        }
        for &node in &part {
            layout.frames[node].left += left;
            layout.frames[node].top += top;
        }
        (left, bottom) = (left + size.width + 2.0 * GAP.width, bottom.max(top + size.height));
    }
    layout.frames
}

impl Layout {
    /// The boxes with each after those above it, cycles aside, and the layer of each.
    fn layers(&self) -> (Vec<usize>, Vec<usize>) {
        let count = self.frames.len();
        let (mut order, mut entered) = (Vec::with_capacity(count), vec![false; count]);
        let ends_first = (0..count).sorted_by_key(|&node| !self.below[node].is_empty());
        let mut pending = ends_first.rev().map(|node| (node, false)).collect_vec();
        while let Some((node, is_done)) = pending.pop() {
            if is_done {
                order.push(node);
            } else if !std::mem::replace(&mut entered[node], true) {
                pending.push((node, true));
                pending.extend(self.above[node].iter().rev().map(|&above| (above, false)));
            }
        }
        let mut layers: Vec<Option<usize>> = vec![None; count];
        for &node in &order {
            let lowest = self.above[node].iter().filter_map(|&above| layers[above]).max();
            layers[node] = Some(lowest.map_or(0, |layer| layer + 1));
        }
        let mut layers = layers.into_iter().flatten().collect_vec();
        for &node in order.iter().rev() {
            let lower = self.below[node].iter().map(|&below| layers[below]);
            let next = lower.filter(|&layer| layer > layers[node]).min();
            layers[node] = next.map_or(layers[node], |layer| layer - 1);
        }
        (order, layers)
    }

    /// Lays out the layers of one part with its corner at the origin, and gives its size.
    fn arrange(&mut self, mut rows: Vec<Vec<usize>>) -> Size {
        let mut top = 0.0;
        for row in &mut rows {
            self.spread(row, |_, _| 0.0);
            row.iter().for_each(|&node| self.frames[node].top = top);
            top =
                row.iter().map(|&node| self.frames[node].bottom()).fold(top, f64::max) + GAP.height;
        }
        for _ in 0..SWEEPS {
            rows.iter_mut()
                .for_each(|row| self.spread(row, |it, node| it.mean(&it.above[node], node)));
            rows.iter_mut()
                .rev()
                .for_each(|row| self.spread(row, |it, node| it.mean(&it.below[node], node)));
        }
        let nodes = || rows.iter().flatten().copied();
        let left = nodes().map(|node| self.frames[node].left).fold(f64::INFINITY, f64::min);
        nodes().for_each(|node| self.frames[node].left -= left);
        let width = nodes().map(|node| self.frames[node].right()).fold(0.0, f64::max);
        Size { width, height: top - GAP.height }
    }

    fn mean(&self, neighbours: &[usize], node: usize) -> f64 {
        let sum: f64 = neighbours.iter().map(|&other| self.frames[other].centre()).sum();
        if neighbours.is_empty() {
            self.frames[node].centre()
        } else {
            sum / neighbours.len() as f64
        }
    }

    /// Puts the boxes of a layer as near to the centres that they want as they can be together.
    fn spread(&mut self, row: &mut [usize], wanted: impl Fn(&Layout, usize) -> f64) {
        let wishes = row.iter().map(|&node| (wanted(self, node), node));
        let wishes = wishes.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        // Packed tight, each box wants some shift. Runs whose shifts fall share their mean.
        let (mut runs, mut packed): (Vec<(f64, usize)>, f64) = (Vec::new(), 0.0);
        for (slot, &(centre, node)) in row.iter_mut().zip(&wishes) {
            (*slot, self.frames[node].left) = (node, packed);
            packed = self.frames[node].right() + GAP.width;
            let mut run = (centre - self.frames[node].centre(), 1);
            while let Some(last) = runs.pop_if(|last| last.0 / last.1 as f64 > run.0 / run.1 as f64)
            {
                run = (last.0 + run.0, last.1 + run.1);
            }
            runs.push(run);
        }
        let shifts = runs
            .into_iter()
            .flat_map(|(sum, count)| std::iter::repeat_n(sum / count as f64, count));
        row.iter().zip(shifts).for_each(|(&node, shift)| self.frames[node].left += shift);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_never_overlap_and_arrows_without_cycles_point_down() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..200 {
            let count = random.usize(2..40);
            let mut size =
                || Size { width: random.f64() * 300.0 + 1.0, height: random.f64() * 90.0 + 1.0 };
            let sizes = (0..count).map(|_| size()).collect_vec();
            let has_cycles = round % 2 == 0;
            let arrows = (0..count).map(|_| Arrow {
                from: random.usize(..count),
                to: random.usize(..count),
                marked: false,
            });
            let arrows = arrows.filter(|arrow| has_cycles || arrow.from < arrow.to).collect_vec();
            let frames = place(&sizes, &arrows);
            for [a, b] in frames.iter().array_combinations() {
                let apart = |a: &Frame, b: &Frame| a.right() <= b.left || a.bottom() <= b.top;
                assert!(apart(a, b) || apart(b, a), "{a:?} overlaps {b:?}");
            }
            assert!(
                has_cycles || arrows.iter().all(|it| frames[it.from].bottom() < frames[it.to].top)
            );
        }
    }
}
