//! Ordering a dependency graph.

/// The nodes, each after all that it needs; or else a cycle, in which each node needs the next
/// and the last needs the first. It keeps its own stack, so a long chain cannot overflow.
pub(crate) fn needs_first(needs: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        Unseen,
        OnPath,
        Placed,
    }
    let mut marks = vec![Mark::Unseen; needs.len()];
    let mut order = Vec::with_capacity(needs.len());
    let mut path = Vec::new();
    for start in 0..needs.len() {
        if marks[start] == Mark::Unseen {
            path.push((start, needs[start].iter()));
        }
        while let Some((node, rest)) = path.last_mut() {
            marks[*node] = Mark::OnPath;
            match rest.find(|need| marks[**need] != Mark::Placed) {
                Some(&need) if marks[need] == Mark::OnPath => {
                    let nodes = path.into_iter().map(|(node, _)| node);
                    return Err(nodes.skip_while(|node| *node != need).collect());
                }
                Some(&need) => path.push((need, needs[need].iter())),
                None => {
                    marks[*node] = Mark::Placed;
                    order.push(*node);
                    path.pop();
                }
            }
        }
    }
    Ok(order)
}

/// A cycle as `a -> b -> a`. A long one loses its middle.
pub(crate) fn describe_cycle<'a>(cycle: &[usize], name: impl Fn(usize) -> &'a str) -> String {
    let mut names: Vec<&str> = cycle.iter().chain(cycle.first()).map(|node| name(*node)).collect();
    if names.len() > 10 {
        names.splice(6..names.len() - 3, ["…"]);
    }
    names.join(" -> ")
}
