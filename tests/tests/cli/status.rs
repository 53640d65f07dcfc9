//! `status`.

use crate::support::*;

#[test]
fn it_shows_progress_holders_what_is_stuck_and_what_waits() {
    let site = Site::with_tasks(&["done", "held", "asks", "broke", "dropped", "orphan:dropped"]);
    site.claim("task-1").complete();
    let holder = site.claim("task-2");
    holder.fenced("RecordCheckpoint", json!({ "summary": "Half way", "progressPercent": 50 }));
    holder.ask("Please");
    site.claim("task-3").stop("BlockTask", "Which manual?");
    site.claim("task-4").stop("FailTask", "Tests fail");
    site.json("task cancel dropped");
    site.json("task add g Train --capability gpu");

    assert_shows(
        &site.mindrail("status").ok(),
        &[
            "1/7\t1 running, 1 ready, 1 pending, 1 blocked, 1 failed, 1 cancelled",
            "request-1\trepository.push\tbranch:release\ttask-2",
            "task-3 (asks)\tblocked\tWhich manual?",
            "task-4 (broke)\tfailed\tTests fail",
            "task-6 (orphan)\tpending\tneeds task-5 (dropped), which was cancelled",
            "task-7\tready\tno agent has: gpu",
            "task-2 (held)\tworker",
            "50%: Half way",
        ],
    );
    site.json("agent add trainer --capability gpu");
    let status = site.json("status");
    assert_eq!(each(&status["stuck"], "/task/id"), json!(["task-3", "task-4", "task-6"]));
    assert_eq!(each(&status["held"], "/agent/id"), json!(["agent-2"]));
    assert_eq!(each(&status["waiting"], "/request/id"), json!(["request-1"]));
}

#[test]
fn it_says_why_a_goal_is_not_moving() {
    let site = Site::new();
    let says = |part| assert_shows(&site.mindrail("status").ok(), &[part]);
    says("No goals yet");
    site.apply(&plan("g", &["a", "b:a"]));
    says("g: nobody is working on it");
    site.json("task cancel a");
    says("g: all that is left waits on cancelled tasks");
    site.json("task cancel b");
    says("g: nothing is left to do");
    site.json("goal close g --outcome succeeded");
    says("g\tsucceeded");
}

/// How many requests the server has answered.
fn requests(site: &Site) -> u64 {
    use std::io::Write;
    let (address, token) = (site.server.address(), site.server.admin_token());
    let mut socket = std::net::TcpStream::connect(address).unwrap();
    let headers = format!("Host: {address}\r\nAuthorization: Bearer {token}\r\nConnection: close");
    write!(socket, "GET /metrics HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
    let metrics = std::io::read_to_string(socket).unwrap();
    let counts = metrics.lines().filter(|line| line.starts_with("mindrail_requests_total{"));
    counts.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

#[test]
fn its_requests_do_not_grow_with_the_tasks() {
    let site = Site::new();
    let cost = |size: usize| {
        site.apply(&plan("g", &(0..size).map(|n| format!("t{n}")).collect::<Vec<_>>()));
        let before = requests(&site);
        assert_eq!(site.json("status")["summary"]["tasks"]["ready"], size);
        requests(&site) - before
    };
    let few = cost(2);
    assert!((1..10).contains(&few), "{few}");
    assert_eq!(cost(1000), few);
}

#[test]
fn a_watch_follows_changes_across_a_restart() {
    let mut site = Site::with_tasks(&["a", "b"]);
    let on_terminal = site.mindrail("status --watch").on_terminal();
    let as_json = site.mindrail("status --watch --json").start();
    on_terminal.shows("0/2");
    as_json.shows("\"succeeded\":0");
    site.server.restart().unwrap();
    site.claim("task-1").complete();
    assert!(on_terminal.shows("1/2").matches("\x1b[H").count() >= 2, "it redraws in place");
    assert!(as_json.shows("\"succeeded\":1").lines().all(|line| line.starts_with("{\"summary\"")));
}
