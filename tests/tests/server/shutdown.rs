//! SIGTERM and SIGINT.

use std::net::TcpListener;

use mindrail_testkit::Signal;

use crate::support::*;

/// What the log says when the server stops waiting for callers.
const GAVE_UP: &str = "stopped with requests unfinished";

#[test]
fn a_signal_answers_the_waiters_and_does_not_wait_for_idle_connections() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut server = serve(&[]);
        let agent = admin(&server).agent();
        let mut waiters = [agent.wait_for_task(), agent.wait_for_task()];
        let mut idle = Wire::to(server.address());
        idle.ask(HEALTH_CHECK);
        let _silent = Wire::to(server.address());
        await_waiters(&server, 2);

        server.signal(signal).unwrap();
        for waiter in &mut waiters {
            let answer = waiter.answer().envelope();
            let is_empty = answer["result"]["remaining"].is_object();
            assert!(is_empty || answer["error"]["retryable"] == true, "{answer}");
        }
        assert!(server.wait().unwrap().success());
        assert!(!server.log().contains(GAVE_UP));
    }
}

#[test]
fn sigterm_finishes_what_is_queued() {
    let mut server = serve(&["--max-queued", "4"]);
    let admin = admin(&server);
    let queued = fill_queue(&server, &admin.goal());
    assert!(server.terminate().unwrap().success());
    let finished = successes(queued);
    assert!(finished >= 4, "a full queue held four, and {finished} finished");

    server.restart().unwrap();
    assert_eq!(admin.ready_tasks(), finished);
}

#[test]
fn a_stalled_caller_does_not_hold_the_server_up() {
    let mut server = serve(&["--body-timeout", "1h"]);
    let request = admin(&server).request("CreateGoal", &new_goal("Never whole"));
    let request = request.replace("Host:", "Expect: 100-continue\r\nHost:");
    let mut stalled = Wire::to(server.address());
    assert_eq!(stalled.ask(&request[..request.find('{').unwrap()]).status, 100);

    assert!(server.terminate().unwrap().success());
    assert_says(&server.log(), &format!("{GAVE_UP} after 3.5s"));
}

#[test]
fn the_admin_token_does_not_follow_the_port_to_its_next_owner() {
    let mut server = serve(&[]);
    server.terminate().unwrap();
    let next_owner = mindrail_testkit::wait_until("the port is free", || {
        TcpListener::bind(server.address()).ok()
    })
    .unwrap();
    assert!(!server.command().args(["agent", "add", "late"]).output().unwrap().status.success());
    next_owner.set_nonblocking(true).unwrap();
    assert!(next_owner.accept().is_err());
}
