//! Adding tasks to a goal.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet};
use mindrail_protocol::*;

use super::{Turn, dependencies, goals};
use crate::{fault::*, state::*};

pub(super) fn create_task(turn: &mut Turn<'_, '_>, input: &CreateTask) -> Result<Task> {
    let goal = turn.set.named::<Goal>(&input.goal_id)?;
    if let Some(key) = &input.key
        && let Some(known) =
            turn.set.first::<StoredTask>(&ListKey::task_keyed(goal.number(), key))?
    {
        return Ok(known.task.clone());
    }
    let needs = dependencies::named(turn, &input.dependency_task_ids)?;
    dependencies::check_goal(&needs, &goal.id, "dependencyTaskIds")?;
    goals::make_room(turn, &goal, 1, input.reopen_goal)?;
    let unmet: Vec<u64> = needs.iter().filter(|it| is_unmet(it)).map(|it| it.number()).collect();
    let task = insert(turn, input.clone(), unmet.len())?;
    for dependency in unmet {
        dependencies::link(turn, number_of(&task.id), dependency)?;
    }
    Ok(task)
}

fn is_unmet(dependency: &StoredTask) -> bool {
    dependency.task.status != TaskStatus::Succeeded
}

fn insert(turn: &mut Turn<'_, '_>, input: CreateTask, unmet: usize) -> Result<Task> {
    let number = next(&mut turn.counters().tasks);
    let task = Task {
        id: TaskId::numbered([number]),
        workspace_id: turn.set.workspace_id(),
        goal_id: input.goal_id,
        key: input.key,
        title: input.title,
        objective: input.objective,
        acceptance_criteria: input.acceptance_criteria,
        required_capabilities: input.required_capabilities,
        dependency_task_ids: input.dependency_task_ids,
        priority: input.priority,
        created_by: turn.principal.actor.clone(),
        status: if unmet == 0 { TaskStatus::Ready } else { TaskStatus::Pending },
        status_reason: None,
        note: None,
        created_at: turn.now(),
        updated_at: turn.now(),
        revision: Revision::MIN,
    };
    turn.set.insert(number, StoredTask::new(task.clone(), unmet as u64));
    turn.tally(number_of(&task.goal_id), |tally| *tally.tasks.get_mut(task.status) += 1)?;
    turn.emit(Some(number), Event::new("task.created", &task.id));
    Ok(task)
}

/// What a key of a `CreateTasks` stands for.
#[derive(Clone)]
enum Keyed {
    Known(Arc<StoredTask>),
    /// A task that will get this number.
    New(u64),
}

/// A new task of a `CreateTasks`, with its dependencies looked up.
struct Planned<'a> {
    input: &'a NewTask,
    dependencies: Dependencies,
    unmet: Vec<u64>,
}

pub(super) fn create_tasks(turn: &mut Turn<'_, '_>, input: &CreateTasks) -> Result<CreatedTasks> {
    let goal = turn.set.named::<Goal>(&input.goal_id)?;
    let first = turn.counters().tasks + 1;
    let keys = look_up_keys(turn, &goal, &input.tasks, first)?;

    let mut planned = Vec::new();
    for (position, task) in input.tasks.iter().enumerate() {
        let plan = plan(turn, &goal, &keys, position, task)?;
        if matches!(keys.get(&task.key), Some(Keyed::New(_))) {
            planned.push(plan);
        }
    }
    if let Some(cycle) = find_cycle(&planned, first) {
        let keys = cycle.into_iter().map(|position| planned[position].input.key.clone());
        return Err(dependencies::cycle_refusal(keys.collect()));
    }
    if !planned.is_empty() {
        goals::make_room(turn, &goal, planned.len() as u64, input.reopen_goal)?;
    }

    for Planned { input, dependencies, unmet } in &planned {
        insert(turn, as_single(input, &goal, dependencies), unmet.len())?;
    }
    for (number, plan) in (first..).zip(&planned) {
        for dependency in &plan.unmet {
            dependencies::link(turn, number, *dependency)?;
        }
    }

    let mut tasks = Vec::with_capacity(input.tasks.len());
    for NewTask { key, .. } in input.tasks.iter() {
        let (stored, created) = match keys[key].clone() {
            Keyed::Known(stored) => (stored, false),
            Keyed::New(number) => (turn.set.linked(number)?, true),
        };
        let Task { id, status, .. } = &stored.task;
        tasks.push(CreatedTask { key: key.clone(), id: id.clone(), status: *status, created });
    }
    Ok(CreatedTasks { tasks })
}

/// Every task's own key, and every dependency key that names a task.
fn look_up_keys<'a>(
    turn: &mut Turn<'_, '_>,
    goal: &Goal,
    tasks: &'a [NewTask],
    mut next_number: u64,
) -> Result<HashMap<&'a Id, Keyed>> {
    let mut wanted = HashSet::default();
    if let Some(again) = tasks.iter().position(|task| !wanted.insert(&task.key)) {
        let rule = format!("{} is the key of an earlier task in this list", tasks[again].key);
        return Err(invalid_field(&format!("tasks[{again}].key"), rule));
    }
    // More keys than there are tasks cannot all exist, and `plan` stops at the first that does not.
    let most = tasks.len() as u64 + turn.set.linked::<Tally>(goal.number())?.tasks.total();
    for key in tasks.iter().flat_map(|task| task.dependency_keys.iter()) {
        if wanted.insert(key) && wanted.len() as u64 > most {
            break;
        }
    }
    let mut wanted: Vec<&Id> = wanted.into_iter().collect();
    wanted.sort_unstable();

    let list = |key| ListKey::task_keyed(goal.number(), key);
    turn.set.prefetch_lists(wanted.iter().map(|key| list(key)), 2)?;
    let mut known = Vec::new();
    for key in wanted {
        known.extend(turn.set.list(&list(key), 0, 1)?.first().map(|number| (key, *number)));
    }
    let (known, numbers): (Vec<&Id>, Vec<u64>) = known.into_iter().unzip();
    let mut keys = HashMap::with_capacity(tasks.len());
    keys.extend(
        known.into_iter().zip(turn.set.all_linked(&numbers)?.into_iter().map(Keyed::Known)),
    );
    for task in tasks {
        keys.entry(&task.key).or_insert_with(|| Keyed::New(next(&mut next_number) - 1));
    }
    Ok(keys)
}

fn plan<'a>(
    turn: &mut Turn<'_, '_>,
    goal: &Goal,
    keys: &HashMap<&Id, Keyed>,
    position: usize,
    input: &'a NewTask,
) -> Result<Planned<'a>> {
    let by_id = dependencies::named(turn, &input.dependency_task_ids)?;
    dependencies::check_goal(&by_id, &goal.id, &format!("tasks[{position}].dependencyTaskIds"))?;
    let path = format!("tasks[{position}].dependencyKeys");
    let mut needs: Vec<Keyed> = by_id.into_iter().map(Keyed::Known).collect();
    for key in input.dependency_keys.iter() {
        needs.push(keys.get(key).cloned().ok_or_else(|| {
            let needed_by = &input.key;
            invalid_field(&path, format!("{needed_by} needs {key}, but no task has that key"))
        })?);
    }

    let (mut ids, mut unmet, mut seen) = (Vec::new(), Vec::new(), HashSet::default());
    for need in needs {
        let (number, waits) = match need {
            Keyed::Known(stored) => (stored.number(), is_unmet(&stored)),
            Keyed::New(number) => (number, true),
        };
        if seen.insert(number) {
            ids.push(TaskId::numbered([number]));
            unmet.extend(waits.then_some(number));
        }
    }
    Ok(Planned { input, dependencies: dependencies::within_limit(ids, &path)?, unmet })
}

/// The positions of new tasks that need each other in a ring. No older task can be part of one.
fn find_cycle(planned: &[Planned<'_>], first: u64) -> Option<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        Not,
        Open,
        Done,
    }
    let needs = |task: usize| {
        planned[task].unmet.iter().filter_map(move |it| Some(it.checked_sub(first)? as usize))
    };
    let mut visits = vec![Visit::Not; planned.len()];
    for root in 0..planned.len() {
        // An explicit stack, since a chain may be as deep as the list is long.
        let mut path = vec![(root, needs(root))];
        while let Some((task, rest)) = path.last_mut() {
            visits[*task] = Visit::Open;
            match rest.find(|need| visits[*need] != Visit::Done) {
                Some(need) if visits[need] == Visit::Open => {
                    let tasks = path.iter().map(|(task, _)| *task);
                    return Some(tasks.skip_while(|task| *task != need).collect());
                }
                Some(need) => path.push((need, needs(need))),
                None => {
                    visits[*task] = Visit::Done;
                    path.pop();
                }
            }
        }
    }
    None
}

fn as_single(task: &NewTask, goal: &Goal, dependencies: &Dependencies) -> CreateTask {
    CreateTask {
        goal_id: goal.id.clone(),
        title: task.title.clone(),
        objective: task.objective.clone(),
        acceptance_criteria: task.acceptance_criteria.clone(),
        required_capabilities: task.required_capabilities.clone(),
        dependency_task_ids: dependencies.clone(),
        priority: task.priority,
        key: Some(task.key.clone()),
        reopen_goal: false,
    }
}
