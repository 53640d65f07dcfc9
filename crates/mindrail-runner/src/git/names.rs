//! Names for branches and directories. Keys may hold what git refuses in a ref.

use mindrail_protocol::{Goal, Task};

/// What goals' branches are below.
pub(super) const GOALS: &str = "mindrail";
/// What tasks' branches are below.
pub(super) const TASKS: &str = "mindrail-task";

/// The branch that gathers a goal's work.
pub(crate) fn goal_branch(goal: &Goal) -> String {
    format!("{GOALS}/{}", goal_name(goal))
}

/// A task's branch. It is not below the goal's, since a ref cannot also be a directory of refs.
pub(super) fn task_branch(goal: &Goal, task: &Task) -> String {
    format!("{TASKS}/{}/{}", goal_name(goal), task_name(task))
}

/// The goal's key, or else its id.
pub(crate) fn goal_name(goal: &Goal) -> String {
    legal(goal.key.as_ref().map_or(goal.id.as_str(), |key| key.as_str()))
}

/// The task's id, then the start of its key. Some tools stumble over odd characters in a path.
pub(crate) fn task_name(task: &Task) -> String {
    let named =
        task.key.as_ref().map_or(task.id.to_string(), |key| format!("{}-{key:.60}", task.id));
    named.replace([':', '.'], "-")
}

/// Replaces what git refuses by characters that no id holds, so two ids never share a name.
fn legal(id: &str) -> String {
    let is_refused_dot = |rest: &str| rest.is_empty() || rest.starts_with('.') || rest == "lock";
    let characters = id.char_indices().map(|(at, character)| match character {
        ':' => '+',
        '.' if is_refused_dot(&id[at + 1..]) => '=',
        other => other,
    });
    characters.collect()
}
