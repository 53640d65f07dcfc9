//! When each workspace next needs a sweep, so that lapses and waits end without any polling.

use std::collections::BTreeSet;

use foldhash::HashMap;
use mindrail_protocol::{Time, WorkspaceId};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::Clock;

#[derive(Default)]
pub(crate) struct Timers {
    state: Mutex<State>,
    has_earlier: Notify,
}

#[derive(Default)]
struct State {
    by_workspace: HashMap<WorkspaceId, Time>,
    by_time: BTreeSet<(Time, WorkspaceId)>,
    /// When [`Timers::next_due`] will look again by itself.
    alarm: Option<Time>,
}

impl Timers {
    pub(crate) fn set(&self, workspace: &WorkspaceId, due: Option<Time>) {
        self.file(&mut self.state.lock(), workspace, due);
    }

    /// Makes a workspace, or with `None` each that has a timer, due no later than `due`.
    pub(crate) fn hasten(&self, workspace: Option<&WorkspaceId>, due: Time) {
        let mut state = self.state.lock();
        let all = || state.by_workspace.keys().cloned().collect();
        for id in workspace.map_or_else(all, |id| vec![id.clone()]) {
            if state.by_workspace.get(&id).is_none_or(|old| *old > due) {
                self.file(&mut state, &id, Some(due));
            }
        }
    }

    fn file(&self, state: &mut State, workspace: &WorkspaceId, due: Option<Time>) {
        if let Some(old) = state.by_workspace.remove(workspace) {
            state.by_time.remove(&(old, workspace.clone()));
        }
        let Some(due) = due else { return };
        state.by_workspace.insert(workspace.clone(), due);
        state.by_time.insert((due, workspace.clone()));
        if state.alarm.is_none_or(|alarm| due < alarm) {
            state.alarm = Some(due);
            self.has_earlier.notify_one();
        }
    }

    /// The next workspace that falls due, once it has.
    pub(crate) async fn next_due(&self, clock: &dyn Clock) -> WorkspaceId {
        loop {
            match self.take_due(clock.now()) {
                Ok(workspace) => return workspace,
                Err(None) => self.has_earlier.notified().await,
                Err(Some(alarm)) => tokio::select! {
                    () = clock.sleep_until(alarm) => {}
                    () = self.has_earlier.notified() => {}
                },
            }
        }
    }

    /// A workspace that is due, or else when the first will be.
    fn take_due(&self, now: Time) -> Result<WorkspaceId, Option<Time>> {
        let mut state = self.state.lock();
        state.alarm = state.by_time.first().map(|(due, _)| *due);
        if state.alarm.is_some_and(|due| due <= now)
            && let Some((_, workspace)) = state.by_time.pop_first()
        {
            state.by_workspace.remove(&workspace);
            return Ok(workspace);
        }
        Err(state.alarm)
    }
}
