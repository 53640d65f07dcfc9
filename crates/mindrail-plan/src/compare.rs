//! A plan against its goal's present state.

use std::collections::{BTreeSet, HashMap, HashSet};

use mindrail_protocol::{
    ActorType, Dependencies, Goal, GoalStatus, List, MAX_DEPENDENCIES, MAX_NEW_TASKS, NewTask,
    ReviseTask, Task, TaskId, TaskStatus, nearest,
};

use crate::{
    Changes, Existing, Field, LeftAlone, Mistake, Obstacle, Plan, Revision,
    graph::{describe_cycle, needs_first},
    plan::path_of,
    seek::Step,
};

/// What the body of a `CreateTasks` may hold, less room for its envelope.
const MAX_NEW_TASKS_BYTES: usize = (16 << 20) - 1024;

impl Plan {
    /// What it takes to apply the plan to its goal, or to create the goal if there is none.
    pub fn compare(&self, existing: Option<&Existing>) -> Result<Changes, Mistake> {
        let graph = Graph::of(self, existing.map_or(&[], |existing| &existing.tasks));
        let mut changes = Changes::default();
        let mut new_tasks = Vec::new();
        let mut revisions = HashMap::new();
        // The edges as they will be once all is applied.
        let mut needs: Vec<_> = (0..graph.stored.len()).map(|it| graph.stored_needs(it)).collect();

        for (place, wanted) in self.tasks().iter().enumerate() {
            let mut wanted_needs = graph.wanted_needs(place)?;
            let (Some(existing), Some(task)) = (existing, graph.stored[place]) else {
                new_tasks.push(wanted.clone());
                needs[place] = wanted_needs;
                continue;
            };
            let mut revision = graph.revision(wanted, task, &needs[place], &wanted_needs);
            if revision.fields.is_empty() {
                changes.unchanged += 1;
                continue;
            }
            if let Some(obstacle) = obstacle(existing, task) {
                changes.left_alone.push(LeftAlone { revision, obstacle });
                continue;
            }
            if revision.drops_needs() && existing.deferred.contains(&task.id) {
                let unmade = Revision { fields: vec![Field::Needs], ..revision };
                changes
                    .left_alone
                    .push(LeftAlone { revision: unmade, obstacle: Obstacle::Deferred });
                wanted_needs.extend(&needs[place]);
                revision = graph.revision(wanted, task, &needs[place], &wanted_needs);
            }
            if !revision.fields.is_empty() {
                revisions.insert(place, revision);
                needs[place] = wanted_needs;
            }
        }

        let order = needs_first(&needs).map_err(|cycle| graph.explain(&cycle, &revisions))?;
        changes.waves = into_waves(revisions, &order, &needs);
        changes.not_in_file =
            graph.stored[self.tasks().len()..].iter().flatten().map(|it| (*it).clone()).collect();
        let goal = existing.map(|existing| &existing.goal);
        changes.goal_fields = goal.map(|goal| self.goal_fields(goal)).unwrap_or_default();
        if !new_tasks.is_empty() {
            self.check_room(goal, &new_tasks)?;
            changes.new_tasks = List::new(new_tasks).ok();
        }
        Ok(changes)
    }

    fn goal_fields(&self, goal: &Goal) -> Vec<Field> {
        let wanted = self.goal();
        differing([
            (Field::Title, wanted.title != goal.title),
            (Field::Objective, wanted.objective != goal.objective),
            (Field::SuccessCriteria, wanted.success_criteria != goal.success_criteria),
        ])
    }

    /// Foresees the refusals of `CreateTasks`, which would come after the goal was created and
    /// which a dry run would miss.
    fn check_room(&self, goal: Option<&Goal>, new_tasks: &[NewTask]) -> Result<(), Mistake> {
        let count = new_tasks.len();
        if let Some(goal) = goal.filter(|goal| goal.status_reason.is_some()) {
            let cause = format!(
                "the goal `{}` was ended ({}) and takes no new tasks; give the plan a new key",
                self.key(),
                goal.status
            );
            return Err(self.document.mistake(&[Step::Field("goal"), Step::Field("key")], cause));
        }
        let is_too_large =
            || serde_json::to_vec(new_tasks).is_ok_and(|json| json.len() > MAX_NEW_TASKS_BYTES);
        if count > MAX_NEW_TASKS || is_too_large() {
            let cause = format!(
                "one step adds at most {MAX_NEW_TASKS} tasks in 16 MiB, and these {count} new ones \
                 do not fit; apply a part of the file first"
            );
            return Err(self.document.mistake(&[Step::Field("task")], cause));
        }
        Ok(())
    }
}

/// The file's tasks, in its order, then the goal's other tasks. A node is a place in that row.
struct Graph<'a> {
    plan: &'a Plan,
    stored: Vec<Option<&'a Task>>,
    by_key: HashMap<&'a str, usize>,
    by_id: HashMap<&'a TaskId, usize>,
}

impl<'a> Graph<'a> {
    fn of(plan: &'a Plan, tasks: &'a [Task]) -> Self {
        let mut by_key: HashMap<_, _> =
            plan.tasks().iter().map(|task| task.key.as_str()).zip(0..).collect();
        let mut stored = vec![None; plan.tasks().len()];
        let mut by_id = HashMap::with_capacity(tasks.len());
        for task in tasks {
            let next = stored.len();
            let node =
                task.key.as_ref().map_or(next, |key| *by_key.entry(key.as_str()).or_insert(next));
            stored.resize(next.max(node + 1), None);
            stored[node] = Some(task);
            by_id.insert(&task.id, node);
        }
        Self { plan, stored, by_key, by_id }
    }

    fn name(&self, node: usize) -> &'a str {
        match self.stored[node] {
            Some(task) => task.key.as_ref().map_or(task.id.as_str(), |key| key.as_str()),
            None => self.plan.tasks()[node].key.as_str(),
        }
    }

    fn stored_needs(&self, node: usize) -> Vec<usize> {
        let ids = self.stored[node].iter().flat_map(|task| task.dependency_task_ids.iter());
        ids.filter_map(|id| self.by_id.get(id).copied()).collect()
    }

    /// What the file says that a task needs, and what it has come to need while being worked on.
    fn wanted_needs(&self, place: usize) -> Result<Vec<usize>, Mistake> {
        let keys = self.plan.tasks()[place].dependency_keys.iter().enumerate();
        let find = |(position, key): (usize, &mindrail_protocol::Id)| {
            let node = self.by_key.get(key.as_str()).copied();
            node.ok_or_else(|| self.unknown_need(place, position, key.as_str()))
        };
        let mut needs = keys.map(find).collect::<Result<Vec<_>, _>>()?;
        for need in self.stored_needs(place) {
            if self.was_discovered(need, place) && !needs.contains(&need) {
                needs.push(need);
            }
        }
        if needs.len() > MAX_DEPENDENCIES {
            let cause = format!("with those that agents added, more than {MAX_DEPENDENCIES}");
            return Err(self.plan.mistake(place, "needs", cause));
        }
        Ok(needs)
    }

    /// Whether `need` never came from a file, so that its absence from this one means nothing.
    fn was_discovered(&self, need: usize, by: usize) -> bool {
        let (Some(found), Some(task)) = (self.stored[need], self.stored[by]) else { return false };
        let is_from_worker =
            found.created_by.kind == ActorType::Agent && found.created_by != task.created_by;
        need >= self.plan.tasks().len() && (found.key.is_none() || is_from_worker)
    }

    fn unknown_need(&self, place: usize, position: usize, key: &str) -> Mistake {
        let keys = self.plan.tasks().iter().map(|task| task.key.as_str());
        let others = keys.filter(|other| *other != self.name(place));
        let hint = nearest(key, others).map(|it| format!(" (did you mean `{it}`?)"));
        let path = [&path_of(place, "needs")[..], &[Step::Item(position)]].concat();
        let cause = format!("needs: no task has the key `{key}`{}", hint.unwrap_or_default());
        self.plan.document.mistake(&path, cause)
    }

    fn revision(&self, wanted: &NewTask, task: &Task, old: &[usize], new: &[usize]) -> Revision {
        let (old, new): (BTreeSet<_>, BTreeSet<_>) = (old.iter().collect(), new.iter().collect());
        let added = new.difference(&old).filter_map(|node| self.name(**node).parse().ok());
        let removed = old.difference(&new).filter_map(|node| Some(self.stored[**node]?.id.clone()));
        let same_capabilities = wanted.required_capabilities.iter().collect::<HashSet<_>>()
            == task.required_capabilities.iter().collect();
        let command = ReviseTask {
            task_id: task.id.clone(),
            title: if_changed(&wanted.title, &task.title),
            objective: if_changed(&wanted.objective, &task.objective),
            acceptance_criteria: if_changed(&wanted.acceptance_criteria, &task.acceptance_criteria),
            required_capabilities: (!same_capabilities)
                .then(|| wanted.required_capabilities.clone()),
            priority: if_changed(&wanted.priority, &task.priority),
            add_dependency_task_ids: Dependencies::default(),
            // Part of a valid set is valid.
            remove_dependency_task_ids: Dependencies::new(removed.collect()).unwrap_or_default(),
            expected_task_revision: None,
        };
        let fields = differing([
            (Field::Title, command.title.is_some()),
            (Field::Objective, command.objective.is_some()),
            (Field::AcceptanceCriteria, command.acceptance_criteria.is_some()),
            (Field::Needs, old != new),
            (Field::Capabilities, !same_capabilities),
            (Field::Priority, command.priority.is_some()),
        ]);
        Revision { key: wanted.key.clone(), fields, command, added_needs: added.collect() }
    }

    /// A cycle that the file alone does not have.
    fn explain(&self, cycle: &[usize], revisions: &HashMap<usize, Revision>) -> Mistake {
        let changed = cycle.iter().find(|node| revisions.contains_key(node));
        let cause = format!(
            "this would form a cycle with dependencies that the file cannot remove, those of a \
             task that is held, deferred, finished or not in the file: {}",
            describe_cycle(cycle, |node| self.name(node))
        );
        self.plan.mistake(changed.copied().unwrap_or_default(), "needs", cause)
    }
}

fn obstacle(existing: &Existing, task: &Task) -> Option<Obstacle> {
    match task.status {
        TaskStatus::Succeeded => Some(Obstacle::Succeeded),
        TaskStatus::Cancelled => Some(Obstacle::Cancelled),
        _ if existing.goal.status != GoalStatus::Active => Some(Obstacle::GoalEnded),
        _ => existing.held.contains(&task.id).then_some(Obstacle::Held),
    }
}

/// A revision that adds an edge waits until every task that it will reach has its final edges.
/// All that it reaches is then part of the final graph, which has no cycle.
fn into_waves(
    mut revisions: HashMap<usize, Revision>,
    order: &[usize],
    needs: &[Vec<usize>],
) -> Vec<Vec<Revision>> {
    let mut waves: Vec<Vec<Revision>> = Vec::new();
    // For each node, how many waves must be done before it and all below it have their edges.
    let mut settled_after = vec![0; needs.len()];
    for &node in order {
        let below = needs[node].iter().map(|need| settled_after[*need]).max().unwrap_or(0);
        settled_after[node] = below;
        let Some(revision) = revisions.remove(&node) else { continue };
        let wave = if revision.added_needs.is_empty() { 0 } else { below };
        if revision.fields.contains(&Field::Needs) {
            settled_after[node] = below.max(wave + 1);
        }
        waves.resize_with(waves.len().max(wave + 1), Vec::new);
        waves[wave].push(revision);
    }
    waves
}

fn if_changed<T: Clone + PartialEq>(wanted: &T, stored: &T) -> Option<T> {
    (wanted != stored).then(|| wanted.clone())
}

fn differing<const N: usize>(fields: [(Field, bool); N]) -> Vec<Field> {
    fields.into_iter().filter_map(|(field, differs)| differs.then_some(field)).collect()
}
