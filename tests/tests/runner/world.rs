//! A server, a repository, and the means to run commands in it.

use std::{
    fs::{self, File},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use mindrail_client::{Client, Paged};
use mindrail_protocol::*;
use mindrail_testkit::{ServerProcess, Signal, isolated, wait_until};
use mindrail_tests::start_server;
use rustix::process::{Pid, kill_process};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::runtime::Runtime;

/// What every script may use. `turn` counts the starts for this task, and saves the briefing.
const PRELUDE: &str = r#"
KEY=$MINDRAIL_TASK_KEY
note() { echo "$2" > "$NOTES/.$$" && mv "$NOTES/.$$" "$NOTES/$1"; }
await() { until [ -e "$NOTES/$1" ]; do sleep 0.05; done; }
turn() {
    echo "$KEY" >> "$NOTES/starts"
    TURN=$(grep -cxF "$KEY" "$NOTES/starts")
    cat > "$NOTES/$KEY.$TURN.md"
}
"#;

/// A script that does its task.
pub(crate) const WRITE: &str = r#"echo "$KEY" > "$MINDRAIL_TASK_ID.txt""#;

pub(crate) struct World {
    pub(crate) server: ServerProcess,
    pub(crate) repo: PathBuf,
    admin: Client,
    runtime: Runtime,
}

impl World {
    /// A repository with one commit, whose git knows no identity.
    pub(crate) fn new() -> Self {
        let server = start_server!();
        for name in ["repo", "notes", "bin", "home", "tmp"] {
            fs::create_dir(server.scratch_dir().join(name)).unwrap();
        }
        let program = env!("CARGO_BIN_EXE_mindrail-under-test");
        symlink(program, server.scratch_dir().join("bin/mindrail")).unwrap();
        let world = Self {
            repo: server.scratch_dir().join("repo"),
            admin: server.client(server.admin_token()),
            runtime: tokio::runtime::Builder::new_multi_thread()
                .worker_threads(1)
                .enable_all()
                .build()
                .unwrap(),
            server,
        };
        world.sh("git init -q -b main; echo base > shared.txt; git add .; commit first");
        world
    }

    /// The same, with the goal `g`.
    pub(crate) fn with_tasks(tasks: &[&str]) -> Self {
        let world = Self::new();
        world.plan("g", tasks);
        world
    }

    /// Applies a plan whose tasks are each a key, then the keys that it needs.
    pub(crate) fn plan(&self, goal: &str, tasks: &[&str]) {
        let task = |line: &&str| {
            let words: Vec<_> = line.split(' ').collect();
            json!({ "key": words[0], "title": format!("Do {}", words[0]), "needs": words[1..] })
        };
        self.apply(goal, tasks.iter().map(task).collect());
    }

    pub(crate) fn apply(&self, goal: &str, tasks: Vec<Value>) {
        let plan = json!({ "goal": { "key": goal, "title": "The goal" }, "task": tasks });
        fs::write(self.path("plan.json"), plan.to_string()).unwrap();
        self.sh("mindrail plan apply ../plan.json");
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.server.scratch_dir().join(name)
    }

    /// A program in the repository, with none of the tester's own settings.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = isolated(program);
        for (name, _) in std::env::vars()
            .filter(|(name, _)| name.starts_with("GIT_") || name.starts_with("XDG_"))
        {
            command.env_remove(name);
        }
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        command.current_dir(&self.repo).env("PATH", path).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("HOME", self.path("home")).env("TMPDIR", self.path("tmp")).env_remove("EMAIL");
        command.env("MINDRAIL_DATA_DIR", self.server.data_dir()).env("NOTES", self.path("notes"));
        command
    }

    /// A script as the operator would run it, in which `commit MESSAGE` commits as a person.
    pub(crate) fn shell(&self, script: &str) -> Command {
        let commit =
            r#"commit() { git -c user.name=Test -c user.email=test@localhost commit -qam "$1"; }"#;
        let mut command = self.command("sh");
        command.arg("-ec").arg(format!("{commit}\n{script}"));
        command
    }

    /// The output of a script that must succeed.
    pub(crate) fn sh(&self, script: &str) -> String {
        run(&mut self.shell(script)).ok().stdout.trim().to_owned()
    }

    /// `mindrail work` with `flags`, split at spaces, and a script in the agent's place.
    pub(crate) fn work(&self, flags: &str, script: &str) -> Command {
        self.work_checked(flags, None, script)
    }

    pub(crate) fn work_checked(&self, flags: &str, check: Option<&str>, script: &str) -> Command {
        let mut command = self.command("mindrail");
        command.arg("work").args(flags.split_whitespace());
        if !flags.contains("--backoff") {
            command.args(["--backoff", "5ms"]);
        }
        if let Some(check) = check {
            command.arg("--check").arg(format!("{PRELUDE}{check}"));
        }
        command.args(["--", "sh", "-c", &format!("{PRELUDE}{script}")]);
        command
    }

    /// Works until idle.
    pub(crate) fn finish(&self, flags: &str, script: &str) -> Ended {
        run(&mut self.work(&format!("--until-idle {flags}"), script))
    }

    pub(crate) fn call<I: Input>(&self, input: I) -> I::Output {
        self.runtime.block_on(self.admin.call(input)).unwrap()
    }

    pub(crate) fn all<Q: Paged>(&self, query: Q) -> Vec<Q::Item> {
        self.runtime.block_on(self.admin.all(query)).unwrap()
    }

    /// How the task with this number stands.
    pub(crate) fn view(&self, number: u64) -> TaskExecutionView {
        self.call(GetTaskExecutionView { task_id: TaskId::numbered([number]) })
    }

    pub(crate) fn status(&self, number: u64) -> TaskStatus {
        self.view(number).task.status
    }

    pub(crate) fn await_status(&self, number: u64, status: TaskStatus) {
        until(&format!("task {number} is {status}"), || self.status(number) == status);
    }

    pub(crate) fn checkpoints(&self, number: u64) -> Vec<Checkpoint> {
        let task_id = TaskId::numbered([number]);
        self.all(ListTaskCheckpoints { task_id, limit: PageLimit::MAX, cursor: None })
    }

    pub(crate) fn counts(&self) -> TaskCounts {
        self.call(GetWorkspaceSummary::default()).tasks
    }

    /// Decides the request that waits, once there is one.
    pub(crate) fn decide(&self, outcome: Verdict, reason: &str) {
        let waiting = || self.all(ListPendingHumanPermissions::default()).pop();
        let pending = wait_until("a request waits", waiting).unwrap();
        self.call(RecordPermissionDecision {
            request_id: pending.request.id,
            outcome,
            expected_previous_decision_id: pending.latest_decision.id,
            reason_code: Name::from_static("tested"),
            reason: Some(reason.parse().unwrap()),
        });
    }

    /// Waits for a file that a script leaves in `$NOTES`, and reads it.
    pub(crate) fn note(&self, name: &str) -> String {
        let read = || fs::read_to_string(self.path("notes").join(name)).ok();
        wait_until(&format!("a script leaves {name}"), read).unwrap().trim().to_owned()
    }

    pub(crate) fn has_note(&self, name: &str) -> bool {
        self.path("notes").join(name).exists()
    }

    /// Lets a script that awaits `name` go on.
    pub(crate) fn release(&self, name: &str) {
        fs::write(self.path("notes").join(name), "").unwrap();
    }

    /// The keys of the tasks for which `turn` was called, in order.
    pub(crate) fn starts(&self) -> Vec<String> {
        self.note("starts").lines().map(str::to_owned).collect()
    }

    /// The files on the branch of the goal `g`, between spaces.
    pub(crate) fn landed(&self) -> String {
        self.sh("git ls-tree -r --name-only mindrail/g").replace('\n', " ")
    }
}

pub(crate) fn write_program(path: &Path, text: &str) {
    // Written by a child, since a file that a forking thread holds open cannot be executed.
    run(Command::new("sh").args(["-c", r#"printf %s "$1" > "$0""#]).arg(path).arg(text)).ok();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

pub(crate) fn until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_until(what, || holds().then_some(())).unwrap();
}

/// Whether the process exists and is no zombie.
pub(crate) fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

pub(crate) fn run(command: &mut Command) -> Ended {
    start(command).wait()
}

pub(crate) fn start(command: &mut Command) -> Running {
    start_with(command, Stdio::null())
}

pub(crate) fn start_with(command: &mut Command, input: Stdio) -> Running {
    let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
    let sink = |file: &NamedTempFile| File::options().append(true).open(file).unwrap();
    let child = command.stdin(input).stdout(sink(&stdout)).stderr(sink(&stderr)).spawn().unwrap();
    Running { child, stdout, stderr }
}

/// A process, which is killed when this is dropped.
pub(crate) struct Running {
    pub(crate) child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub(crate) fn stdout(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stdout).unwrap()).into_owned()
    }

    pub(crate) fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }

    pub(crate) fn await_saying(&self, text: &str) {
        until(&format!("it says {text:?}"), || self.stderr().contains(text));
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub(crate) fn stop(self, signal: Signal) -> Ended {
        self.signal(signal);
        self.wait()
    }

    pub(crate) fn wait(mut self) -> Ended {
        let status = wait_until("it exits", || self.child.try_wait().unwrap()).unwrap();
        Ended { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- a process said ---\n{}{}", self.stdout(), self.stderr());
        }
    }
}

#[derive(Debug)]
pub(crate) struct Ended {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ended {
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        self.exited(0)
    }

    #[track_caller]
    pub(crate) fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Checks that it failed, and that standard error has `cause`.
    #[track_caller]
    pub(crate) fn refused(self, cause: &str) {
        assert_has(&self.exited(1).stderr, cause);
    }
}
