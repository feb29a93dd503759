//! Finding the nodes of a graph that no walk along its edges can tell apart.
//!
//! This is Hopcroft's partition refinement (1971), in O(m log n). The members of each class lie side by side in
//! one array. A class splits when only some of its members have their n-th edge into the class being looked
//! at. The smaller part becomes the new class, and only new classes need to be looked at afterwards.

use std::ops::Range;

/// An edge, as its target sees it: its position among its source's edges, and that source.
pub(super) type Incoming = (u32, u32);

struct Partition {
    members: Vec<usize>,
    /// Where each node is in `members`.
    places: Vec<usize>,
    class_of: Vec<usize>,
    classes: Vec<Range<usize>>,
    /// For each class, how many of its first members are marked.
    marked: Vec<usize>,
}

/// The class of each node, a number below the count of nodes. Two nodes share one if they have the same label
/// and their edges lead, position by position, to nodes that share one.
pub(super) fn equivalence_classes(labels: &[usize], incoming: &[Vec<Incoming>]) -> Vec<usize> {
    let mut partition = Partition::by_label(labels);
    let (mut edges, mut touched, mut next) = (Vec::<Incoming>::new(), Vec::new(), 0);
    while let Some(class) = partition.classes.get(next) {
        edges.clear();
        edges.extend(partition.members[class.clone()].iter().flat_map(|&node| &incoming[node]));
        edges.sort_unstable();
        for same_position in edges.chunk_by(|a, b| a.0 == b.0) {
            touched.extend(same_position.iter().filter_map(|&(_, source)| partition.mark(source as usize)));
            touched.drain(..).for_each(|class| partition.split(class));
        }
        next += 1;
    }
    partition.class_of
}

impl Partition {
    fn by_label(labels: &[usize]) -> Self {
        let mut members: Vec<usize> = (0..labels.len()).collect();
        members.sort_by_key(|&node| labels[node]);
        let (mut places, mut class_of) = (vec![0; labels.len()], vec![0; labels.len()]);
        let (mut classes, mut start) = (Vec::new(), 0);
        for class in members.chunk_by(|&a, &b| labels[a] == labels[b]) {
            for (place, &node) in (start..).zip(class) {
                (places[node], class_of[node]) = (place, classes.len());
            }
            classes.push(start..start + class.len());
            start += class.len();
        }
        Self { members, places, class_of, marked: vec![0; labels.len()], classes }
    }

    /// Marks a node that is not marked yet. Returns its class if it is the first there.
    fn mark(&mut self, node: usize) -> Option<usize> {
        let class = self.class_of[node];
        let (from, to) = (self.places[node], self.classes[class].start + self.marked[class]);
        self.places.swap(node, self.members[to]);
        self.members.swap(from, to);
        self.marked[class] += 1;
        (self.marked[class] == 1).then_some(class)
    }

    /// Separates a class's marked members from the others, and unmarks them.
    fn split(&mut self, class: usize) {
        let Range { start, end } = self.classes[class];
        let middle = start + std::mem::take(&mut self.marked[class]);
        let mut parts = [start..middle, middle..end];
        parts.sort_by_key(Range::len);
        let [smaller, larger] = parts;
        if !smaller.is_empty() {
            self.members[smaller.clone()].iter().for_each(|&node| self.class_of[node] = self.classes.len());
            self.classes[class] = larger;
            self.classes.push(smaller);
        }
    }
}
