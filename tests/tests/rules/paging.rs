//! Pages and cursors.

use crate::support::*;

/// Every list that can grow without end, with 21 items or more in it.
fn full_lists(w: &World) -> Vec<(Operation, Value)> {
    let first = w.worker().claim(&w.task());
    for number in 0..21 {
        w.with_new_goal();
        w.admin.ok(CreateWorkspace, j!("workspaceId": format!("w{}", 99 - number)));
        w.worker().claim(&w.task()).ask();
        w.task();
        first.ok(RecordCheckpoint, j!());
    }
    let mut lists = vec![
        (ListGoals, j!("status": "active")),
        (ListGoalTasks, j!("goalId": w.goal)),
        (ListGoalTasks, j!("goalId": w.goal, "status": "ready")),
        (ListClaimableTasks, j!("sessionId": w.worker().session)),
        (ListTaskCheckpoints, j!("taskId": first.task)),
        (ListAuditEvents, j!("taskId": first.task)),
    ];
    let plain = [
        ListGoals,
        ListPendingHumanPermissions,
        ListAuditEvents,
        ListAgents,
        ListActiveLeases,
        ListTokens,
        ListWorkspaces,
    ];
    lists.extend(plain.map(|list| (list, j!())));
    lists
}

fn every_list_pages_oldest_first_with_cursors_of_its_own(w: &World) {
    let lists = full_lists(w);
    let mut cursors = Vec::new();
    for (query, input) in &lists {
        let (all, mut page) =
            (w.admin.all(*query, input.clone()), w.admin.ok(*query, input.clone()));
        assert_eq!(list(&page["items"]), &all[..20], "{query}");
        assert_eq!(w.admin.all(*query, merged(input, j!("limit": 4))), all, "{query}");
        if *query != ListWorkspaces {
            let id = |item: &Value| text(&item.get("request").unwrap_or(item)["id"]).to_owned();
            let numbers =
                all.iter().map(|it| id(it).split('-').nth(1).unwrap().parse::<u64>().unwrap());
            assert!(numbers.is_sorted_by(|a, b| a < b), "{query}");
        }
        if all.len() <= 100 {
            has(&w.admin.ok(*query, merged(input, j!("limit": all.len()))), j!("nextCursor": null));
        }
        cursors.push(page["nextCursor"].take());
    }
    assert_eq!(each(&w.admin.all(ListWorkspaces, j!())[..3], "id"), ["default", "w99", "w98"]);

    w.restart();
    cursors.extend([json!("20"), json!("A".repeat(20)), json!("_".repeat(20))]);
    for (own, (query, input)) in lists.iter().enumerate() {
        for (position, cursor) in cursors.iter().enumerate() {
            let answer = w.admin.call(*query, merged(input, j!("cursor": cursor)));
            assert_eq!(
                answer.code(),
                if position == own { "OK" } else { "INVALID_INPUT" },
                "{query}"
            );
        }
    }
    let elsewhere = j!("workspaceId": "w99", "status": "active", "cursor": cursors[0]);
    w.admin.call(ListGoals, elsewhere).refused("INVALID_INPUT");
}

fn paging_under_writes_neither_skips_nor_repeats(w: &World) {
    let worker = w.worker();
    let mut random = fastrand::Rng::with_seed(SEED);
    for query in [ListClaimableTasks, ListGoalTasks] {
        let w = w.with_new_goal();
        let new = (0..60).map(|key| keyed(key, j!("priority": key % 5)));
        let ids = each(list(&w.import(new).ok()["tasks"]), "id");
        let mut input = match query {
            ListGoalTasks => j!("goalId": w.goal, "limit": 5),
            _ => j!("sessionId": worker.session, "limit": 5),
        };
        let (mut seen, mut gone) = (Vec::new(), Vec::new());
        loop {
            let mut page = worker.ok(query, input.clone());
            seen.extend(each(list(&page["items"]), "id"));
            input["cursor"] = page["nextCursor"].take();
            if input["cursor"].is_null() {
                break;
            }
            // The record that the cursor came from goes too.
            for task in [seen.last().unwrap(), random.choice(&ids).unwrap()] {
                worker.try_claim(task);
                gone.extend((query == ListClaimableTasks).then(|| task.clone()));
            }
            w.task_with(j!("priority": 0));
        }
        for id in &ids {
            let times = seen.iter().filter(|it| *it == id).count();
            assert!(
                times == 1 || times == 0 && gone.contains(id),
                "{query}: {id} came {times} times"
            );
        }
    }
}

fn a_page_ends_early_but_holds_at_least_one_item(w: &World) {
    let medium = (0..30).map(|key| keyed(key, j!("objective": "é\n".repeat(1000))));
    let huge = keyed(
        "huge",
        j!("objective": "🚂".repeat(8000), "acceptanceCriteria": vec!["🚂".repeat(1000); 9]),
    );
    w.import(medium.chain([huge, keyed("last", j!())])).ok();
    let mut input = j!("goalId": w.goal, "limit": 100, "correlationId": "c".repeat(128));
    let mut lengths = Vec::new();
    while lengths.is_empty() || !input["cursor"].is_null() {
        let answer = w.admin.call(ListGoalTasks, input.clone());
        let items = list(&answer.outcome()["items"]);
        assert_eq!(answer.0.to_string().len() > PAGE_BYTES, items[0]["key"] == "huge");
        lengths.push(items.len());
        input["cursor"] = answer.outcome()["nextCursor"].clone();
    }
    assert_eq!(lengths, [11, 11, 8, 1, 1]);
}

on_both_stores!(
    every_list_pages_oldest_first_with_cursors_of_its_own,
    paging_under_writes_neither_skips_nor_repeats,
    a_page_ends_early_but_holds_at_least_one_item,
);
