//! The queue of claimable tasks, from which a claim costs the same however many it cannot take.
//!
//! Each claimable task is filed under the sorted digests of the capabilities that it needs, which
//! makes the index a tree: a search enters only the branches that the agent has the capability
//! for. An agent that has most capabilities would enter very many, so the tasks with needs are
//! also filed in plain claim order, and the start of that list is tried first.

use mindrail_protocol::{Name, Task};
use sha2::Digest;

use super::{Entries, ListKey, WorkingSet, read_number};
use crate::{NUMBER_BITS, Scan, StoreError};

/// The scope of a whole workspace; any other scope is a goal's number.
pub(crate) const ALL_GOALS: u64 = 0;

/// How many tasks that it cannot take a search passes over before it turns to the tree.
const PATIENCE: usize = 16;

const END_OF_NEEDS: &[u8] = &[0];
const NEED: &[u8] = &[1];
const PLACE_BYTES: usize = NUMBER_BITS as usize / 8 + 1;

type Need = [u8; 16];

/// A task's place in claim order: its priority, then its number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place(pub(crate) u64);

impl Place {
    pub(crate) fn task(self) -> u64 {
        self.0 & ((1 << NUMBER_BITS) - 1)
    }

    fn below(self, list: ListKey) -> ListKey {
        list.bytes(&self.0.to_be_bytes()[8 - PLACE_BYTES..])
    }
}

fn digests(capabilities: &[Name]) -> Vec<Need> {
    let digest = |name: &Name| {
        let digest = sha2::Sha256::digest(name.as_str());
        std::array::from_fn(|at| digest[at])
    };
    let mut digests: Vec<Need> = capabilities.iter().map(digest).collect();
    digests.sort_unstable();
    digests
}

pub(super) fn queue_entries(task: &Task, goal: u64, number: u64, entries: &mut Entries) {
    let needs = digests(&task.required_capabilities);
    let place = Place(task.priority.get() << NUMBER_BITS | number);
    for scope in [ALL_GOALS, goal] {
        let root = ListKey::claimable_by_needs(scope);
        let branch = needs.iter().fold(root, |branch, need| branch.bytes(NEED).bytes(need));
        entries.push(place.below(branch.bytes(END_OF_NEEDS)).start());
        if !needs.is_empty() {
            let in_order = place.below(ListKey::claimable_with_needs(scope));
            entries.push(in_order.bytes(needs.as_flattened()).start());
        }
    }
}

impl WorkingSet<'_> {
    /// The first `limit` tasks after `after` that an agent with `capabilities` can claim.
    pub(crate) fn claimable(
        &mut self,
        scope: u64,
        capabilities: &[Name],
        after: Place,
        limit: usize,
    ) -> Result<Vec<Place>, StoreError> {
        let root = ListKey::claimable_by_needs(scope);
        let mut search = Search { set: self, after, limit, found: Vec::new() };
        search.take_from(&root)?;
        if !capabilities.is_empty() {
            let has = digests(capabilities);
            if !search.try_in_order(scope, &has)? {
                search.descend(&root, &has)?;
            }
        }
        let mut found = search.found;
        found.sort_unstable();
        found.truncate(limit);
        Ok(found)
    }
}

struct Search<'a, 'set> {
    set: &'a mut WorkingSet<'set>,
    after: Place,
    limit: usize,
    found: Vec<Place>,
}

impl Search<'_, '_> {
    fn scan(&mut self, list: &ListKey, limit: usize) -> Result<Vec<crate::Key>, StoreError> {
        let from = Place(self.after.0 + 1).below(list.clone()).start();
        self.set.scan(Scan { from, to: list.end(), limit })
    }

    /// Takes the first of the tasks that need exactly the capabilities that lead to `branch`.
    fn take_from(&mut self, branch: &ListKey) -> Result<(), StoreError> {
        let list = branch.clone().bytes(END_OF_NEEDS);
        let entries = self.scan(&list, self.limit)?;
        self.found.extend(entries.iter().map(|entry| Place(read_number(list.rest(entry)))));
        Ok(())
    }

    /// Takes from the start of the plain list, if that is enough to settle the search.
    fn try_in_order(&mut self, scope: u64, has: &[Need]) -> Result<bool, StoreError> {
        let list = ListKey::claimable_with_needs(scope);
        let budget = self.limit + PATIENCE;
        let entries = self.scan(&list, budget)?;
        let fitting: Vec<Place> = (entries.iter())
            .filter_map(|entry| list.rest(entry).split_at_checked(PLACE_BYTES))
            .filter(|(_, needs)| needs.as_chunks().0.iter().all(|it| has.binary_search(it).is_ok()))
            .map(|(place, _)| Place(read_number(place)))
            .collect();
        let is_settled = entries.len() < budget || fitting.len() >= self.limit;
        if is_settled {
            self.found.extend(fitting);
        }
        Ok(is_settled)
    }

    /// Visits each branch below `branch` that one of `has` leads to. It is at most 64 deep.
    fn descend(&mut self, branch: &ListKey, mut has: &[Need]) -> Result<(), StoreError> {
        let children = branch.clone().bytes(NEED);
        while let Some(lowest) = has.first() {
            let from = children.clone().bytes(lowest).start();
            let next = self.set.scan(Scan { from, to: children.end(), limit: 1 })?;
            let Some(need) = next.first().and_then(|it| children.rest(it).first_chunk()) else {
                break;
            };
            has = &has[has.partition_point(|capability| capability < need)..];
            if let Some((first, rest)) = has.split_first()
                && first == need
            {
                let child = children.clone().bytes(need);
                self.take_from(&child)?;
                self.descend(&child, rest)?;
                has = rest;
            }
        }
        Ok(())
    }
}
